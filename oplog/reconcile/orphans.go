package reconcile

import (
	"slices"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// orphanDepth is how many commits under a replayed undo are searched for the double of what it names.
const orphanDepth = 200

// orphaned finds where the files and the list part because `cabecao sync` dropped an undo that the remote
// had too, and replayed its redo. That redo names an id which is nowhere, so only its change tells which write
// it bears on. Whichever of the files and the list has the write undone wins.
func (r *Reconciler) orphaned(tip object.Hash, fresh []*oplog.Commit) (found []oplog.Disagreement) {
	state := r.Graph.At(tip)
	seen := map[oplog.ID]bool{}
	for queue := slices.Clone(fresh); len(queue) > 0; queue = queue[1:] {
		orphan := state.Undo(queue[0].Op)
		if orphan == nil || seen[orphan.Op] {
			continue
		}
		seen[orphan.Op] = true
		var others []oplog.ID
		for _, id := range orphan.Reverts {
			if target := state.Undo(id); target != nil {
				queue = append(queue, target)
			} else {
				others = append(others, id)
			}
		}
		if len(others) == 0 || !orphan.Replayed() {
			continue
		}
		if writes := r.flipped(orphan); len(writes) > 0 && slices.ContainsFunc(others, func(id oplog.ID) bool { return r.Graph.Find(tip, id) == nil }) {
			found = append(found, r.mismatched(tip, orphan, writes)...)
		}
	}
	return found
}

// mismatched compares the files with the list, for writes that the orphan and the undos over it bear on.
func (r *Reconciler) mismatched(tip object.Hash, orphan *oplog.Commit, writes []*oplog.Commit) (found []oplog.Disagreement) {
	state, tree, speaker := r.Graph.At(tip), r.Graph.Get(tip).Tree, orphan
	if by := state.UndoneBy(orphan.Op); by != nil {
		speaker = by
	}
	tookItOut := func(namer *oplog.Commit) bool { return r.Graph.Contains(namer.Hash, orphan.Hash) }
	for _, write := range writes {
		if by := state.UndoneBy(write.ID()); by == nil && r.canApply(tree, r.Graph.Before(write), write.Tree) {
			found = append(found, oplog.Disagreement{Write: write.ID(), Undo: speaker, Unnamed: true})
		} else if by != nil && (r.canApply(tree, write.Tree, r.Graph.Before(write)) ||
			// Later writes may lie over what the orphan brought back.
			speaker == orphan && !slices.ContainsFunc(state.Namers(write.ID()), tookItOut) && r.canApply(r.Graph.Before(orphan), r.Graph.Before(write), write.Tree)) {
			found = append(found, oplog.Disagreement{Write: write.ID(), Undo: by})
		} else if by != nil && speaker.IsUndo() && r.canApply(speaker.Tree, r.Graph.Before(write), write.Tree) &&
			!slices.ContainsFunc(state.Namers(write.ID()), func(c *oplog.Commit) bool { return c.Op == speaker.Op }) {
			// It took the write out, and must name it to hold against a redo that does not know of it.
			found = append(found, oplog.Disagreement{Write: write.ID(), Undo: speaker, Unnamed: true})
		}
	}
	return found
}

// flipped lists the writes that the undo puts in or takes out without naming them, among those that were
// undone or redone shortly before it.
func (r *Reconciler) flipped(undo *oplog.Commit) (writes []*oplog.Commit) {
	paths, seen, depth := set(object.Paths(r.noteChanges(undo))), set(undo.Reverts), 0
	for earlier := range r.Graph.Log(undo.Parents[0]) {
		if depth++; depth > orphanDepth {
			break
		}
		if !earlier.IsUndo() || !slices.ContainsFunc(r.noteChanges(earlier), func(c object.Change) bool { return paths[c.Path] }) {
			continue
		}
		for _, id := range r.Graph.Touched(earlier) {
			if seen[id] {
				continue
			}
			seen[id] = true
			if write := r.Graph.Find(earlier.Hash, id); write != nil &&
				r.canApply(r.Graph.Before(undo), r.Graph.Before(write), write.Tree) != r.canApply(undo.Tree, r.Graph.Before(write), write.Tree) {
				writes = append(writes, write)
			}
		}
	}
	return writes
}

// canApply reports whether the change goes into the tree's notes without a clash, and is not there yet.
func (r *Reconciler) canApply(tree, from, to object.Hash) bool {
	applied, clashes := r.Apply(tree, from, to)
	return len(clashes) == 0 && !r.sameNotes(applied, tree)
}
