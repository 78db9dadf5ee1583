package reconcile

import (
	"slices"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// auditDepth is how far under the fresh commits an audit looks for a write, so that no merge reads all history.
const auditDepth = 500

// audit returns tip with a commit that takes out the undone writes which its files still hold, among those that
// the fresh commits bear on. The rest of this package goes by who said what last. This goes by the text, and so
// catches whatever a clash, a forced undo or another program's merge has let back in.
func (r *Reconciler) audit(tip object.Hash, fresh []*oplog.Commit) object.Hash {
	state, undone := r.Graph.At(tip), map[oplog.ID]bool{}
	for _, id := range r.Graph.Touched(fresh...) {
		if state.Undone(id) {
			undone[id] = false
		}
	}
	tree := r.Graph.Get(tip).Tree
	var found []oplog.Disagreement
	var losers []merge.File
	for _, out := range r.stepsWithin(tip, undone, len(fresh)+auditDepth) {
		before := tree
		unwanted := func(holds func(tree object.Hash) bool) bool { return holds(tree) && !r.meant(tip, out.write, holds) }
		if unwanted(func(tree object.Hash) bool { return r.canApply(tree, out.from, out.to) }) {
			tree, _ = r.Apply(tree, out.from, out.to)
		}
		// A note that it added has been written in since, so it becomes a conflict copy.
		for _, added := range r.noteChanges(out.write) {
			if !added.From.Exists() && unwanted(func(tree object.Hash) bool { return r.Graph.Entry(tree, added.Path).Mode.IsFile() }) {
				losers = append(losers, merge.File{Path: added.Path, Entry: r.Graph.Entry(tree, added.Path)})
				tree = r.Writer.Edit(tree, map[string]object.Entry{added.Path: {}})
			}
		}
		if tree != before {
			found = append(found, oplog.Disagreement{Undo: state.UndoneBy(out.write.ID())})
		}
	}
	tree, lines := r.addCopies(tree, r.copiesAt(tip, losers))
	return r.confirm(tip, tree, found, lines)
}

// meant reports whether someone's own change is why the files hold what an undone write had done.
func (r *Reconciler) meant(tip object.Hash, write *oplog.Commit, holds func(tree object.Hash) bool) bool {
	id, since := write.ID(), r.Graph.Range(tip, write.Hash)
	twins := append(slices.DeleteFunc(slices.Clone(since), func(c *oplog.Commit) bool { return c.ID() != id }), write)
	return slices.ContainsFunc(since, func(c *oplog.Commit) bool {
		if !rewritable(c) || c.ID() == id {
			return false
		}
		switch undone := c.IsUndo() && r.Graph.At(c.Hash).Undone(id); {
		case undone && (c.Restores != "" || !r.Graph.At(c.Parents...).Undone(id)):
			// It went back past the write to a text that was there before, unless it found nothing to do.
			return holds(c.Tree) && (c.Restores != "" || len(r.Graph.Touched(c)) > 1 || len(r.noteChanges(c)) > 0)
		case slices.Contains(r.Graph.Touched(c), id):
			return false // a redo, which has been overruled
		case c.IsUndo() && !undone && slices.ContainsFunc(twins, func(twin *oplog.Commit) bool { return r.Graph.Contains(c.Hash, twin.Hash) }):
			return false // it only uncovered a write that it took to stand
		}
		return holds(c.Tree) && !holds(r.Graph.Before(c))
	})
}
