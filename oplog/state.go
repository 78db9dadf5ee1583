package oplog

import (
	"slices"

	"cabecao-node/internal/object"
)

// State says what stands and what is undone in the history under some tips: an id is undone if a commit
// whose own id stands names it in Reverts. It goes by ids, so twins share their fate.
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

// After returns the state as it will be once a commit on the tips names those ids in Reverts.
func (g *Graph) After(named []ID, tips ...object.Hash) *State {
	state := g.At(tips...)
	for _, id := range named {
		state.undone[id] = &Commit{}
	}
	return state
}

// Has reports whether the commit is in this history.
func (s *State) Has(c *Commit) bool { return c.generation >= s.floor && s.walk.reaches(c) }

// within keeps the commits that are in this history, oldest first.
func (s *State) within(commits []*Commit) []*Commit {
	kept := slices.DeleteFunc(slices.Clone(commits), func(c *Commit) bool { return !s.Has(c) })
	OldestFirst(kept)
	return kept
}

// UndoneBy returns the newest standing commit that undoes the id, or nil if it stands.
func (s *State) UndoneBy(id ID) *Commit {
	by, known := s.undone[id]
	if known {
		return by
	}
	s.undone[id] = nil // ids that name each other in a ring end here
	for _, namer := range s.within(s.graph.namers[id]) {
		if namer.Op != id && !s.Undone(namer.Op) {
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

// Touched lists the changes whose standing the commits bear on: their own, or, through any number of
// undos, those of the writes that they name.
func (g *Graph) Touched(commits ...*Commit) []ID {
	var writes []ID
	seen := map[ID]bool{}
	var follow func(id ID)
	follow = func(id ID) {
		if seen[id] {
			return
		}
		seen[id] = true
		if len(g.undos[id]) == 0 {
			writes = append(writes, id)
		}
		for _, undo := range g.undos[id] {
			for _, target := range undo.Reverts {
				follow(target)
			}
		}
	}
	for _, commit := range commits {
		if len(commit.Reverts) > 0 || commit.IsOperation() || commit.IsEdit() {
			follow(commit.ID())
		}
	}
	return writes
}

// Namers lists the commits that name the id in Reverts, oldest first.
func (s *State) Namers(id ID) []*Commit { return s.within(s.graph.namers[id]) }

// above lists the commits that name any of the ids, those that name theirs, and so on, oldest first.
func (s *State) above(ids ...ID) []*Commit {
	var commits []*Commit
	seen := map[object.Hash]bool{}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		for _, namer := range s.graph.namers[queue[0]] {
			if !seen[namer.Hash] && s.Has(namer) {
				seen[namer.Hash] = true
				commits, queue = append(commits, namer), append(queue, namer.Op)
			}
		}
	}
	OldestFirst(commits)
	return commits
}

// Linked adds to the writes all those that share an undo or a cancellation with them, and sorts them.
func (s *State) Linked(writes []ID) []ID {
	for {
		linked := append(s.graph.Touched(s.above(writes...)...), writes...)
		slices.Sort(linked)
		if linked = slices.Compact(linked); slices.Equal(linked, writes) {
			return linked
		}
		writes = linked
	}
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
