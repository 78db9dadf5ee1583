package oplog

import "slices"

// Disagreement is a write that the files may hold although it is undone, or lack although it stands.
type Disagreement struct {
	Write ID
	// Stands is what the list says, and so what the files must be made to say.
	Stands bool
	// Undo is the undo or redo that decides it.
	Undo *Commit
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
		found = append(found, Disagreement{write, stands, s.Undo(by.Op)})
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
			if before := !g.At(target.Parents...).Undone(write); before != s.leavesIn(target, write) {
				in = before
			}
		}
	}
	return in
}
