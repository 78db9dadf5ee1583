package oplog

import (
	"cmp"
	"hash/maphash"
	"maps"
	"slices"

	"cabecao-node/internal/object"
)

// pathFinder is a store that can list the commits that change some paths sooner than a walk would.
type pathFinder interface {
	Touching(tip, not object.Hash, paths []string) ([]object.Hash, error)
}

// walkable is the distance, in commits, up to which a walk costs less than asking the store.
const walkable = 64

// Target finds, for an undo of one old commit, that commit, provided that nothing else bears on it or on what it
// names: no twin and no other undo. It reads nothing between the two, and gives nil if a walk would be as quick.
func (g *Graph) Target(undo *Commit) (target *Commit) {
	if _, fast := g.Store.(pathFinder); !fast || undo.Replayed() {
		return nil
	}
	history, c := g.At(undo.Hash), undo
	for c.TakesBack() {
		if len(c.Reverts) != 1 || c.Restores != "" {
			return nil
		}
		id, above := c.Reverts[0], c
		if c = g.near(c, id); c == nil {
			if g.whole.IsZero() {
				g.ReadUndos(undo.Parents[0])
			}
			found := g.made(id)
			if len(found) != 1 {
				return nil
			}
			c = found[0]
		}
		if len(history.Namers(id)) != 1 || len(g.twins[id]) > 0 || c.Closes() || c.generation >= above.generation {
			return nil
		}
		if target == nil {
			target = c
		}
	}
	if !c.IsWrite() || undo.generation-c.generation <= walkable || g.whole.IsZero() {
		return nil
	}
	return target
}

// near finds a commit by its id among the nearest in the line of first parents.
func (g *Graph) near(c *Commit, id ID) *Commit {
	for steps := 0; steps < walkable && len(c.Parents) > 0; steps++ {
		if c = g.Get(c.Parents[0]); c.Op == id {
			return c
		}
	}
	return nil
}

// WritesSince lists, oldest first, the commits under tip that change the paths and that the target lacks. It reports
// whether the store could tell, and no undo has had to do with those paths since the target.
func (g *Graph) WritesSince(tip object.Hash, target *Commit, paths []string) (writes []*Commit, plain bool) {
	later, err := g.Store.(pathFinder).Touching(tip, target.Hash, paths)
	if err != nil { // the tip is a draft, say: the walk will tell
		return nil, false
	}
	for _, h := range later {
		c := g.Get(h)
		if !c.IsWrite() || len(g.namers[c.ID()])+len(g.twins[c.Op]) > 0 {
			return nil, false
		}
		writes = append(writes, c)
	}
	OldestFirst(writes)
	// The undo of an earlier write changes no file if the target had written over it, so only its name shows it.
	for id, namers := range maps.Clone(g.namers) {
		if id != target.Op && slices.ContainsFunc(namers, func(c *Commit) bool { return c.generation > target.generation }) &&
			slices.ContainsFunc(g.made(id), func(c *Commit) bool { return c.generation < target.generation && g.Touches(c, paths) }) {
			return nil, false
		}
	}
	return writes, true
}

// made finds the commits with an id, once every undo has been read.
func (g *Graph) made(id ID) []*Commit {
	h, err := object.ParseHash(string(id))
	if err != nil {
		h = g.first[maphash.String(idSeed, string(id))]
	}
	if commit, err := g.Load(h); err == nil && !commit.Replayed() && len(g.twins[id]) == 0 {
		return []*Commit{commit}
	}
	return slices.DeleteFunc(g.search(cmp.Or(g.searched, g.whole), string(id)), func(c *Commit) bool { return c.Op != id })
}

// Touches reports whether a commit changes any of the paths.
func (g *Graph) Touches(c *Commit, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool { return g.Entry(c.Tree, path) != g.Entry(g.Before(c), path) })
}

// Remember returns what work gives, which must be a function of the key, and keeps the last such answer. An undo
// is checked when it is planned, when it is made and when it is sent.
func (g *Graph) Remember(key string, work func() bool) bool {
	if g.lastKey != key {
		answer := work()
		g.lastKey, g.lastAnswer = key, answer
	}
	return g.lastAnswer
}
