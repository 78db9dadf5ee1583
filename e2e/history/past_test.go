//go:build unix

package history

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"cabecao-node/internal/testbed"
)

func wantOps(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

func TestEveryIdInANotesHistoryShowsAndRestoresThatVersion(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	name, first := testbed.Seeded(1)
	versions := map[string]string{m.Head(): first}
	second := testbed.WithLine(first, 1, "Do agente.")
	versions[m.Write(name, second)] = second
	m.Git("mv", name, "wiki/Ação.md")
	versions[m.Commit("Rename")] = second
	typed := testbed.WithLine(second, 2, "À mão,\tcom \x1b.")
	m.Save("wiki/Ação.md", typed)
	m.Person("sync").OK()
	versions[historyOf(m)[0]] = typed
	m.Write("wiki/Outra.md", testbed.Note("Outra"))

	listed := text(m, "history", "acao")
	for id, want := range versions {
		wantIn(t, listed, id)
		if got := text(m, "history", "acao", "--show", id[:20]); got != want {
			t.Errorf("%s shows:\n%s", id, got)
		}
		m.Person("restore", id, "--note", "acao", "--yes").OK()
		if got := m.Read("wiki/Ação.md"); got != want || m.Exists(name) || !m.Exists("wiki/Outra.md") {
			t.Errorf("%s restores:\n%s", id, got)
		}
	}
	m.Agent("restore", "--at", "1s", "--note", "acao").Fails(4, "human_only")
	m.Person("restore", "--note", "acao", "--yes").Fails(2, "usage")
	m.Person("restore", m.Head(), "--note", "Nunca", "--yes").Fails(1, "not_found")
	m.Person("history", "--show", m.Head()).Fails(2, "usage")
}

func TestADeletedNoteIsCalledThatAndComesBack(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	typed, typedText := testbed.Seeded(1)
	recorded, _ := testbed.Seeded(2)
	moved, _ := testbed.Seeded(3)
	m.Git("mv", moved, "wiki/Movida.md")
	m.Commit("Move")
	remove := func(name string) {
		if err := os.Remove(filepath.Join(m.Root, name)); err != nil {
			t.Fatal(err)
		}
	}
	remove(recorded)
	m.Person("record", recorded).OK()
	remove(typed)
	m.Person("sync").OK()

	all := text(m, "history")
	wantIn(t, all, "deleted "+typed, "· delete ·", "delete concept: Nota 2", "renamed "+moved)
	if strings.Contains(all, "alterad") || strings.Contains(all, "archive") {
		t.Errorf("the history is:\n%s", all)
	}
	wantIn(t, m.Person("history").OK().Stdout, "1 nota alterada fora do Cabeção")
	gone := text(m, "history", "--deleted")
	if wantIn(t, gone, typed, recorded); strings.Contains(gone, moved) {
		t.Errorf("a rename is listed as a deletion:\n%s", gone)
	}

	deletion := historyOf(m, "nota 1")[0]
	wantIn(t, text(m, "restore", deletion, "--note", typed, "--yes"), "Nothing to change", "restore --note")
	wantIn(t, text(m, "restore", deletion, "--note", typed, "--dry-run"), "No note would change")
	token := dryRun(m, "restore", "--note", "Nota 1").Token
	op := m.Person("restore", "--note", "Nota 1", "--confirm", token).Data().Op
	if m.Read(typed) != typedText {
		t.Fatal("the note did not come back")
	}
	wantIn(t, text(m, "history", typed), "revert: restore "+typed)
	if m.Person("undo", op).OK(); m.Exists(typed) {
		t.Error("undoing the restore left the note")
	}
	if m.Person("redo").OK(); !m.Exists(typed) {
		t.Error("the redo did not bring the note back")
	}
}

func TestRestoreToATime(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	name, old := testbed.Seeded(1)
	seeded, err := time.Parse(time.RFC3339, strings.TrimSpace(m.Git("log", "-1", "--format=%cI")))
	if err != nil {
		t.Fatal(err)
	}
	then := seeded.Add(time.Second).Format(time.RFC3339)
	m.Write(name, testbed.WithLine(old, 3, "Depois."))
	m.Write("wiki/Nova.md", testbed.Note("Nova"))

	if m.Person("restore", "--at", then, "--note", name, "--yes").OK(); m.Read(name) != old || !m.Exists("wiki/Nova.md") {
		t.Error("one note was not restored alone")
	}
	op := m.Person("restore", "--at", then, "--confirm", dryRun(m, "restore", "--at", then).Token).Data().Op
	if m.Exists("wiki/Nova.md") {
		t.Error("the brain was not restored")
	}
	if m.Person("undo", op).OK(); !m.Exists("wiki/Nova.md") {
		t.Error("the restore was not undone")
	}
	if m.Person("redo").OK(); m.Exists("wiki/Nova.md") {
		t.Error("the restore was not redone")
	}
	m.Person("restore", "--at", "yesterday", "--yes").Fails(1, "not_found")
	m.Person("restore", "--at", "03/04/2020", "--yes").Fails(1, "invalid_argument")
	m.Person("restore", op, "--at", "2h").Fails(2, "usage")
}

func TestTextSearchListsWhatAddedOrRemovedIt(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	m.Git("config", "filter.rot.clean", "tr a-zA-Z n-za-mN-ZA-M")
	m.Git("config", "filter.rot.smudge", "tr a-zA-Z n-za-mN-ZA-M")
	m.Save(".gitattributes", "log.md merge=union\nraw/*.md filter=rot\n")
	m.Commit("Filter")
	note := testbed.WithLine(testbed.Note("Fila"), 3, "A REUNIÃO é\r\nem Lisboa.")
	added := m.Write("wiki/Fila.md", note)
	m.Write("wiki/Fila.md", testbed.WithLine(note, 9, "Outra coisa."))
	m.Git("mv", "wiki/Fila.md", "wiki/Queue.md")
	m.Commit("Rename")
	m.Save("raw/Segredo.md", "reunia\u0303o e em lisboa\n")
	hidden := m.Commit("Hide")
	removed := m.Write("wiki/Queue.md", testbed.Note("Fila"))
	undo := m.Person("undo", removed).Data().Op

	wantOps(t, historyOf(m, "--text", "reuniao e em lisboa"), undo, removed, hidden, added)
	wantOps(t, historyOf(m, "Queue", "--text", "Reunião"), undo, removed, added)
	wantOps(t, historyOf(m, "--text", "reuniao", "--limit", "1"), undo)
	wantOps(t, historyOf(m, "--text", "yvfobn"))
	wantOps(t, historyOf(m, "--text", "concept: Fila")) // only the journal says that
	wantIn(t, text(m, "history", "--text", "lisboa"), "undone by "+undo, "in raw/Segredo.md")
	wantIn(t, text(m, "history", "--text", "sobre nota 2."), "the brain's first commit", "Nota 2.md")
	m.Person("history", "--text", " ").Fails(1, "invalid_argument")
	m.Git("config", "--remove-section", "filter.rot")
	wantIn(t, text(m, "history", "--text", "lisboa"), "Not searched", "raw/Segredo.md")
}

func TestTheKeptIndexFollowsARewriteAndOutlivesDamage(t *testing.T) {
	t.Parallel()
	m := testbed.New(t, testbed.Options{Operations: 250}).Machine("laptop")
	name, old := testbed.Seeded(1)
	m.Save(name, testbed.WithLine(old, 3, "Antes."))
	dropped := m.Commit("Type")
	wantOps(t, historyOf(m, name), dropped)
	m.Git("reset", "-q", "--hard", "HEAD^")
	wantOps(t, historyOf(m, name))
	op := m.Write(name, testbed.WithLine(old, 3, "Depois."))
	wantOps(t, historyOf(m, name), op)

	// The first search leaves what lets the second pass over most versions.
	first := historyOf(m, "--text", "249")
	wantOps(t, historyOf(m, "--text", "249"), first...)
	wantOps(t, historyOf(m, "--text", "3. DEPOIS."), op)
	if found := len(historyOf(m, "--text", "137")); len(first) != 1 || found != 2 {
		t.Errorf("the last number is in %q, and another in %d rows", first, found)
	}

	caches := 0
	_ = filepath.WalkDir(filepath.Dir(m.Home), func(file string, _ os.DirEntry, _ error) error {
		name := filepath.Base(file)
		if (name == "history.cache" || name == "text.cache") && os.Truncate(file, 3000) == nil {
			caches++
		}
		return nil
	})
	if caches != 2 {
		t.Fatalf("%d caches were damaged", caches)
	}
	wantOps(t, historyOf(m, "--text", "depois"), op)
}

func TestUndoAndRedoTakeWhatPeopleGuess(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	m.Person("redo").Fails(1, "nothing_to_undo")
	const session = "s1"
	m.WriteAs("codex", session, "wiki/A.md", testbed.Note("A"))
	op := m.Write("wiki/B.md", testbed.Note("B"))
	m.Person("redo", op).Fails(1, "nothing_to_undo")
	want := func(a, b bool) {
		t.Helper()
		if got := fmt.Sprint(m.Exists("wiki/A.md"), m.Exists("wiki/B.md")); got != fmt.Sprint(a, b) {
			t.Fatalf("A and B are there: %s", got)
		}
	}
	m.Person("undo", op).OK()
	m.Person("undo", "s").Fails(1, "invalid_argument")
	m.Person("undo", session).OK()
	want(false, false)
	m.Agent("redo").Fails(1, "nothing_to_undo")
	m.Person("redo").OK()
	want(true, false)
	m.Person("redo").OK()
	want(true, true)
	m.Person("redo").Fails(1, "nothing_to_undo")
	m.Person("undo", op).OK()
	m.Person("redo", op).OK()
	want(true, true)
	m.Person("undo", testbed.NewID()).Fails(1, "not_found")
}

func TestChangedWordsStandOutOnATerminal(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	m.Write("wiki/Fila.md", "A reunião é em Lisboa na sexta.\n")
	m.Write("wiki/Fila.md", "A reunião é em Porto na sexta.\n")
	cmd := m.Command(m.World.Binary, "history", "Fila", "--diff")
	cmd.Env = append(slices.Clone(cmd.Env), "TERM=xterm", "NO_COLOR=")
	terminal, err := pty.Start(cmd)
	if err != nil {
		t.Fatal(err)
	}
	shown, _ := io.ReadAll(terminal) // ends with an error, when the command does
	_, _ = cmd.Wait(), terminal.Close()
	wantIn(t, string(shown), "-A reunião é em \x1b[7mLisboa\x1b[27m na sexta.", "+A reunião é em \x1b[7mPorto\x1b[27m na")
}
