package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"cabecao-node/oplog"
)

// corrections lists the ids that one more commit must name in Reverts for the list, which Cabeção reads from
// names alone, to say of these writes what the rule says. Other writes stay listed as they are.
func corrections(g *oplog.Graph, s *oplog.Span, writes []oplog.ID) []oplog.ID {
	c := correcting{graph: g, span: s, list: g.At(s.Tips...),
		undone: map[oplog.ID]bool{}, named: map[oplog.ID]bool{}}
	for _, commit := range s.Commits {
		if commit.IsWrite() && len(c.list.Namers(commit.ID())) > 0 {
			c.undone[commit.ID()] = c.list.Undone(commit.ID())
		}
	}
	var related []*oplog.Commit
	for _, write := range writes {
		if slices.ContainsFunc(s.Made(write), (*oplog.Commit).IsWrite) {
			c.undone[write] = s.Undone(write)
			related = slices.Concat(related, s.Made(write)[:1], s.Undos(write))
		}
	}
	oplog.OldestFirst(related)
	related = slices.Compact(related)
	all := slices.Sorted(maps.Keys(c.undone))
	// Naming a commit frees what it names, so this goes on until nothing more is named.
	for count := -1; count < len(c.named); {
		count = len(c.named)
		for _, write := range all {
			c.correct(write)
		}
		c.cancelDoubles(related)
	}
	for _, write := range all {
		if c.undone[write] && !c.list.Undone(write) {
			c.name(write)
		}
	}
	// Cabeção takes a commit for undone only once it has read one that names it:
	//
	//	W ── U ── W'      W' is a replay of W, and is listed as standing unless a commit above it names it.
	readAsUndone := map[oplog.ID]bool{}
	for _, commit := range s.AsGitShows() {
		if !c.list.Undone(commit.Op) {
			for _, id := range commit.Reverts {
				readAsUndone[id] = true
			}
		} else if !readAsUndone[commit.Op] {
			c.name(commit.Op)
		}
	}
	return slices.Sorted(maps.Keys(c.named))
}

// correcting is one commit's names in the making.
type correcting struct {
	graph  *oplog.Graph
	span   *oplog.Span
	list   *oplog.State      // as it will be after that commit
	undone map[oplog.ID]bool // what the list must say of each write
	named  map[oplog.ID]bool
}

func (c *correcting) name(id oplog.ID) {
	c.named[id] = true
	c.list.Suppose(c.named)
}

func (c *correcting) standingNamers(id oplog.ID) []*oplog.Commit {
	return slices.DeleteFunc(c.list.Namers(id), func(namer *oplog.Commit) bool { return c.list.Undone(namer.Op) })
}

// correct frees a write that should stand. For one that should be undone it frees an undo of it, which the
// person can then redo.
func (c *correcting) correct(write oplog.ID) {
	if c.undone[write] == c.list.Undone(write) {
		return
	}
	free := write
	if c.undone[write] {
		undos := slices.DeleteFunc(c.list.Namers(write), func(undo *oplog.Commit) bool {
			return !undo.IsUndo() || c.named[undo.Op] || slices.ContainsFunc(undo.Reverts, func(id oplog.ID) bool {
				undone, isWrite := c.undone[id]
				return isWrite && !undone
			})
		})
		if len(undos) == 0 {
			return
		}
		free = undos[len(undos)-1].Op
	}
	for _, namer := range c.standingNamers(free) {
		c.name(namer.Op)
	}
}

// cancelDoubles makes an undo that was made twice count as one, so that a single redo takes it back:
//
//	W ── U1 ──╮
//	 ╰── U2 ──┴── M       M names the older one, which `git log` shows later.
func (c *correcting) cancelDoubles(commits []*oplog.Commit) {
	undos := slices.DeleteFunc(slices.Clone(commits), func(undo *oplog.Commit) bool { return len(undo.Reverts) == 0 })
	slices.SortFunc(undos, func(a, b *oplog.Commit) int {
		return cmp.Or(len(a.Reverts)-len(b.Reverts), a.Author.When.Compare(b.Author.When), cmp.Compare(a.Op, b.Op))
	})
	for _, undo := range undos {
		// One that was made on top of it found the files undone already, so redoing that one brings nothing back.
		standsIn := func(other *oplog.Commit) bool {
			return other.IsUndo() && other.Op != undo.Op && other.Restores == undo.Restores &&
				!c.graph.Contains(c.span.Made(other.Op)[0].Hash, undo.Hash)
		}
		needed := func(id oplog.ID) bool { return !slices.ContainsFunc(c.standingNamers(id), standsIn) }
		if !c.list.Undone(undo.Op) && !slices.ContainsFunc(undo.Reverts, needed) {
			c.name(undo.Op)
		}
	}
}
