package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// The first body line of a commit that Rejoin makes.
const (
	rewrittenPortuguese = "sync: commits reescritos" + byNode
	rewrittenEnglish    = "sync: commits rewritten" + byNode
)

// birth is what a commit keeps when it is replayed or amended: its id or, lacking one, its author and date.
func birth(c *oplog.Commit) string {
	return cmp.Or(string(c.Op), fmt.Sprint(c.Author.Name, "\x00", c.Author.Email, "\x00", c.Author.When.Unix()))
}

func rewritable(c *oplog.Commit) bool { return c.IsOperation() || c.IsEdit() }

// twinsAmong gives, for each commit that has twins, all the commits of that change, itself too.
func (r *Reconciler) twinsAmong(commits []*oplog.Commit) map[object.Hash][]*oplog.Commit {
	born, seenRewritten := map[string][]*oplog.Commit{}, map[object.Hash]*oplog.State{}
	for _, commit := range commits {
		if rewritable(commit) {
			born[birth(commit)] = append(born[birth(commit)], commit)
		} else if len(commit.Parents) == 2 && slices.ContainsFunc(commit.Changes, func(line string) bool {
			return line == rewrittenPortuguese || line == rewrittenEnglish
		}) {
			for _, replacement := range r.Graph.Range(commit.Parents[0], commit.Parents[1]) {
				seenRewritten[replacement.Hash] = r.Graph.At(commit.Parents[1])
			}
		}
	}
	paths := func(c *oplog.Commit) []string { return object.Paths(r.NoteDiff(r.Graph.Before(c), c.Tree)) }
	twins := map[object.Hash][]*oplog.Commit{}
	for _, same := range born {
		for _, c := range same {
			dropped := seenRewritten[c.Hash]
			if c.Op != "" && len(same) > 1 {
				twins[c.Hash] = same
			}
			if c.Op != "" || twins[c.Hash] != nil || dropped == nil && !c.Replayed() {
				continue
			}
			// Plain commits of one second look alike, so a commit is no twin of one in its own line.
			inLine := func(o *oplog.Commit) bool {
				return r.Graph.Contains(c.Hash, o.Hash) || r.Graph.Contains(o.Hash, c.Hash)
			}
			i := slices.IndexFunc(same, func(o *oplog.Commit) bool {
				return !inLine(o) && !slices.ContainsFunc(twins[o.Hash], inLine) && (dropped != nil && dropped.Has(o) && !o.Replayed() &&
					slices.Equal(o.Parents, c.Parents) || o.Text() == c.Text() && (dropped != nil && dropped.Has(o) || c.Replayed() && slices.Equal(paths(o), paths(c))))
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

// truest is the twin whose change is the write's. A replay may lack what its new parent had already, so that is
// the original; but if the two differ by more than that, someone amended it, and it is the replacement.
func (r *Reconciler) truest(twins []*oplog.Commit, order map[object.Hash]int) *oplog.Commit {
	twins = slices.SortedFunc(slices.Values(twins), func(a, b *oplog.Commit) int {
		return cmp.Or(b.Committer.When.Compare(a.Committer.When), order[a.Hash]-order[b.Hash])
	})
	best := twins[0]
	for _, older := range twins[1:] {
		if r.Graph.Contains(best.Hash, older.Hash) ||
			!r.Graph.Contains(older.Hash, best.Hash) && r.gives(r.Graph.Before(best), r.Graph.Before(older), older.Tree, best.Tree) {
			best = older
		}
	}
	return best
}

// foldsAmong gives the commits that each closing commit replaced, and the reverse.
func (r *Reconciler) foldsAmong(commits []*oplog.Commit) (folded, closers map[object.Hash][]*oplog.Commit) {
	folded, closers = map[object.Hash][]*oplog.Commit{}, map[object.Hash][]*oplog.Commit{}
	for _, closing := range commits {
		if !closing.Closes() {
			continue
		}
		under := r.Graph.At(closing.Hash)
		for _, commit := range commits {
			if r.Graph.Folds(closing, commit) && !slices.ContainsFunc(under.Related(commit), func(c *oplog.Commit) bool { return c.Op == commit.Op }) {
				folded[closing.Hash] = append(folded[closing.Hash], commit)
				closers[commit.Hash] = append(closers[commit.Hash], closing)
			}
		}
	}
	return folded, closers
}

// Replaces reports whether head, which does not contain published, has a replacement for each commit that
// it dropped: a twin, the closing commit of its session, or its change.
func (r *Reconciler) Replaces(head, published object.Hash) bool {
	fresh, dropped := r.Graph.Range(head, published), r.Graph.Range(published, head)
	base := r.baseTree(head, published)
	if len(fresh) == 0 || base.IsZero() {
		return false
	}
	holds := func(from, to object.Hash) bool {
		for _, c := range slices.Backward(fresh) {
			if r.gives(c.Tree, from, to, c.Tree) {
				return true
			}
		}
		return false
	}
	// Commits of one second look alike, so each twin replaces one commit only.
	twins := map[string]int{}
	for _, commit := range fresh {
		twins[birth(commit)]++
	}
	for _, commit := range dropped {
		if twins[birth(commit)] > 0 {
			if commit.Op == "" {
				twins[birth(commit)]--
			}
			continue
		}
		replaced := !rewritable(commit) || slices.ContainsFunc(r.Graph.At(head).Related(commit), func(c *oplog.Commit) bool { return c.Op == commit.Op }) ||
			slices.ContainsFunc(fresh, func(closing *oplog.Commit) bool { return r.Graph.Folds(closing, commit) }) ||
			holds(r.Graph.Before(commit), commit.Tree)
		if !replaced { // but several may have been squashed into one
			tip := r.Graph.Get(published).Tree
			return len(r.NoteDiff(base, tip)) > 0 && holds(base, tip)
		}
	}
	return true
}

// Rejoin makes a head that replaced published commits their descendant, keeping its files.
func (r *Reconciler) Rejoin(head, published object.Hash) object.Hash {
	tree := r.Graph.Get(head).Tree
	title := r.Writer.Config(tree).Say(rewrittenPortuguese, rewrittenEnglish)
	joined := r.Writer.Derive([]object.Hash{head, published}, tree, oplog.Message{Changes: []string{title}})
	fresh := slices.Concat(r.Graph.Range(head, published), r.Graph.Range(published, head))
	// A twin is right as its rewriter left it, unless an undo bears on it.
	history := r.Graph.At(joined.Hash)
	return r.repair(joined.Hash, slices.DeleteFunc(r.doubtful(fresh, joined.Hash), func(c *oplog.Commit) bool {
		return c.IsWrite() && !slices.ContainsFunc(history.Related(c), func(o *oplog.Commit) bool {
			return o.Op != c.Op || r.Graph.Contains(c.Hash, o.Hash)
		})
	}), true)
}
