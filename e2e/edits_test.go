//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

func TestEditsBecomeOneCommitAndLitterStaysAtHome(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	litter := []string{"wiki/.Nota.md.swp", "wiki/Nota.md~", "wiki/.#Nota.md", ".obsidian/workspace-mobile.json", "wiki/.cabecao-7-0f.tmp",
		".DS_Store", "raw/Thumbs.db", "wiki/.cabecao/db", "raw/projeto/README.md"}
	laptop.Locked(func() {
		laptop.Git("init", "-q", "raw/projeto")
		for _, name := range litter {
			laptop.Save(name, "x")
		}
		laptop.Save("wiki/nova pasta/Diário.md", testbed.Note("Diário"))
		laptop.Save(".obsidian/app.json", "{}")
	})
	desktop.AwaitText(".obsidian/app.json", "{}")
	laptop.AwaitState("synced")
	edit := desktop.History()[0]
	equal(t, "the commit", edit.Client+" "+strings.Join(edit.Body, "\n"),
		"manual edit: 2 arquivos alterados fora do Cabeção\n- .obsidian/app.json\n- wiki/nova pasta/Diário.md")
	equal(t, "what else was committed", laptop.Git(append([]string{"ls-files", "--", "raw"}, litter...)...), "")
	mentions(t, desktop.Read(testbed.Catalog), "[[Diário]]")
	equal(t, "the operations", len(desktop.Agent("undo", "--list").Data().Operations), 0)
}

func TestAnIncomingUndoMeetsEditsAndStagedWork(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair(neverQuiet...)
	op := laptop.Write(note, wrong)
	w.Converge()
	desktop.Locked(func() {
		desktop.Save(other, otherEdited)
		desktop.Git("add", other)
		desktop.Save(other, otherText+"Depois de preparar.\n")
	})
	laptop.Write("wiki/Alheia.md", testbed.Note("Alheia"))
	w.Until("an unrelated change arrives", func() bool { return desktop.Head() == laptop.Head() })
	equal(t, "what is staged", desktop.Git("show", ":"+other)+"\n", otherEdited)

	desktop.Save(note, testbed.WithLine(wrong, 17, "Escrito agora."))
	laptop.Undo(op)
	desktop.AwaitText(note, testbed.WithLine(right, 17, "Escrito agora."))
	w.Settle()
	equal(t, "the file whose earlier version was staged", laptop.Read(other), otherText+"Depois de preparar.\n")
	mentions(t, laptop.Git("log", "-p", "--", other), "+1. Entretanto.")
	copiesHold(laptop)
}

func TestNoSaveIsLostWhileChangesPourIn(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	typing := startTyping(w, 1, func() time.Duration { return 30 * time.Millisecond }, note)
	for n := range 10 {
		m := []*testbed.Machine{laptop, desktop}[n%2]
		m.Locked(func() { m.Git("commit", "-q", "--allow-empty", "-m", "Typed so far", "--", note) })
		head := m.Head()
		w.Until("it crosses", func() bool { return laptop.Contains("HEAD", head) && desktop.Contains("HEAD", head) })
	}
	typing.end()
	w.Settle()
	typing.awaitKept()
}

func TestASaveThroughAFileOpenedEarlierIsKept(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	open, err := os.OpenFile(desktop.Path(note), os.O_WRONLY|os.O_APPEND, 0)
	check(t, err)
	laptop.Write(note, wrong)
	w.Converge()
	w.Stays("no copy is made of a file that has not changed", 2*moment, func() bool { return len(desktop.Copies()) == 0 })
	_, err = open.WriteString("Guardado tarde.\n")
	check(t, err)
	check(t, open.Close())
	w.Until("the save crosses", func() bool { return len(laptop.Copies()) > 0 })
	copiesHold(laptop, right+"Guardado tarde.\n")
}

func TestABigFileIsCommittedOnlyOnceItIsWhole(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	half := strings.Repeat("uma linha\n", 150_000)
	download, err := os.Create(laptop.Path("livro.txt"))
	check(t, err)
	_, err = download.WriteString(half)
	check(t, err)
	laptop.Save(note, wrong)
	w.Until("the other edit is committed", func() bool { return laptop.Dirty() == "?? livro.txt" })
	_, err = download.WriteString(half)
	check(t, err)
	check(t, download.Close())
	w.Settle()
	equal(t, "its commits", laptop.Git("rev-list", "--count", "HEAD", "--", "livro.txt"), "1")
}

func TestMovingAFolderIsNotAMassDelete(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	check(t, os.Rename(laptop.Path("wiki/d000"), laptop.Path("wiki/arquivo")))
	desktop.AwaitGone("wiki/d000")
	w.Settle()
	laptop.Save("wiki/arquivo/Nota 1.md", wrong)
	desktop.AwaitText("wiki/arquivo/Nota 1.md", wrong)
}

func TestFilesSavedAsWindowsSavesThem(t *testing.T) {
	windows := func(text string) string {
		return "\ufeff" + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\r\n")
	}
	w := newWorld(t, testbed.Options{Files: map[string]string{
		".cabecao.json": windows("{\n\"schemaVersion\": 1,\n\"noteDirs\": [\"wiki\"],\n\"indexMd\": \"index.md\",\n\"commit\": {\"message\": \"cópia de {{hostname}}\"}\n}\n")}})
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	laptop.Save("../config/config.json", windows("{\n\"machine\": \"portatil\"\n}\n"))
	laptop.Start()
	desktop.Start()
	const name = "wiki/Ação, já.md"
	text := windows(testbed.Note("Ação"))
	laptop.Save(name, text)
	desktop.AwaitText(name, text)
	w.Settle()
	mentions(t, desktop.Read(testbed.Catalog), "- [[Ação, já]] · concept\n")
	equal(t, "the subject", desktop.Git("log", "-1", "--format=%s"), "cópia de portatil")

	w.Apart()
	op := laptop.Write(name, testbed.WithLine(text, 2, "É do portátil."))
	desktop.Write(name, testbed.WithLine(text, 20, "É da secretária."))
	w.Settle()
	desktop.Person("undo", "--op", op).OK()
	laptop.AwaitText(name, testbed.WithLine(text, 20, "É da secretária."))
	copiesHold(laptop)
}

func TestGitsUnfinishedWorkAndOtherBranchesAreLeftAlone(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	laptop.Write(note, wrong)
	laptop.Write(note, testbed.WithLine(right, 3, "E outra vez."))
	for n, c := range []struct{ code, begin, end string }{
		{"git_operation", "revert --no-edit HEAD^", "revert --abort"},
		{"wrong_branch", "switch -c rascunho", "switch " + testbed.Branch},
		{"wrong_branch", "switch --detach", "switch " + testbed.Branch},
	} {
		w.Settle()
		head := laptop.Head()
		laptop.Locked(func() { laptop.TryGit(strings.Fields(c.begin)...) })
		laptop.AwaitProblem(c.code)
		desktop.Write(other, fmt.Sprintln(otherText, n))
		pushFirst(desktop)
		w.Stays("nothing is committed or applied", moment/2, func() bool { return laptop.Git("rev-parse", testbed.Branch) == head && laptop.Head() == head })
		laptop.Locked(func() { laptop.Git(strings.Fields(c.end)...) })
	}
	w.Settle()
}
