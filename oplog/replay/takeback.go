package replay

import (
	"maps"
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
func (m Merger) TakeBack(head object.Hash, targets []*oplog.Commit) Undoing {
	// It starts as `git revert` would, which is all that the journal and the conflict copies get.
	before, clashed := m.Graph.Get(head), map[string]bool{}
	tree := before.Tree
	message := oplog.Message{Subject: "draft", Changes: []string{"revert: draft"}, Op: "draft"}
	for _, target := range targets {
		applied, clashes := m.Apply(tree, target.Tree, m.Graph.Before(target))
		maps.Copy(clashed, set(clashes))
		tree, message.Reverts = applied, append(message.Reverts, target.ID())
	}
	message.Op += oplog.ID(object.Sum(object.KindCommit, []byte(head.String()+message.String())).String())
	draft := m.Writer.Put(object.Commit{Tree: tree, Parents: []object.Hash{head},
		Author: before.Committer, Committer: before.Committer, Message: message.String()})
	if len(clashed) == 0 && m.Plain(draft) {
		return Undoing{Tree: tree, Flips: true}
	}
	span := m.Graph.Span([]*oplog.Commit{draft}, draft.Hash)
	p := m.Replay(span, []*oplog.Commit{draft}, draft.Hash)
	notes := p.notes(nil)
	kept, copies := p.put(tree, notes)

	var undoing Undoing
	var writes []*oplog.Commit
	listed := m.Graph.At(head)
	for _, id := range span.Writes(draft.Op) {
		undoing.Flips = undoing.Flips || span.Undone(id) != listed.Undone(id)
		writes = append(writes, span.Made(id)...)
	}
	for _, displaced := range copies {
		undoing.Clashes = append(undoing.Clashes, displaced.Path)
	}
	own := func(c *oplog.Commit) bool { return slices.Contains(span.Undos(c.ID()), draft) }
	var without *Replay // of the head, cut into the same runs
	for _, n := range notes {
		if copies = append(copies, n.uncovered(tree, kept)...); len(n.losses) == 0 || n.plainly(tree, clashed) {
			continue
		}
		if without == nil {
			without = m.Replay(m.Graph.Span(span.Commits[:len(span.Commits)-1], head), writes, head)
		}
		var suspects []*oplog.Commit
		for _, l := range n.newLosses(without.rebuild(n.Names, nil), kept) {
			suspects = append(suspects, l.commits...)
			// A redone write that is itself what cannot be made must still be in some file.
			if i := slices.IndexFunc(l.commits, own); i >= 0 && l.to.Exists() {
				copies = append(copies, Copy{l.to, l.commits[i]})
			}
		}
		if len(suspects) > 0 {
			undoing.Clashes = append(undoing.Clashes, n.Names[0])
			later := m.Graph.Range(head, targets[len(targets)-1].Hash)
			undoing.Blockers = append(undoing.Blockers, n.blockers(slices.DeleteFunc(suspects, own), later)...)
		}
	}
	oplog.OldestFirst(undoing.Blockers)
	undoing.Blockers = slices.CompactFunc(undoing.Blockers, func(a, b *oplog.Commit) bool { return a.ID() == b.ID() })
	undoing.Tree, _ = m.AddCopies(kept, copies)
	return undoing
}

// newLosses keeps the losses that the undo would cause, and not those that the note had accepted before it.
func (n *Note) newLosses(before *Note, after object.Hash) []loss {
	now := n.files(before.tree, n.Names)
	return slices.DeleteFunc(slices.Clone(n.losses), func(l loss) bool {
		if slices.ContainsFunc(now, func(version merge.File) bool { return n.holdsAlone(version, l, nil) }) {
			return false
		}
		return slices.ContainsFunc(before.losses, func(old loss) bool { return old.last().Hash == l.last().Hash }) ||
			n.holdsAlone(l.to, l, nil) && !n.holdsAlone(l.to, l, n.copiesIn(after))
	})
}

// blockers finds which of the suspects cannot be applied. Failing that, it gives the later changes to the note.
func (n *Note) blockers(suspects, later []*oplog.Commit) (found []*oplog.Commit) {
	suspect := set(suspects)
	for _, l := range n.rebuild(n.Names, suspects).losses {
		if suspect[l.last()] {
			found = append(found, l.last())
		}
	}
	if len(found) > 0 {
		return found
	}
	return slices.DeleteFunc(later, func(c *oplog.Commit) bool {
		return !c.IsOperation() && !c.IsEdit() || !n.touches(c, n.Names)
	})
}
