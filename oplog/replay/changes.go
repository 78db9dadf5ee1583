package replay

import (
	"cmp"
	"maps"
	"slices"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// change is what some commits did to one file.
type change struct {
	from, to merge.File
	commits  []*oplog.Commit
	lostIn   *oldClash // the clash that set it aside, if any
	parts    []change  // the changes that it was put together from
}

func (c change) last() *oplog.Commit { return c.commits[len(c.commits)-1] }

// changesToMake lists the note's changes that stand, or else more of its names: with those, ask again.
func (n *Note) changesToMake(apart []*oplog.Commit) (changes []change, more []string) {
	ties := n.findOldClashes()
	for _, name := range n.Names {
		ties = append(ties, n.ties[name]...)
	}
	for _, s := range n.steps(ties, apart) {
		from, to, counts := n.trees(s)
		if more = n.otherNames(s, from, to); len(more) > 0 {
			return nil, more
		}
		if s.isMerge() {
			changes = append(changes, n.ownChanges(s.commits[0])...)
		} else if counts {
			changes = append(changes, n.changesOf(s, from, to)...)
		}
	}
	return changes, nil
}

// joined puts together the changes that follow on from each other, as a merge sees them.
func (n *Note) joined(changes []change) (all []change) {
	// The versions may also match because two machines made the same change.
	followsOn := func(c change) bool {
		last, first := all[len(all)-1].last(), c.commits[0]
		before := n.Graph.At(last.Hash)
		return n.holds(n.Graph.At(first.Hash), last) && !slices.ContainsFunc(n.Graph.Range(first.Hash, last.Hash), func(w *oplog.Commit) bool {
			return w.Hash != first.Hash && w.IsWrite() && n.touches(w, n.Names) && !n.undone(w) && !n.holds(before, w)
		})
	}
	for _, c := range changes {
		if i := len(all) - 1; i >= 0 && c.from.Exists() && all[i].to == c.from && all[i].lostIn == c.lostIn && followsOn(c) {
			all[i].to, all[i].commits, all[i].parts = c.to, append(all[i].commits, c.commits...), append(all[i].parts, c)
		} else {
			all = append(all, change{c.from, c.to, slices.Clip(c.commits), c.lostIn, []change{c}})
		}
	}
	return all
}

// otherNames lists the paths that a step renames the note from or to, and that are not among its names yet.
func (n *Note) otherNames(s step, from, to object.Hash) []string {
	diff, known := n.diff(from, to), slices.Clone(n.Names)
	comesOrGoes := func(name string) bool { return diff[name].From.Exists() != diff[name].To.Exists() }
	if !s.isMerge() && !slices.ContainsFunc(known, comesOrGoes) {
		return nil
	}
	for _, commit := range s.commits {
		if !s.isMerge() && !n.touches(commit, known) {
			continue
		}
		moves := n.renames(commit)
		if len(commit.Parents) > 1 && !commit.ByNode() {
			maps.Copy(moves, n.carriedOver(commit))
		}
		for _, old := range slices.Sorted(maps.Keys(moves)) {
			switch hasOld, hasNew := slices.Contains(known, old), slices.Contains(known, moves[old]); {
			case hasOld && !hasNew:
				known = append(known, moves[old])
			case hasNew && !hasOld:
				known = append(known, old)
			}
		}
	}
	return known[len(n.Names):]
}

func (n *Note) changesOf(s step, from, to object.Hash) (changes []change) {
	diff, moves := n.diff(from, to), merge.Moves{}
	if len(n.Names) > 1 {
		elsewhere := func(c *oplog.Commit) bool { return !n.touches(c, n.Names) }
		moves = n.Moves(slices.DeleteFunc(slices.Clone(s.commits), elsewhere))
		maps.DeleteFunc(moves, func(old, next string) bool { return diff[old].To.Exists() || diff[next].From.Exists() })
	}
	arrived := moves.Reversed()
	for _, name := range n.Names {
		next := cmp.Or(moves[name], name)
		c := change{from: asFile(name, diff[name].From), to: asFile(next, diff[next].To), commits: s.commits}
		if s.alone {
			c.lostIn = n.lostIn[s.commits[0].Hash]
		} else if c.from == c.to && len(s.commits) > 1 { // it may have removed a line and put it back
			c.from = n.File(from, name)
			c.to = c.from
		}
		if (c.from.Exists() || c.to.Exists()) && arrived[name] == "" {
			changes = append(changes, c)
		}
	}
	return changes
}

// ownChanges gives what a merge did beyond joining: whatever someone wrote in it, if it was made with plain git, or
// else moving the note after its folder.
func (n *Note) ownChanges(m *oplog.Commit) (changes []change) {
	g, commits := n.Graph, []*oplog.Commit{m}
	switch {
	case n.undone(m):
	case m.Op == "":
		a, b := m.Parents[0], m.Parents[1]
		sides := [2][]*oplog.Commit{g.Range(a, b), g.Range(b, a)}
		merged, _ := Write(KeepOurs(n.Trees(n.Base(a, b), g.Get(a).Tree, g.Get(b).Tree, sides)))
		return n.changesOf(step{commits: commits}, merged, m.Tree)
	case len(n.Names) > 1:
		moves := n.renames(m)
		for _, name := range n.Names {
			if moves[name] != "" {
				to := n.File(m.Tree, moves[name])
				changes = append(changes, change{from: asFile(name, to.Entry), to: to, commits: commits})
			}
		}
	}
	return changes
}

// versions lists what a change made of its file, commit by commit, and reports whether that could be told. A write
// that was undone within it counts for nothing.
func (n *Note) versions(c change) (versions []merge.File, known bool) {
	versions = []merge.File{c.from}
	for _, part := range c.parts {
		if len(part.commits) == 1 {
			versions = append(versions, part.to)
			continue
		}
		line := []*oplog.Commit{part.last()}
		for _, commit := range slices.Backward(part.commits) {
			if slices.Contains(line[len(line)-1].Parents, commit.Hash) {
				line = append(line, commit)
			}
		}
		tree := n.Graph.Before(part.commits[0])
		for _, commit := range slices.Backward(line) {
			changed, is := n.diff(tree, commit.Tree)[part.to.Path]
			version := asFile(part.to.Path, changed.To)
			switch tree = commit.Tree; {
			case !is:
			case version.Exists() != changed.From.Exists() && len(n.renames(commit)) > 0:
				return nil, false
			case len(commit.Parents) > 1:
				// A merge may bring back a line by an undo or a clash, and that makes nobody its writer.
				if commit.Action() == "conflict" || version.Exists() != changed.From.Exists() ||
					slices.ContainsFunc(part.commits, n.takesBackHere) {
					return nil, false
				}
				versions = append(versions, version)
			case commit.IsWrite():
				versions = append(versions, version)
			case len(versions) > 1 && versions[len(versions)-2] == version:
				versions = versions[:len(versions)-1]
			case n.onlyRemoves(asFile(part.to.Path, changed.From), version):
				versions = append(versions, version)
			default:
				return nil, false
			}
		}
	}
	return versions, true
}

func (n *Note) takesBackHere(c *oplog.Commit) bool { return c.TakesBack() && n.touches(c, n.Names) }

func (n *Note) onlyRemoves(from, to merge.File) bool {
	had := set(n.lines(from))
	return !slices.ContainsFunc(n.lines(to), func(line string) bool { return !had[line] })
}
