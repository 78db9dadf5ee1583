//go:build linux

package bench

import (
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// BenchmarkReceiverDisk compares what 100 operations on a journal of 1 MB add to the objects of each machine.
func BenchmarkReceiverDisk(b *testing.B) {
	var journal strings.Builder
	for n := 0; journal.Len() < 1_000_000; n++ {
		fmt.Fprintf(&journal, "- 2027-01-02 · update concept: Uma nota qualquer %d\n", n)
	}
	w, laptop, desktop := pair(b, testbed.Options{Notes: 1_000, Files: map[string]string{testbed.Journal: journal.String()}})
	stored := func(m *testbed.Machine) (bytes float64) {
		_ = filepath.WalkDir(m.Path(".git/objects"), func(_ string, entry fs.DirEntry, _ error) error {
			if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
				bytes += float64(info.Size())
			}
			return nil
		})
		return bytes
	}
	writer, receiver := -stored(laptop), -stored(desktop)
	for n := range 100 {
		name, text := testbed.Seeded(n)
		cross(b, laptop, desktop, func() {}, operation(laptop, "update concept: Nota"), name, testbed.WithLine(text, 3, "Nova."))
	}
	w.Converge()
	writer, receiver = writer+stored(laptop), receiver+stored(desktop)
	report(b, map[string]float64{"writer-MB": writer / 1e6, "receiver/writer": receiver / writer})
}

// BenchmarkHugeFile watches the memory of both nodes, with their git processes, while a file of 1 GB crosses.
func BenchmarkHugeFile(b *testing.B) {
	const name, size = "raw/filme.mp4", 1_000_000_000
	w, laptop, desktop := pair(b, testbed.Options{Notes: 1_000})
	w.Network(true, false)
	laptop.Locked(func() {
		laptop.Save(name, "")
		file, err := os.Create(laptop.Path(name))
		if err == nil {
			defer file.Close()
			_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size)
		}
		if err != nil {
			b.Fatal(err)
		}
		commit(laptop, operation(laptop, "ingest: "+name), name)
	})
	laptop.AwaitProblem("large_file")
	laptop.Person("accept", "large_file", "--yes").OK()
	head, began := laptop.Head(), time.Now()
	metrics := map[string]float64{}
	for desktop.Read(".git/refs/heads/"+testbed.Branch) != head+"\n" {
		if time.Since(began) > w.Patience {
			b.Fatal("the file did not arrive")
		}
		for _, m := range w.Machines {
			f := footprintOf(m.PID())
			metrics[m.Name+"-MB"] = max(metrics[m.Name+"-MB"], float64(f.resident)/1e6)
			metrics[m.Name+"-anonymous-MB"] = max(metrics[m.Name+"-anonymous-MB"], float64(f.anonymous)/1e6)
		}
		time.Sleep(20 * time.Millisecond)
	}
	report(b, metrics)
}

// BenchmarkManyFiles finds the longest wait for Cabeção's lock and for `status` on either machine, while
// 20,000 files are added and while their folder is renamed.
func BenchmarkManyFiles(b *testing.B) {
	const files = 20_000
	w, laptop, desktop := pair(b, testbed.Options{Notes: 1_000})
	metrics := map[string]float64{}
	watch := func(change, folder string) {
		began := time.Now()
		longest := func(what string, do func()) {
			asked := time.Now()
			do()
			metrics[change+"-"+what+"-ms"] = max(metrics[change+"-"+what+"-ms"], float64(time.Since(asked).Milliseconds()))
		}
		for desktop.Git("ls-tree", "HEAD", fmt.Sprintf("%s/%d/%d.md", folder, (files-1)/100, files-1)) == "" {
			if time.Since(began) > w.Patience {
				b.Fatal("the files did not arrive")
			}
			for _, m := range w.Machines {
				longest("lock", func() { m.Locked(func() {}) })
				longest("status", func() { m.Status() })
			}
			time.Sleep(20 * time.Millisecond)
		}
		w.Converge()
	}
	for n := range files {
		laptop.Save(fmt.Sprintf("raw/importado/%d/%d.md", n/100, n), testbed.Note(fmt.Sprint("Importada ", n)))
	}
	watch("add", "raw/importado")
	if err := os.Rename(laptop.Path("raw/importado"), laptop.Path("raw/arquivo")); err != nil {
		b.Fatal(err)
	}
	watch("rename", "raw/arquivo")
	report(b, metrics)
}

// BenchmarkBuriedUndo times `undo` of a write under 1,000 later edits of its note, against one with none.
func BenchmarkBuriedUndo(b *testing.B) {
	w, laptop, desktop := pair(b, testbed.Options{Notes: 1_000})
	var times [2]samples
	for round := range max(*rounds/5, 1) + 1 {
		for i, edits := range []int{0, 1_000} {
			name, text := testbed.Seeded(2*round + i)
			text = testbed.WithLine(text, 3, "Errado.")
			op := laptop.Write(name, text)
			if edits > 0 {
				laptop.Locked(func() {
					bury(laptop, edits, func(n int) (string, string) { return name, testbed.WithLine(text, 15, fmt.Sprint("Volta ", n)) })
				})
			}
			w.Converge()
			rest(laptop, desktop)
			times[i].time(func() { laptop.Agent("undo", "--op", op).OK() })
			w.Converge()
		}
	}
	report(b, map[string]float64{"plain-ms": times[0].median(), "buried/plain": times[1].median() / times[0].median()})
}
