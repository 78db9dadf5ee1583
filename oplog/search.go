package oplog

import (
	"cmp"
	"hash/maphash"
	"iter"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
)

func (g *Graph) search(tip object.Hash, text string) []*Commit {
	if g.Search == nil {
		return g.Range(tip)
	}
	found, err := g.Search(tip, text)
	abort.If(err)
	g.searched = tip
	commits := make([]*Commit, len(found))
	for i, h := range found {
		commits[i] = g.Get(h)
	}
	return commits
}

// ReadUndos reads every undo under tip, so that a State can answer for any id.
func (g *Graph) ReadUndos(tip object.Hash) {
	g.search(tip, "Cabecao-Reverts")
	g.whole = tip
}

// recent is how many commits are read before a search, since what is undone is nearly always new.
const recent = 32

// Mentioning yields, as Rows does, at least the rows whose id or session holds the text, without walking
// to them. If the caller wants just one, the newest rows are tried first.
func (g *Graph) Mentioning(tip object.Hash, text string, one bool) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		listed := map[ID]bool{}
		for row := range g.Rows(tip) {
			if !one || len(listed) == recent {
				break
			}
			if listed[row.ID()] = true; !yield(row) {
				return
			}
		}
		found := slices.DeleteFunc(g.search(tip, text), func(c *Commit) bool { return !c.IsOperation() && !c.IsEdit() })
		slices.SortFunc(found, func(a, b *Commit) int {
			return cmp.Or(b.Above(a), b.Committer.When.Compare(a.Committer.When), byGeneration(a, b))
		})
		g.readAround(tip, found)
		state, closings := g.At(tip), map[string][]*Commit{"": nil}
		for _, commit := range found {
			if _, known := closings[commit.Session]; !known {
				closings[commit.Session] = slices.DeleteFunc(g.search(tip, commit.Session), func(c *Commit) bool { return !c.Closes() })
			}
			if listed[commit.ID()] || slices.ContainsFunc(closings[commit.Session], func(closing *Commit) bool { return g.Folds(closing, commit) }) {
				continue
			}
			listed[commit.ID()] = true
			if !yield(state.row(commit)) {
				return
			}
		}
	}
}

func (s *State) row(c *Commit) Row {
	if by := s.UndoneBy(c.ID()); by != nil {
		return Row{c, by.Op}
	}
	return Row{Commit: c}
}

// readAround reads the undos that name the commits, those that name them, and so on.
func (g *Graph) readAround(tip object.Hash, commits []*Commit) {
	const mostSearches = 20
	if !g.whole.IsZero() {
		g.Range(tip, g.whole)
		g.whole = tip
		return
	}
	var queue []ID
	seen := map[ID]bool{}
	add := func(commit *Commit) {
		if id := commit.ID(); !seen[id] {
			seen[id], queue = true, append(queue, id)
		}
	}
	for _, commit := range commits {
		add(commit)
	}
	for ; len(queue) > 0; queue = queue[1:] {
		if len(seen) > mostSearches {
			g.ReadUndos(tip)
			return
		}
		for _, commit := range g.search(tip, string(queue[0])) {
			add(commit)
		}
	}
}

// Made finds the commits with an id, without walking to them. Tip is where to read the undos, if none was read yet.
func (g *Graph) Made(tip object.Hash, id ID) []*Commit {
	if g.whole.IsZero() {
		g.ReadUndos(tip)
	}
	h, err := object.ParseHash(string(id))
	if err != nil {
		h = g.first[maphash.String(idSeed, string(id))]
	}
	if commit, err := g.Load(h); err == nil && !commit.Replayed() && len(g.twins[id]) == 0 {
		return []*Commit{commit}
	}
	found := g.search(cmp.Or(g.searched, g.whole), string(id))
	return slices.DeleteFunc(found, func(c *Commit) bool { return c.Op != id })
}

// NamedSince lists at least the ids that commits made after c name, once every undo has been read.
func (g *Graph) NamedSince(c *Commit) (ids []ID) {
	for id, namers := range g.namers {
		if slices.ContainsFunc(namers, func(namer *Commit) bool { return namer.Above(c) > 0 }) {
			ids = append(ids, id)
		}
	}
	return ids
}
