//go:build unix

package history

import (
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/creack/pty"

	"cabecao-node/internal/testbed"
)

type file struct{ Path, From, Status, Diff, Omitted string }

type preview struct {
	Kind     string
	Files    []file
	Warnings []string
	Token    string `json:"confirm_token"`
}

func dryRun(m *testbed.Machine, args ...string) (p preview) {
	m.Person(append(args, "--dry-run")...).OK().Decode(&p)
	return p
}

// text is what a command prints into a pipe.
func text(m *testbed.Machine, args ...string) string {
	result, _ := m.Run(testbed.Call{Args: args, Person: true})
	return result.OK().Stdout
}

func wantIn(t *testing.T, output string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(output, part) {
			t.Errorf("%q is not in:\n%s", part, output)
		}
	}
}

func TestDryRunShowsTheDiffAndBindsTheUndoToIt(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	name, old := testbed.Seeded(1)
	changed := testbed.WithLine(old, 3, "New\tand \x1b[2Jloud.")
	op := m.Write(name, changed)
	head, objects := m.Head(), m.Git("count-objects")

	shown := text(m, "undo", "--dry-run")
	wantIn(t, shown, op, "changed "+name, "\n 2. Sobre Nota 1.\n-3. New    and  [2Jloud.\n+3. Sobre Nota 1.\n")
	if strings.Contains(shown, "\x1b") {
		t.Errorf("an escape reached a pipe: %q", shown)
	}
	stale := dryRun(m, "undo", "--op", op)
	if m.Head() != head || m.Dirty() != "" || m.Git("count-objects") != objects {
		t.Fatal("a dry run changed the brain")
	}
	m.GitInput(stale.Files[0].Diff, "apply", "--check")

	m.Save(name, testbed.WithLine(changed, 15, "Typed."))
	wantIn(t, strings.Join(dryRun(m, "undo", "--op", op).Warnings, ""), "uncommitted edits in "+name)
	m.Commit("Type")
	m.Person("undo", "--op", op, "--confirm", stale.Token).Fails(1, "invalid_token")
	undo := m.Person("undo", "--op", op, "--confirm", dryRun(m, "undo", "--op", op).Token).Data().Op
	if m.Read(name) != testbed.WithLine(old, 15, "Typed.") {
		t.Errorf("the note is:\n%s", m.Read(name))
	}
	if kind := dryRun(m, "undo", "--op", undo).Kind; kind != "redo" {
		t.Errorf("undoing an undo is a %s", kind)
	}
	m.Person("undo", "--op", op, "--dry-run").Fails(1, "already_undone")
	m.Person("undo", "--list", "--dry-run").Fails(2, "usage")
	m.Person("undo", op).Fails(1, "already_undone")
	wantIn(t, text(m, "undo"), "Took back an earlier undo", "Changed 1 file")
}

func TestDiffsAreColouredOnATerminalUnlessThatIsDeclined(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	m.Write("wiki/Fila.md", testbed.Note("Fila"))
	for noColor, want := range map[string]string{"": "\n\x1b[31m-# Fila\x1b[0m\r", "1": "\n-# Fila\r"} {
		cmd := m.Command(m.World.Binary, "undo", "--dry-run")
		cmd.Env = append(slices.Clone(cmd.Env), "TERM=xterm", "NO_COLOR="+noColor)
		terminal, err := pty.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		shown, _ := io.ReadAll(terminal) // ends with an error, when the command does
		_, _ = cmd.Wait(), terminal.Close()
		wantIn(t, string(shown), want)
	}
}

func TestRestoreDryRunNamesWhatItCannotShow(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	session, tag := m.StartConsolidation()
	m.WriteAs("codex", session, "raw/a.png", "\x89PNG\x00")
	m.WriteAs("codex", session, "raw/b.md", strings.Repeat("A long note.\n", 30_000))
	m.FinishConsolidation(session, tag)
	wantIn(t, text(m, "restore", tag, "--dry-run"), "removed raw/a.png (not text)", "removed raw/b.md (too big to show)")
	token := dryRun(m, "restore", tag).Token
	if !m.Exists("raw/a.png") {
		t.Fatal("a dry run restored")
	}
	m.Agent("restore", tag, "--confirm", token).Fails(4, "human_only")
	if m.Person("restore", tag, "--confirm", token).OK(); m.Exists("raw/a.png") {
		t.Error("the restore left the file")
	}
	m.Person("restore", "", "--dry-run").Fails(2, "usage")
}

func historyOf(m *testbed.Machine, args ...string) (ops []string) {
	var data struct{ Entries []struct{ Op string } }
	m.Agent(append([]string{"history"}, args...)...).OK().Decode(&data)
	for _, entry := range data.Entries {
		ops = append(ops, entry.Op)
	}
	return ops
}

func TestHistoryFollowsANoteAcrossRenamesAndMachines(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	note := strings.Replace(testbed.Note("Fila"), "type:", "id: 01M79D4AFWB93BEMF0A5SXPNQB\ntype:", 1)
	want := []string{laptop.Write("wiki/Fila.md", note)}
	laptop.Write("wiki/Outra.md", testbed.Note("Outra"))
	w.Converge()
	w.Apart()
	laptop.Git("mv", "wiki/Fila.md", "wiki/Queue.md")
	want = append(want, laptop.Commit("Rename"), desktop.Write("wiki/Fila.md", testbed.WithLine(note, 5, "Under the old name.")))
	w.Settle()
	want = append(want, desktop.Person("forget", "wiki/Queue.md", "--yes").Data().Op)
	w.Converge()
	laptop.Write("wiki/Fila.md", testbed.Note("Another note with the old name"))

	for _, given := range []string{"memory/_archive/Queue.md", "queue", "wiki/Queue.md", "01M79D4AFWB93BEMF0A5SXPNQB"} {
		got := historyOf(laptop, given)
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) || got[0] != want[3] || got[3] != want[0] {
			t.Errorf("the history of %s is %q, and should be, backwards, %q", given, got, want)
		}
	}
	shown := text(laptop, "history", "Queue", "--diff")
	wantIn(t, shown, "claude-code · desktop", "as wiki/Fila.md", "+5. Under the old name.", "renamed wiki/Fila.md → wiki/Queue.md")
	wantIn(t, text(laptop, "history", "Queue", "--limit", "1"), "older changes")
	wantIn(t, text(laptop, "history", "Nota 3"), "has not changed")
	laptop.Agent("history", "wiki/Never.md").Fails(1, "not_found")
	laptop.Agent("history", "wiki").Fails(1, "invalid_argument")
	laptop.Agent("history", "../outside.md").Fails(1, "invalid_argument")
	laptop.Agent("history", "Queue", "--limit", "0").Fails(1, "invalid_argument")
}

func TestEachResolutionIsOneOperationThatCanBeUndone(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	wantIn(t, text(laptop, "conflicts"), "No conflicts.")
	name, old := testbed.Seeded(1)
	copy := clash(w, laptop, desktop, name, testbed.WithLine(old, 3, "Do laptop."), testbed.WithLine(old, 3, "Do desktop."))
	kept, other := laptop.Read(name), laptop.Read(copy)
	wantIn(t, text(laptop, "conflicts"), name, copy)
	wantIn(t, text(laptop, "conflicts", "Nota 1"), "\n-3. Do ", "\n+3. Do ")

	joined := filepath.Join(laptop.Home, "joined.md")
	write := func(text string) {
		if err := os.WriteFile(joined, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(testbed.WithLine(old, 3, "Dos dois."))
	for want, how := range map[string][]string{kept: {"--keep", "note"}, other: {"--keep", "copy"}, testbed.WithLine(old, 3, "Dos dois."): {"--from", joined}} {
		before := laptop.Head()
		op := laptop.Person(append([]string{"conflicts", "resolve", name}, how...)...).Data().Op
		if w.Converge(); desktop.Read(name) != want || desktop.Exists(copy) || laptop.Git("rev-parse", "HEAD^") != before {
			t.Fatalf("after %q, the copies are %q and the note is:\n%s", how, desktop.Copies(), desktop.Read(name))
		}
		desktop.Person("undo", "--op", op).OK()
		if w.Converge(); laptop.Read(name) != kept || laptop.Read(copy) != other {
			t.Fatalf("undoing %q did not bring both versions back", how)
		}
	}

	write("key: AKIA" + "Q7R2M9XK4T6B3W8Z\n")
	laptop.Person("conflicts", "resolve", name, "--from", joined).Fails(1, "secret")
	write("\xff\xfe")
	laptop.Person("conflicts", "resolve", name, "--from", joined).Fails(1, "invalid_argument")
	laptop.Person("conflicts", "resolve", name).Fails(2, "usage")
	laptop.Person("conflicts", "resolve", "Nota 2", "--keep", "note").Fails(1, "not_found")

	var question testbed.Data
	laptop.Agent("conflicts", "resolve", copy, "--keep", "copy").Fails(3, "confirmation_required").Decode(&question)
	laptop.Agent("conflicts", "resolve", copy, "--keep", "note", "--confirm", question.ConfirmToken).Fails(1, "invalid_token")
	laptop.Agent("conflicts", "resolve", copy, "--keep", "copy", "--confirm", question.ConfirmToken).OK()
	desktop.AwaitText(name, other)
	w.Settle()
}

func TestKeepingBothForAllIsOneOperationAndWhatThePageOffers(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	name, old := testbed.Seeded(1)
	laptop.Write("raw/a.json", `{"cor": "azul"}`)
	w.Settle()
	w.Apart()
	for _, m := range []*testbed.Machine{laptop, desktop} {
		m.Write(name, testbed.WithLine(old, 3, "Do "+m.Name+"."))
		m.Write("raw/a.json", `{"cor": "`+m.Name+`"}`)
	}
	w.Settle()
	wantIn(t, text(laptop, "status"), "laptop: 2 conflicts to settle (")
	var offered struct{ Conflicts []struct{ Joined string } }
	laptop.Agent("conflicts", "raw/a.json").OK().Decode(&offered)

	laptop.Person("conflicts", "resolve", name, "--all", "--keep", "both").Fails(2, "usage")
	op := laptop.Person("conflicts", "resolve", "--all", "--keep", "both").Data().Op
	w.Settle()
	wantIn(t, desktop.Read(name), "3. Do laptop.\n", "3. Do desktop.\n")
	joined := desktop.Read("raw/a.json")
	wantIn(t, joined, "laptop", "desktop")
	if !json.Valid([]byte(joined)) || joined != offered.Conflicts[0].Joined || len(desktop.Copies()) > 0 {
		t.Errorf("kept %q, offered %q, and left %q", joined, offered.Conflicts[0].Joined, desktop.Copies())
	}
	wantIn(t, text(laptop, "conflicts", "resolve", "--all", "--keep", "note"), "No conflicts.")
	if laptop.Person("undo", "--op", op).OK(); len(laptop.Copies()) != 2 {
		t.Errorf("the undo brought back %q", laptop.Copies())
	}
}

func TestAnUndoThatClashesIsMadeAnywayAfterAPreview(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	name, old := testbed.Seeded(1)
	op := m.Write(name, testbed.WithLine(old, 3, "Errado."))
	m.Write(name, testbed.WithLine(testbed.WithLine(old, 3, "Pior."), 9, "Fica."))
	m.Person("undo", "--op", op).Fails(1, "conflict")
	wantIn(t, text(m, "undo", "--op", op, "--anyway", "--dry-run"), "-3. Pior.")
	var question testbed.Data
	m.Agent("undo", "--op", op, "--anyway").Fails(3, "confirmation_required").Decode(&question)
	wantIn(t, question.Summary, "3. Pior.")
	m.Agent("undo", "--op", op, "--anyway", "--confirm", question.ConfirmToken).OK()
	if m.Read(name) != testbed.WithLine(old, 9, "Fica.") {
		t.Errorf("the note is:\n%s", m.Read(name))
	}
}

func TestResolvingReplacesNothingThatItWasNotAskedTo(t *testing.T) {
	t.Parallel()
	const mark = ".conflict-desktop-20261112-235244"
	m := testbed.New(t, testbed.Options{Files: map[string]string{
		"wiki/d000" + mark: "a file where a folder is\n", ".cabecao" + mark + ".json": "{broken",
		"wiki/A.md": "a\n", "wiki/A" + mark + ".md": "b\n", "wiki/A" + mark + "-2.md": "c\n", "wiki/Gone" + mark + ".md": "d\n",
	}}).Machine("laptop")
	head := m.Head()
	m.Person("conflicts", "resolve", "wiki/d000"+mark, "--keep", "copy").Fails(1, "conflict")
	m.Person("conflicts", "resolve", ".cabecao.json", "--keep", "copy").Fails(1, "bad_config")
	m.Person("conflicts", "resolve", "A", "--keep", "copy").Fails(1, "invalid_argument")
	m.Save("wiki/A.md", "typed\n")
	m.Person("conflicts", "resolve", "wiki/A"+mark+".md", "--keep", "copy").Fails(1, "conflict")
	if m.Head() != head || m.Read("wiki/A.md") != "typed\n" {
		t.Fatal("a refused resolution changed something")
	}
	wantIn(t, text(m, "conflicts", "Gone"), "The note itself was removed.", "+d")
	if m.Person("conflicts", "resolve", "Gone", "--keep", "note").OK(); m.Exists("wiki/Gone.md") || m.Exists("wiki/Gone"+mark+".md") {
		t.Error("keeping a removed note left a file")
	}
}

func TestEditsAreListedAndUndoneOnlyOnRequest(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	name, old := testbed.Seeded(1)
	laptop.Save(name, testbed.WithLine(old, 3, "Typed."))
	laptop.Person("sync").OK()
	laptop.Save("wiki/Git.md", testbed.Note("Git"))
	plain := laptop.Commit("By hand")
	w.Converge()
	if listed := desktop.Person("undo", "--list").Data().Operations; len(listed) != 0 {
		t.Fatalf("without --edits, the list is %+v", listed)
	}
	desktop.Person("undo").Fails(1, "nothing_to_undo")
	edits := desktop.Person("undo", "--list", "--edits").Data().Operations
	if len(edits) != 2 || edits[0].Op != plain || edits[1].Action != "edit" {
		t.Fatalf("the edits are %+v", edits)
	}
	desktop.Agent("undo", "--op", edits[1].Op).Fails(3, "confirmation_required")
	desktop.Person("undo", "--op", edits[1].Op).OK()
	undo := desktop.Person("undo", "--op", plain[:10]).Data().Op
	laptop.AwaitText(name, old)
	laptop.AwaitGone("wiki/Git.md")
	laptop.Person("undo", "--op", plain).Fails(1, "already_undone")
	laptop.Person("undo", "--op", undo).OK()
	desktop.AwaitText("wiki/Git.md", testbed.Note("Git"))
	w.Settle()
}
