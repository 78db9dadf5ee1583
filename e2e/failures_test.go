//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/testbed"
)

// exchangeEverything has m send an operation and an edit, and receive an operation.
func exchangeEverything(m, peer *testbed.Machine, name string) (notes []string) {
	for _, what := range []string{"sent", "typed", "received"} {
		notes = append(notes, "wiki/"+name+" "+what+".md")
	}
	m.Write(notes[0], testbed.Note(notes[0]))
	m.Save(notes[1], testbed.Note(notes[1]))
	peer.Write(notes[2], testbed.Note(notes[2]))
	return notes
}

func TestADiskThatFailsAtAnyPointIsAProblemUntilItRecovers(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	var notes []string
	for i, point := range slices.DeleteFunc(slices.Clone(fault.All), func(p fault.Point) bool { return p == fault.Send || p == fault.Push }) {
		how, codes := "io ", []string{"local_error", "unreadable_file"}
		if i%2 == 0 && point != fault.ReadFile {
			how, codes = "full ", []string{"disk_full"}
		}
		laptop.Faults(how + string(point))
		notes = append(notes, exchangeEverything(laptop, desktop, string(point))...)
		w.Until("a problem for "+how+string(point), func() bool {
			return slices.ContainsFunc(laptop.Status().Problems, func(p testbed.Problem) bool { return slices.Contains(codes, p.Code) })
		})
		laptop.Faults()
		w.Converge()
	}
	w.Settle()
	for _, name := range notes {
		equal(t, name, desktop.Read(name), testbed.Note(name))
	}
	copiesHold(desktop)
}

func TestAKillAtEachStepOfAnIncomingUndoIsFinishedAtTheNextStart(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	const spare = ", with spares"
	for _, point := range []string{"write-objects 1", "stage-file 2", "write-plan 1", "swap-file 1", "swap-file 3", "write-index 1", "move-branch 1",
		"finish-move 1", "write-mark 1", "rename-mark 1",
		"swap-file 2" + spare, "stage-file 1" + spare, "write-plan 1" + spare, "swap-file 4" + spare, "write-index 1" + spare} {
		session := testbed.NewID()
		laptop.WriteAs(testbed.AgentClient, session, note, wrong)
		laptop.WriteAs(testbed.AgentClient, session, "memory/new/Nova.md", testbed.Note("Nova"))
		w.Converge()
		if strings.HasSuffix(point, spare) {
			w.Until("there is a spare of each note", func() bool {
				var records string
				names, _ := filepath.Glob(desktop.Path(".git/cabecao-node/spares/*.json"))
				for _, name := range names {
					record, _ := os.ReadFile(name)
					records += string(record)
				}
				return strings.Contains(records, "Nova.md") && strings.Contains(records, note)
			})
		} else { // a node that starts has none
			desktop.Stop()
			desktop.Start()
			w.AwaitConnected()
			w.Converge()
		}
		desktop.Faults("kill " + strings.TrimSuffix(point, spare))
		laptop.Undo(session)
		undo := laptop.Head()
		desktop.AwaitExit()
		desktop.Faults()
		ageLocks(desktop)
		desktop.Start()
		w.Converge()
		equal(t, "the head after a kill at "+point, desktop.Head(), undo)
		equal(t, "the note", desktop.Read(note), right)
		equal(t, "whether the emptied folder is left", desktop.Exists("memory/new/Nova.md"), false)
	}
	w.Settle()
}

func TestStatusAnswersWithNoNodeBesideAKilledGitsLock(t *testing.T) {
	laptop := newWorld(t).Machine("laptop")
	laptop.Save(note, wrong)
	laptop.Save(".git/index.lock", "")
	equal(t, "the head", laptop.Status().Head, laptop.Head())
}

// halfUndone leaves a dead node that has removed a note for an undo which it never committed, and a later write.
func halfUndone(t *testing.T) (w *testbed.World, laptop *testbed.Machine) {
	w = newWorld(t)
	laptop = w.Machine("laptop")
	laptop.Start(neverQuiet...)
	op := laptop.Write(synthesis, testbed.Note("Síntese"))
	w.Converge()
	laptop.Faults("kill write-index 1")
	laptop.Agent("undo", "--op", op)
	laptop.AwaitExit()
	laptop.Faults()
	equal(t, "whether the half-made undo left the note", laptop.Exists(synthesis), false)
	laptop.Write(other, otherEdited)
	return w, laptop
}

func TestAHalfMadeChangeThatCannotBeReadIsTakenBackOnceItCan(t *testing.T) {
	w, laptop := halfUndone(t)
	laptop.Faults("io read-file")
	laptop.Start()
	laptop.AwaitProblem("local_error")
	laptop.Faults()
	laptop.AwaitText(synthesis, testbed.Note("Síntese"))
	laptop.Person("sync").OK()
	equal(t, "who made the remote's head", w.Remote.History()[0].Client, testbed.AgentClient)
}

func TestASaveOverAHalfMadeChangeThatIsTakenBackIsSetAside(t *testing.T) {
	w, laptop := halfUndone(t)
	laptop.Save(synthesis, "typed anew\n")
	laptop.Start()
	w.Until("the save is a conflict copy", func() bool { return len(laptop.Copies()) > 0 })
	w.Settle()
	equal(t, "the note, whose operation stands", laptop.Read(synthesis), testbed.Note("Síntese"))
	copiesHold(laptop, "typed anew\n")
}

// A power cut can leave any file that was not flushed empty or short.
func TestFilesLeftEmptyOrShortLoseNoNote(t *testing.T) {
	t.Parallel()
	for name, keep := range map[string]func(size int64) int64{"empty": func(int64) int64 { return 0 }, "short": func(size int64) int64 { return size / 2 }} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			laptop, desktop := w.Pair()
			op := laptop.Write(note, wrong)
			w.Converge()
			desktop.Faults("kill swap-file 1")
			laptop.Undo(op)
			desktop.AwaitExit()
			desktop.Faults()
			ageLocks(desktop)
			desktop.Save(other, otherEdited)

			undo := laptop.Head()
			patterns := []string{".git/cabecao-node/moves/*/plan.json", ".git/refs/cabecao-node/*/*", ".git/refs/cabecao-node/roster*", ".git/refs/remotes/origin/" + testbed.Branch,
				".cabecao/locks/*", ".git/objects/" + undo[:2] + "/" + undo[2:], "../node/*/raft/*", "../node/*/raft/*/*", "../node/*/seen.json",
				"../node/*/catalog.cache", "../node/*/roster.json", "../node/*/tokens.key"}
			cut := 0
			for _, pattern := range patterns {
				files, err := filepath.Glob(desktop.Path(pattern))
				check(t, err)
				for _, file := range files {
					if info, err := os.Lstat(file); err == nil && info.Mode().IsRegular() {
						check(t, os.Chmod(file, 0o600))
						check(t, os.Truncate(file, keep(info.Size())))
						cut++
					}
				}
			}
			if cut < 8 {
				t.Fatalf("only %d of the files to damage were there", cut)
			}
			desktop.Start()
			w.Settle()
			equal(t, "the note", desktop.Read(note), right)
			equal(t, "the edit", laptop.Read(other), otherEdited)
			copiesHold(laptop)
		})
	}
}

func TestACommitWhoseFileGitLostIsAProblemAndNeverLeaves(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	before := laptop.Head()
	laptop.Stop()
	laptop.Write(note, wrong)
	blob := laptop.Git("rev-parse", "HEAD:"+note)
	object := ".git/objects/" + blob[:2] + "/" + blob[2:]
	laptop.Remove(object)
	laptop.Save(object, "")
	laptop.Start()
	mentions(t, laptop.AwaitProblem("local_error").Message, blob)
	equal(t, "the other machine's head", desktop.Head(), before)
	equal(t, "the remote's head", w.Remote.Head(), before)
	laptop.Remove(object)
	laptop.Git("hash-object", "-w", note)
	w.Settle()
	equal(t, "the note", desktop.Read(note), wrong)
}

func TestGitsLocksAreRespectedUntilTheyAreStale(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	w.Converge()
	locks := append([]string{".git/refs/remotes/origin/" + testbed.Branch + ".lock"}, gitLocks...)
	date := func(when time.Time) {
		for _, lock := range locks {
			check(t, os.Chtimes(desktop.Path(lock), when, when))
		}
	}
	for _, lock := range locks {
		desktop.Save(lock, "")
	}
	pushed := laptop.Write(note, wrong)
	w.Stays("the locks are left alone", moment, func() bool { date(time.Now()); return desktop.Read(note) == right })
	date(time.Now().Add(-time.Minute))
	w.Settle()
	equal(t, "the newest operation", desktop.History()[0].Op, pushed)
	w.Until("the tracking ref is current", func() bool { return desktop.Git("rev-parse", "@{upstream}") == laptop.Head() })
}

func TestDeletingTheNodesStateOrCabecaosFolderLosesNothing(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair("--remote-poll", "1h")
	for _, m := range w.Machines {
		w.Until(".cabecao is deleted", func() bool { return os.RemoveAll(m.Path(".cabecao")) == nil })
	}
	op := laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	desktop.Stop()
	desktop.Undo(op)
	check(t, os.RemoveAll(desktop.StateDir()))
	for ref := range strings.FieldsSeq(desktop.Git("for-each-ref", "--format=%(refname)", "refs/cabecao-node")) {
		desktop.Git("update-ref", "-d", ref)
	}
	desktop.Start()
	w.Settle()
	equal(t, "the note", laptop.Read(note), right)
}
