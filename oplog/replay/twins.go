package replay

import (
	"cmp"
	"fmt"
	"slices"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Rewritten is the first body line, in Portuguese and in English, of a merge whose first parent was seen to replace
// its second.
var Rewritten = [2]string{"sync: commits reescritos (cabecao-node)", "sync: commits rewritten (cabecao-node)"}

// Birth is what a commit keeps when it is replayed or amended: its id or, lacking one, its author and date.
func Birth(c *oplog.Commit) string {
	return cmp.Or(string(c.Op), fmt.Sprint(c.Author.Name, "\x00", c.Author.Email, "\x00", c.Author.When.Unix()))
}

// Twins gives, for each of the commits that has twins among them, all the commits of that change, itself too.
func (m Merger) Twins(commits []*oplog.Commit) map[object.Hash][]*oplog.Commit {
	born, replaced := map[string][]*oplog.Commit{}, map[object.Hash]*oplog.State{}
	for _, c := range commits {
		if c.IsOperation() || c.IsEdit() {
			born[Birth(c)] = append(born[Birth(c)], c)
		} else if len(c.Parents) == 2 && len(c.Changes) > 0 && slices.Contains(Rewritten[:], c.Changes[0]) {
			for _, replacement := range m.Graph.Range(c.Parents[0], c.Parents[1]) {
				replaced[replacement.Hash] = m.Graph.At(c.Parents[1])
			}
		}
	}
	twins := map[object.Hash][]*oplog.Commit{}
	for _, same := range born {
		for _, c := range same {
			if c.Op != "" && len(same) > 1 {
				twins[c.Hash] = same
			}
			if c.Op != "" || twins[c.Hash] != nil || replaced[c.Hash] == nil && !c.Replayed() {
				continue
			}
			// Plain commits of one second look alike, so a commit is no twin of one in its own line.
			inLine := func(o *oplog.Commit) bool {
				return m.Graph.Contains(c.Hash, o.Hash) || m.Graph.Contains(o.Hash, c.Hash)
			}
			i := slices.IndexFunc(same, func(o *oplog.Commit) bool {
				return !inLine(o) && !slices.ContainsFunc(twins[o.Hash], inLine) && m.rewrites(c, o, replaced[c.Hash])
			})
			if i < 0 {
				continue
			}
			all := append(slices.Clone(twins[same[i].Hash]), c)
			if len(all) == 1 {
				all = append(all, same[i])
			}
			for _, twin := range all {
				twins[twin.Hash] = all
			}
		}
	}
	return twins
}

// rewrites reports whether a plain commit replaces another of its author and date. Replaced is the history that it
// was seen to replace, if any.
func (m Merger) rewrites(c, old *oplog.Commit, replaced *oplog.State) bool {
	if replaced != nil && replaced.Has(old) {
		return old.Text() == c.Text() || slices.Equal(old.Parents, c.Parents)
	}
	paths := func(c *oplog.Commit) []string { return object.Paths(m.NoteDiff(m.Graph.Before(c), c.Tree)) }
	return c.Replayed() && old.Text() == c.Text() && slices.Equal(paths(old), paths(c))
}

// truest is the twin whose change is the write's. A replay may lack what its new parent had already, so that is
// the original; but if the two differ by more than that, someone amended it, and it is the replacement.
func (p *Replay) truest(twins []*oplog.Commit) *oplog.Commit {
	twins = slices.SortedFunc(slices.Values(twins), func(a, b *oplog.Commit) int {
		return cmp.Or(b.Committer.When.Compare(a.Committer.When), p.index[a.Hash]-p.index[b.Hash])
	})
	g, best := p.Graph, twins[0]
	for _, older := range twins[1:] {
		if g.Contains(best.Hash, older.Hash) ||
			!g.Contains(older.Hash, best.Hash) && p.Gives(g.Before(best), g.Before(older), older.Tree, best.Tree) {
			best = older
		}
	}
	return best
}

// Folds gives, for each closing commit among the commits, those that it replaced.
func (m Merger) Folds(commits []*oplog.Commit) map[object.Hash][]*oplog.Commit {
	folded := map[object.Hash][]*oplog.Commit{}
	for _, closing := range commits {
		if !closing.Closes() {
			continue
		}
		under := m.Graph.At(closing.Hash)
		for _, commit := range commits {
			if m.Graph.Folds(closing, commit) && !under.HasTwin(commit) {
				folded[closing.Hash] = append(folded[closing.Hash], commit)
			}
		}
	}
	return folded
}
