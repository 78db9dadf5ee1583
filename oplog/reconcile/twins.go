package reconcile

import (
	"slices"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/oplog/replay"
)

// Replaces reports whether head, which does not contain published, has a replacement for each commit that
// it dropped: a twin, the closing commit of its session, or its change.
func (r *Reconciler) Replaces(head, published object.Hash) bool {
	fresh, dropped := r.Graph.Range(head, published), r.Graph.Range(published, head)
	base := r.Files().Base(head, published)
	if len(fresh) == 0 || base.IsZero() {
		return false
	}
	holds := func(from, to object.Hash) bool {
		for _, c := range slices.Backward(fresh) {
			if r.Files().Gives(c.Tree, from, to, c.Tree) {
				return true
			}
		}
		return false
	}
	// Commits of one second look alike, so each twin replaces one commit only.
	twins := map[string]int{}
	for _, commit := range fresh {
		twins[replay.Birth(commit)]++
	}
	for _, commit := range dropped {
		if twins[replay.Birth(commit)] > 0 {
			if commit.Op == "" {
				twins[replay.Birth(commit)]--
			}
			continue
		}
		replaced := !rewritable(commit) || r.Graph.At(head).HasTwin(commit) ||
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
	title := r.Writer.Config(tree).Say(replay.Rewritten[0], replay.Rewritten[1])
	joined := r.Writer.Derive([]object.Hash{head, published}, tree, oplog.Message{Changes: []string{title}})
	fresh := slices.Concat(r.Graph.Range(head, published), r.Graph.Range(published, head))
	// A twin is right as its rewriter left it, unless an undo bears on it.
	history := r.Graph.At(joined.Hash)
	return r.repair(joined.Hash, slices.DeleteFunc(r.doubtful(fresh, joined.Hash), func(c *oplog.Commit) bool {
		return c.IsWrite() && !slices.ContainsFunc(history.Related(c), func(o *oplog.Commit) bool {
			return o.Op != c.Op || r.Graph.Contains(c.Hash, o.Hash)
		})
	}), fresh)
}
