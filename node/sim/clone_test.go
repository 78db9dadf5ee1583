package sim

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
)

// clone is a brain in memory: git, as the engine and the real Mover use it, and the files.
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
	// sent holds the commits that this machine has given to anyone.
	sent map[object.Hash]bool

	// sending is the note of NoteSending, which nobody flushes.
	sending object.Hash

	files    map[string]object.Entry
	modified map[string]time.Time
	disk     *disk
	mover    *worktree.Mover // made anew with each process
	// plan is the move that has begun, and late the moves whose replaced files are still kept, as the disk shows them.
	plan *plan
	late []string
}

// plan is a move that has begun, with the paths whose files it has no more to change.
type plan struct {
	worktree.Move
	dir     string
	swapped map[string]bool
}

func newClone(m *machine) *clone {
	w := m.w
	c := &clone{machine: m, has: map[object.Hash]bool{}, whole: map[object.Hash]bool{}, drafts: object.Memory{},
		head: w.remote, upstream: w.remote, flushed: w.remote, unflushed: map[object.Hash]bool{}, marks: map[repo.Mark]object.Hash{}, sent: map[object.Hash]bool{},
		tags: map[string]object.Hash{}, files: maps.Clone(w.flat(w.git.Graph.Get(w.remote).Tree)), modified: map[string]time.Time{}}
	c.disk = &disk{c: c, scratch: map[string]file{}, folders: map[string]bool{}, soft: map[string]bool{}}
	c.receive(w.remote)
	return c
}

// newMover is for a process that starts.
func (c *clone) newMover() {
	c.mover = &worktree.Mover{Disk: c.disk, Git: c, Machine: c.name, Faults: func(p fault.Point) error {
		if p == fault.ReadFile {
			return nil
		}
		return c.point(string(p))
	}}
}

// renamed follows the Mover's work by what it does to the disk.
func (c *clone) renamed(from, to string, data []byte) {
	switch path.Base(to) {
	case "plan.json":
		var record struct {
			Move  worktree.Move
			Swaps []struct {
				Path  string
				Early bool
			}
		}
		abort.If(json.NewDecoder(bytes.NewReader(data)).Decode(&record))
		c.w.require(!c.locked, "lock", "%s moves files that are not its to move", c.name)
		maps.Copy(c.w.store, c.drafts)
		c.plan = &plan{record.Move, path.Dir(to), map[string]bool{}}
		if _, known := c.w.store[record.Move.To]; !known { // a power cut left it in the plan alone
			c.plan = nil
			return
		}
		for _, change := range c.w.git.Graph.Diff(record.Move.Files, c.w.git.Graph.Get(record.Move.To).Tree) {
			c.plan.swapped[change.Path] = true
		}
		for _, swap := range record.Swaps {
			c.plan.swapped[swap.Path] = swap.Early
		}
	case "done.json":
		c.plan, c.late = nil, append(c.late, path.Dir(to))
	default:
		if _, isCopy := note.CopyOf(to); isCopy && (c.plan == nil || path.Dir(from) == spares) {
			c.w.clashed = true
		} else if c.plan != nil {
			c.plan.swapped[from], c.plan.swapped[to] = true, true
		}
	}
}

const spares = worktree.Scratch + "/spares"

// halfMade lists the changes that the node has made to the files, and not to the branch.
func (c *clone) halfMade() (changes []object.Change) {
	if c.plan != nil && c.head != c.plan.To {
		changes = slices.DeleteFunc(c.w.git.Graph.Diff(c.plan.Files, c.w.git.Graph.Get(c.plan.To).Tree),
			func(change object.Change) bool { return !c.plan.swapped[change.Path] })
	}
	return append(changes, c.madeWithSpares()...)
}

func (c *clone) madeWithSpares() (changes []object.Change) {
	names, _ := c.disk.List(spares)
	for _, name := range names {
		var record struct {
			Path     string
			Old, New object.Hash
		}
		held := c.disk.get(path.Join(spares, name))
		if json.Unmarshal(c.disk.get(path.Join(spares, name+".json")).data, &record) == nil && object.Sum(object.KindBlob, held.data) != record.Old {
			changes = append(changes, object.Change{Path: record.Path, From: object.Entry{Hash: record.New}, To: object.Entry{Hash: record.Old}})
		}
	}
	return changes
}

func (c *clone) removed(dir string) {
	c.late = slices.DeleteFunc(c.late, func(kept string) bool { return kept == dir })
	if c.plan != nil && c.plan.dir == dir {
		c.plan = nil
	}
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

func (c *clone) Flush(hashes []object.Hash) error {
	if err := c.point("flush objects"); err != nil {
		return err
	}
	for _, h := range hashes {
		delete(c.unflushed, h)
	}
	c.flushed = c.head
	return nil
}

func (c *clone) Discard()                              { clear(c.drafts) }
func (c *clone) Generation(object.Hash) (uint64, bool) { return 0, false }
func (c *clone) Driver(string) (merge.Content, error)  { return nil, nil }
func (c *clone) Contents() object.Contents             { return object.Unfiltered{Store: c} }
func (c *clone) Mover() *worktree.Mover                { return c.mover }
func (c *clone) Composing() bool                       { return false }
func (c *clone) Head() (object.Hash, error)            { return c.head, nil }
func (c *clone) Sending() object.Hash                  { return c.sending }
func (c *clone) ForgetSearches()                       {}

func (c *clone) Traits() (worktree.Traits, error) { return worktree.Traits{}, nil }
func (c *clone) Exclude([]string) error           { return errors.New("no remote refuses a file here") }

// No file is ignored or has a filter, and the one secret is never published.
func (c *clone) Ignored(object.Hash, string) (bool, error)                { return false, nil }
func (c *clone) Converted(object.Hash, string, object.Hash) (bool, error) { return false, nil }
func (c *clone) Exposed(object.Hash, string, object.Hash) (bool, error)   { return false, nil }
func (c *clone) HasSecret([]object.Hash, string) (bool, error)            { return false, nil }
func (c *clone) HasBlob([]object.Hash, object.Hash) (bool, error)         { return false, nil }

func (c *clone) Checkout(_ object.Hash, _ string, blob object.Hash) (io.ReadCloser, error) {
	return c.Outgoing(blob)
}

func (c *clone) Outgoing(blob object.Hash) (io.ReadCloser, error) {
	data, err := object.ReadBlob(c, blob)
	return io.NopCloser(bytes.NewReader(data)), err
}

func (c *clone) Drafts(tips ...object.Hash) (object.Memory, error) {
	wanted := object.Memory{}
	for ; len(tips) > 0; tips = tips[1:] {
		if raw, draft := c.drafts[tips[0]]; draft && wanted[tips[0]].Data == nil {
			wanted[tips[0]], c.w.store[tips[0]] = raw, raw
			tips = append(tips, c.w.links(tips[0])...)
		}
	}
	return wanted, nil
}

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
	for _, commit := range c.w.git.Graph.Range(c.marks[m], h) {
		c.w.require(m == repo.Published && !c.sent[commit.Hash], "grows", "%s moved %s back past %s", c.name, m, commit.Hash.Short())
	}
	c.marks[m] = h
	c.mayCrash("marked")
	return nil
}

func (c *clone) Published() (object.Hash, error) { return c.Mark(repo.Published) }
func (c *clone) Publish(h object.Hash) error     { return c.SetMark(repo.Published, h) }

func (c *clone) NoteSending(h object.Hash) error {
	err := c.point("note")
	if err == nil {
		c.sending = h
	}
	return err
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

func (c *clone) Lock(time.Duration) (func(), error) {
	if c.mayMeddle(); c.locked {
		return nil, repo.ErrBusy
	}
	return func() {}, nil
}

func (c *clone) Finish(m worktree.Move, _ worktree.Index) error {
	if err := c.point("branch"); err != nil {
		return err
	}
	c.w.require(m.From == c.head, "lock", "%s moves from %s, but its branch is at %s", c.name, m.From.Short(), c.head.Short())
	c.mustHave(m.To)
	c.w.moved(c.machine, m)
	if c.slow > 0 {
		c.busy = max(c.busy, c.w.clock) + c.w.between(c.slow/2, c.slow)
	}
	c.head, c.flushed = m.To, m.To
	return nil
}

func (c *clone) Unchanged(tree object.Hash, paths []string) bool {
	return !slices.ContainsFunc(paths, func(name string) bool { return c.w.flat(tree)[name] != c.files[name] })
}

func (c *clone) Edits(object.Hash) (list []worktree.Edit, err error) {
	for _, name := range c.dirty() {
		list = append(list, worktree.Edit{Path: name, Head: c.w.flat(c.tree())[name], Gone: !c.files[name].Exists(),
			Size: int64(len(c.w.text(c.files[name]))), Modified: c.modified[name]})
	}
	for _, d := range c.mover.Deferred() {
		list = slices.DeleteFunc(list, func(edit worktree.Edit) bool { return edit.Path == d.Path })
		if c.files[d.Path].Exists() {
			list = append(list, worktree.Edit{Path: d.Path, Head: d.Holds, Behind: true, Size: 1, Modified: c.modified[d.Path]})
		}
	}
	return list, nil
}

func (c *clone) Capture(_ object.Hash, edits []worktree.Edit) error {
	for i, edit := range edits {
		if entry := c.files[edit.Path]; entry.Exists() {
			edits[i].Entry, c.drafts[entry.Hash] = entry, c.w.store[entry.Hash]
		}
	}
	return nil
}

func (c *clone) StillHold(edits []worktree.Edit) bool {
	return !slices.ContainsFunc(edits, func(edit worktree.Edit) bool { return c.files[edit.Path] != edit.Entry })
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

// losePower takes back some of what the node wrote, and what git wrote, that nobody waited for.
func (c *clone) losePower() {
	c.disk.losePower()
	if c.plan != nil {
		for name := range c.plan.swapped {
			c.plan.swapped[name] = c.files[name] != c.w.flat(c.plan.Files)[name]
		}
	}
	if c.w.rng.IntN(2) == 0 {
		for _, commit := range c.w.git.Graph.Range(c.sending, c.marks[repo.Published]) {
			c.w.ledger.unmarked[commit.Hash] = c.machine
		}
		c.sending = object.Hash{}
	}
	if c.plan == nil && c.flushed != c.head {
		lost, kept := c.w.flat(c.tree()), c.w.flat(c.w.git.Graph.Get(c.flushed).Tree)
		c.w.ledger.excuse(c.head, c.flushed)
		for _, name := range differing(lost, kept) {
			if c.files[name] == lost[name] {
				c.put(name, kept[name])
			} else { // it was saved since, and that edit now holds the lost change too
				c.w.clashed = true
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
