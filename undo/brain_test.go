package undo

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/oplog/reconcile"
)

const page = "wiki/Page.md"

// lines is a note of twelve lines, with the given ones replaced.
func lines(changed map[int]string) string {
	var text strings.Builder
	for n := range 12 {
		line, replaced := changed[n]
		if !replaced {
			line = fmt.Sprint("The line number ", n, " of the page.")
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

// brain is one machine's branch. Those that fork makes share its objects and its clock.
type brain struct {
	Planner
	t testing.TB
	// age is how many commits about another note come before each undo.
	age int
}

func newBrain(t testing.TB, attributes string, files map[string]string) *brain {
	p, _ := plannerOf(attributes, files)
	p.Reconciler = &reconcile.Reconciler{Graph: p.Graph, Writer: p.Writer}
	now := time.Now()
	p.Writer.Machine, p.Writer.Now = "laptop", func() time.Time {
		now = now.Add(time.Second)
		return now
	}
	return &brain{Planner: p, t: t}
}

func (b *brain) fork() *brain { return &brain{b.Planner, b.t, b.age} }

// commit saves files, or removes those with no text.
func (b *brain) commit(m oplog.Message, files map[string]string) *oplog.Commit {
	edits := map[string]object.Entry{}
	for name, text := range files {
		if edits[name] = (object.Entry{}); text != "" {
			edits[name] = b.Writer.File(b.tree(), name, []byte(text))
		}
	}
	commit := b.Writer.Commit(b.Head, b.Writer.Edit(b.tree(), edits), m)
	b.Head = commit.Hash
	return commit
}

func (b *brain) write(name, text string) *oplog.Commit {
	return b.commit(oplog.Message{Changes: []string{"update: " + name}, Client: "codex"}, map[string]string{name: text})
}

func (b *brain) edit(files map[string]string) *oplog.Commit {
	return b.commit(oplog.Message{Changes: []string{"edit: by hand"}, Client: oplog.ClientManual}, files)
}

// do carries a plan out as the node does, and checks that it leaves the files nothing to put right.
func (b *brain) do(plan Plan, err error) *oplog.Commit {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
	commit := b.Writer.Commit(plan.Parent, plan.Tree, plan.Message)
	if b.Head = b.Reconciler.Settle(commit.Hash, b.Head); b.tree() != commit.Tree {
		b.t.Errorf("the plan's files needed a repair: %v", b.Graph.Diff(commit.Tree, b.tree()))
	}
	return commit
}

func (b *brain) undo(c *oplog.Commit) *oplog.Commit {
	b.t.Helper()
	for n := range b.age {
		b.write("raw/"+string(c.Op), fmt.Sprint(n))
	}
	return b.do(b.Undo(Choice{Op: string(c.ID())}))
}

// take merges another branch, which is on the remote and so wins clashes.
func (b *brain) take(other *brain) { b.Head = b.Reconciler.Integrate(b.Head, other.Head, other.Head) }

func (b *brain) read(name string) string { return string(b.Graph.Content(b.tree(), name)) }

func (b *brain) conflicts() (found []Conflict) {
	for _, file := range b.Graph.Diff(object.Hash{}, b.tree()) {
		if original, isCopy := note.CopyOf(file.Path); isCopy {
			found = append(found, Conflict{original, file.Path})
		}
	}
	return found
}

// has checks some files, and the texts of all the conflict copies.
func (b *brain) has(files map[string]string, copies ...string) {
	b.t.Helper()
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if got := b.read(name); got != files[name] {
			b.t.Errorf("%s is\n%swant\n%s", name, got, files[name])
		}
	}
	var texts []string
	for _, c := range b.conflicts() {
		texts = append(texts, b.read(c.Copy))
	}
	if !slices.Equal(texts, copies) {
		b.t.Errorf("the copies are %q, want %q", texts, copies)
	}
}

func (b *brain) hasPage(changed map[int]string, copies ...string) {
	b.t.Helper()
	b.has(map[string]string{page: lines(changed)}, copies...)
}

func onePage(t testing.TB) *brain { return newBrain(t, "", map[string]string{page: lines(nil)}) }

// finder is a store that finds the commits that change some paths, as a repository does.
type finder struct {
	object.Store
	graph *oplog.Graph
}

func (f finder) Touching(tips []object.Hash, not object.Hash, paths []string) (found []object.Hash, _ error) {
	for _, c := range f.graph.Range(tips[0], not) {
		if len(c.Parents) < 2 && slices.ContainsFunc(f.graph.Changes(c), func(change object.Change) bool {
			return slices.Contains(paths, change.Path)
		}) {
			found = append(found, c.Hash)
		}
	}
	return found, nil
}

func (finder) ReadAhead([]object.Hash) {}

// aged makes each undo one of an old write, in a store that lets it skip the commits between.
func (b *brain) aged() *brain {
	other := oplog.NewGraph(b.Graph.Store)
	b.age, b.Graph.Store = 70, finder{b.Graph.Store, other}
	b.Graph.Known = func(h object.Hash) (uint64, bool) { return uint64(other.Get(h).Above(&oplog.Commit{})), true }
	return b
}
