package reconcile

import (
	"bytes"
	"cmp"
	"slices"

	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// claim is one side's case for keeping a path.
type claim struct {
	*side
	file   merge.File
	writer *oplog.Commit
	undos  []*oplog.Commit // the standing undos that changed the file
	rank   int
}

// Ranks of a claim, weakest first.
const (
	deleted = iota
	edited
	redone
	undone
	undoneAway
)

// settleClash says what stays at the path, and sets aside the other side as a conflict copy.
func (m *merging) settleClash(c merge.Clash) merge.File {
	winner, loser := m.claim(m.sides[0], c.Ours, c.Base), m.claim(m.sides[1], c.Theirs, c.Base)
	if cmp.Or(cmp.Compare(winner.rank, loser.rank), cmp.Compare(m.onRemote(winner), m.onRemote(loser)),
		bytes.Compare(loser.writer.Hash[:], winner.writer.Hash[:])) < 0 {
		winner, loser = loser, winner
	}
	if c.Path() == config.Journal && !winner.file.Exists() {
		return loser.file
	}
	if loser.file.Exists() && !note.IsWorkspace(loser.file.Path) {
		m.keepCopy(loser.side, loser.file)
	}
	if !winner.file.Exists() {
		return winner.file
	}
	// With an undo on each side, the loser's stays undone too. Where it writes over the winner's lines, it
	// may bring back what the winner undid.
	tree, overwritten := m.redoUndos(winner.tree, loser, winner, winner.file.Path)
	if overwritten {
		tree, _ = m.redoUndos(tree, winner, loser, winner.file.Path)
	}
	if entry := m.Graph.Entry(tree, winner.file.Path); entry.Exists() && entry != winner.file.Entry {
		if overwritten {
			m.keepCopy(winner.side, winner.file)
		}
		winner.file.Entry = entry
	}
	return winner.file
}

// redoUndos makes in tree the claim's undos that the other side lacks, and reports whether the path lost lines.
func (m *merging) redoUndos(tree object.Hash, c, other claim, path string) (_ object.Hash, overwritten bool) {
	before := tree
	for _, undo := range c.undos {
		if len(m.differing(m.Graph.Touched(undo), other.state)) > 0 {
			var losers []merge.File
			tree, losers = m.force(tree, m.Graph.Before(undo), undo.Tree)
			overwritten = overwritten || slices.ContainsFunc(losers, func(f merge.File) bool { return f.Path == path })
		} else if tree != before && m.canApply(tree, m.Graph.Before(undo), undo.Tree) && !m.canApply(before, m.Graph.Before(undo), undo.Tree) {
			// Both sides made this undo, but an earlier one has just put its text back.
			tree, _ = m.Apply(tree, m.Graph.Before(undo), undo.Tree)
		}
	}
	return tree, overwritten
}

func (m *merging) claim(s *side, file, base merge.File) claim {
	c := claim{side: s, file: file, writer: m.writer(s, cmp.Or(file.Path, base.Path))}
	switch {
	case file.Exists():
		c.rank = edited
	case len(m.writersOf(s, base.Path)) == 0:
		c.rank = undoneAway // nobody deleted it, so an undo has taken it away in a merge
	case slices.ContainsFunc(m.undoneOn(s), func(st step) bool {
		return m.Graph.Entry(st.from, base.Path).Exists() && !m.Graph.Entry(st.to, base.Path).Exists()
	}):
		c.rank = undoneAway // even if the note had been deleted by hand before its adding was undone
	}
	for _, commit := range m.writersOf(s, cmp.Or(base.Path, file.Path)) {
		undo := m.truth.Undo(commit.Op)
		if commit.Restores != "" {
			undo = commit
		}
		if undo == nil || m.takenBack(undo) || m.private(s, undo) {
			continue
		}
		c.undos = append(c.undos, commit)
		switch {
		case m.truth.IsRedo(undo):
			c.rank = max(c.rank, redone)
		case file.Exists():
			c.rank = max(c.rank, undone)
		default:
			c.rank = undoneAway
		}
	}
	return c
}

// takenBack reports whether someone undid the undo. A later restore that names both it and all that it names
// has only made it again, and changed no file in doing so.
func (m *merging) takenBack(undo *oplog.Commit) bool {
	by := m.truth.UndoneBy(undo.Op)
	return by != nil && by.IsUndo() &&
		(len(undo.Reverts) == 0 || slices.ContainsFunc(undo.Reverts, func(id oplog.ID) bool { return !slices.Contains(by.Reverts, id) }))
}

// private reports whether the undo bears only on writes that the other side never had. It is then an edit
// like any other: there is nothing on the other side for it to keep out.
func (m *merging) private(s *side, undo *oplog.Commit) bool {
	other := m.other(s)
	return undo.Restores == "" && !slices.ContainsFunc(m.Graph.Touched(undo), func(id oplog.ID) bool {
		is := func(c *oplog.Commit) bool { return c.ID() == id }
		own := slices.IndexFunc(s.commits, is)
		return own < 0 || s.commits[own].Closes() || slices.ContainsFunc(m.Graph.Range(other.tip.Hash, s.commits[own].Parents...), is)
	})
}

// writersOf lists the side's commits that changed the path, oldest first.
func (m *merging) writersOf(s *side, path string) []*oplog.Commit {
	if s.writers == nil {
		s.writers = map[string][]*oplog.Commit{}
		for _, commit := range s.commits {
			if len(commit.Parents) == 1 {
				for _, change := range m.Graph.Changes(commit) {
					s.writers[change.Path] = append(s.writers[change.Path], commit)
				}
			}
		}
	}
	return s.writers[path]
}

// writer is the side's last commit that changed the path.
func (m *merging) writer(s *side, path string) *oplog.Commit {
	if commits := m.writersOf(s, path); len(commits) > 0 {
		return commits[len(commits)-1]
	}
	return s.tip
}

// onRemote is 2 if the side's version is on the remote, 1 if an earlier one of its own is, and else 0.
func (m *merging) onRemote(c claim) int {
	switch earlier := m.writersOf(c.side, c.file.Path); {
	case m.remote.IsZero():
	case m.Graph.Contains(m.remote, c.writer.Hash):
		return 2
	case len(earlier) > 0 && m.Graph.Contains(m.remote, earlier[0].Hash):
		return 1
	}
	return 0
}

// conflictCopy is a version that lost its path, and the commit that wrote it.
type conflictCopy struct {
	merge.File
	writer *oplog.Commit
}

// keepCopy sets aside the side's file, as the side really has it.
func (m *merging) keepCopy(s *side, file merge.File) {
	if own := m.Graph.Entry(s.tip.Tree, file.Path); own.Exists() && own.Mode != object.Dir {
		file.Entry = own
	}
	m.copies = append(m.copies, conflictCopy{file, m.writer(s, file.Path)})
}

// addCopies puts the copies in the tree, and returns a body line for each that was not there.
func (r *Reconciler) addCopies(tree object.Hash, copies []conflictCopy) (object.Hash, []string) {
	edits := map[string]object.Entry{}
	var lines []string
	for _, c := range copies {
		for n := 1; ; n++ {
			name := note.CopyPath(c.Path, c.writer.Writer(), c.writer.Author.When, n)
			there := cmp.Or(edits[name], r.Graph.Entry(tree, name))
			if !there.Exists() {
				edits[name], lines = c.Entry, append(lines, "- "+name)
			}
			if !there.Exists() || there.Hash == c.Hash {
				break
			}
		}
	}
	return r.Writer.Edit(tree, edits), lines
}
