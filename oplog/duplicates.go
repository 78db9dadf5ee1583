package oplog

import (
	"cmp"
	"maps"
	"slices"
)

// Cancellations lists the ids that one more commit must name in Reverts so that an undo made twice counts
// as one, among the undos that bear on the given writes.
//
// Which undos should stand is worked out from what people asked for, never from earlier cancellations.
// So machines that cancelled differently while apart, even each the other's undo, agree in the end.
func (s *State) Cancellations(writes []ID) []ID {
	d := duplicates{State: s, cancelled: map[ID]bool{}, asked: map[ID]bool{}}
	undos := slices.DeleteFunc(s.above(s.Linked(writes)...), func(c *Commit) bool { return s.Undo(c.Op) != c })
	// The narrowest and oldest go first, so that the undo that Cabeção lists first is the one that stays.
	for _, undo := range slices.SortedFunc(slices.Values(undos), func(a, b *Commit) int {
		return cmp.Or(cmp.Compare(len(a.Reverts), len(b.Reverts)), a.Author.When.Compare(b.Author.When), cmp.Compare(a.Op, b.Op))
	}) {
		d.cancelled[undo.Op] = d.wanted(undo.Op) && d.covered(undo)
	}

	named := map[ID]bool{}
	for _, undo := range undos {
		if d.stands(undo.Op) && s.Undone(undo.Op) {
			for _, namer := range s.within(s.graph.namers[undo.Op]) {
				if s.Undo(namer.Op) == nil {
					named[namer.Op] = true
				}
			}
		}
	}
	// Naming an undo frees what it names, so those nearest the tip are settled first.
	for _, undo := range slices.Backward(undos) {
		if !d.stands(undo.Op) && !d.undoneOnce(named, undo.Op, map[ID]bool{}) {
			named[undo.Op] = true
		}
	}
	return slices.Sorted(maps.Keys(named))
}

type duplicates struct {
	*State
	asked     map[ID]bool
	cancelled map[ID]bool
}

func (d *duplicates) stands(id ID) bool { return d.wanted(id) && !d.cancelled[id] }

// undoneOnce is Undone as it will be once the named ids are undone too.
func (d *duplicates) undoneOnce(named map[ID]bool, id ID, memo map[ID]bool) bool {
	if undone, known := memo[id]; known || named[id] {
		return undone || named[id]
	}
	memo[id] = false
	memo[id] = slices.ContainsFunc(d.within(d.graph.namers[id]), func(c *Commit) bool { return !d.undoneOnce(named, c.Op, memo) })
	return memo[id]
}

// rivals lists the undos that name the id and that people still want.
func (d *duplicates) rivals(id ID) []*Commit {
	return slices.DeleteFunc(d.within(d.graph.namers[id]), func(c *Commit) bool { return !c.IsUndo() || !d.wanted(c.Op) })
}

// wanted reports whether nobody has taken the undo back, by its own id or by that of its double.
func (d *duplicates) wanted(id ID) bool {
	if wanted, known := d.asked[id]; known {
		return wanted
	}
	d.asked[id] = true
	d.asked[id] = len(d.rivals(id)) == 0 && !d.doubleTakenBack(d.Undo(id)) && !d.passedOver(d.Undo(id))
	return d.asked[id]
}

func (d *duplicates) doubleTakenBack(undo *Commit) bool {
	if undo == nil || len(undo.Reverts) == 0 {
		return false
	}
	for _, double := range d.within(d.graph.namers[undo.Reverts[0]]) {
		if !d.covers(double, undo) || d.knew(double.Op, undo.Op) || d.knew(undo.Op, double.Op) ||
			slices.ContainsFunc(undo.Reverts, func(id ID) bool { return !slices.Contains(double.Reverts, id) || d.goesPast(double, id) }) {
			continue
		}
		// A restore names all that it knew of and means to take back.
		if slices.ContainsFunc(d.rivals(double.Op), func(back *Commit) bool {
			return (back.Restores == "" || !d.knew(back.Op, undo.Op)) && d.overrides(back, undo)
		}) {
			return true
		}
	}
	return false
}

// overrides reports whether back, which takes back a double of the undo, counts for the undo too. A redo takes
// back only the undos that it knew of. An undo takes back every redo, until someone who knew of it redoes again.
func (d *duplicates) overrides(back, undo *Commit) bool {
	if !d.IsRedo(undo) {
		return d.saw(back.Op, undo.Op)
	}
	return !slices.ContainsFunc(d.above(undo.Reverts...), func(later *Commit) bool {
		after := d.graph.At(later.Hash)
		return later.IsUndo() && later.Op != back.Op && d.saw(later.Op, back.Op) &&
			!slices.ContainsFunc(undo.Reverts, func(id ID) bool { return !after.Undone(id) })
	})
}

// passedOver reports whether, while the undo was cancelled, someone brought back all that it names. They
// took it back with the undo that stood in for it, by whatever chain of redos.
func (d *duplicates) passedOver(undo *Commit) bool {
	return undo != nil && slices.ContainsFunc(d.above(undo.Reverts...), func(back *Commit) bool {
		if back == undo || d.Undo(back.Op) != back || !d.knew(back.Op, undo.Op) {
			return false
		}
		before, after := d.graph.At(back.Parents...), d.graph.At(back.Hash)
		by := before.UndoneBy(undo.Op)
		return by != nil && before.Undo(by.Op) == nil && d.wanted(back.Op) &&
			!slices.ContainsFunc(undo.Reverts, func(id ID) bool { return !before.Undone(id) || after.Undone(id) })
	})
}

// covers reports whether other is another undo that can stand in for this one. A restore also takes back
// edits that it does not name, so only the same restore stands in for it.
func (d *duplicates) covers(other, undo *Commit) bool {
	return other.IsUndo() && other.Op != undo.Op && (undo.Restores == "" || undo.Restores == other.Restores)
}

// covered reports whether other standing undos do all that this one does. One that was made on top of
// it does not count: it found the files undone already, so redoing it brings nothing back.
func (d *duplicates) covered(undo *Commit) bool {
	return !slices.ContainsFunc(undo.Reverts, func(id ID) bool {
		return !slices.ContainsFunc(d.rivals(id), func(other *Commit) bool {
			return d.covers(other, undo) && !d.cancelled[other.Op] && !d.knew(other.Op, undo.Op) && !d.goesPast(other, id)
		})
	})
}

// goesPast reports whether the commit also names what the undo with that id names, as a restore to before
// both does. It then does the opposite of naming that undo alone.
func (d *duplicates) goesPast(c *Commit, id ID) bool {
	target := d.Undo(id)
	return target != nil && slices.ContainsFunc(target.Reverts, func(id ID) bool { return slices.Contains(c.Reverts, id) })
}

// knew reports whether the undo was first made on top of the other. Later twins of it prove nothing.
func (s *State) knew(undo, other ID) bool {
	theirs := s.within(s.graph.undos[other])
	return !slices.ContainsFunc(s.within(s.graph.undos[undo]), func(c *Commit) bool {
		return !slices.ContainsFunc(theirs, func(o *Commit) bool { return s.graph.Contains(c.Hash, o.Hash) })
	})
}

// saw is knew for an undo that may overrule the other. One that is known only as a replay may have been put
// on top of an undo that it never saw, so it overrules nothing that still stood under it.
func (s *State) saw(undo, other ID) bool {
	return s.knew(undo, other) && slices.ContainsFunc(s.within(s.graph.undos[undo]), func(c *Commit) bool {
		return c.IsUndo() && (!c.Replayed() || s.graph.At(c.Parents...).Undone(other))
	})
}

// Replayed reports whether the commit is certainly not the first made of its change: a replay keeps the
// author's date and takes a new committer's date.
func (c *Commit) Replayed() bool { return !c.Committer.When.Equal(c.Author.When) }
