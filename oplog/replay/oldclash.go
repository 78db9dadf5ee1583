package replay

import (
	"maps"
	"slices"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// oldClash is one that an earlier merge decided. What lost it stays out of the note, whatever is undone later:
//
//	F ── A ──╮
//	 ╰── B ──┴── M ── undo of A      M made a copy of B's version. The note goes back to F, and not to B.
type oldClash struct {
	merge  *oplog.Commit
	losers []*oplog.Commit
	copy   merge.File
	// kept is the winner's file with the losers' changes so far, or no file if the merge took none of them.
	kept merge.File
}

// findOldClashes finds the merges that set a version of the note aside, and returns the ties that they make.
func (n *Note) findOldClashes() (ties []tie) {
	for _, m := range n.order {
		if len(m.Parents) != 2 || m.Action() != "conflict" {
			continue
		}
		clash, winner, loser := &oldClash{merge: m, copy: n.copyMadeOf(m, 1)}, m.Parents[0], m.Parents[1]
		if first := n.copyMadeOf(m, 0); first.Exists() == clash.copy.Exists() {
			continue
		} else if first.Exists() {
			clash.copy, winner, loser = first, loser, winner
		}
		// Machines that merged the same clash at once may have chosen differently. The first choice holds.
		under, won := n.Graph.At(m.Hash), n.Graph.At(winner)
		if slices.ContainsFunc(n.Graph.Range(winner, loser), func(c *oplog.Commit) bool {
			return n.lostIn[c.Hash] != nil && !under.Has(n.lostIn[c.Hash].merge)
		}) {
			continue
		}
		kept := n.files(n.Graph.Get(winner).Tree, n.Names)
		if len(kept) == 1 && !slices.Equal(kept, n.files(m.Tree, n.Names)) {
			clash.kept = kept[0]
		}
		for _, write := range n.Graph.Range(loser, winner) {
			if !write.IsWrite() || !n.touches(write, n.Names) || slices.ContainsFunc(n.twins[write.Hash], won.Has) {
				continue
			}
			clash.losers = append(clash.losers, write)
			// One that has been redone since gets another try.
			since := slices.ContainsFunc(n.span.Undos(write.ID()), func(c *oplog.Commit) bool { return !under.Has(c) })
			for _, twin := range append([]*oplog.Commit{write}, n.twins[write.Hash]...) {
				if !since && !n.undone(m) && n.lostIn[twin.Hash] == nil {
					n.lostIn[twin.Hash] = clash
					ties = append(ties, tie{twin, m})
				}
			}
		}
		n.clashes, ties = append(n.clashes, clash), append(ties, append(n.undosOf(m), m))
	}
	return ties
}

// copyMadeOf is the conflict copy that a merge made of one parent's version of the note, if any.
func (n *Note) copyMadeOf(m *oplog.Commit, parent int) merge.File {
	diff := n.diff(n.Graph.Get(m.Parents[parent]).Tree, m.Tree)
	for _, name := range n.Names {
		if !diff[name].From.Exists() {
			continue
		}
		for _, path := range slices.Sorted(maps.Keys(diff)) {
			if diff[path].To.Hash == diff[name].From.Hash && isCopy(path) {
				return asFile(path, diff[path].To)
			}
		}
	}
	return merge.File{}
}

// withoutLost takes out of a change what an old clash set aside.
func (n *Note) withoutLost(c change) change {
	if c.lostIn == nil {
		return c
	}
	rest, clean := change{from: c.lostIn.kept, to: c.lostIn.kept, commits: c.commits}, false
	if rest.from.Exists() && c.to.Exists() {
		rest.to, clean = n.mergeFile(c.from, rest.from, c.to)
	}
	if !clean {
		n.lose(c, rest.from, rest.to)
	}
	c.lostIn.kept = rest.to
	return rest
}

// spareCopies lists the copies of old clashes whose losing side has been undone, and that hold nothing else.
func (n *Note) spareCopies(tree object.Hash) (spare []string) {
	for _, clash := range n.clashes {
		then, version := n.Graph.At(clash.merge.Hash), asFile(n.Names[0], clash.copy.Entry)
		undoneSince := func(c *oplog.Commit) bool { return n.undone(c) && !then.Undone(c.ID()) }
		needed := func(l loss) bool { return n.holdsAlone(version, l, nil) }
		// A loser that stands may be inside a run that was taken as it is, and so be among no losses.
		standsOnlyThere := func(c *oplog.Commit) bool {
			return !n.undone(c) && needed(loss{words: n.wordsGained(n.Graph.Before(c), c.Tree)})
		}
		if slices.ContainsFunc(clash.losers, undoneSince) && n.File(tree, clash.copy.Path) == clash.copy &&
			!slices.ContainsFunc(n.losses, needed) && !slices.ContainsFunc(clash.losers, standsOnlyThere) {
			spare = append(spare, clash.copy.Path)
		}
	}
	return spare
}

// wordsGained lists the words that the note has more often in the second tree than in the first.
func (n *Note) wordsGained(from, to object.Hash) []string {
	gained, had := n.words(n.files(to, n.Names)...), n.words(n.files(from, n.Names)...)
	maps.DeleteFunc(gained, func(word string, count int) bool { return count <= had[word] })
	return slices.Collect(maps.Keys(gained))
}

// uncovered gives copies for what stands on the losing side of an old clash, and had been written over there by a write
// that is undone now. Before and after are the tree without and with the rebuilt note.
func (n *Note) uncovered(before, after object.Hash) (copies []Copy) {
	for _, clash := range n.clashes {
		if n.File(before, clash.copy.Path) != clash.copy { // someone has resolved it
			continue
		}
		there := n.copiesIn(after)
		for _, undone := range slices.Backward(clash.losers) {
			if !n.undone(undone) || !n.inDoubt(n.undosOf(undone)) {
				continue
			}
			back := set(n.wordsGained(undone.Tree, n.Graph.Before(undone)))
			for _, write := range slices.Backward(clash.losers) {
				words := slices.DeleteFunc(n.wordsGained(n.Graph.Before(write), write.Tree), func(word string) bool { return !back[word] })
				for _, version := range n.files(n.Graph.Before(undone), n.Names) {
					if !n.undone(write) && n.holdsAlone(version, loss{words: words}, there) {
						copies, there = append(copies, Copy{version, write}), append(there, version)
					}
				}
			}
		}
	}
	return copies
}
