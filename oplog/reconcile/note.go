package reconcile

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// change is what some commits did to one file.
type change struct {
	from, to merge.File
	commits  []*oplog.Commit
	parts    []change // the changes that it was put together from, if any
}

// rebuilt is one note, under all the names that it has had, as the writes that stand give it.
type rebuilt struct {
	*replay
	names   []string
	held    map[string]*held
	clashes []*oldClash
	lostIn  map[object.Hash]*oldClash
	losses  []loss
}

// held is a file in the making. A deleted one keeps its text, since an edit made elsewhere brings it back.
type held struct {
	merge.File
	writers   []*oplog.Commit
	deletedBy *oplog.Commit
}

// loss is a change that stands and could not be made, or not all of it, and the words that are missing for that.
type loss struct {
	change
	words []string
}

// oldClash is one that an earlier merge decided. What lost it stays out of the note, whatever is undone later.
type oldClash struct {
	merge  *oplog.Commit
	losers []*oplog.Commit
	copy   merge.File
	// kept is the winner's file with the losers' changes so far, or no file if the merge took none of them.
	kept merge.File
}

// rebuild replays one note. The commits that are given apart are applied one by one.
func (p *replay) rebuild(names []string, apart []*oplog.Commit) *rebuilt {
	n := &rebuilt{replay: p, names: names, held: map[string]*held{}, lostIn: map[object.Hash]*oldClash{}}
	ties := n.findOldClashes()
	for _, name := range names {
		ties = append(ties, p.ties[name]...)
	}
	var changes []change
	for _, s := range p.steps(ties, apart) {
		from, to, counts := p.trees(s)
		if s.alone && s.commits[0].TakesBack() {
			continue
		}
		if others := p.otherNames(s, from, to, names); len(others) > 0 {
			return p.rebuild(slices.Sorted(slices.Values(slices.Concat(names, others))), apart)
		}
		if s.isMerge() {
			changes = append(changes, n.ownChanges(s.commits[0])...)
		} else if counts {
			changes = append(changes, n.changesOf(s, from, to)...)
		}
	}
	if !p.span.Floor.IsZero() {
		for _, file := range p.files(p.Graph.Get(p.span.Floor).Tree, names) {
			n.held[file.Path] = &held{File: file}
		}
	}
	// Changes that follow on from each other are made as one, as a merge would.
	for i := 0; i < len(changes); i++ {
		c, first := changes[i], i
		c.commits = slices.Clip(c.commits)
		for ; apart == nil && i+1 < len(changes) && c.to.Exists() && changes[i+1].from == c.to &&
			n.lostIn[changes[i+1].commits[0].Hash] == n.lostIn[c.commits[0].Hash]; i++ {
			c.to, c.commits = changes[i+1].to, append(c.commits, changes[i+1].commits...)
		}
		c.parts = changes[first : i+1]
		n.apply(n.withoutLost(c))
	}
	return n
}

func (n *rebuilt) changesOf(s step, from, to object.Hash) (changes []change) {
	diff, moves := n.diff(from, to), merge.Moves{}
	if len(n.names) > 1 {
		moves = n.Moves(slices.DeleteFunc(slices.Clone(s.commits), func(c *oplog.Commit) bool { return !n.touches(c, n.names) }))
		maps.DeleteFunc(moves, func(old, next string) bool { return diff[old].To.Exists() || diff[next].From.Exists() })
	}
	arrived := moves.Reversed()
	for _, name := range n.names {
		next := cmp.Or(moves[name], name)
		c := change{from: asFile(name, diff[name].From), to: asFile(next, diff[next].To), commits: s.commits}
		if c.from != c.to && arrived[name] == "" {
			changes = append(changes, c)
		}
	}
	return changes
}

// ownChanges gives what a merge did beyond joining: moving the note after its folder or, if it was made with plain
// git, whatever someone wrote in it.
func (n *rebuilt) ownChanges(m *oplog.Commit) (changes []change) {
	if n.undone(m) || m.Op != "" && len(n.names) == 1 {
		return nil
	}
	if m.Op != "" {
		moves := n.renames(m)
		for _, name := range n.names {
			if moves[name] != "" {
				to := n.file(m.Tree, moves[name])
				changes = append(changes, change{from: asFile(name, to.Entry), to: to, commits: []*oplog.Commit{m}})
			}
		}
		return changes
	}
	base, ours, theirs := n.baseTree(m.Parents[0], m.Parents[1]), n.Graph.Before(m), n.Graph.Get(m.Parents[1]).Tree
	merged, _ := n.write(n.keepingOurs(n.mergeTrees(base, ours, theirs, n.sideMoves(m.Parents[0], m.Parents[1]))))
	return n.changesOf(step{commits: []*oplog.Commit{m}}, merged, m.Tree)
}

// findOldClashes finds the merges that set a version of the note aside, and returns the ties that they make.
func (n *rebuilt) findOldClashes() (ties [][]*oplog.Commit) {
	for _, m := range n.order {
		if len(m.Parents) != 2 || m.Action() != "conflict" {
			continue
		}
		copies := []merge.File{n.copyMadeOf(m, 0), n.copyMadeOf(m, 1)}
		if copies[0].Exists() == copies[1].Exists() {
			continue
		}
		lost := slices.IndexFunc(copies, func(f merge.File) bool { return f.Exists() })
		winner, loser := m.Parents[1-lost], m.Parents[lost]
		// Machines that merged the same clash at once may have chosen differently. The first choice holds.
		if slices.ContainsFunc(n.Graph.Range(winner, loser), func(c *oplog.Commit) bool {
			return n.lostIn[c.Hash] != nil && !n.Graph.Contains(m.Hash, n.lostIn[c.Hash].merge.Hash)
		}) {
			continue
		}
		clash, under, won := &oldClash{merge: m, copy: copies[lost]}, n.Graph.At(m.Hash), n.Graph.At(winner)
		if kept := n.files(n.Graph.Get(winner).Tree, n.names); len(kept) == 1 && !slices.Equal(kept, n.files(m.Tree, n.names)) {
			clash.kept = kept[0]
		}
		for _, write := range n.Graph.Range(loser, winner) {
			if !write.IsWrite() || !n.touches(write, n.names) || slices.ContainsFunc(n.twins[write.Hash], won.Has) {
				continue
			}
			clash.losers = append(clash.losers, write)
			// One that has been redone since gets another try.
			since := slices.ContainsFunc(n.span.Undos(write.ID()), func(undo *oplog.Commit) bool { return !under.Has(undo) })
			for _, twin := range append([]*oplog.Commit{write}, n.twins[write.Hash]...) {
				if !since && !n.undone(m) && n.lostIn[twin.Hash] == nil {
					n.lostIn[twin.Hash] = clash
					ties = append(ties, []*oplog.Commit{twin, m})
				}
			}
		}
		n.clashes, ties = append(n.clashes, clash), append(ties, append(n.undosOf(m), m))
	}
	return ties
}

// copyMadeOf is the conflict copy that a merge made of one parent's version of the note, if any.
func (n *rebuilt) copyMadeOf(m *oplog.Commit, parent int) merge.File {
	tree := n.Graph.Get(m.Parents[parent]).Tree
	for _, name := range n.names {
		own := n.diff(tree, m.Tree)[name].From
		if !own.Exists() {
			continue
		}
		for _, added := range n.copiesAdded(m) {
			if added.Hash == own.Hash {
				return added
			}
		}
	}
	return merge.File{}
}

// withoutLost takes out of a change what an old clash set aside.
func (n *rebuilt) withoutLost(c change) change {
	clash := n.lostIn[c.commits[0].Hash]
	if clash == nil {
		return c
	}
	rest, clean := change{from: clash.kept, to: clash.kept, commits: c.commits}, false
	if clash.kept.Exists() && c.to.Exists() {
		rest.to, clean = n.mergeFile(c.from, clash.kept, c.to)
	}
	if !clean {
		n.lose(c, rest.from, rest.to)
	}
	clash.kept = rest.to
	return rest
}

// apply makes a change in the note. Where it clashes, the note stays as it is: so an undo wins over a later
// change to the text that it takes out, and the first tip wins over the second.
func (n *rebuilt) apply(c change) {
	if c.from == c.to {
		return
	}
	h, last := n.find(c), c.commits[len(c.commits)-1]
	switch {
	case h == nil && !c.from.Exists():
		n.held[c.to.Path] = &held{File: c.to, writers: []*oplog.Commit{last}}
	case h == nil || h.deletedBy != nil && n.Graph.Contains(last.Hash, h.deletedBy.Hash):
		if c.to.Exists() && c.to.Entry != c.from.Entry {
			n.lose(c, merge.File{}, merge.File{})
		}
	case !c.to.Exists():
		// An edit outlives a delete that did not know of it.
		seen := n.Graph.At(last.Hash)
		if h.Entry == c.from.Entry || !slices.ContainsFunc(h.writers, func(w *oplog.Commit) bool {
			return !seen.Has(w) && !slices.ContainsFunc(n.twins[w.Hash], seen.Has) || w.IsWrite() && seen.Undone(w.ID()) && n.touches(w, n.names)
		}) {
			h.deletedBy = last
		} else {
			n.lose(c, h.File, h.File)
		}
	default:
		merged, clean := n.mergeFile(c.from, h.File, c.to)
		if !clean {
			if stepwise, ok := n.stepwise(c, h.File); ok {
				merged = stepwise
			} else {
				n.lose(c, h.File, merged)
			}
		}
		if there := n.held[merged.Path]; there != nil && there != h && there.deletedBy == nil {
			merged.Path = h.Path
		}
		delete(n.held, h.Path)
		n.held[merged.Path] = &held{File: merged, writers: append(h.writers, last)}
	}
}

func (p *replay) mergeFile(base, ours, theirs merge.File) (merge.File, bool) {
	merged, clean, err := merge.Files(p.Graph.Contents, p.tree, p.content(p.brain), merge.Clash{Base: base, Ours: ours, Theirs: theirs})
	abort.If(err)
	return merged, clean
}

// stepwise makes a change one commit at a time. A line that one commit removed and a line that the next added in
// its place look like one edited line when they are taken together, and would clash with the undo of the first.
func (n *rebuilt) stepwise(c change, file merge.File) (_ merge.File, clean bool) {
	for _, part := range c.parts {
		versions, next := []merge.File{part.to}, part.commits[len(part.commits)-1]
		for _, commit := range slices.Backward(part.commits) {
			if slices.Contains(next.Parents, commit.Hash) {
				versions, next = append(versions, n.file(commit.Tree, part.to.Path)), commit
			}
		}
		from := part.from
		for _, to := range slices.Backward(slices.Compact(versions)) {
			if !to.Exists() {
				return file, false
			}
			if file, clean = n.mergeFile(from, file, to); !clean {
				return file, false
			}
			from = to
		}
	}
	return file, clean
}

// find gives the file that a change is to be made in: the one at its path, or one that has moved from there.
func (n *rebuilt) find(c change) *held {
	h := n.held[cmp.Or(c.from.Path, c.to.Path)]
	switch {
	case h != nil && h.deletedBy == nil:
		return h
	case !c.from.Exists():
		return nil
	}
	for _, name := range n.names {
		other := n.held[name]
		if other != nil && (h == nil || h.deletedBy != nil && other.deletedBy == nil) &&
			!n.file(n.Graph.Before(c.commits[0]), name).Exists() {
			h = other
		}
	}
	return h
}

// lose records that a change, when it was tried, only took the file from one version to another.
func (n *rebuilt) lose(c change, before, after merge.File) {
	brought, arrived := n.words(c.to), n.words(after)
	had, was := n.words(c.from), n.words(before)
	maps.DeleteFunc(brought, func(word string, count int) bool { return count-had[word] <= max(0, arrived[word]-was[word]) })
	n.losses = append(n.losses, loss{c, slices.Collect(maps.Keys(brought))})
}

func (n *rebuilt) words(files ...merge.File) map[string]int {
	counts := map[string]int{}
	for _, file := range files {
		for word := range bytes.FieldsSeq(n.Graph.Comparable(n.tree, file.Path, file.Entry)) {
			counts[string(word)]++
		}
	}
	return counts
}

// result is the note's files: nearly always one, or none.
func (n *rebuilt) result() (files []merge.File) {
	for _, name := range n.names {
		if h := n.held[name]; h != nil && h.deletedBy == nil {
			files = append(files, h.File)
		}
	}
	return files
}

func (p *replay) copiesAdded(m *oplog.Commit) (copies []merge.File) {
	other := p.diff(p.Graph.Get(m.Parents[1]).Tree, m.Tree)
	for path, change := range p.changes(m) {
		if _, isCopy := note.CopyOf(path); isCopy && change.To.Exists() && other[path].To.Exists() {
			copies = append(copies, asFile(path, change.To))
		}
	}
	slices.SortFunc(copies, func(a, b merge.File) int { return cmp.Compare(a.Path, b.Path) })
	return copies
}
