package reconcile

import (
	"slices"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// base gives the tree to merge from, and the paths in which the common ancestors differ: true for those for which no
// version will do, whose notes must be rebuilt.
//
// Machines that keep writing and merging have several common ancestors at every merge, and a rebuild reads back to
// when they last all agreed. So where the ancestors differ, a version is found that gives the same result without one.
// The journal, which every write changes, gets that only if no commit is in doubt.
func (m *merging) base(ancestors []object.Hash, noneInDoubt bool) (base object.Hash, unsure map[string]bool) {
	g, unsure := m.Graph, map[string]bool{}
	if len(ancestors) == 0 {
		return base, unsure
	}
	newest := g.Get(ancestors[len(ancestors)-1])
	tips := [2]*oplog.Commit{g.Get(m.tips[0]), g.Get(m.tips[1])}
	versions := map[string]object.Entry{}
	for _, other := range ancestors {
		for _, change := range g.Diff(newest.Tree, g.Get(other).Tree) {
			unsure[change.Path] = true
		}
	}
	changed, simple := m.changedBySide(len(unsure) > 0)
	brain := m.Writer.Config(m.tree)
	for path := range unsure {
		ours, theirs := m.File(tips[0].Tree, path), m.File(tips[1].Tree, path)
		switch {
		case path == brain.IndexMd: // it is made anew
		case !simple || !ours.Exists() || !theirs.Exists():
			continue
		case !changed[1][path]:
			versions[path] = theirs.Entry
		case !changed[0][path]:
			versions[path] = ours.Entry
		case path == brain.JournalPath() && noneInDoubt:
			m.tree = m.Writer.Edit(m.tree, map[string]object.Entry{path: m.JournalWith(m.tree, m.fresh[1]).Entry})
			versions[path] = theirs.Entry
		default:
			continue
		}
		unsure[path] = false
	}
	for side, tip := range tips {
		for _, path := range m.Doubled(newest, tip, tips[1-side]) {
			unsure[path] = true
		}
	}
	return m.Writer.Edit(newest.Tree, versions), unsure
}

// changedBySide gives the paths that each side's own commits change. Simple means that its merges only joined those.
func (m *merging) changedBySide(wanted bool) (changed [2]map[string]bool, simple bool) {
	for side, commits := range m.fresh {
		if !wanted || slices.ContainsFunc(commits, func(c *oplog.Commit) bool {
			return len(c.Parents) > 1 && (!c.ByNode() || c.Action() != "sync" || len(c.Reverts) > 0)
		}) {
			return changed, false
		}
		changed[side] = map[string]bool{}
		for _, c := range commits {
			if len(c.Parents) == 1 {
				for _, change := range m.Graph.Changes(c) {
					changed[side][change.Path] = true
				}
			}
		}
	}
	return changed, true
}
