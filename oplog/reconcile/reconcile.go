// Package reconcile joins histories that grew apart, and makes the commits by which the files and the list follow
// what stands. It works in the object store only, and what it makes is a function of the commits that it is given.
// It fails as its graph does, through package abort.
package reconcile

import (
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/oplog/replay"
)

// Reconciler makes merges and repairs.
type Reconciler struct {
	Graph  *oplog.Graph
	Writer *oplog.Writer
	// Driver gives the way of merging that the user's attributes choose for a path, or nil for git's
	// default. It may be nil.
	Driver func(path string) (merge.Content, error)
}

// Files merges and rebuilds files without making commits.
func (r *Reconciler) Files() replay.Merger { return replay.Merger(*r) }

// Apply makes in tree the change that leads from one tree to another. Paths that clash stay as they are.
func (r *Reconciler) Apply(tree, from, to object.Hash) (applied object.Hash, clashes []string) {
	return r.Files().Apply(tree, from, to)
}

// NoteDiff lists what differs between two trees, without the catalog and the journal.
func (r *Reconciler) NoteDiff(from, to object.Hash) []object.Change {
	return r.Files().NoteDiff(from, to)
}

func rewritable(c *oplog.Commit) bool { return c.IsOperation() || c.IsEdit() }
