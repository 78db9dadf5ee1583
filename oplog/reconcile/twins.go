package reconcile

import (
	"cmp"
	"fmt"
	"slices"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// birth is what a commit keeps when it is replayed or amended: its id or, lacking one, its author and date.
func birth(c *oplog.Commit) string {
	return cmp.Or(string(c.Op), fmt.Sprint(c.Author.Name, "\x00", c.Author.Email, "\x00", c.Author.When.Unix()))
}

func rewritable(c *oplog.Commit) bool { return c.IsOperation() || c.IsEdit() }

// NoteDiff lists what differs between two trees, without the catalog and the journal.
func (r *Reconciler) NoteDiff(from, to object.Hash) []object.Change {
	catalog := r.Writer.Config(to).IndexMd
	return slices.DeleteFunc(r.Graph.Diff(from, to), func(change object.Change) bool {
		return change.Path == catalog || change.Path == config.Journal
	})
}

func (r *Reconciler) noteChanges(c *oplog.Commit) []object.Change {
	return r.NoteDiff(r.Graph.Before(c), c.Tree)
}

func (r *Reconciler) sameNotes(a, b object.Hash) bool { return len(r.NoteDiff(a, b)) == 0 }

// originals lists the commits of either side that the other side has replaced, oldest first.
func (r *Reconciler) originals(a, b []*oplog.Commit) []*oplog.Commit {
	born := map[string][]*oplog.Commit{}
	for _, commit := range b {
		if rewritable(commit) {
			born[birth(commit)] = append(born[birth(commit)], commit)
		}
	}
	var pairs [][2]*oplog.Commit
	twinned := map[object.Hash]bool{}
	for _, commit := range a {
		twins := born[birth(commit)]
		i := slices.IndexFunc(twins, func(twin *oplog.Commit) bool {
			return rewritable(commit) && (commit.Op != "" || commit.Text() == twin.Text() &&
				slices.Equal(object.Paths(r.noteChanges(commit)), object.Paths(r.noteChanges(twin))))
		})
		if i >= 0 {
			pairs = append(pairs, [2]*oplog.Commit{commit, twins[i]})
			twinned[commit.Hash], twinned[twins[i].Hash] = true, true
			born[birth(commit)] = slices.Delete(twins, i, i+1)
			if commit.Op != "" {
				delete(born, birth(commit))
			}
		}
	}
	// A commit is plain if it and its ancestors all have twins, or are on the other side already.
	apart := map[object.Hash]bool{}
	for _, commit := range slices.Concat(a, b) {
		apart[commit.Hash] = !twinned[commit.Hash] || slices.ContainsFunc(commit.Parents, func(h object.Hash) bool { return apart[h] })
	}
	var originals []*oplog.Commit
	for _, pair := range pairs {
		if original := r.original(pair[0], pair[1], apart); original != nil {
			originals = append(originals, original)
		}
	}
	for _, sides := range [][2][]*oplog.Commit{{a, b}, {b, a}} {
		for _, closing := range sides[0] {
			for _, commit := range sides[1] {
				if closing.Closes() && !twinned[commit.Hash] && r.Graph.Folds(closing, commit) {
					originals, twinned[commit.Hash] = append(originals, commit), true
				}
			}
		}
	}
	return originals
}

// original says which of two twins was replaced by the other, or nil if they differ and nothing tells.
func (r *Reconciler) original(a, b *oplog.Commit, apart map[object.Hash]bool) *oplog.Commit {
	if apart[a.Hash] != apart[b.Hash] {
		if apart[a.Hash] {
			return b
		}
		return a
	}
	if a.Replayed() != b.Replayed() {
		if b.Replayed() {
			return a
		}
		return b
	}
	forward, clashes := r.Apply(r.Graph.Before(b), r.Graph.Before(a), a.Tree)
	if a.Op != "" && !slices.Equal(a.Parents, b.Parents) || len(clashes) == 0 && r.sameNotes(forward, b.Tree) {
		return a
	}
	return nil
}

// lookBack is how many of a rewrite's new commits are searched for a dropped commit's change.
const lookBack = 20

// Replaces reports whether head, which does not contain published, has a replacement for each commit that
// it dropped: a twin, the closing commit of its session, or its change.
func (r *Reconciler) Replaces(head, published object.Hash) bool {
	fresh, dropped := r.Graph.Range(head, published), r.Graph.Range(published, head)
	bases := r.Graph.Bases([]object.Hash{head}, []object.Hash{published})
	if len(fresh) == 0 || len(bases) == 0 {
		return false
	}
	holds := func(from, to object.Hash) bool {
		return slices.ContainsFunc(fresh[max(0, len(fresh)-lookBack):], func(c *oplog.Commit) bool {
			tree, clashes := r.Apply(c.Tree, from, to)
			return len(clashes) == 0 && r.sameNotes(tree, c.Tree)
		})
	}
	// Commits of one second look alike, so each twin replaces one commit only.
	twins := map[string]int{}
	for _, commit := range fresh {
		twins[birth(commit)]++
	}
	shared := r.Graph.At(head)
	for _, commit := range dropped {
		if twins[birth(commit)] > 0 {
			if commit.Op == "" {
				twins[birth(commit)]--
			}
			continue
		}
		replaced := len(commit.Parents) > 1 || shared.Undo(commit.Op) != nil ||
			slices.ContainsFunc(fresh, func(closing *oplog.Commit) bool { return r.Graph.Folds(closing, commit) }) ||
			holds(r.Graph.Before(commit), commit.Tree)
		if !replaced { // but several may have been squashed into one
			base, tip := r.Graph.Get(bases[len(bases)-1]).Tree, r.Graph.Get(published).Tree
			return !r.sameNotes(base, tip) && holds(base, tip)
		}
	}
	return true
}

// Rejoin makes a head that replaced published commits their descendant, keeping its files.
func (r *Reconciler) Rejoin(head, published object.Hash) object.Hash {
	head = r.Settle(head, published)
	fresh := slices.Concat(r.Graph.Range(head, published), r.Graph.Range(published, head))
	own := r.Graph.At(head)
	joined := r.Writer.Derive([]object.Hash{head, published}, r.Graph.Get(head).Tree, oplog.Message{
		Changes: []string{"sync: commits reescritos" + byNode},
		Reverts: r.Graph.At(head, published).Cancellations(r.Graph.Touched(fresh...))})
	// The files are the head's, so only what stands differently now than it did there needs a change.
	fresh = append(fresh, joined)
	listed, stands := r.Graph.At(joined.Hash), map[oplog.ID]bool{}
	truth := r.Graph.After(listed.Overruled(r.Graph.Touched(fresh...)), joined.Hash)
	for _, write := range r.Graph.Touched(fresh...) {
		if truth.Undone(write) && !own.Undone(write) && r.Graph.Find(head, write) != nil {
			stands[write] = false
		} else if !truth.Undone(write) && own.Undone(write) {
			stands[write] = true
		}
	}
	return r.repeat(r.audit(r.repair(joined, stands, listed.Disagreements(fresh)), fresh), fresh)
}
