// Package replay gives a note from the writes that stand. It takes what stands from package oplog and the merge of
// texts from package merge, and makes trees, never history. It fails as its graph does, through package abort.
package replay

import (
	"maps"
	"path"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Merger merges a brain's files, each in the way that its path calls for.
type Merger struct {
	Graph  *oplog.Graph
	Writer *oplog.Writer
	// Driver gives the way of merging that the user's attributes choose for a path, or nil. It may be nil.
	Driver func(path string) (merge.Content, error)
}

func (m Merger) content(brain config.Brain) merge.Content {
	drivers := map[string]merge.Content{} // choosing one reads files
	return func(path string, base, ours, theirs []byte) ([]byte, bool, error) {
		if path == brain.JournalPath() {
			return joinJournals(base, ours, theirs), true, nil
		}
		if _, chosen := drivers[path]; !chosen && m.Driver != nil {
			driver, err := m.Driver(path)
			if err != nil {
				return nil, false, err
			}
			drivers[path] = driver
		}
		if driver := drivers[path]; driver != nil {
			return driver(path, base, ours, theirs)
		}
		merged, clean := merge.Text(path, base, ours, theirs)
		if config.IsFile(path) {
			if _, invalid := config.ParseFile(path, merged); invalid != nil {
				merged, clean = nil, false
			}
		}
		return merged, clean, nil
	}
}

// Trees merges three trees, following the renames of the commits that each side is given. It leaves out the
// catalog, which is rebuilt with each commit.
func (m Merger) Trees(base, ours, theirs object.Hash, commits [2][]*oplog.Commit) *merge.Result {
	brain, skip := m.Writer.Config(ours), []string(nil)
	if other := m.Writer.Config(theirs); brain.IndexMd != "" && other.IndexMd != "" {
		skip = []string{brain.IndexMd, other.IndexMd}
	}
	moves := func(side merge.Side) (merge.Moves, error) { return m.Moves(commits[side]), nil }
	g := m.Graph
	return abort.Must(merge.TreesWithMoves(g.Store, g.Contents, base, ours, theirs, m.content(brain), moves, skip...))
}

// Base is the tree of the newest common ancestor of two commits, or no tree.
func (m Merger) Base(a, b object.Hash) object.Hash {
	bases := m.Graph.Bases([]object.Hash{a}, []object.Hash{b})
	if len(bases) == 0 {
		return object.Hash{}
	}
	return m.Graph.Get(bases[len(bases)-1]).Tree
}

// Write stores a merge, and returns the files that had to give way to a folder.
func Write(result *merge.Result) (tree object.Hash, displaced []merge.File) {
	tree, displaced, err := result.Tree()
	abort.If(err)
	return tree, displaced
}

// KeepOurs settles each clash with our version of what clashes.
func KeepOurs(result *merge.Result) *merge.Result {
	for _, clash := range result.Clashes {
		result.Keep(clash, abort.Must(result.Settle(clash, merge.Ours)))
	}
	return result
}

// Moves chains the renames of commits that are given oldest first. A rename is made within one commit.
func (m Merger) Moves(commits []*oplog.Commit) (all merge.Moves) {
	for _, commit := range commits {
		all = all.Then(m.renames(commit))
	}
	return all
}

func (m Merger) renames(c *oplog.Commit) merge.Moves {
	g := m.Graph
	if len(c.Parents) < 2 {
		return abort.Must(merge.Renames(g.Store, g.Contents, g.Before(c), c.Tree, g.Changes(c)))
	}
	// A merge moves only a new note that follows its folder: to a path that neither parent has.
	moves := merge.Moves{}
	for _, added := range g.Added(c) {
		if isCopy(added.Path) || added.From.Exists() || !added.To.Mode.IsFile() {
			continue
		}
		for _, parent := range c.Parents {
			for _, gone := range g.Diff(g.Get(parent).Tree, c.Tree) {
				if !gone.To.Exists() && gone.From == added.To && path.Base(gone.Path) == path.Base(added.Path) {
					moves[gone.Path] = added.Path
				}
			}
		}
	}
	return moves
}

// carriedOver gives the notes whose text a merge took to another path. Git does that also for a note that was added
// under a new name in one commit, and removed in another.
func (m Merger) carriedOver(c *oplog.Commit) merge.Moves {
	g, moves := m.Graph, merge.Moves{}
	made := set(object.Paths(g.Added(c)))
	for _, parent := range c.Parents {
		tree := g.Get(parent).Tree
		changes := slices.DeleteFunc(g.Diff(tree, c.Tree), func(change object.Change) bool {
			return change.To.Exists() && (change.From.Exists() || !made[change.Path])
		})
		maps.Copy(moves, abort.Must(merge.Renames(g.Store, g.Contents, tree, c.Tree, changes)))
	}
	return moves
}

// Apply makes in tree the change that leads from one tree to another. Paths that clash stay as they are.
func (m Merger) Apply(tree, from, to object.Hash) (applied object.Hash, clashes []string) {
	result := m.Trees(from, tree, to, [2][]*oplog.Commit{})
	applied, displaced := Write(result)
	for _, clash := range result.Clashes {
		clashes = append(clashes, clash.Path())
	}
	for _, file := range displaced {
		clashes = append(clashes, file.Path)
	}
	return applied, slices.DeleteFunc(clashes, m.Writer.Config(tree).Generated)
}

// Gives reports whether making a change in one tree gives, without a clash, the notes of another.
func (m Merger) Gives(tree, from, to, want object.Hash) bool {
	applied, clashes := m.Apply(tree, from, to)
	return len(clashes) == 0 && len(m.NoteDiff(applied, want)) == 0
}

// NoteDiff lists what differs between two trees, without the catalog and the journal.
func (m Merger) NoteDiff(from, to object.Hash) []object.Change {
	brain := m.Writer.Config(to)
	return slices.DeleteFunc(m.Graph.Diff(from, to), func(c object.Change) bool { return brain.Generated(c.Path) })
}

// File is what a tree holds at path, unless that is a folder.
func (m Merger) File(tree object.Hash, path string) merge.File {
	return asFile(path, m.Graph.Entry(tree, path))
}

func (m Merger) files(tree object.Hash, names []string) (files []merge.File) {
	for _, name := range names {
		if file := m.File(tree, name); file.Exists() {
			files = append(files, file)
		}
	}
	return files
}

func asFile(path string, entry object.Entry) merge.File {
	if !entry.Exists() || entry.Mode == object.Dir {
		return merge.File{}
	}
	return merge.File{Path: path, Entry: entry}
}

func isCopy(path string) bool {
	_, is := note.CopyOf(path)
	return is
}

func set[T comparable](items []T) map[T]bool {
	members := make(map[T]bool, len(items))
	for _, item := range items {
		members[item] = true
	}
	return members
}
