//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"cabecao-node/internal/testbed"
)

func keyOf(m *testbed.Machine) string { return m.Agent("machines").Data().Machines[0].Key }

func TestAMovedBrainIsTheSameMachineAndACopyIsAnother(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	w.Settle()
	key, first := keyOf(laptop), laptop.Root
	laptop.Person("pause").OK()

	laptop.Root = filepath.Join(laptop.Home, "moved")
	check(t, os.Rename(first, laptop.Root))
	equal(t, "the exit code of a node whose brain has gone", laptop.AwaitExit(), 1)
	laptop.Start()
	laptop.AwaitState("paused")
	equal(t, "the moved brain's key", keyOf(laptop), key)
	laptop.Stop()

	// The copy is even where the brain first was, which its state folder is named for.
	moved := laptop.Root
	check(t, laptop.Command("cp", "-R", moved, first).Run())
	laptop.Root = first
	laptop.Start()
	w.Settle()
	if keyOf(laptop) == key {
		t.Fatal("the copy has the original's key")
	}
	laptop.Stop()
	laptop.Root = moved
	laptop.Start()
	laptop.AwaitState("paused")
	equal(t, "the original's key", keyOf(laptop), key)
}

func TestACopyOfTheWholeDiskEnrolsUnderItsOwnKey(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	w.Settle()
	key := keyOf(laptop)
	laptop.Stop()
	twin := w.Machine("twin")
	twin.Agent("guard", "install").OK()
	state := twin.StateDir()
	check(t, os.RemoveAll(state))
	check(t, laptop.Command("cp", "-Rp", laptop.StateDir(), state).Run())

	laptop.Start()
	twin.Start()
	w.Until("the two meet", func() bool {
		return slices.ContainsFunc(laptop.Status().Peers, func(p testbed.Peer) bool { return p.Machine == "twin" && p.Online })
	})
	w.Settle()
	equal(t, "the original's key", keyOf(laptop), key)
	equal(t, "the number of machines", len(twin.Agent("machines").Data().Machines), 2)
	twin.Save(note, wrong)
	laptop.AwaitText(note, wrong)
}

func TestDeletingTheStateUnderARunningNodeChangesNothing(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	key := keyOf(laptop)
	laptop.Person("pause").OK()
	check(t, os.RemoveAll(laptop.StateDir()))
	equal(t, "a second run", laptop.Agent("run", "--listen", "127.0.0.1:0").Envelope().Error.Code, "already_running")
	laptop.AwaitState("paused")
	equal(t, "the key", keyOf(laptop), key)

	check(t, os.RemoveAll(laptop.StateDir()))
	laptop.Person("resume").OK()
	laptop.Save(note, wrong)
	committed(laptop)
	w.Settle()
}

func TestANodeThatCannotBeReachedIsNotCalledStopped(t *testing.T) {
	laptop := solo(newWorld(t))
	laptop.Env = append(laptop.Env, "CABECAO_NODE_HOME="+t.TempDir())
	equal(t, "the error", laptop.Agent("status").Envelope().Error.Code, "node_unreachable")
}
