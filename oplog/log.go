package oplog

import (
	"iter"
	"slices"

	"cabecao-node/internal/object"
)

// longestStretch bounds how far a listing reads ahead when branches never rejoin.
const longestStretch = 2000

// stretches cuts the history, newest first, at the commits that every path goes through. Twins, and
// whatever else was done apart, are in one stretch.
func (g *Graph) stretches(tip object.Hash) iter.Seq[[]*Commit] {
	return func(yield func([]*Commit) bool) {
		for w := g.walk().add(left, tip); len(w.frontier) > 0; {
			stretch := []*Commit{w.next()}
			for len(w.frontier) > 1 && len(stretch) < longestStretch {
				stretch = append(stretch, w.next())
			}
			if !yield(byDate(stretch)) {
				return
			}
		}
	}
}

// byDate puts children before parents; dates only order commits that ancestry leaves unordered.
func byDate(stretch []*Commit) []*Commit {
	if len(stretch) == 1 {
		return stretch
	}
	children, inside := map[object.Hash]int{}, map[object.Hash]*Commit{}
	for _, commit := range stretch {
		inside[commit.Hash] = commit
		for _, parent := range commit.Parents {
			children[parent]++
		}
	}
	ready := slices.DeleteFunc(slices.Clone(stretch), func(c *Commit) bool { return children[c.Hash] > 0 })
	ordered := stretch[:0]
	for len(ready) > 0 {
		commit := slices.MaxFunc(ready, func(a, b *Commit) int { return a.Committer.When.Compare(b.Committer.When) })
		ready = slices.DeleteFunc(ready, func(c *Commit) bool { return c == commit })
		ordered = append(ordered, commit)
		for _, parent := range commit.Parents {
			if children[parent]--; children[parent] == 0 && inside[parent] != nil {
				ready = append(ready, inside[parent])
			}
		}
	}
	return ordered
}

// Log yields every commit under tip, newest first.
func (g *Graph) Log(tip object.Hash) iter.Seq[*Commit] {
	return func(yield func(*Commit) bool) {
		for stretch := range g.stretches(tip) {
			for _, commit := range stretch {
				if !yield(commit) {
					return
				}
			}
		}
	}
}

// Row is an operation or an edit as it is listed.
type Row struct {
	*Commit
	UndoneBy ID // empty while it stands
}

// Rows yields the operations and edits under tip, newest first, reading no further than it is asked to.
// Twins give one row, and a session that was folded gives only its closing commit.
func (g *Graph) Rows(tip object.Hash) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		state, listed := g.At(tip), map[ID]bool{}
		for stretch := range g.stretches(tip) {
			state.floor = slices.MinFunc(stretch, byGeneration).generation
			for _, commit := range stretch {
				if !commit.IsOperation() && !commit.IsEdit() || listed[commit.ID()] ||
					slices.ContainsFunc(stretch, func(closing *Commit) bool { return g.Folds(closing, commit) }) {
					continue
				}
				listed[commit.ID()] = true
				if !yield(state.row(commit)) {
					return
				}
			}
		}
	}
}

// Folds reports whether closing is the one commit that replaced the session that c is part of.
func (g *Graph) Folds(closing, c *Commit) bool {
	return c.Session != "" && closing.Session == c.Session && closing.Machine == c.Machine && closing.Op != c.Op &&
		closing.Closes() && !c.Closes() && !g.Contains(closing.Hash, c.Hash) && !g.Contains(c.Hash, closing.Hash)
}

// Closes reports whether the commit closes a consolidation.
func (c *Commit) Closes() bool { return c.Action() == "consolidate" && c.IsOperation() }
