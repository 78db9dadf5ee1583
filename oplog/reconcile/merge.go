package reconcile

import (
	"bytes"
	"fmt"
	"maps"
	"slices"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// side is one of the two histories of a merge.
type side struct {
	tip     *oplog.Commit
	commits []*oplog.Commit // those that the other side lacks, oldest first
	state   *oplog.State
	tree    object.Hash
	writers map[string][]*oplog.Commit // by path, read only if something clashes
	undone  *[]step                    // likewise
}

func (r *Reconciler) side(tip, other object.Hash) *side {
	commit := r.Graph.Get(tip)
	return &side{tip: commit, commits: r.Graph.Range(tip, other), state: r.Graph.At(tip), tree: commit.Tree}
}

// merging is one merge in the making.
type merging struct {
	*Reconciler
	sides  [2]*side
	remote object.Hash
	truth  *oplog.State // what will stand after the merge
	copies []conflictCopy
}

// byNode ends the first body line of the node's own merges.
const byNode = " (cabecao-node)"

// merge joins two diverged commits. Made holds the merges of bases that this one has needed so far.
func (r *Reconciler) merge(a, b, remote object.Hash, made map[[2]object.Hash]object.Hash) object.Hash {
	if bytes.Compare(a[:], b[:]) > 0 {
		a, b = b, a
	}
	if known, ok := made[[2]object.Hash{a, b}]; ok {
		return known
	}
	var base object.Hash
	bases := r.Graph.Bases([]object.Hash{a}, []object.Hash{b})
	for i, next := range bases {
		if i > 0 {
			next = r.merge(base, next, object.Hash{}, made)
		}
		base = next
	}
	m := &merging{Reconciler: r, sides: [2]*side{r.side(a, b), r.side(b, a)}, remote: remote}
	fresh := slices.Concat(m.sides[0].commits, m.sides[1].commits)
	cancelled := r.Graph.At(a, b).Cancellations(r.Graph.Touched(fresh...))
	m.truth = r.Graph.After(slices.Concat(cancelled, r.Graph.After(cancelled, a, b).Overruled(r.Graph.Touched(fresh...))), a, b)

	from := m.align(base)
	if len(bases) > 1 {
		from = m.withoutStrayCopies(from)
	}
	result := r.trees(from, m.sides[0].tree, m.sides[1].tree)
	for _, clash := range result.Clashes {
		result.Keep(clash, m.settleClash(clash))
	}
	tree, displaced := r.write(result)
	for _, file := range displaced {
		owner := m.sides[0]
		if r.Graph.Entry(owner.tree, file.Path) != file.Entry {
			owner = m.sides[1]
		}
		m.keepCopy(owner, file)
	}
	tree, lines := r.addCopies(tree, m.copies)

	message := oplog.Message{Changes: []string{"sync: mudanças de outra máquina" + byNode}, Reverts: cancelled}
	if len(lines) > 0 {
		message.Changes = append([]string{"conflict: " + count(len(lines), "arquivo", "arquivos") + " com conflito preservado" + byNode}, lines...)
	}
	// Among commits of the same second, `git log` lists the first parent's first.
	parents := []object.Hash{a, b}
	if slices.ContainsFunc(m.sides[0].commits, func(c *oplog.Commit) bool { return slices.Contains(cancelled, c.Op) }) {
		slices.Reverse(parents)
	}
	merged := r.Writer.Derive(parents, tree, message)
	fresh = append(fresh, merged)
	tip := r.repeat(r.audit(r.confirm(merged.Hash, merged.Tree, r.Graph.At(merged.Hash).Disagreements(fresh), nil), fresh), fresh)
	made[[2]object.Hash{a, b}] = tip
	return tip
}

func count(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

// align returns the tree to merge from, and prepares the sides, so that what both did separately does
// not count as a difference between them: the base gains the twins, and all three take the final word on
// each write that both sides bear on.
func (m *merging) align(base object.Hash) object.Hash {
	var tree object.Hash
	if !base.IsZero() {
		tree = m.Graph.Get(base).Tree
	}
	tips := []object.Hash{base}
	for _, original := range m.originals(m.sides[0].commits, m.sides[1].commits) {
		tree, _ = m.Apply(tree, m.Graph.Before(original), original.Tree)
		tips = append(tips, original.Hash)
	}
	theirs := set(m.Graph.Touched(m.sides[1].commits...))
	contested := slices.DeleteFunc(m.Graph.Touched(m.sides[0].commits...), func(id oplog.ID) bool { return !theirs[id] })
	for _, step := range m.steps(m.sides[0].tip.Hash, m.differing(contested, m.Graph.At(tips...))) {
		tree, _ = m.Apply(tree, step.from, step.to)
	}
	for _, s := range m.sides {
		for _, step := range m.steps(s.tip.Hash, m.differing(contested, s.state)) {
			var losers []merge.File
			s.tree, losers = m.force(s.tree, step.from, step.to)
			for _, file := range losers {
				m.keepCopy(s, file)
			}
		}
	}
	return tree
}

// withoutStrayCopies takes out of a merge of bases the conflict copies that a side lacks and never removed. That
// side joined the same histories in another order, and named its copies otherwise.
func (m *merging) withoutStrayCopies(base object.Hash) object.Hash {
	stray := map[string]object.Entry{}
	for _, s := range m.sides {
		for _, change := range m.Graph.Diff(base, s.tree) {
			if _, isCopy := note.CopyOf(change.Path); isCopy && !change.To.Exists() && len(m.writersOf(s, change.Path)) == 0 {
				stray[change.Path] = object.Entry{}
			}
		}
	}
	return m.Writer.Edit(base, stray)
}

func (m *merging) other(s *side) *side {
	if s == m.sides[0] {
		return m.sides[1]
	}
	return m.sides[0]
}

// undoneOn gives the steps that take out the writes which only this side knows to be undone.
func (m *merging) undoneOn(s *side) []step {
	if s.undone == nil {
		stands := m.differing(m.Graph.Touched(s.commits...), m.other(s).state)
		maps.DeleteFunc(stands, func(_ oplog.ID, stands bool) bool { return stands })
		s.undone = new(m.steps(s.tip.Hash, stands))
	}
	return *s.undone
}

// differing gives the final standing of the writes whose standing in state is another.
func (m *merging) differing(writes []oplog.ID, state *oplog.State) map[oplog.ID]bool {
	stands := map[oplog.ID]bool{}
	for _, id := range writes {
		if undone := m.truth.Undone(id); undone != state.Undone(id) {
			stands[id] = !undone
		}
	}
	return stands
}

func set[T comparable](items []T) map[T]bool {
	members := make(map[T]bool, len(items))
	for _, item := range items {
		members[item] = true
	}
	return members
}
