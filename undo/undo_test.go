package undo

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

type at = map[int]string

func TestWhoMayUndoWhat(t *testing.T) {
	b, ids := onePage(t), map[string]string{}
	for _, op := range []struct{ name, machine, client, session string }{
		{"agent", "laptop", "codex", "SESSION-MIXED"}, {"person", "laptop", "cli", "SESSION-MIXED"},
		{"alone", "laptop", "cli", "SESSION-ALONE"}, {"elsewhere", "desktop", "codex", ""},
	} {
		b.Writer.Machine = op.machine
		m := oplog.Message{Changes: []string{"add: " + op.name}, Client: op.client, Session: op.session}
		ids[op.name] = string(b.commit(m, map[string]string{op.name + ".md": op.name}).Op)
	}
	b.Writer.Machine = "laptop"
	agent := Agent("codex")
	for _, c := range []struct {
		name   string
		caller Caller
		choice Choice
		want   string // the operations, and whether it asks; or the refusal
	}{
		{"the person is asked for another machine's newest", Person, Choice{}, "elsewhere ask"},
		{"an agent gets its own machine's newest of an agent", agent, Choice{}, "agent"},
		{"the person by id", Person, Choice{Op: ids["elsewhere"]}, "elsewhere"},
		{"an agent by id, in any case", agent, Choice{Op: strings.ToLower(ids["elsewhere"])}, "elsewhere"},
		{"an agent by a prefix", agent, Choice{Op: ids["elsewhere"][:25]}, "elsewhere ask"},
		{"an agent, the person's operation", agent, Choice{Op: ids["person"]}, "person ask"},
		{"the person, a session", Person, Choice{Session: "SESSION-MIXED"}, "person agent"},
		{"an agent, a session by its id", agent, Choice{Session: "SESSION-MIXED"}, "agent"},
		{"an agent, a session by a prefix", agent, Choice{Session: "SESSION-M"}, "person agent ask"},
		{"an agent, a session of the person's", agent, Choice{Session: "SESSION-ALONE"}, "nothing_to_undo"},
		{"a prefix of two", Person, Choice{Session: "SESSION-"}, "invalid_argument"},
		{"a short prefix", Person, Choice{Op: ids["agent"][:7]}, "invalid_argument"},
		{"an unknown id", Person, Choice{Op: "ZZZZZZZZZZ"}, "not_found"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b.Caller = c.caller
			plan, err := b.Undo(c.choice)
			var got []string
			for _, target := range plan.Targets {
				got = append(got, strings.TrimPrefix(target.Changes[0], "add: "))
			}
			if plan.Ask {
				got = append(got, "ask")
			}
			if !refusal.Is(err, refusal.Code(c.want)) && strings.Join(got, " ") != c.want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestABareUndoAsksWhenItWouldSkipAnEdit(t *testing.T) {
	b := onePage(t)
	b.write(page, lines(at{1: "written"}))
	if plan, err := b.Undo(Choice{}); err != nil || plan.Ask {
		t.Fatal(plan, err)
	}
	edit := b.edit(map[string]string{"wiki/Typed.md": "typed\n"})
	if plan, err := b.Undo(Choice{}); err != nil || !plan.Ask || !strings.Contains(plan.Title, string(edit.Op)) {
		t.Fatal(plan, err)
	}
}

func TestARunOfEditsIsUndoneAtOnce(t *testing.T) {
	b := onePage(t)
	var ids []string
	for _, typed := range []string{"T", "Ty", "Typed"} {
		ids = append([]string{string(b.edit(map[string]string{page: lines(at{1: typed})}).Op)}, ids...)
	}
	if _, err := b.Undo(Choice{}); err == nil || !strings.Contains(refusal.From(err).Hint, ids[0]) {
		t.Errorf("with only edits, a bare undo does not name the newest: %v", err)
	}
	b.do(b.UndoEach(ids, false))
	b.hasPage(nil)
	if _, err := b.UndoEach(ids, false); !refusal.Is(err, refusal.AlreadyUndone) {
		t.Errorf("the second undo gives %v", err)
	}
}

func TestARefusalNamesWhatIsInTheWayAndAnywayIsRedoneToTheByte(t *testing.T) {
	b := onePage(t)
	wrong := b.write(page, lines(at{3: "It is on Monday.", 6: "Also this."}))
	beside := b.write(page, lines(at{3: "It is on Monday.", 6: "Also this.", 10: "Kept."}))
	last := at{3: "It is on Friday.", 6: "Also this.", 10: "Kept."}
	over := b.write(page, lines(last))
	_, err := b.Undo(Choice{Op: string(wrong.Op)})
	if text := fmt.Sprint(err); !refusal.Is(err, refusal.Conflict) || !strings.Contains(text, string(over.Op)) ||
		strings.Contains(text, string(beside.Op)) {
		t.Fatal(err)
	}
	plan, err := b.Undo(Choice{Op: string(wrong.Op), Anyway: true})
	if summary := b.Question(plan).Summary; !plan.Ask || !strings.Contains(summary, "\n-It is on Friday.") {
		t.Errorf("asks %v:\n%s", plan.Ask, summary)
	}
	anyway := b.do(plan, err)
	b.hasPage(at{10: "Kept."})
	redone := b.fork()
	redone.undo(anyway)
	redone.hasPage(last)
	b.undo(beside) // what was given up is in the way of nothing
	b.hasPage(nil)
}

func TestTheNotesHoldTheWritesThatStand(t *testing.T) {
	for name, story := range map[string]func(b *brain){
		"undoing a removal brings back no undone text": func(b *brain) {
			added, removed := b.write(page, lines(nil)+"Wrong.\n"), b.write(page, lines(nil))
			b.undo(added)
			b.undo(removed)
			b.hasPage(nil)
		},
		"a line that was removed, and one appended in its place": func(b *brain) {
			added := b.write(page, lines(nil)+"Wrong.\n")
			b.write(page, lines(nil))
			b.write(page, lines(nil)+"Right.\n")
			b.undo(added)
			b.has(map[string]string{page: lines(nil) + "Right.\n"})
		},
		"a line that was removed and typed again is the person's": func(b *brain) {
			added := b.write(page, lines(nil)+"Call the bank.\n")
			b.edit(map[string]string{page: lines(nil)})
			b.edit(map[string]string{page: lines(nil) + "Call the bank.\n"})
			b.undo(added)
			b.has(map[string]string{page: lines(nil) + "Call the bank.\n"})
		},
		"a line that the undo of its removal brought back is still its write's": func(b *brain) {
			added := b.write(page, lines(nil)+"Wrong.\n")
			b.undo(b.write(page, lines(nil)))
			b.write(page, lines(at{1: "Later."})+"Wrong.\n")
			b.undo(added)
			b.hasPage(at{1: "Later."})
		},
		"a shared line goes with the last of its writes": func(b *brain) {
			other := b.fork()
			ours, theirs := b.write(page, lines(at{2: "Same."})), other.write(page, lines(at{2: "Same."}))
			b.take(other)
			b.undo(theirs)
			b.hasPage(at{2: "Same."})
			b.undo(ours)
			b.hasPage(nil)
		},
		"a typed line outlives the undo of a write with the same line": func(b *brain) {
			other := b.fork()
			b.undo(b.write(page, lines(at{2: "Same."})))
			other.edit(map[string]string{page: lines(at{2: "Same."})})
			b.take(other)
			b.hasPage(at{2: "Same."})
		},
		"undoing the loser of a clash removes its copy, and a redo brings it back": func(b *brain) {
			other := b.fork()
			loser := b.write(page, lines(at{2: "Ours.", 8: "Beside."}))
			other.write(page, lines(at{2: "Theirs."}))
			b.take(other)
			undo := b.undo(loser)
			b.hasPage(at{2: "Theirs."})
			b.undo(undo)
			b.hasPage(at{2: "Theirs.", 8: "Beside."}, lines(at{2: "Ours.", 8: "Beside."}))
		},
		"undoing the winner of a resolved clash does not bring back the loser": func(b *brain) {
			other := b.fork()
			b.write(page, lines(at{2: "Ours.", 8: "Beside."}))
			winner := other.write(page, lines(at{2: "Theirs."}))
			b.take(other)
			b.do(b.ResolveAll(b.conflicts(), KeepNote))
			b.undo(winner)
			b.hasPage(at{8: "Beside."})
		},
		"keeping both does not bring back what was removed after the clash": func(b *brain) {
			other := b.fork()
			b.write(page, lines(at{2: "Ours.", 8: "Beside."}))
			other.write(page, lines(at{2: "Theirs."}))
			b.take(other)
			b.write(page, lines(at{2: "Theirs."}))
			b.do(b.ResolveAll(b.conflicts(), KeepBoth))
			b.hasPage(at{2: "Theirs.\nOurs."})
		},
		"an undo that brings text back to a deleted note clashes with the delete": func(b *brain) {
			wrong := b.write(page, lines(at{2: "Wrong."}))
			b.edit(map[string]string{page: ""})
			if _, err := b.Undo(Choice{Op: string(wrong.Op)}); !refusal.Is(err, refusal.Conflict) {
				b.t.Errorf("got %v", err)
			}
			b.do(b.Undo(Choice{Op: string(wrong.Op), Anyway: true}))
			b.hasPage(nil)
		},
		"a clash that a merge by lines decided stays decided": func(b *brain) {
			other, lost := b.fork(), lines(at{3: "Next to it.", 9: "Far from it."})
			first := b.write(page, lines(at{6: "First."}))
			b.write(page, lines(at{2: "Second.", 6: "First."}))
			other.write(page, lost)
			name := "wiki/Page.conflict-desktop-20270101-120000.md"
			tree := b.Writer.Edit(b.tree(), map[string]object.Entry{name: b.Graph.Entry(other.tree(), page)})
			b.Head = b.Writer.Derive([]object.Hash{other.Head, b.Head}, tree, oplog.Message{Changes: []string{"conflict: 1"}}).Hash
			b.undo(first)
			b.hasPage(at{2: "Second."}, lost)
		},
		"what someone wrote in a merge made with git stays": func(b *brain) {
			other := b.fork()
			first := b.write(page, lines(at{9: "First."}))
			b.write(page, lines(at{2: "Ours.", 9: "First."}))
			other.write(page, lines(at{2: "Theirs."}))
			joined := b.fork().edit(map[string]string{page: lines(at{2: "Neither.", 9: "First."})}).Commit
			joined.Parents, joined.Message = []object.Hash{b.Head, other.Head}, "Merge\n"
			b.Head = b.Writer.Put(joined).Hash
			b.undo(first)
			b.hasPage(at{2: "Neither."})
		},
		"an undo follows a rename, and a rename's undo takes later edits along": func(b *brain) {
			wrong := b.write(page, lines(at{2: "Wrong."}))
			moved := b.edit(map[string]string{page: "", "wiki/Moved.md": lines(at{2: "Wrong."})})
			b.write("wiki/Moved.md", lines(at{2: "Wrong.", 7: "Later."}))
			b.undo(wrong)
			b.has(map[string]string{page: "", "wiki/Moved.md": lines(at{7: "Later."})})
			b.undo(moved)
			b.has(map[string]string{page: lines(at{7: "Later."}), "wiki/Moved.md": ""})
		},
		"a note that followed its folder is undone where it is": func(b *brain) {
			other := b.fork()
			b.write("wiki/New.md", "New.\n")
			more := b.write("wiki/New.md", "New.\nMore.\n")
			redo := b.undo(b.undo(more))
			other.edit(map[string]string{page: "", "moved/Page.md": lines(nil)})
			b.take(other)
			b.has(map[string]string{"wiki/New.md": "", "moved/New.md": "New.\nMore.\n"})
			b.undo(redo)
			b.has(map[string]string{"wiki/New.md": "", "moved/New.md": "New.\n"})
		},
		"an undo outlives a delete that did not know of it": func(b *brain) {
			wrong := b.write(page, lines(at{2: "Wrong."}))
			other := b.fork()
			b.undo(wrong)
			other.edit(map[string]string{page: ""})
			b.take(other)
			b.hasPage(nil)
		},
		"a merge that keeps an edited note from a delete does not write its lines": func(b *brain) {
			wrong := b.write(page, lines(at{2: "Wrong."}))
			other := b.fork()
			other.write(page, lines(at{2: "Wrong.", 8: "Later."}))
			b.edit(map[string]string{page: ""})
			for _, parents := range [][]object.Hash{{b.Head, other.Head}, {other.Head, b.Head}} {
				b.Head = b.Writer.Derive(parents, other.tree(), oplog.Message{Changes: []string{"sync: joined"}}).Hash
				b.undo(wrong)
				b.hasPage(at{8: "Later."})
			}
		},
		"a twin that arrives on top of its undo is taken out, and comes back with the redo": func(b *brain) {
			wrong := b.write(page, lines(at{2: "Wrong."}))
			undo := b.undo(wrong)
			twin := wrong.Commit
			twin.Parents, twin.Committer.When = []object.Hash{b.Head}, b.Writer.Now()
			twin.Tree = b.fork().write(page, lines(at{2: "Wrong."})).Tree
			b.Head = b.Reconciler.Integrate(b.Head, b.Writer.Put(twin).Hash, object.Hash{})
			b.hasPage(nil)
			b.undo(undo)
			b.hasPage(at{2: "Wrong."})
			if b.Graph.At(b.Head).Undone(wrong.Op) {
				b.t.Error("the write is still listed as undone")
			}
		},
		"the undo of a write that only moved a line keeps later edits": func(b *brain) {
			moved := b.write(page, lines(at{1: "The line number 2 of the page.", 2: "The line number 1 of the page."}))
			b.write(page, lines(at{1: "The line number 2 of the page.", 2: "The line number 1 of the page.", 9: "Later."}))
			b.undo(moved)
			b.hasPage(at{9: "Later."})
		},
		"an undo wins a clash with an edit on the remote": func(b *brain) {
			wrong := b.write(page, lines(at{2: "On Monday."}))
			other := b.fork()
			b.undo(wrong)
			other.write(page, lines(at{2: "On Friday.", 8: "Beside."}))
			b.take(other)
			b.hasPage(at{8: "Beside."}, lines(at{2: "On Friday.", 8: "Beside."}))
		},
		"either of two undos made apart can be redone": func(b *brain) {
			wrong := b.write(page, lines(at{2: "Wrong."}))
			other := b.fork()
			undos := []*oplog.Commit{b.undo(wrong), other.undo(wrong)}
			b.take(other)
			for _, undo := range undos {
				redone := b.fork()
				redone.undo(undo)
				redone.hasPage(at{2: "Wrong."})
				for _, again := range undos {
					if _, err := redone.Undo(Choice{Op: string(again.Op)}); !refusal.Is(err, refusal.AlreadyUndone) {
						b.t.Errorf("a second redo: %v", err)
					}
				}
			}
		},
		"merges of one clash with different winners give one winner and one copy": func(b *brain) {
			other := b.fork()
			b.write(page, lines(at{2: "Ours."}))
			other.write(page, lines(at{2: "Theirs."}))
			before := b.fork()
			b.take(other)
			other.take(before)
			for _, side := range []*brain{b, other} {
				side.write(fmt.Sprint("wiki/", side.Head.Short(), ".md"), "Meanwhile.\n")
			}
			met := b.Reconciler.Integrate(b.Head, other.Head, object.Hash{})
			if b.Reconciler.Integrate(other.Head, b.Head, object.Hash{}) != met {
				b.t.Error("the two machines make different merges")
			}
			winner, loser := at{2: "Ours."}, at{2: "Theirs."}
			if b.Head = met; b.read(page) != lines(winner) {
				winner, loser = loser, winner
			}
			b.hasPage(winner, lines(loser))
		},
		"a clash in the editor's settings makes no copy": func(b *brain) {
			const settings = ".obsidian/app.json"
			b.edit(map[string]string{settings: `{"size": 1}`})
			other := b.fork()
			b.edit(map[string]string{settings: `{"size": 2}`})
			other.edit(map[string]string{settings: `{"size": 3}`})
			b.take(other)
			b.has(map[string]string{settings: `{"size": 3}`})
		},
		"a file that is now ignored stays out, though the other side edited it": func(b *brain) {
			other := b.fork()
			b.edit(map[string]string{page: "", ".gitignore": "# mine\r\nwiki/P*\r\n"})
			other.write(page, lines(at{2: "Edited."}))
			b.take(other)
			b.has(map[string]string{page: ""})
		},
	} {
		t.Run(name, func(t *testing.T) { story(onePage(t)) })
		t.Run(name+", long after", func(t *testing.T) { story(onePage(t).aged()) })
	}
}

func TestAnOldWriteIsUndoneAndRedoneWithoutAReplay(t *testing.T) {
	b := onePage(t).aged()
	wrong := b.write(page, lines(at{2: "Wrong."}))
	b.write(page, lines(at{2: "Wrong.", 8: "Later."}))
	undo := b.undo(wrong)
	b.hasPage(at{8: "Later."})
	plain := b.Reconciler.Files().Plain(undo)
	if redo := b.undo(undo); !plain || !b.Reconciler.Files().Plain(redo) {
		t.Errorf("the undo is plain: %v; the redo is not", plain)
	}
	b.hasPage(at{2: "Wrong.", 8: "Later."})
}

func TestAMachineThatCannotReadANoteLeavesItsUndoAlone(t *testing.T) {
	b := newBrain(t, "wiki/", map[string]string{page: lines(nil)})
	wrong := b.write(page, lines(at{2: "Wrong."}))
	later := b.write(page, lines(at{2: "Wrong.", 8: "Later."}))
	locked, undo := b.fork(), b.undo(wrong)
	b.Graph.Contents.(*mirror).locked = true
	if got := b.Reconciler.Integrate(later.Hash, undo.Hash, object.Hash{}); got != undo.Hash {
		t.Errorf("it adds %v", b.Graph.Get(got).Changes)
	}
	if _, err := locked.Undo(Choice{Op: string(wrong.Op)}); !refusal.Is(err, refusal.Conflict) {
		t.Errorf("its own undo: %v", err)
	}
}

func TestExpungeGivesEveryMachineTheSameCommits(t *testing.T) {
	b := newBrain(t, "", map[string]string{page: lines(nil), "raw/big": "refused"})
	other := b.fork()
	b.write(page, lines(at{2: "Ours."}))
	other.write("raw/big", "refused again")
	b.take(other)
	expunge := func(commits []*oplog.Commit) object.Hash {
		return b.Reconciler.Expunge(commits, func(c object.Change) bool { return c.Path == "raw/big" }, (*oplog.Commit).Text)
	}
	all := b.Graph.Range(b.Head)
	if b.Head = expunge(all); b.Head != expunge(all) || !expunge(nil).IsZero() {
		t.Error("two runs differ, or no commits give one")
	}
	b.hasPage(at{2: "Ours."})
	if slices.ContainsFunc(b.Graph.Range(b.Head), func(c *oplog.Commit) bool { return b.Graph.Entry(c.Tree, "raw/big").Exists() }) {
		t.Error("the file is still in the history")
	}
}

func BenchmarkUndo(b *testing.B) {
	for _, later := range []int{0, 1000} {
		b.Run(fmt.Sprint("under ", later, " edits"), func(b *testing.B) {
			brain := onePage(b)
			wrong := brain.write(page, lines(at{2: "Wrong."}))
			for n := range later {
				brain.write(page, lines(at{2: "Wrong.", 8: fmt.Sprint("Edit ", n)}))
			}
			for b.Loop() {
				brain.fork().undo(wrong)
			}
		})
	}
}
