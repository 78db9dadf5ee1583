//go:build linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// footprint is what a process and its children, ended or not, have used.
type footprint struct {
	cpu               time.Duration
	resident, written int
	// anonymous is the part of resident that is no mapped file, which the system cannot take back.
	anonymous int
}

func footprintOf(pid int) (f footprint) {
	read := func(name string) string {
		text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
		return string(text)
	}
	number := func(text string) int { n, _ := strconv.Atoi(text); return n }
	_, stat, _ := strings.Cut(read("stat"), ") ")
	if fields := strings.Fields(stat); len(fields) > 21 {
		f.cpu = time.Duration(number(fields[11])+number(fields[12])+number(fields[13])+number(fields[14])) * 10 * time.Millisecond
		f.resident = number(fields[21]) * os.Getpagesize()
	}
	if _, rest, found := strings.Cut(read("io"), "\nwrite_bytes: "); found {
		f.written = number(strings.Fields(rest)[0])
	}
	if _, rest, found := strings.Cut(read("status"), "\nRssAnon:"); found {
		f.anonymous = number(strings.Fields(rest)[0]) << 10
	}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			c := footprintOf(number(child))
			f.cpu, f.resident, f.written = f.cpu+c.cpu, f.resident+c.resident, f.written+c.written
			f.anonymous += c.anonymous
		}
	}
	return f
}

// BenchmarkIdle watches the busier of two nodes for a minute, some time after an operation and its undo.
func BenchmarkIdle(b *testing.B) {
	for _, notes := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(notes, "notes"), func(b *testing.B) { watchIdle(b, notes) })
	}
}

func watchIdle(b *testing.B, notes int) {
	const window = time.Minute
	w, laptop, desktop := pair(b, testbed.Options{Notes: notes})
	laptop.Agent("undo", "--op", laptop.Write("wiki/Nova.md", testbed.Note("Nova"))).OK()
	w.Converge()
	time.Sleep(window / 2)
	before := [2]footprint{footprintOf(laptop.PID()), footprintOf(desktop.PID())}
	time.Sleep(window)
	metrics := map[string]float64{}
	for i, after := range [2]footprint{footprintOf(laptop.PID()), footprintOf(desktop.PID())} {
		metrics["%core"] = max(metrics["%core"], 100*float64(after.cpu-before[i].cpu)/float64(window))
		metrics["MB"] = max(metrics["MB"], float64(after.resident)/1e6)
		metrics["bytes-written"] = max(metrics["bytes-written"], float64(after.written-before[i].written))
	}
	report(b, metrics)
}
