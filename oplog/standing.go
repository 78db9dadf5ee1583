package oplog

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"cabecao-node/internal/object"
)

// This file is the rule for what stands: a write is undone if some undo of it was seen by no redo.
//
//	W ── U1 ── R ──╮      R redoes W and saw U1, but not U2. W is undone,
//	 ╰── U2 ───────┴── M  until someone who has M redoes either undo.
//
// Only what people asked for counts. The ids that the node's own commits name follow from the rule, and are
// never an input to it.

// word is what an undo says of one write: whether it is undone after, and whether it was before. A restore may
// find a write undone already. Undoing that restore then only withdraws its word.
type word struct{ after, before, withdraws bool }

// Undone reports whether a write in the span is undone.
func (s *Span) Undone(write ID) bool { return s.undoneAmong(write, s.undos[write]) }

func (s *Span) undoneAmong(write ID, undos []*Commit) bool {
	var redos []*Commit
	// Each redo saw the chain that it names. That settles nearly every case without a walk.
	chain, answered := map[ID]bool{}, map[ID]bool{}
	for _, undo := range undos {
		if w := s.says(undo.Op)[write]; w.withdraws {
			answered[undo.Op] = true
			for _, id := range undo.Reverts {
				answered[id] = true
			}
		} else if !w.after {
			redos = append(redos, undo)
			s.follow(undo, chain)
		}
	}
	return slices.ContainsFunc(undos, func(undo *Commit) bool {
		return s.says(undo.Op)[write].after && !chain[undo.Op] && !answered[undo.Op] &&
			!slices.ContainsFunc(redos, func(redo *Commit) bool { return s.saw(redo.Op, undo.Op) })
	})
}

func (s *Span) follow(undo *Commit, chain map[ID]bool) {
	for _, id := range undo.Reverts {
		if target := s.undo(id); target != nil && !chain[id] {
			chain[id] = true
			s.follow(target, chain)
		}
	}
}

// saw reports whether the redo was made on top of the undo. A replay may have been put on top of an undo that
// its maker never had, so one that is left only as a replay saw just those that were no longer listed there.
func (s *Span) saw(redo, undo ID) bool {
	proof := false
	for _, commit := range s.byID[redo] {
		under := s.graph.At(commit.Parents...)
		if !slices.ContainsFunc(s.byID[undo], under.Has) {
			return false
		}
		proof = proof || commit.IsUndo() && (!commit.Replayed() || under.Undone(undo))
	}
	return proof
}

// Writes lists, sorted, the writes that the undo with that id takes back or brings back.
func (s *Span) Writes(undo ID) []ID { return slices.Sorted(maps.Keys(s.says(undo))) }

// Undos lists the undos and redos that bear on a write, oldest first.
func (s *Span) Undos(write ID) []*Commit { return s.undos[write] }

// says gives an undo's word on each write. Naming a write undoes it, and naming an undo turns its words round.
func (s *Span) says(id ID) map[ID]word {
	words, known := s.said[id]
	undo := s.undo(id)
	if known || undo == nil {
		return words
	}
	s.said[id] = nil // ids that name each other in a ring end here
	words = map[ID]word{}
	named := map[ID]bool{}
	for _, target := range s.graph.targets(undo) { // newest first, so the oldest has the last word
		named[target] = true
		switch {
		case s.undo(target) != nil:
			for write, w := range s.says(target) {
				words[write] = word{after: w.before, before: w.after, withdraws: w.after == w.before && !w.withdraws}
			}
		case len(s.byID[target]) > 0:
			words[target] = word{after: true}
		default:
			maps.Copy(words, s.orphanSays(undo))
		}
	}
	if undo.Restores != "" {
		// A restore leaves each write as the undos that it does not name have it.
		under := s.graph.At(undo.Parents...)
		for write := range words {
			earlier := s.undosIn(under, write)
			kept := slices.DeleteFunc(slices.Clone(earlier), func(c *Commit) bool { return named[c.Op] })
			words[write] = word{after: named[write] || s.undoneAmong(write, kept), before: s.undoneAmong(write, earlier)}
		}
	}
	s.said[id] = words
	return words
}

func (s *Span) undosIn(history *State, write ID) []*Commit {
	return slices.DeleteFunc(slices.Clone(s.undos[write]), func(c *Commit) bool {
		return !slices.ContainsFunc(s.byID[c.Op], history.Has)
	})
}

// orphanSays gives the words of an undo that names an id which is nowhere:
//
//	W ── U1 ── R          `cabecao sync` replays this on U2, and drops U1 as empty:
//	 ╰── U2 ── R'         R' names U1, and only its own change shows that it is about W.
func (s *Span) orphanSays(orphan *Commit) map[ID]word {
	words, under, own := map[ID]word{}, s.graph.At(orphan.Parents...), s.graph.linesAdded(orphan)
	for id := range s.undos {
		write, earlier := s.byID[id][0], s.undosIn(under, id)
		listed := write.IsEdit() || write.IsOperation() && slices.ContainsFunc(orphan.Changes, func(line string) bool {
			return strings.HasSuffix(line, write.RevertLines()[0])
		})
		if !listed || len(earlier) == 0 {
			continue
		}
		alike, whole := 0, 0
		for line, n := range s.graph.linesAdded(write) {
			alike, whole = alike+n*own[line], whole+n*n
		}
		// Writes that overwrote each other match in part, and then count only if it makes a difference.
		if out := alike < 0; alike != 0 && (max(alike, -alike) >= whole || out != s.undoneAmong(id, earlier)) {
			words[id] = word{after: out, before: !out}
		}
	}
	return words
}

// linesAdded counts how many times more each line is in the notes after the commit than before.
func (g *Graph) linesAdded(c *Commit) map[string]int {
	counts := map[string]int{}
	for _, change := range g.noteDiff(g.Before(c), c.Tree) {
		for tree, sign := range map[object.Hash]int{g.Before(c): -1, c.Tree: 1} {
			for line := range bytes.Lines(g.Comparable(tree, change.Path, g.Entry(tree, change.Path))) {
				counts[string(bytes.TrimSpace(line))] += sign
			}
		}
	}
	delete(counts, "")
	return counts
}
