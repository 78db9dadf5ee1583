//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func TestWorkDoneApartIsJoinedByOneMerge(t *testing.T) {
	w := newWorld(t, testbed.Options{Files: map[string]string{".obsidian/workspace.json": "{}\n"}})
	laptop, desktop := w.Pair()
	deleted, deletedText := testbed.Seeded(3)
	renamed, renamedText := testbed.Seeded(4)
	w.Apart()
	for i, m := range w.Machines {
		m.Write(note, testbed.WithLine(right, 2+15*i, m.Name))
		m.Write(other, testbed.WithLine(otherText, 5, m.Name))
		m.Write("wiki/"+m.Name+".md", testbed.Note(m.Name))
		m.Save("raw/foto.png", "\x89PNG\x00"+m.Name)
		m.Save(".obsidian/workspace.json", `{"active": "`+m.Name+`"}`)
	}
	laptop.Remove(deleted)
	check(t, os.Rename(laptop.Path(renamed), laptop.Path("wiki/Novo nome.md")))
	desktop.Save(deleted, deletedText+"Ainda serve.\n")
	desktop.Save(renamed, renamedText+"Com o nome antigo.\n")
	committed(laptop)
	committed(desktop)
	pushFirst(laptop)
	w.Settle()

	equal(t, "the note with different lines changed", laptop.Read(note), testbed.WithLine(testbed.WithLine(right, 2, "laptop"), 17, "desktop"))
	equal(t, "the note with the same line changed", desktop.Read(other), testbed.WithLine(otherText, 5, "laptop"))
	equal(t, "the note that was deleted and edited", laptop.Read(deleted), deletedText+"Ainda serve.\n")
	equal(t, "the note that was renamed and edited", laptop.Read("wiki/Novo nome.md"), renamedText+"Com o nome antigo.\n")
	equal(t, "whether its old name is left", laptop.Exists(renamed), false)
	copiesHold(laptop, testbed.WithLine(otherText, 5, "desktop"), "\x89PNG\x00desktop")
	mentions(t, fmt.Sprint(laptop.Status().Conflicts), other+" wiki/d000/Nota 2.conflict-desktop-", "raw/foto.png raw/foto.conflict-desktop-")
	mentions(t, laptop.Read(testbed.Journal), "add concept: laptop", "add concept: desktop")
	equal(t, "the number of merges", laptop.Git("rev-list", "--merges", "--count", "HEAD"), "1")
}

func TestInAClashTheUndoKeepsThePath(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	session, added := testbed.NewID(), testbed.Note("Nova")
	laptop.WriteAs(testbed.AgentClient, session, note, wrong)
	laptop.WriteAs(testbed.AgentClient, session, "wiki/Nova.md", added)
	w.Converge()
	w.Apart()
	laptop.Undo(session)
	desktop.Write(note, testbed.WithLine(wrong, 3, "Um engano meu."))
	desktop.Write("wiki/Nova.md", added+"Uma tarde de trabalho.\n")
	pushFirst(desktop)
	w.Settle()
	equal(t, "the note", desktop.Read(note), right)
	equal(t, "whether the added note is there", desktop.Exists("wiki/Nova.md"), false)
	copiesHold(desktop, testbed.WithLine(wrong, 3, "Um engano meu."), added+"Uma tarde de trabalho.\n")
}

func TestAnUndoFollowsARename(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"committed", "not yet committed"} {
		t.Run(when, func(t *testing.T) {
			w := newWorld(t)
			laptop, desktop := w.Pair(neverQuiet...)
			session := testbed.NewID()
			laptop.WriteAs(testbed.AgentClient, session, note, wrong)
			add := laptop.Write("wiki/Engano.md", testbed.Note("Engano"))
			w.Converge()
			for _, c := range []struct{ undo, from, to string }{{add, "wiki/Engano.md", "wiki/Outro engano.md"}, {session, note, "wiki/Movida.md"}} {
				w.Apart()
				check(t, os.Rename(desktop.Path(c.from), desktop.Path(c.to)))
				if when == "committed" {
					desktop.Person("sync").OK()
				}
				laptop.Undo(c.undo)
				w.Settle()
			}
			equal(t, "the note that was moved", laptop.Read("wiki/Movida.md"), right)
			equal(t, "whether the undone note is back", laptop.Exists("wiki/Outro engano.md") || laptop.Exists("wiki/Engano.md"), false)
		})
	}
}

func TestTheSameUndoMadeTwiceCountsOnce(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op := laptop.Write(note, wrong)
	w.Converge()
	w.Apart()
	undos := []string{laptop.Undo(op), desktop.Undo(op)}
	w.Settle()
	equal(t, "the note", laptop.Read(note), right)
	standing := slices.DeleteFunc(undos, desktop.Undone)
	equal(t, "the undos that stand", len(standing), 1)
	desktop.Undo(standing[0])
	w.Settle()
	equal(t, "the note after one redo", laptop.Read(note), wrong)
	equal(t, "whether Cabeção lists it as undone", laptop.Undone(op), false)
	equal(t, "the node's rows", fmt.Sprint(listedAsUndone(laptop, op)), "[false]")
	copiesHold(laptop)
}

// listedAsUndone has an item for each row that `undo --list` gives the operation.
func listedAsUndone(m *testbed.Machine, op string) (undone []bool) {
	for _, row := range m.Agent("undo", "--list").Data().Operations {
		if row.Op == op {
			undone = append(undone, row.Undone)
		}
	}
	return undone
}

func TestAnUndoBeatsARedoThatDidNotKnowOfIt(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op := laptop.Write(note, wrong)
	w.Converge()
	w.Apart()
	desktop.Undo(op)
	laptop.Undo(laptop.Undo(op))
	w.Settle()
	equal(t, "the note", laptop.Read(note), right)
	equal(t, "whether it is listed as undone", laptop.Undone(op), true)
	copiesHold(laptop)
}

func TestATwinMadeByCabecaoSyncBringsNothingBack(t *testing.T) {
	t.Parallel()
	for _, undoer := range []string{"a node", "another cabecao sync"} {
		t.Run("undone through "+undoer, func(t *testing.T) {
			w := newWorld(t)
			laptop, desktop := w.Pair()
			w.Network(true, false)
			op := laptop.Write(note, wrong)
			w.ConvergePeers()
			laptop.Stop()
			original, third := laptop.Head(), w.Machine("third")
			third.Write(other, otherEdited)
			third.CabecaoSync()
			if desktop.Undo(op); undoer != "a node" {
				desktop.Stop()
				desktop.CabecaoSync()
				defer func() { equal(t, "the note where it was undone", desktop.Read(note), right) }()
			}
			laptop.CabecaoSync()
			equal(t, "whether the original is still in the branch", laptop.Contains("HEAD", original), false)
			if laptop.Start(); !desktop.Alive() {
				desktop.Start()
			}
			w.Settle()
			equal(t, "the note", laptop.Read(note), right)
			equal(t, "the rows", fmt.Sprint(listedAsUndone(laptop, op)), "[true]")
			equal(t, "the third machine's note", desktop.Read(other), otherEdited)
			copiesHold(laptop)
		})
	}
}

func TestAnAmendedCommitReplacesTheOriginal(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair(neverQuiet...)
	laptop.Save(note, testbed.WithLine(right, 3, "Com gralah."))
	laptop.Commit("Nota", note)
	w.Converge()
	laptop.Locked(func() {
		laptop.Save(note, testbed.WithLine(right, 3, "Sem gralha."))
		laptop.Git("commit", "-q", "--amend", "--no-edit", "--all")
	})
	w.Settle()
	equal(t, "the note", desktop.Read(note), testbed.WithLine(right, 3, "Sem gralha."))
	copiesHold(desktop)
}

func TestCabecaoSyncRunsBesideTheNodes(t *testing.T) {
	w := newWorld(t)
	laptop, _ := w.Pair()
	var want []string
	for n := range 4 {
		var ops []string
		for _, m := range w.Machines {
			name := fmt.Sprintf("memory/%d %s.md", n, m.Name)
			if ops = append(ops, m.Write(name, testbed.Note(name))); n%2 == 0 {
				want = append(want, name)
			}
		}
		for i, m := range w.Machines {
			if m.CabecaoSync(); n%2 == 1 {
				m.Undo(ops[i])
			}
		}
	}
	w.Settle()
	slices.Sort(want)
	equal(t, "the notes", strings.ReplaceAll(laptop.Git("ls-files", "memory"), "\n", ","), strings.Join(want, ","))
	copiesHold(laptop)
}

func TestIncomingSettingsThatAreBrokenOrTooNew(t *testing.T) {
	w := newWorld(t)
	laptop, plain := solo(w), w.Machine("plain")
	good := laptop.Read(".cabecao.json")
	push := func(settings string) {
		plain.Git("pull", "-q")
		plain.Save(".cabecao.json", settings)
		plain.Commit("Settings")
		plain.Git("push", "-q")
	}
	plain.Write(note, wrong)
	push(good[:20])
	laptop.AwaitText(note, wrong)
	w.Settle()
	equal(t, "the settings", laptop.Read(".cabecao.json"), good)
	copiesHold(laptop, good[:20])

	head := laptop.Head()
	push(`{"schemaVersion": 2}`)
	laptop.AwaitProblem("schema_too_new")
	equal(t, "the head", laptop.Head(), head)
}
