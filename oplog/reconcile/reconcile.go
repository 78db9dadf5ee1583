// Package reconcile joins histories that grew apart, and makes the files follow what stands. It works in the
// object store only, and what it makes is a function of the commits that it is given. It fails as its graph
// does, through package abort.
package reconcile

import (
	"path"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Reconciler makes merges and repairs.
type Reconciler struct {
	Graph  *oplog.Graph
	Writer *oplog.Writer
	// Driver gives the way of merging that the user's attributes choose for a path, or nil for git's
	// default. It may be nil.
	Driver func(path string) (merge.Content, error)
}

// content is the way that the files of a brain are merged.
func (r *Reconciler) content(brain config.Brain) merge.Content {
	return func(path string, base, ours, theirs []byte) ([]byte, bool, error) {
		if path == brain.JournalPath() {
			return joinJournals(base, ours, theirs), true, nil
		}
		if r.Driver != nil {
			if driver, err := r.Driver(path); err != nil {
				return nil, false, err
			} else if driver != nil {
				return driver(path, base, ours, theirs)
			}
		}
		merged, clean := merge.Text(path, base, ours, theirs)
		if config.IsFile(path) {
			if _, err := config.ParseFile(path, merged); err != nil {
				return nil, false, nil
			}
		}
		return merged, clean, nil
	}
}

// mergeTrees merges three trees. It leaves out the catalog, which is rebuilt with each commit.
func (r *Reconciler) mergeTrees(base, ours, theirs object.Hash, moves func(merge.Side) (merge.Moves, error)) *merge.Result {
	brain, skip := r.Writer.Config(ours), []string(nil)
	if other := r.Writer.Config(theirs); brain.IndexMd != "" && other.IndexMd != "" {
		skip = []string{brain.IndexMd, other.IndexMd}
	}
	return abort.Must(merge.TreesWithMoves(r.Graph.Store, r.Graph.Contents, base, ours, theirs, r.content(brain), moves, skip...))
}

// keepingOurs settles each clash with our version of what clashes.
func (r *Reconciler) keepingOurs(result *merge.Result) *merge.Result {
	for _, clash := range result.Clashes {
		result.Keep(clash, abort.Must(result.Settle(clash, merge.Ours)))
	}
	return result
}

func (r *Reconciler) write(result *merge.Result) (object.Hash, []merge.File) {
	tree, displaced, err := result.Tree()
	abort.If(err)
	return tree, displaced
}

func noMoves(merge.Side) (merge.Moves, error) { return nil, nil }

// sideMoves gives the renames that each of two tips has and the other lacks.
func (r *Reconciler) sideMoves(ours, theirs object.Hash) func(merge.Side) (merge.Moves, error) {
	return func(side merge.Side) (merge.Moves, error) {
		if side == merge.Theirs {
			return r.Moves(r.Graph.Range(theirs, ours)), nil
		}
		return r.Moves(r.Graph.Range(ours, theirs)), nil
	}
}

// Moves chains the renames of commits that are given oldest first. A rename is made within one commit.
func (r *Reconciler) Moves(commits []*oplog.Commit) (all merge.Moves) {
	for _, commit := range commits {
		all = all.Then(r.renames(commit))
	}
	return all
}

func (r *Reconciler) renames(c *oplog.Commit) merge.Moves {
	if len(c.Parents) < 2 {
		return abort.Must(merge.Renames(r.Graph.Store, r.Graph.Contents, r.Graph.Before(c), c.Tree, r.Graph.Changes(c)))
	}
	// A merge moves only a new note that follows its folder: to a path that neither parent has.
	moves := merge.Moves{}
	for _, added := range r.Graph.Added(c) {
		if _, isCopy := note.CopyOf(added.Path); isCopy || added.From.Exists() || !added.To.Mode.IsFile() {
			continue
		}
		for _, parent := range c.Parents {
			for _, gone := range r.Graph.Diff(r.Graph.Get(parent).Tree, c.Tree) {
				if !gone.To.Exists() && gone.From == added.To && path.Base(gone.Path) == path.Base(added.Path) {
					moves[gone.Path] = added.Path
				}
			}
		}
	}
	return moves
}

// Apply makes in tree the change that leads from one tree to another. Paths that clash stay as they are.
func (r *Reconciler) Apply(tree, from, to object.Hash) (applied object.Hash, clashes []string) {
	result := r.mergeTrees(from, tree, to, noMoves)
	applied, displaced := r.write(result)
	for _, clash := range result.Clashes {
		clashes = append(clashes, clash.Path())
	}
	for _, file := range displaced {
		clashes = append(clashes, file.Path)
	}
	return applied, slices.DeleteFunc(clashes, r.Writer.Config(tree).Generated)
}

// NoteDiff lists what differs between two trees, without the catalog and the journal.
func (r *Reconciler) NoteDiff(from, to object.Hash) []object.Change {
	brain := r.Writer.Config(to)
	return slices.DeleteFunc(r.Graph.Diff(from, to), func(change object.Change) bool { return brain.Generated(change.Path) })
}

// gives reports whether making a change in one tree gives, without a clash, the notes of another.
func (r *Reconciler) gives(tree, from, to, want object.Hash) bool {
	applied, clashes := r.Apply(tree, from, to)
	return len(clashes) == 0 && len(r.NoteDiff(applied, want)) == 0
}

// ConfigError says what is wrong with the brain's configuration in a tree, if anything.
func (r *Reconciler) ConfigError(tree object.Hash) error { return r.Writer.ConfigError(tree) }
