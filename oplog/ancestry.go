package oplog

import (
	"bytes"
	"cmp"
	"slices"

	"cabecao-node/internal/object"
)

// byGeneration orders ancestors before descendants, the same way on every machine.
func byGeneration(a, b *Commit) int {
	return cmp.Or(cmp.Compare(a.generation, b.generation), bytes.Compare(a.Hash[:], b.Hash[:]))
}

// Above is how much longer the longest line of ancestors is for c than for the other commit.
func (c *Commit) Above(other *Commit) int { return int(c.generation) - int(other.generation) }

// OldestFirst sorts commits so that ancestors come before descendants.
func OldestFirst(commits []*Commit) { slices.SortFunc(commits, byGeneration) }

// walk visits ancestors, descendants first, and passes each commit's marks on to its parents.
type walk struct {
	graph    *Graph
	frontier []*Commit // oldest first
	marks    map[object.Hash]mark
}

type mark uint8

const (
	left mark = 1 << iota
	right
	below // an ancestor of a common ancestor
)

func (g *Graph) walk() *walk { return &walk{graph: g, marks: map[object.Hash]mark{}} }

func (w *walk) add(m mark, hashes ...object.Hash) *walk {
	for _, h := range hashes {
		if h.IsZero() {
			continue
		}
		if w.marks[h] == 0 {
			commit := w.graph.Get(h)
			at, _ := slices.BinarySearchFunc(w.frontier, commit, byGeneration)
			w.frontier = slices.Insert(w.frontier, at, commit)
		}
		w.marks[h] |= m
	}
	return w
}

func (w *walk) newest() *Commit { return w.frontier[len(w.frontier)-1] }

func (w *walk) next() *Commit {
	commit := w.newest()
	w.frontier = w.frontier[:len(w.frontier)-1]
	w.add(w.marks[commit.Hash], commit.Parents...)
	return commit
}

// pending reports whether a commit without the mark is still to be visited.
func (w *walk) pending(m mark) bool {
	return slices.ContainsFunc(w.frontier, func(c *Commit) bool { return w.marks[c.Hash]&m == 0 })
}

// reaches walks as far as needed to tell whether c is an ancestor of where the walk began.
func (w *walk) reaches(c *Commit) bool {
	for w.marks[c.Hash] == 0 && len(w.frontier) > 0 && w.newest().generation > c.generation {
		w.next()
	}
	return w.marks[c.Hash] != 0
}

// Contains reports whether commit is tip or one of its ancestors. Every tip contains the zero Hash.
func (g *Graph) Contains(tip, commit object.Hash) bool {
	return tip == commit || commit.IsZero() || g.walk().add(left, tip).reaches(g.Get(commit))
}

// Range lists the commits that tip contains and none of the others do, oldest first.
func (g *Graph) Range(tip object.Hash, not ...object.Hash) []*Commit {
	if slices.Contains(not, tip) {
		return nil
	}
	return g.between([]object.Hash{tip}, not)
}

func (g *Graph) between(tips, not []object.Hash) (commits []*Commit) {
	for w := g.walk().add(left, tips...).add(right, not...); w.pending(right); {
		if commit := w.next(); w.marks[commit.Hash] == left {
			commits = append(commits, commit)
		}
	}
	slices.Reverse(commits)
	return commits
}

// Nearby lists the commits that tip has and the other lacks, as far down as git would be no quicker at telling what
// they change: it has not recorded them, or that is in memory. Rest are the commits from which git should go on.
func (g *Graph) Nearby(tip, not object.Hash) (commits []*Commit, rest []object.Hash) {
	under, found := g.At(not), map[object.Hash]bool{}
	for queue := []object.Hash{tip}; len(queue) > 0; queue = queue[1:] {
		h := queue[0]
		if found[h] {
			continue
		}
		if found[h] = true; g.Known != nil && !g.isCompared(h) {
			if _, recorded := g.Known(h); recorded {
				rest = append(rest, h)
				continue
			}
		}
		if commit := g.Get(h); !under.Has(commit) {
			commits, queue = append(commits, commit), append(queue, commit.Parents...)
		}
	}
	return commits, slices.DeleteFunc(rest, func(h object.Hash) bool { return under.Has(g.Get(h)) })
}

// Apart lists the commits under the tips that are neither ancestors nor descendants of c.
func (g *Graph) Apart(c *Commit, tips ...object.Hash) (apart []*Commit) {
	descends := map[object.Hash]bool{c.Hash: true}
	for _, commit := range g.between(tips, []object.Hash{c.Hash}) {
		if slices.ContainsFunc(commit.Parents, func(parent object.Hash) bool { return descends[parent] }) {
			descends[commit.Hash] = true
		} else {
			apart = append(apart, commit)
		}
	}
	return apart
}

// Bases lists the newest common ancestors of two sets of commits, oldest first.
func (g *Graph) Bases(a, b []object.Hash) []object.Hash {
	var bases []object.Hash
	for w := g.walk().add(left, a...).add(right, b...); w.pending(below); {
		if h := w.newest().Hash; w.marks[h] == left|right {
			w.marks[h] |= below
			bases = append(bases, h)
		}
		w.next()
	}
	slices.Reverse(bases)
	return bases
}
