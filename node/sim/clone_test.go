package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
)

// clone is a brain in memory. It keeps the contract of worktree.Tree, and takes the same steps in the same
// order, so that a crash leaves the same half-made states.
type clone struct {
	*machine
	// has is the objects on this disk, whose bytes are in the world's store; whole, those known to have all
	// that they lead to.
	has, whole map[object.Hash]bool
	drafts     object.Memory

	head, upstream object.Hash
	// flushed is the head that a power cut leaves, and unflushed the commits that git has not waited for.
	flushed   object.Hash
	unflushed map[object.Hash]bool
	marks     map[repo.Mark]object.Hash
	tags      map[string]object.Hash
	rescued   []object.Hash
	locked    bool // by Cabeção

	files    map[string]object.Entry
	modified map[string]time.Time
	plan     *plan
	late     []merge.File // saves that a move displaced
}

// plan is a move that has begun.
type plan struct {
	worktree.Move
	swapped map[string]bool
}

func (c *clone) Read(h object.Hash) (object.Kind, []byte, error) {
	if c.has[h] {
		return c.w.store.Read(h)
	}
	return c.drafts.Read(h)
}

func (c *clone) Write(kind object.Kind, data []byte) (object.Hash, error) {
	return c.drafts.Write(kind, data)
}

func (c *clone) Size(h object.Hash) (int64, error) {
	_, data, err := c.Read(h)
	return int64(len(data)), err
}

func (c *clone) Keep(tips ...object.Hash) error {
	for _, h := range tips {
		if raw, draft := c.drafts[h]; draft {
			c.w.store[h], c.has[h] = raw, true
			delete(c.drafts, h)
			_ = c.Keep(c.w.links(h)...)
		}
	}
	return nil
}

// receive stores all that is under h, as git does.
func (c *clone) receive(h object.Hash) {
	if !c.whole[h] && !h.IsZero() {
		c.has[h], c.whole[h] = true, true
		for _, link := range c.w.links(h) {
			c.receive(link)
		}
	}
}

func (c *clone) mustHave(h object.Hash) {
	if !c.whole[h] && !h.IsZero() {
		c.w.require(c.has[h], "whole", "%s relies on the object %s, which is not on its disk", c.name, h.Short())
		c.whole[h] = true
		for _, link := range c.w.links(h) {
			c.mustHave(link)
		}
	}
}

// Flush runs beside the engine's reads, so it touches nothing that they do.
func (c *clone) Flush(hashes []object.Hash) error {
	for _, h := range hashes {
		delete(c.unflushed, h)
	}
	c.flushed = c.head
	return nil
}

func (c *clone) Discard()                              { clear(c.drafts) }
func (c *clone) Generation(object.Hash) (uint64, bool) { return 0, false }
func (c *clone) Driver(string) (merge.Content, error)  { return nil, nil }
func (c *clone) UnsupportedPaths() []string            { return nil }
func (c *clone) Unfinished() bool                      { return c.plan != nil }

func (c *clone) Staged(object.Hash) ([]object.Change, error) { return nil, nil }
func (c *clone) Mark(m repo.Mark) (object.Hash, error)       { return c.marks[m], nil }
func (c *clone) Refs(string) (map[string]object.Hash, error) { return c.tags, nil }

func (c *clone) Identity() (object.Signature, error) {
	return object.Signature{Name: "Person", Email: "person@example.com"}, nil
}

func (c *clone) Search(tip object.Hash, text string) (found []object.Hash, err error) {
	for commit := range c.w.git.Graph.Log(tip) {
		if strings.Contains(strings.ToLower(commit.Text()), strings.ToLower(text)) {
			found = append(found, commit.Hash)
		}
	}
	return found, nil
}

func (c *clone) SetMark(m repo.Mark, h object.Hash) error {
	if err := c.point("mark"); err != nil {
		return err
	}
	c.mustHave(h)
	c.w.require(c.w.git.Graph.Contains(h, c.marks[m]), "grows", "%s moved %s from %s to %s", c.name, m, c.marks[m].Short(), h.Short())
	c.marks[m] = h
	c.mayCrash("marked")
	return nil
}

func (c *clone) Rescue(h object.Hash) (string, error) {
	c.rescued = append(c.rescued, h)
	return h.Short(), c.Keep(h)
}

func (c *clone) Tag(name string, commit object.Hash) error {
	c.tags["refs/tags/"+name] = commit
	return nil
}

func (c *clone) Look(holding bool) (worktree.Snapshot, error) {
	return worktree.Snapshot{Head: c.head, Upstream: c.upstream, Locked: c.locked && !holding,
		CheckedOut: branch, Remote: "origin", RemoteBranch: branch}, nil
}

func (c *clone) Lock() (func(), error) {
	if c.mayMeddle(); c.locked {
		return nil, repo.ErrBusy
	}
	return func() {}, nil
}

func (c *clone) Move(m worktree.Move) error {
	c.w.require(!c.locked && c.plan == nil, "lock", "%s moves files that are not its to move", c.name)
	return c.move(m, nil)
}

// move is Move. In a recovery, leave says which files that hold neither the old nor the new content stay.
func (c *clone) move(m worktree.Move, leave func(string) bool) error {
	c.w.require(m.From == c.head, "lock", "%s moves from %s, but its branch is at %s", c.name, m.From.Short(), c.head.Short())
	target, err := object.ReadCommit(c, m.To)
	if err != nil {
		return err
	}
	changes, err := object.Diff(c, m.Files, target.Tree)
	if err != nil {
		return err
	}
	c.maySave(changes)
	var swaps []object.Change
	var dirty []string
	for _, change := range changes {
		switch file := c.files[change.Path]; {
		case file == change.To && (file.Exists() || m.Missing):
		case file == change.From || !file.Exists() && m.Missing || leave != nil && !leave(change.Path):
			swaps = append(swaps, change)
		case leave == nil:
			dirty = append(dirty, change.Path)
		}
	}
	if len(dirty) > 0 {
		return &worktree.DirtyError{Paths: dirty}
	}
	if err := c.point("plan"); err != nil {
		return err
	}
	_ = c.Keep(m.To, m.Files)
	c.mustHave(m.To)
	c.plan = &plan{m, map[string]bool{}}
	for _, change := range changes {
		c.plan.swapped[change.Path] = !slices.Contains(swaps, change)
	}
	c.maySave(swaps)
	for _, s := range swaps {
		if err := c.point("swap"); err != nil {
			return err
		}
		if displaced := c.files[s.Path]; displaced.Exists() && displaced != s.From && !c.w.skipSaveCheck {
			c.late = append(c.late, merge.File{Path: s.Path, Entry: displaced})
		}
		c.put(s.Path, s.To)
		c.plan.swapped[s.Path] = true
	}
	if err := c.point("branch"); err != nil {
		return err
	}
	if c.w.moved(c.machine, m); c.slow > 0 {
		c.busy = max(c.busy, c.w.clock) + c.w.between(c.slow/2, c.slow)
	}
	c.head, c.flushed = m.To, m.To
	return c.finish(m)
}

func (c *clone) finish(m worktree.Move) error {
	if !m.Publish.IsZero() {
		if err := c.SetMark(repo.Published, m.Publish); err != nil {
			return err
		}
	}
	if err := c.point("finish"); err != nil {
		return err
	}
	c.plan = nil
	return nil
}

func (c *clone) Recover(contains func(tip, commit object.Hash) bool) error {
	p, git := c.plan, c.w.git
	if p == nil {
		return nil
	}
	m := p.Move
	switch m.Missing = true; {
	case c.head == m.From:
		return c.move(m, func(name string) bool { return p.swapped[name] })
	case contains(c.head, m.To):
		return c.finish(m)
	}
	c.rescued = append(c.rescued, m.To)
	edits := map[string]object.Entry{}
	for _, change := range git.Graph.Diff(m.Files, git.Graph.Get(m.To).Tree) {
		if p.swapped[change.Path] {
			if edits[change.Path] = change.To; change.From.Exists() && slices.Contains(m.Taken, change.Path) {
				c.setAside(merge.File{Path: change.Path, Entry: change.From})
			}
		}
	}
	files := git.Edit(c.tree(), edits)
	c.receive(files)
	return c.move(worktree.Move{From: c.head, To: c.head, Files: files, Missing: true}, func(name string) bool {
		return git.Graph.Entry(c.tree(), name) != git.Graph.Entry(git.Graph.Get(m.From).Tree, name)
	})
}

func (c *clone) Sweep() (copies int, watching bool, err error) {
	for ; len(c.late) > 0; c.late = c.late[1:] {
		if err := c.point("sweep"); err != nil {
			return copies, true, err
		}
		c.setAside(c.late[0])
		copies++
	}
	return copies, false, nil
}

func (c *clone) setAside(file merge.File) {
	c.w.clashed = true
	for n := 1; ; n++ {
		if name := note.CopyPath(file.Path, c.name, c.now(), n); !c.files[name].Exists() {
			c.put(name, file.Entry)
			return
		}
	}
}

func (c *clone) Unchanged(tree object.Hash, paths []string) bool {
	return !slices.ContainsFunc(paths, func(name string) bool { return c.w.flat(tree)[name] != c.files[name] })
}

func (c *clone) Edits(object.Hash) (list []worktree.Edit, err error) {
	for _, name := range c.dirty() {
		list = append(list, worktree.Edit{Path: name, Head: c.w.flat(c.tree())[name], Gone: !c.files[name].Exists(), Modified: c.modified[name]})
	}
	return list, nil
}

func (c *clone) Capture(edits []worktree.Edit) ([]object.Entry, error) {
	entries := make([]object.Entry, len(edits))
	for i, edit := range edits {
		if entries[i] = c.files[edit.Path]; entries[i].Exists() {
			c.drafts[entries[i].Hash] = c.w.store[entries[i].Hash]
		}
	}
	return entries, nil
}

func (c *clone) tree() object.Hash { return c.w.git.Graph.Get(c.head).Tree }

func (c *clone) dirty() []string { return differing(c.w.flat(c.tree()), c.files) }

func differing(a, b map[string]object.Entry) []string {
	var names []string
	for name, entry := range a {
		if b[name] != entry {
			names = append(names, name)
		}
	}
	for name := range b {
		if !a[name].Exists() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// put changes a file, and the watcher tells the node.
func (c *clone) put(name string, entry object.Entry) {
	if c.files[name], c.modified[name] = entry, c.now(); !entry.Exists() {
		delete(c.files, name)
	}
	c.notice(name)
}

// checkout is `git reset --keep`: it refuses if a file that would change has been edited.
func (c *clone) checkout(to object.Hash) bool {
	old, next := c.w.flat(c.tree()), c.w.flat(c.w.git.Graph.Get(to).Tree)
	changed := differing(old, next)
	if slices.ContainsFunc(changed, func(name string) bool { return c.files[name] != old[name] }) {
		return false
	}
	for _, name := range changed {
		c.put(name, next[name])
	}
	c.setHead(to)
	return true
}

// setHead moves the branch as git does, without waiting for the disk.
func (c *clone) setHead(to object.Hash) {
	c.w.logf("%s: git moves the branch to %v", c.name, c.w.show(to))
	if !c.has[to] {
		c.unflushed[to] = true
	}
	c.receive(to)
	c.head = to
	c.notice()
}

func (c *clone) flushAll() {
	c.flushed = c.head
	clear(c.unflushed)
}

// losePower takes back what git wrote and nobody waited for.
func (c *clone) losePower() {
	if c.plan == nil && c.flushed != c.head {
		lost, kept := c.w.flat(c.tree()), c.w.flat(c.w.git.Graph.Get(c.flushed).Tree)
		c.w.ledger.excuse(c.head, c.flushed)
		for _, name := range differing(lost, kept) {
			if c.files[name] == lost[name] {
				c.put(name, kept[name])
			}
		}
		maps.DeleteFunc(c.tags, func(_ string, h object.Hash) bool { return !c.w.git.Graph.Contains(c.flushed, h) })
		c.head, c.session = c.flushed, nil
		// If that is the first commit of an undo, no second one is coming: it is the undo.
		delete(c.w.ledger.halfMade, c.head)
	}
	c.flushAll()
}

// shown describes a commit in a trace, only if that is printed.
type shown struct {
	w *world
	h object.Hash
}

func (w *world) show(h object.Hash) shown { return shown{w, h} }

func (s shown) String() string {
	c := s.w.git.Graph.Get(s.h)
	text := s.h.String()[:6] + " <"
	for _, parent := range c.Parents {
		text += " " + parent.String()[:6]
	}
	text += fmt.Sprintf(" %s %q", brief(c.Op), append(slices.Clone(c.Changes), c.Subject)[0])
	for _, id := range c.Reverts {
		text += " -" + brief(id)
	}
	files := s.w.flat(c.Tree)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if lines := s.w.ledger.linesIn(files[name]); len(lines) > 0 {
			text += fmt.Sprint(" ", strings.TrimPrefix(name, "wiki/"), lines)
		}
	}
	return text
}
