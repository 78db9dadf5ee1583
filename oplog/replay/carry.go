package replay

import (
	"slices"
	"strings"

	"cabecao-node/internal/merge"
	"cabecao-node/oplog"
)

// This file is about a change that was made on another version of the note than the one that the replay has reached.

// holds reports whether a history has a commit, or one that stands for the same change.
func (p *Replay) holds(history *oplog.State, c *oplog.Commit) bool {
	return history.Has(c) || slices.ContainsFunc(slices.Concat(p.twins[c.Hash], p.closers[c.Hash], p.folded[c.Hash]), history.Has)
}

// had returns a test for the writes that the commit's maker had in their files.
func (n *Note) had(commit *oplog.Commit) func(write *oplog.Commit) bool {
	seen := n.Graph.At(commit.Parents...)
	return func(write *oplog.Commit) bool { return n.holds(seen, write) && !seen.Undone(write.ID()) }
}

// undoneUnder gives what takes out the writes that a change was made on and that are undone now, newest first.
func (n *Note) undoneUnder(c change) (changes []change) {
	had := n.had(c.commits[0])
	for _, write := range slices.Backward(n.order) {
		if write.IsWrite() && n.undone(write) && had(write) {
			changes = append(changes, n.changesOf(step{commits: []*oplog.Commit{write}}, write.Tree, n.Graph.Before(write))...)
		}
	}
	return changes
}

// carried makes a change that clashes with the file, by taking it past each write in which the two differ. Seen all
// at once, a line that was undone and one that was added in its place look like an edit of one line.
func (n *Note) carried(c change, h *held) (_ merge.File, clean bool) {
	had, way := n.had(c.commits[0]), n.undoneUnder(c)
	for _, made := range h.made {
		if !had(made.last()) {
			way = append(way, made)
		}
	}
	from, to := c.from, c.to
	for _, step := range way {
		if !from.Exists() || !step.from.Exists() || !step.to.Exists() {
			return to, false
		}
		next, applies := n.mergeFile(step.from, from, step.to)
		if !applies {
			continue
		}
		if to, clean = n.mergeFile(from, next, to); !clean {
			return to, false
		}
		from = next
	}
	if n.sameLines(from, h.File) {
		return to, true
	}
	return n.mergeFile(from, h.File, to)
}

// keepsRemoved reports whether a merged file has a line that the change removed. Where lines were joined in another
// order than the change found them in, a merge takes that line for one that was added.
func (n *Note) keepsRemoved(c change, merged merge.File) bool {
	if merged.Path == n.brain.JournalPath() {
		return false
	}
	removed := linesOnlyIn(n.text(c.from), n.text(c.to))
	return len(removed) > 0 && slices.ContainsFunc(slices.Collect(strings.Lines(n.text(merged))), func(line string) bool { return removed[line] })
}

// regained reports whether the file has words that a delete never saw, because a write that took them out is undone.
func (n *Note) regained(c change, h *held) bool {
	has, saw := n.words(h.File), n.words(c.from)
	return slices.ContainsFunc(n.undoneUnder(c), func(back change) bool {
		without := n.words(back.from)
		for word, count := range n.bodyWords(back.to) {
			if count > without[word] && has[word] > saw[word] {
				return true
			}
		}
		return false
	})
}
