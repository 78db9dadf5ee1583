//go:build unix

package e2e

import (
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// released builds the program of the first release from this clone's history.
func released(t *testing.T) string {
	const commit = "34264ee"
	if exec.CommandContext(t.Context(), "git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
		t.Skip("this clone does not have the commit " + commit)
	}
	dir := t.TempDir()
	build := exec.CommandContext(t.Context(), "sh", "-ec",
		`git -C .. archive "$0" | tar -x -C "$1"; cd "$1"; go build -buildvcs=false -o released ./cmd/cabecao-node`, commit, dir)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("building %s: %v\n%s", commit, err, out)
	}
	return filepath.Join(dir, "released")
}

func TestTheReleasedProgramAndThisOneConvergeThroughTheRemote(t *testing.T) {
	w := newWorld(t)
	current, earlier := w.Binary, released(t)
	desktop, laptop := w.Machine("desktop"), w.Machine("laptop")
	programs := map[*testbed.Machine]string{desktop: earlier, laptop: current}
	// Each takes its turn with the node stopped, which leaves no race: a round that commits nothing is the end.
	sync := func(machines ...*testbed.Machine) {
		for _, m := range machines {
			w.Binary = programs[m]
			m.Person("sync").OK()
		}
	}
	meet := func(first, second *testbed.Machine) {
		t.Helper()
		sync(first, second, first, second)
		head := first.Head()
		sync(first, second)
		equal(t, "the heads after another round", first.Head()+second.Head()+w.Remote.Git("rev-parse", testbed.Branch), head+head+head)
	}
	standing := func(undos ...string) string {
		if laptop.Undone(undos[0]) {
			return undos[1]
		}
		return undos[0]
	}

	// The released program merges a clash by lines, in which this one would keep both.
	first := laptop.Write(other, testbed.WithLine(otherText, 15, "Primeiro."))
	laptop.Write(other, testbed.WithLine(testbed.WithLine(otherText, 15, "Primeiro."), 5, "Do laptop."))
	lost := testbed.WithLine(otherText, 6, "Ao lado.")
	desktop.Write(other, lost)
	meet(laptop, desktop)
	laptop.Undo(first)
	meet(laptop, desktop)
	equal(t, "the note of the old clash", desktop.Read(other), testbed.WithLine(otherText, 5, "Do laptop."))
	copiesHold(desktop, lost)

	for _, order := range [][2]*testbed.Machine{{laptop, desktop}, {desktop, laptop}} {
		merger := order[1].Name
		op := laptop.Write(note, wrong)
		meet(laptop, desktop)
		undos := []string{laptop.Undo(op), desktop.Undo(op)}
		meet(order[0], order[1])
		redo := desktop.Undo(standing(undos...))
		meet(desktop, laptop)
		equal(t, "the note after two undos that "+merger+" merged, and one redo", laptop.Read(note), wrong)

		// An undo of the redo meets one that was redone again.
		laptop.Undo(redo)
		desktop.Undo(desktop.Undo(redo))
		meet(order[0], order[1])
		equal(t, "the note after a race that "+merger+" merged", laptop.Read(note), right)
		equal(t, "whether the write is listed as undone", laptop.Undone(op), true)
	}

	// `cabecao sync` replays a twin over its undo, and the released program repairs that under the undo's id.
	op := laptop.Write(note, wrong)
	desktop.Git("pull", "-q", "--ff-only", laptop.Root, testbed.Branch)
	third := w.Machine("third")
	third.Write("wiki/Terceira.md", testbed.Note("Terceira"))
	third.CabecaoSync()
	laptop.Undo(op)
	laptop.CabecaoSync()
	desktop.CabecaoSync()
	meet(desktop, laptop)
	equal(t, "the note after a twin", laptop.Read(note), right)

	for m, program := range programs {
		w.Binary = program
		m.Start("--remote-poll", "100ms")
	}
	head := laptop.Head()
	w.Stays("the running nodes make no commit", time.Second, func() bool { return laptop.Head() == head && desktop.Head() == head })
}
