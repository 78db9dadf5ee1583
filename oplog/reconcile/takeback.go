package reconcile

import (
	"slices"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Undoing is what taking back some commits would do.
type Undoing struct {
	// Tree has the notes as the writes that then stand give them. What clashes is as it was before the commits.
	Tree object.Hash
	// Clashes are the paths where later changes are in the way, and Blockers those changes, oldest first.
	Clashes  []string
	Blockers []*oplog.Commit
	// Flips is whether any write would be listed otherwise than it is.
	Flips bool
}

// TakeBack works out an undo, on head, of the targets, which are given newest first.
func (r *Reconciler) TakeBack(head object.Hash, targets []*oplog.Commit) Undoing {
	before := r.Graph.Get(head)
	// The journal and the conflict copies go back as they would with `git revert`.
	tree, clashed := before.Tree, map[string]bool{}
	message := oplog.Message{Subject: "undo", Changes: []string{"revert: draft"}, Op: oplog.ID("draft-" + head.Short())}
	for _, target := range targets {
		var clashes []string
		tree, clashes = r.Apply(tree, target.Tree, r.Graph.Before(target))
		for _, path := range clashes {
			clashed[path] = true
		}
		message.Reverts = append(message.Reverts, target.ID())
	}
	draft := r.Writer.Put(object.Commit{Tree: tree, Parents: []object.Hash{head},
		Author: before.Committer, Committer: before.Committer, Message: message.String()})
	span := r.Graph.Span([]*oplog.Commit{draft}, draft.Hash)
	notes := r.replay(span, []*oplog.Commit{draft}, draft.Hash).notes()
	kept, displaced := r.put(tree, notes)

	listed := r.Graph.At(head)
	undoing := Undoing{Flips: slices.ContainsFunc(span.Writes(draft.Op), func(id oplog.ID) bool {
		return span.Undone(id) != listed.Undone(id)
	})}
	var copies []conflictCopy
	for _, file := range displaced {
		undoing.Clashes, copies = append(undoing.Clashes, file.Path), append(copies, conflictCopy{file, before})
	}
	writes := set(span.Writes(draft.Op))
	redone := func(c *oplog.Commit) bool { return writes[c.ID()] }
	for _, n := range notes {
		if len(n.losses) == 0 || n.plainly(tree, clashed) {
			continue
		}
		inTheWay := n.newLosses(before, kept, writes)
		if len(inTheWay) == 0 {
			continue
		}
		var apart []*oplog.Commit
		for _, l := range inTheWay {
			apart = append(apart, l.commits...)
			// A redone write that is itself what cannot be made must still be in some file.
			if i := slices.IndexFunc(l.commits, redone); i >= 0 && l.to.Exists() {
				copies = append(copies, conflictCopy{l.to, l.commits[i]})
			}
		}
		undoing.Clashes = append(undoing.Clashes, n.names[0])
		undoing.Blockers = append(undoing.Blockers, n.blockers(apart, targets[len(targets)-1], redone)...)
	}
	oplog.OldestFirst(undoing.Blockers)
	undoing.Blockers = slices.CompactFunc(undoing.Blockers, func(a, b *oplog.Commit) bool { return a.ID() == b.ID() })
	undoing.Tree, _ = r.addCopies(kept, copies)
	return undoing
}

// newLosses keeps the losses that the undo of those writes would cause, and not those that the head has accepted.
func (n *rebuilt) newLosses(head *oplog.Commit, after object.Hash, writes map[oplog.ID]bool) []loss {
	var made []*oplog.Commit
	for id := range writes {
		made = append(made, n.span.Made(id)...)
	}
	old := map[object.Hash]bool{}
	// The same span, so that the same commits are taken in runs.
	for _, l := range n.Reconciler.replay(n.Graph.Span(n.span.Commits[:len(n.span.Commits)-1], head.Hash), made, head.Hash).rebuild(n.names, nil).losses {
		old[l.commits[len(l.commits)-1].Hash] = true
	}
	return slices.DeleteFunc(slices.Clone(n.losses), func(l loss) bool {
		if slices.ContainsFunc(n.files(head.Tree, n.names), func(now merge.File) bool { return n.alone(now, l, nil) }) {
			return false
		}
		return old[l.commits[len(l.commits)-1].Hash] || n.alone(l.to, l, nil) && !n.alone(l.to, l, n.copiesIn(after))
	})
}

// blockers finds which of some commits cannot be applied. Failing that, it gives all the note's later changes.
func (n *rebuilt) blockers(suspects []*oplog.Commit, target *oplog.Commit, own func(*oplog.Commit) bool) (found []*oplog.Commit) {
	for _, l := range n.rebuild(n.names, suspects).losses {
		if first := l.commits[0]; !own(first) && slices.Contains(suspects, first) {
			found = append(found, first)
		}
	}
	if len(found) > 0 {
		return found
	}
	return slices.DeleteFunc(n.Graph.Range(n.Graph.Get(n.tips[0]).Parents[0], target.Hash), func(c *oplog.Commit) bool {
		return !rewritable(c) || !n.touches(c, n.names)
	})
}
