//go:build linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// pushing is the fastest alternative: a tuned `git push` straight into the other work tree.
func pushing(w *testbed.World) (from, to *testbed.Machine, push func()) {
	from, to = w.Machine("pusher", "pack.window=0"), w.Machine("pushed", "receive.denyCurrentBranch=updateInstead")
	w.WriteScript(to.Path(".git/hooks/push-to-checkout"), `exec git read-tree -u -m HEAD "$1"`)
	return from, to, func() {
		if err := from.Command("git", "push", "-q", to.Root, testbed.Branch).Run(); err != nil {
			w.T.Error(err)
		}
	}
}

// cross makes an operation on one machine, and times it from the release of the lock until the other
// machine's file has the bytes.
func cross(b *testing.B, from, to *testbed.Machine, send func(), message testbed.Message, name, text string) time.Duration {
	var start time.Time
	from.Locked(func() {
		added := !from.Exists(name)
		if from.Save(name, text); added {
			from.Save(testbed.Catalog, from.WantCatalog())
		}
		commit(from, message, name, testbed.Catalog)
		start = time.Now()
	})
	sent := make(chan struct{})
	go func() { defer close(sent); send() }()
	await(b, to, name, text)
	took := time.Since(start)
	<-sent
	return took
}

// crossUndo spoils a note, and times the undo from one machine to the other. If the note is edited in between, the
// receiver has no spare of what the undo gives.
func crossUndo(b *testing.B, from, to *testbed.Machine, send func(), name, text string, edited bool) time.Duration {
	op := operation(from, "update concept: Nota")
	rest(from.World.Running()...)
	cross(b, from, to, send, op, name, testbed.WithLine(text, 7, "Errado."))
	if edited {
		text = testbed.WithLine(text, 15, "Depois.")
		cross(b, from, to, send, operation(from, "update concept: Nota"), name, testbed.WithLine(text, 7, "Errado."))
	}
	time.Sleep(time.Second / 2) // nobody undoes sooner
	rest(from.World.Running()...)
	return cross(b, from, to, send, operation(from, "revert concept: Nota", op.Op), name, text)
}

// BenchmarkSlowFlush times an undo where each flush takes 20 ms, as on a Mac. A push flushes nothing.
func BenchmarkSlowFlush(b *testing.B) {
	const flush = 20 * time.Millisecond
	for _, notes := range []int{1_000, 10_000, 100_000} {
		b.Run(fmt.Sprint(notes, "notes"), func(b *testing.B) {
			w := world(b, testbed.Options{Notes: notes})
			laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
			for _, m := range w.Machines {
				m.Wrap = []string{"strace", "-f", "--seccomp-bpf", "-qq", "-o", "/dev/null", "-e", "signal=none", "-e", "trace=fsync,fdatasync,syncfs,sync",
					"-e", fmt.Sprint("inject=fsync,fdatasync,syncfs,sync:delay_exit=", flush.Microseconds())}
			}
			start(w, laptop, desktop)
			pusher, pushed, push := pushing(w)
			var undo, edited, git samples
			for n := range *rounds + 1 {
				name, text := testbed.Seeded(n * (notes - 2) / (*rounds + 1))
				undo = append(undo, crossUndo(b, laptop, desktop, func() {}, name, text, false))
				edited = append(edited, crossUndo(b, laptop, desktop, func() {}, name, text, true))
				git = append(git, crossUndo(b, pusher, pushed, push, name, text, false))
			}
			report(b, map[string]float64{"undo-ms": undo.median(), "edited-ms": edited.median(), "git-ms": git.median(), "git/undo": git.median() / undo.median()})
		})
	}
}

// BenchmarkArrival times an undo, an operation that adds a note, and two that need a merge.
func BenchmarkArrival(b *testing.B) {
	for _, notes := range []int{1_000, 10_000, 100_000} {
		b.Run(fmt.Sprint(notes, "notes"), func(b *testing.B) {
			w, laptop, desktop := pair(b, testbed.Options{Notes: notes})
			pusher, pushed, push := pushing(w)
			var undo, edited, git, add, merge samples
			for n := range *rounds + 1 {
				name, text := testbed.Seeded(n * (notes - 2) / (*rounds + 1))
				undo = append(undo, crossUndo(b, laptop, desktop, func() {}, name, text, false))
				edited = append(edited, crossUndo(b, laptop, desktop, func() {}, name, text, true))
				git = append(git, crossUndo(b, pusher, pushed, push, name, text, false))
				rest(laptop, desktop)
				title := fmt.Sprint("Nova ", n)
				add = append(add, cross(b, laptop, desktop, func() {}, operation(laptop, "add concept: "+title), "wiki/"+title+".md", testbed.Note(title)))
				rest(laptop, desktop)
				merge = append(merge, crossBoth(b, laptop, desktop, n, notes))
			}
			report(b, map[string]float64{"undo-ms": undo.median(), "undo-p95/median": undo.ms(0.95) / undo.median(), "git-ms": git.median(),
				"git/undo": git.median() / undo.median(), "edited-ms": edited.median(),
				"add/edited": add.median() / edited.median(), "merge/edited": merge.median() / edited.median()})
		})
	}
}

// crossBoth has both machines write at once, and times until each has the other's bytes.
func crossBoth(b *testing.B, laptop, desktop *testbed.Machine, round, notes int) time.Duration {
	var names, texts [2]string
	var start time.Time
	laptop.Locked(func() {
		desktop.Locked(func() {
			for i, m := range []*testbed.Machine{laptop, desktop} {
				names[i], texts[i] = testbed.Seeded(notes - 1 - i)
				texts[i] = testbed.WithLine(texts[i], 3, fmt.Sprint("Volta ", round))
				m.Save(names[i], texts[i])
				commit(m, operation(m, "update concept: "+m.Name), names[i])
			}
			start = time.Now()
		})
	})
	await(b, desktop, names[0], texts[0])
	await(b, laptop, names[1], texts[1])
	return time.Since(start)
}
