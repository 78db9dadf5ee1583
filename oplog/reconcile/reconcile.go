// Package reconcile joins histories that grew apart, so that the files agree with the list of operations.
// It works in the object store only, and what it makes is a function of the commits that it is given.
// It fails as its graph does, through package abort.
package reconcile

import (
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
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

// Integrate returns the commit that holds both ours and theirs: one of them, a merge, or a repair on
// top of either. Ours is taken to be settled already; remote is the remote's head, if known. The
// two must have a common ancestor.
func (r *Reconciler) Integrate(ours, theirs, remote object.Hash) object.Hash {
	if r.Graph.Contains(ours, theirs) {
		return ours
	}
	theirs = r.Settle(r.mendConfig(theirs, ours), ours)
	if r.Graph.Contains(theirs, ours) {
		return theirs
	}
	return r.merge(ours, theirs, remote, map[[2]object.Hash]object.Hash{})
}

func (r *Reconciler) content(path string, base, ours, theirs []byte) ([]byte, bool, error) {
	if path == config.Journal {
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
	if clean && path == config.FileName {
		_, err := config.Parse(merged)
		clean = err == nil
	}
	return merged, clean, nil
}

// trees merges three trees, leaving out the catalog, which is rebuilt with each commit.
func (r *Reconciler) trees(base, ours, theirs object.Hash) *merge.Result {
	result, err := merge.Trees(r.Graph.Store, r.Graph.Contents, base, ours, theirs, r.content, r.Writer.Config(ours).IndexMd, r.Writer.Config(theirs).IndexMd)
	abort.If(err)
	return result
}

func (r *Reconciler) write(result *merge.Result) (object.Hash, []merge.File) {
	tree, displaced, err := result.Tree()
	abort.If(err)
	return tree, displaced
}

// Apply makes in tree the change that leads from one tree to another. Paths that clash stay as they are.
func (r *Reconciler) Apply(tree, from, to object.Hash) (applied object.Hash, clashes []string) {
	result := r.trees(from, tree, to)
	for _, clash := range result.Clashes {
		if clash.Path() != config.Journal {
			clashes = append(clashes, clash.Path())
		}
	}
	applied, displaced := r.write(result)
	for _, file := range displaced {
		clashes = append(clashes, file.Path)
	}
	return applied, clashes
}

// force is Apply with the change winning every clash. It returns the files that lost something.
func (r *Reconciler) force(tree, from, to object.Hash) (object.Hash, []merge.File) {
	result := r.trees(from, tree, to)
	var losers []merge.File
	for _, clash := range result.Clashes {
		// A file that is gone stays gone: its old version would bring back lines that were undone since.
		if clash.Path() == config.Journal || !clash.Ours.Exists() {
			continue
		}
		result.Keep(clash, abort.Must(result.Settle(clash, merge.Theirs)))
		losers = append(losers, clash.Ours)
	}
	forced, displaced := r.write(result)
	return forced, slices.Concat(losers, displaced)
}
