package oplog

import (
	"slices"
	"strings"

	"cabecao-node/internal/object"
)

// Span is the newest part of a history, read far enough down to hold all that bears on some commits: their
// twins, the undos that name them, and whatever any commit in it names. So it can tell what stands, for any
// write in it, without the rest of the history.
type Span struct {
	// Commits come oldest first. Floor is the commit that all of them grew from, or zero if they reach the root.
	Commits []*Commit
	Floor   object.Hash
	Tips    []object.Hash

	graph *Graph
	byID  map[ID][]*Commit // the commits that made each change, oldest first
	said  map[ID]map[ID]word
	undos map[ID][]*Commit // by write, the first commit of each undo that bears on it, oldest first
}

// Span reads the history under the tips, down to below the given commits.
func (g *Graph) Span(commits []*Commit, tips ...object.Hash) *Span {
	s := &Span{graph: g, Tips: tips,
		byID: map[ID][]*Commit{}, said: map[ID]map[ID]word{}, undos: map[ID][]*Commit{}}
	history, w := g.At(tips...), g.walk().add(left, tips...)
	// The walk goes on while a needed commit, or one for a named id, is still to come.
	needed, named := map[object.Hash]bool{}, map[ID]bool{}
	for _, commit := range commits {
		needed[commit.Hash] = true
	}
	seen := map[object.Hash]bool{}
	for len(w.frontier) > 1 || len(w.frontier) == 1 && len(needed)+len(named) > 0 {
		commit := w.next()
		seen[commit.Hash] = true
		s.Commits = append(s.Commits, commit)
		if needed[commit.Hash] || named[commit.ID()] {
			for _, related := range history.Related(commit) {
				if !seen[related.Hash] {
					needed[related.Hash] = true
				}
			}
		}
		delete(needed, commit.Hash)
		delete(named, commit.ID())
		for _, id := range slices.Concat(g.targets(commit), commit.Repairs()) {
			named[id] = true
		}
	}
	if len(w.frontier) > 0 {
		s.Floor = w.newest().Hash
	}
	slices.Reverse(s.Commits)
	for _, commit := range s.Commits {
		s.byID[commit.ID()] = append(s.byID[commit.ID()], commit)
	}
	for _, commit := range s.Commits {
		if commit.TakesBack() && s.undo(commit.Op) == commit {
			for write := range s.says(commit.Op) {
				s.undos[write] = append(s.undos[write], commit)
			}
		}
	}
	return s
}

// Made lists the commits with that id, oldest first.
func (s *Span) Made(id ID) []*Commit { return s.byID[id] }

// undo returns the first commit of the undo with that id, or nil if the id is not an undo's.
func (s *Span) undo(id ID) *Commit {
	if i := slices.IndexFunc(s.byID[id], (*Commit).TakesBack); i >= 0 {
		return s.byID[id][i]
	}
	return nil
}

// targets lists what a commit names. A restore whose files are its point's takes back all that came since,
// named or not.
func (g *Graph) targets(c *Commit) []ID {
	h, err := object.ParseHash(c.Restores)
	if c.Restores == "" || err != nil || !c.IsUndo() {
		return c.Reverts
	}
	point, err := g.Load(h)
	if err != nil || !g.Contains(c.Hash, h) || len(g.noteDiff(point.Tree, c.Tree)) > 0 {
		return c.Reverts
	}
	ids := slices.Clone(c.Reverts)
	for _, commit := range g.Range(c.Parents[0], h) {
		if commit.IsEdit() && !g.At(h).HasTwin(commit) || commit.Action() == "conflict" {
			ids = append(ids, commit.ID())
		}
	}
	return ids
}

const repairPrefix = "after "

// RepairLine is the body line by which a commit that puts the files right says which commit called for it.
func RepairLine(c *Commit) string { return repairPrefix + string(c.ID()) }

// Repairs lists the ids of the commits that called for this one, if it is such a commit.
func (c *Commit) Repairs() (ids []ID) {
	if c.Action() != "sync" {
		return nil
	}
	for _, line := range c.Changes {
		if id, found := strings.CutPrefix(line, repairPrefix); found {
			ids = append(ids, ID(id))
		}
	}
	return ids
}
