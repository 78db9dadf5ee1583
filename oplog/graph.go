package oplog

import (
	"cmp"
	"errors"
	"hash/maphash"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

// Commit is a commit of the brain, with its message read.
type Commit struct {
	Hash object.Hash
	object.Commit
	Message
	// generation is greater than that of every ancestor, so walks need no clock.
	generation uint64
}

var undoable = []string{"add", "update", "supersede", "archive", "ingest", "lint", "consolidate", "migrate", "revert"}

// IsOperation reports whether the commit can be undone.
func (c *Commit) IsOperation() bool {
	return len(c.Parents) == 1 && c.Op != "" && c.Client != ClientManual && slices.Contains(undoable, c.Action())
}

// IsUndo reports whether the commit is an undo, a redo or a restore that someone asked for.
func (c *Commit) IsUndo() bool { return c.IsOperation() && c.Action() == "revert" }

// TakesBack reports whether the commit is an undo of other commits. The restore of one note names none, and is
// a write like any other.
func (c *Commit) TakesBack() bool { return c.IsUndo() && (len(c.Reverts) > 0 || c.Restores != "") }

// IsWrite reports whether the commit is someone's own change to the files: an edit, or any other operation.
func (c *Commit) IsWrite() bool { return c.IsEdit() || c.IsOperation() && !c.TakesBack() }

// ByNode ends the first body line of the node's own merges and repairs.
const ByNode = " (cabecao-node)"

// ByNode reports whether the commit is one of those.
func (c *Commit) ByNode() bool {
	return len(c.Changes) > 0 && !c.IsOperation() && strings.HasSuffix(c.Changes[0], ByNode)
}

// Replayed reports whether the commit is certainly not the first made of its change: a replay keeps the
// author's date and takes a new committer's date.
func (c *Commit) Replayed() bool { return !c.Committer.When.Equal(c.Author.When) }

// IsEdit reports whether the commit holds edits made outside Cabeção, gathered by a sync or by plain git.
func (c *Commit) IsEdit() bool {
	return len(c.Parents) == 1 && (c.Op == "" || c.Action() == "edit")
}

// ID is the commit's id, or its hash if it was made with plain git.
func (c *Commit) ID() ID {
	if c.Op == "" {
		return ID(c.Hash.String())
	}
	return c.Op
}

// Writer is the machine that made the commit, or its author if it was made with plain git.
func (c *Commit) Writer() string { return config.Slug(cmp.Or(c.Machine, c.Author.Name)) }

// Text is the commit's whole message.
func (c *Commit) Text() string { return c.Commit.Message }

// Graph reads history from a store, lazily, for one goroutine.
//
// An object that cannot be read ends the caller's work, through package abort.
type Graph struct {
	Store object.Store
	// Contents converts files that have a filter. NewGraph sets it to one that knows of none.
	Contents object.Contents
	// Known gives generations that git has worked out already, and may be nil.
	Known func(object.Hash) (uint64, bool)
	// Search lists at least the commits under tip whose id, session or Reverts trailer holds the text in any
	// letter case, sooner than a walk would. It may be nil.
	Search func(tip object.Hash, text string) ([]object.Hash, error)

	commits     map[object.Hash]*Commit
	generations map[object.Hash]uint64
	undos       map[ID][]*Commit // commits with that id that name others in Reverts
	namers      map[ID][]*Commit // commits that name that id in Reverts
	whole       object.Hash      // every undo under it has been read
	searched    object.Hash      // the tip of the last search
	// first is the first commit read with each id, by the id's hash to save memory; twins, all that share one.
	first map[uint64]object.Hash
	twins map[ID][]object.Hash

	compared map[[2]object.Hash][]object.Change
	settings settings
	answers  map[string]bool
}

// NewGraph returns a graph over the store.
func NewGraph(store object.Store) *Graph {
	return &Graph{Store: store, Contents: object.Unfiltered{Store: store},
		commits: map[object.Hash]*Commit{}, generations: map[object.Hash]uint64{},
		undos: map[ID][]*Commit{}, namers: map[ID][]*Commit{},
		first: map[uint64]object.Hash{}, twins: map[ID][]object.Hash{}}
}

var idSeed = maphash.MakeSeed()

const keptCommits = 5000

// Trim forgets what a long walk left in memory.
func (g *Graph) Trim() {
	if len(g.commits) > keptCommits {
		g.commits = map[object.Hash]*Commit{}
	}
}

// ForgetComparisons gives back the memory that merging has taken, if that is much.
func (g *Graph) ForgetComparisons() {
	if len(g.compared) > 1000 {
		g.compared = nil
	}
}

// Remember returns what work gives, which must be a function of the key, and keeps the latest such answers.
func (g *Graph) Remember(key string, work func() bool) bool {
	const mostKept = 100
	answer, known := g.answers[key]
	if !known {
		if answer = work(); g.answers == nil || len(g.answers) == mostKept {
			g.answers = map[string]bool{}
		}
		g.answers[key] = answer
	}
	return answer
}

// Get returns a commit.
func (g *Graph) Get(h object.Hash) *Commit { return abort.Must(g.Load(h)) }

// Load is Get for a commit that may not be there.
func (g *Graph) Load(h object.Hash) (*Commit, error) {
	if commit := g.commits[h]; commit != nil {
		return commit, nil
	}
	// A commit stays on the stack until its parents' generations are known.
	read := map[object.Hash]*Commit{}
	for stack := []object.Hash{h}; len(stack) > 0; {
		top := stack[len(stack)-1]
		commit := read[top]
		if commit == nil {
			decoded, err := object.ReadCommit(g.Store, top)
			if err != nil {
				return nil, err
			}
			commit = &Commit{Hash: top, Commit: decoded, Message: Parse(decoded.Message)}
			read[top] = commit
		}
		depth := len(stack)
		if commit.generation = g.generation(top); commit.generation == 0 {
			for _, parent := range commit.Parents {
				known := g.generation(parent)
				if commit.generation = max(commit.generation, known); known == 0 {
					stack = append(stack, parent)
				}
			}
			commit.generation++
		}
		if len(stack) == depth {
			stack = stack[:depth-1]
			g.keep(commit)
		}
	}
	return g.commits[h], nil
}

func (g *Graph) generation(h object.Hash) uint64 {
	known := g.generations[h]
	if known == 0 && g.Known != nil {
		known, _ = g.Known(h)
	}
	return known
}

func (g *Graph) keep(c *Commit) {
	_, before := g.generations[c.Hash]
	g.commits[c.Hash], g.generations[c.Hash] = c, c.generation
	if before || c.Op == "" {
		return
	}
	key := maphash.String(idSeed, string(c.Op))
	switch first, shared := g.first[key]; {
	case !shared:
		g.first[key] = c.Hash
	case g.twins[c.Op] == nil:
		g.twins[c.Op] = []object.Hash{first, c.Hash}
	default:
		g.twins[c.Op] = append(g.twins[c.Op], c.Hash)
	}
	if len(c.Reverts) == 0 {
		return
	}
	g.undos[c.Op] = append(g.undos[c.Op], c)
	for _, id := range c.Reverts {
		g.namers[id] = append(g.namers[id], c)
	}
}

// Before is the tree that the commit started from: its first parent's.
func (g *Graph) Before(c *Commit) object.Hash {
	if len(c.Parents) == 0 {
		return object.Hash{}
	}
	return g.Get(c.Parents[0]).Tree
}

// Diff lists the files that differ between two trees.
func (g *Graph) Diff(from, to object.Hash) []object.Change {
	return slices.DeleteFunc(g.compare(from, to), func(c object.Change) bool { return c.From.Mode == object.Dir || c.To.Mode == object.Dir })
}

// compare lists the entries that differ, folders too. While machines keep writing, each merge asks again about the
// same recent commits, so short answers are kept.
func (g *Graph) compare(from, to object.Hash) []object.Change {
	const longestKept, mostKept = 16, 50_000
	key := [2]object.Hash{from, to}
	if changes, known := g.compared[key]; known {
		return slices.Clone(changes)
	}
	var changes []object.Change
	abort.If(object.Compare(g.Store, from, to, func(change object.Change) error {
		changes = append(changes, change)
		return nil
	}))
	if len(changes) <= longestKept {
		if g.compared == nil || len(g.compared) >= mostKept {
			g.compared = map[[2]object.Hash][]object.Change{}
		}
		for i := range changes { // or a name would keep its whole folder in memory
			changes[i].Path = strings.Clone(changes[i].Path)
		}
		g.compared[key] = slices.Clone(changes)
	}
	return changes
}

func (g *Graph) isCompared(h object.Hash) bool {
	c := g.commits[h]
	if c == nil || len(c.Parents) != 1 {
		return c != nil
	}
	_, known := g.compared[[2]object.Hash{g.Before(c), c.Tree}]
	return known
}

// noteDiff is Diff without the catalog and the journal.
func (g *Graph) noteDiff(from, to object.Hash) []object.Change {
	brain, _ := g.config(to)
	return slices.DeleteFunc(g.Diff(from, to), func(change object.Change) bool { return brain.Generated(change.Path) })
}

// Changes lists the files that the commit changed.
func (g *Graph) Changes(c *Commit) []object.Change { return g.Diff(g.Before(c), c.Tree) }

// Added lists the files and folders in which the commit differs from every one of its parents, each with
// the first parent's entry as From. With the commit and its tree, they are the objects that it brings.
func (g *Graph) Added(c *Commit) []object.Change {
	added := slices.DeleteFunc(g.compare(g.Before(c), c.Tree), func(change object.Change) bool {
		return !change.To.Exists() || change.To.Mode == object.Submodule
	})
	for _, parent := range c.Parents[min(1, len(c.Parents)):] {
		differs := map[string]bool{}
		for _, change := range g.compare(g.Get(parent).Tree, c.Tree) {
			differs[change.Path] = true
		}
		added = slices.DeleteFunc(added, func(change object.Change) bool { return !differs[change.Path] })
	}
	return added
}

// Entry is what a tree holds at path.
func (g *Graph) Entry(tree object.Hash, path string) object.Entry {
	entry, err := object.Lookup(g.Store, tree, path)
	abort.If(err)
	return entry
}

// Content is what the person sees in the file that a tree holds at path, or nil if no ordinary file is there.
func (g *Graph) Content(tree object.Hash, path string) []byte {
	entry := g.Entry(tree, path)
	if !entry.Mode.IsFile() {
		return nil
	}
	return abort.Must(g.Contents.Read(tree, path, entry.Hash))
}

// Comparable is an entry's content, for comparing with another's. One that cannot be read here, or is kept in
// LFS, gives its blob's name.
func (g *Graph) Comparable(tree object.Hash, path string, entry object.Entry) []byte {
	if !entry.Exists() {
		return nil
	}
	if entry.Mode.IsFile() && abort.Must(g.Contents.Filter(tree, path)) != "lfs" {
		content, err := g.Contents.Read(tree, path, entry.Hash)
		if !errors.Is(err, object.ErrFilter) {
			return abort.Must(content, err)
		}
	}
	return []byte(entry.Hash.String())
}
