//go:build platforms && linux

package platforms

import (
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

// reftablePair starts a node on a clone with refs in files, and one on a clone with a reftable.
func reftablePair(t *testing.T) (w *testbed.World, files, table *testbed.Machine) {
	w = testbed.New(t)
	files, table = w.Machine("files"), w.Machine("table")
	table.Git("refs", "migrate", "--ref-format=reftable")
	files.Start()
	table.Start("--remote-poll", "1h") // so that only watching can tell it of a commit
	w.AwaitConnected()
	return w, files, table
}

func TestReftableWritesAreSeenAndUndone(t *testing.T) {
	w, files, table := reftablePair(t)
	op := table.Write(note, changed)
	files.AwaitText(note, changed)
	files.Agent("undo", "--op", op).OK()
	table.AwaitText(note, original)
	w.Settle()
}

func TestReftableIsGuarded(t *testing.T) {
	w, _, table := reftablePair(t)
	table.Write(note, changed)
	w.Converge()
	table.Stop()
	if reset := table.TryGit("reset", "--hard", "HEAD^"); reset.Code == 0 || table.Read(note) != changed {
		t.Fatalf("a published commit was dropped: %s", reset.Stderr)
	}
	table.Write(note, original)
	unpublished := table.Head()
	table.Git("reset", "--hard", "HEAD^")
	if kept := table.Git("for-each-ref", "refs/cabecao-node/rescue"); !strings.HasPrefix(kept, unpublished) {
		t.Errorf("the rescue refs are %q", kept)
	}
}

func TestReftableUnfinishedRevertIsAProblem(t *testing.T) {
	w, _, table := reftablePair(t)
	table.Write(note, changed)
	w.Converge()
	table.Locked(func() { table.Git("revert", "--no-commit", "HEAD") })
	table.AwaitProblem("git_operation")
	table.Git("revert", "--abort")
	w.Settle()
}
