package oplog

import (
	"cmp"
	"slices"

	"cabecao-node/internal/object"
)

// State is the list as Cabeção reads it, in the history under some tips: an id is undone if a commit whose
// own id stands names it in Reverts. The node keeps it equal to the rule for what stands.
//
// It knows the undos that the graph has read. Those newer than a commit are read on the way to it; to
// ask about an id without walking to it, Get every commit that has Reverts first.
type State struct {
	graph  *Graph
	walk   *walk
	floor  uint64 // older commits have no say
	undone map[ID]*Commit
}

// At returns the state of the history under the tips.
func (g *Graph) At(tips ...object.Hash) *State {
	return &State{graph: g, walk: g.walk().add(left, tips...), undone: map[ID]*Commit{}}
}

// Suppose makes this the list as it will be once one more commit names those ids.
func (s *State) Suppose(named map[ID]bool) {
	s.undone = map[ID]*Commit{}
	for id := range named {
		s.undone[id] = &Commit{}
	}
}

// Has reports whether the commit is in this history.
func (s *State) Has(c *Commit) bool { return c.generation >= s.floor && s.walk.reaches(c) }

// within keeps the commits that are in this history, oldest first.
func (s *State) within(commits []*Commit) []*Commit {
	kept := slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return !s.Has(c) })
	OldestFirst(kept)
	return kept
}

// UndoneBy returns the newest standing commit that undoes the id, an undo if there is one, or nil if it stands.
func (s *State) UndoneBy(id ID) *Commit {
	by, known := s.undone[id]
	if known {
		return by
	}
	s.undone[id] = nil // ids that name each other in a ring end here
	for _, namer := range s.within(s.graph.namers[id]) {
		if namer.Op != id && !s.Undone(namer.Op) && (by == nil || namer.IsUndo() || !by.IsUndo()) {
			by = namer
		}
	}
	s.undone[id] = by
	return by
}

// Undone reports whether the id is undone.
func (s *State) Undone(id ID) bool { return s.UndoneBy(id) != nil }

// Undo returns the oldest commit of the undo with that id, or nil if the id is not an undo's.
func (s *State) Undo(id ID) *Commit {
	commits := s.within(s.graph.undos[id])
	if i := slices.IndexFunc(commits, (*Commit).IsUndo); i >= 0 {
		return commits[i]
	}
	return nil
}

// Namers lists the commits that name the id in Reverts, oldest first.
func (s *State) Namers(id ID) []*Commit { return s.within(s.graph.namers[id]) }

// Related lists the other commits of this history that have the commit's id, or name it.
func (s *State) Related(c *Commit) []*Commit {
	g := s.graph
	if c.Op != "" && c.Replayed() && g.Search != nil {
		g.search(cmp.Or(g.searched, c.Hash), string(c.Op)) // its twin may be far below anything that was read
	}
	related := slices.Clone(g.namers[c.ID()])
	for _, h := range g.twins[c.Op] {
		if h != c.Hash {
			twin, _ := g.Load(h) // it may have been a draft that was never stored
			related = append(related, twin)
		}
	}
	return s.within(slices.DeleteFunc(related, func(c *Commit) bool { return c == nil }))
}

// HasTwin reports whether this history has another commit with the commit's id.
func (s *State) HasTwin(c *Commit) bool {
	return slices.ContainsFunc(s.Related(c), func(other *Commit) bool { return other.Op == c.Op })
}

// IsRedo reports whether the undo brings writes back, and takes none away.
func (s *State) IsRedo(undo *Commit) bool {
	if undo.Restores != "" || len(undo.Reverts) == 0 {
		return false
	}
	return !slices.ContainsFunc(undo.Reverts, func(id ID) bool {
		target := s.Undo(id)
		return target == nil || target.generation >= undo.generation || s.IsRedo(target)
	})
}
