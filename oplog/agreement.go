package oplog

import (
	"slices"

	"cabecao-node/internal/object"
)

// Disagreement is a write that the files may hold although it is undone, or lack although it stands.
type Disagreement struct {
	Write ID
	// Stands is what the list says, and so what the files must be made to say.
	Stands bool
	// Undo is the undo or redo that decides it.
	Undo *Commit
	// Unnamed means that the list would be wrong unless that undo names the write itself.
	Unnamed bool
}

// Disagreements finds the writes, among those that the fresh commits bear on, whose last word in the files
// differs from the list. That happens when `cabecao sync` replays a twin over its undo, or when a redo
// brings back a write that another undo still names.
func (s *State) Disagreements(fresh []*Commit) []Disagreement {
	twins := map[ID][]*Commit{}
	for _, commit := range fresh {
		if len(commit.Reverts) == 0 {
			twins[commit.Op] = append(twins[commit.Op], commit)
		}
	}
	var found []Disagreement
	for _, write := range s.graph.Touched(fresh...) {
		undos := slices.DeleteFunc(s.above(write), func(c *Commit) bool { return s.Undo(c.Op) == nil })
		if len(undos) == 0 {
			continue
		}
		if undo := s.overruled(write); undo != nil {
			found = append(found, Disagreement{Write: write, Undo: undo, Unnamed: true})
			continue
		}
		stands := !s.Undone(write)
		last := s.graph.Newest(slices.Concat(undos, twins[write]))
		if !slices.ContainsFunc(last, func(c *Commit) bool { return s.leavesIn(c, write) != stands }) {
			continue
		}
		by := s.UndoneBy(write)
		if stands {
			by = s.UndoneBy(s.within(s.graph.namers[write])[0].Op)
		}
		if by == nil || s.Undo(by.Op) == nil { // cancelled: the redo of its double decides
			by = undos[len(undos)-1]
		}
		// An undo that came to name the write only when it was said again must go on naming it.
		undo := s.Undo(by.Op)
		found = append(found, Disagreement{Write: write, Stands: stands, Undo: undo, Unnamed: !stands && slices.Contains(by.Reverts, write)})
	}
	return found
}

// leavesIn reports whether the files of a commit that bears on the write hold it.
func (s *State) leavesIn(c *Commit, write ID) bool {
	g := s.graph
	switch {
	case c.Op == write:
		return true
	case !c.IsUndo(): // the node made the files agree there
		return !g.At(c.Hash).Undone(write)
	case slices.Contains(c.Reverts, write):
		return false
	}
	in := !g.At(c.Parents...).Undone(write)
	for _, id := range c.Reverts {
		if target := s.Undo(id); target != nil && target.generation < c.generation && slices.Contains(g.Touched(target), write) {
			if before := s.foundIn(target, write); before != s.leavesIn(target, write) {
				in = before
			} else if c.Replayed() && target.Replayed() { // it may have been made when its target still did something
				in = !before
			}
		}
	}
	return in
}

// foundIn reports whether the files held the write when the undo was made. The list says, unless the undo
// named a write that an undo of a redo had taken out of the files alone.
func (s *State) foundIn(undo *Commit, write ID) bool {
	before := s.graph.At(undo.Parents...)
	return !before.Undone(write) && (!slices.Contains(undo.Reverts, write) || before.overruled(write) == nil)
}

// Overruled keeps the writes that stand only because of a redo that did not know of their last undo. That
// takes an undo of a redo, which names no write: it counts on the first undo, and that one was redone twice.
func (s *State) Overruled(writes []ID) []ID {
	return slices.DeleteFunc(slices.Clone(writes), func(write ID) bool { return s.overruled(write) == nil })
}

func (s *State) overruled(write ID) *Commit {
	if s.Undone(write) {
		return nil
	}
	undos := slices.DeleteFunc(s.above(write), func(c *Commit) bool { return s.Undo(c.Op) != c })
	for i, undo := range slices.Backward(undos) {
		knows := func(later *Commit) bool { return later != undo && s.saw(later.Op, undo.Op) }
		if slices.ContainsFunc(undos[i+1:], knows) || !s.takesOut(undo, write) {
			continue
		}
		// If it was cancelled, the undo that stands in for it speaks.
		for _, speaker := range append([]*Commit{undo}, s.Namers(undo.Reverts[0])...) {
			if speaker.IsUndo() && !s.Undone(speaker.Op) && s.takesOut(speaker, write) {
				return s.Undo(speaker.Op)
			}
		}
	}
	return nil
}

// takesOut reports whether the undo was made to take the write out of the files.
func (s *State) takesOut(undo *Commit, write ID) bool {
	// A replay moves an undo to where the list may say otherwise, so the chain of names is asked first.
	out := true
	for c := undo; c.Restores == ""; out = !out {
		if slices.Contains(c.Reverts, write) {
			return out
		}
		target := s.Undo(c.Reverts[0])
		if len(c.Reverts) > 1 || target == nil || target.generation >= c.generation {
			break
		}
		c = target
	}
	return s.graph.At(undo.Hash).Undone(write) && !s.graph.At(undo.Parents...).Undone(write)
}

// Unheard lists the standing commits that must be said again on top for Cabeção to list what the node does,
// among those that the fresh commits bear on. Cabeção reads newest first and goes by commits, not ids: it
// takes a commit for undone only if it has read one that names it, which is certain only of a descendant.
func (s *State) Unheard(fresh []*Commit) []*Commit {
	g := s.graph
	writes := g.Touched(fresh...)
	commits := slices.Concat(s.above(writes...), fresh)
	for _, write := range writes {
		var standing, others []object.Hash
		for _, undo := range s.above(write) {
			if slices.Contains(undo.Reverts, write) && !s.Undone(undo.Op) {
				standing = append(standing, undo.Hash)
			} else {
				others = append(others, undo.Hash)
			}
		}
		// An older twin may be under a redo or an undo that no longer stands, and under no other.
		for i := 0; len(standing) > 0 && i < len(others); i++ {
			commits = append(commits, slices.DeleteFunc(g.Range(others[i], standing...), func(c *Commit) bool { return c.Op != write })...)
		}
	}
	var unheard []*Commit
	for _, commit := range commits {
		by := s.UndoneBy(commit.Op)
		if by != nil && !slices.Contains(unheard, by) && !slices.ContainsFunc(s.within(g.namers[commit.Op]), func(namer *Commit) bool {
			return !s.Undone(namer.Op) && g.Contains(namer.Hash, commit.Hash)
		}) {
			unheard = append(unheard, by)
		}
	}
	return unheard
}
