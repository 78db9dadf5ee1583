package replay

import (
	"slices"

	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// This file decides from which changes a note is rebuilt, and note.go applies them.
//
// A note starts as it was under the span, and gets the writes that stand, once for each id, ancestors first.
// Undos and repairs bring no text. A run of commits that holds all that bears on its own writes was put right
// when it was made, so it is taken as it is, with whatever its merges and its people decided:
//
//	F ── W ── A ── B ── undo of B ── C ── undo of W      gives F, and then the run from A to C.

// Replay rebuilds the notes that some commits have put in doubt.
type Replay struct {
	Merger
	span      *oplog.Span
	tips      []object.Hash
	doubted   map[object.Hash]bool
	tree      object.Hash // the first tip's, whose settings and attributes say how files are read
	brain     config.Brain
	mergeText merge.Content

	order   []*oplog.Commit // the first tip's history, and then what the next one adds
	index   map[object.Hash]int
	parents [][]int // by index; the floor is -1
	twins   map[object.Hash][]*oplog.Commit
	folded  map[object.Hash][]*oplog.Commit // by closing commit, the session's commits that it replaced
	closers map[object.Hash][]*oplog.Commit // the reverse
	ties    map[string][]tie                // by path
	diffs   map[[2]object.Hash]map[string]object.Change
}

// tie is commits that no run may part, such as a write, its twins and its undos.
type tie = []*oplog.Commit

// Replay prepares to rebuild notes in the span under the tips. Where writes clash, the first tip's win.
func (m Merger) Replay(span *oplog.Span, doubted []*oplog.Commit, tips ...object.Hash) *Replay {
	tree := m.Graph.Get(tips[0]).Tree
	p := &Replay{Merger: m, span: span, tips: tips, doubted: map[object.Hash]bool{}, tree: tree,
		brain: m.Writer.Config(tree), index: map[object.Hash]int{span.Floor: -1},
		twins: m.Twins(span.Commits), folded: m.Folds(span.Commits), closers: map[object.Hash][]*oplog.Commit{},
		ties: map[string][]tie{}, diffs: map[[2]object.Hash]map[string]object.Change{}}
	p.mergeText = m.content(p.brain)
	for _, tip := range tips {
		p.visit(tip)
	}
	for _, commit := range p.order {
		tied := slices.Concat(p.twins[commit.Hash], p.folded[commit.Hash], p.undosOf(commit))
		for _, id := range commit.Repairs() {
			tied = append(tied, span.Made(id)...)
		}
		if len(tied) > 0 && !commit.TakesBack() {
			p.tie(commit, tied...)
		}
	}
	for _, commit := range doubted {
		p.doubted[commit.Hash] = true
		p.tie(commit)
	}
	return p
}

func (p *Replay) visit(h object.Hash) {
	if _, visited := p.index[h]; visited {
		return
	}
	commit, parents := p.Graph.Get(h), []int{}
	for _, parent := range commit.Parents {
		p.visit(parent)
		parents = append(parents, p.index[parent])
	}
	for _, member := range p.folded[h] {
		p.visit(member.Hash)
		p.closers[member.Hash] = append(p.closers[member.Hash], commit)
	}
	p.index[h] = len(p.order)
	p.order, p.parents = append(p.order, commit), append(p.parents, parents)
}

func (p *Replay) undosOf(write *oplog.Commit) (commits []*oplog.Commit) {
	for _, undo := range p.span.Undos(write.ID()) {
		commits = append(commits, p.span.Made(undo.Op)...)
	}
	return commits
}

func (p *Replay) undone(write *oplog.Commit) bool {
	same := slices.Concat([]*oplog.Commit{write}, p.twins[write.Hash], p.closers[write.Hash])
	return slices.ContainsFunc(same, func(c *oplog.Commit) bool { return p.span.Undone(c.ID()) })
}

func (p *Replay) tie(commit *oplog.Commit, others ...*oplog.Commit) {
	if len(commit.Parents) == 1 {
		all := append(slices.Clip(others), commit)
		for path := range p.changes(commit) {
			p.ties[path] = append(p.ties[path], all)
		}
	}
}

func (p *Replay) inDoubt(commits tie) bool {
	return slices.ContainsFunc(commits, func(c *oplog.Commit) bool { return p.doubted[c.Hash] })
}

func (p *Replay) diff(from, to object.Hash) map[string]object.Change {
	key := [2]object.Hash{from, to}
	if p.diffs[key] == nil {
		p.diffs[key] = map[string]object.Change{}
		for _, change := range p.Graph.Diff(from, to) {
			p.diffs[key][change.Path] = change
		}
	}
	return p.diffs[key]
}

func (p *Replay) changes(c *oplog.Commit) map[string]object.Change {
	return p.diff(p.Graph.Before(c), c.Tree)
}

func (p *Replay) touches(c *oplog.Commit, names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.changes(c)[name].Path != "" })
}

// Notes rebuilds the notes that are in doubt, and those at the given paths. It leaves out a note that needs a merge
// and whose filter cannot be run here: this machine cannot tell what that should hold.
func (p *Replay) Notes(paths ...string) []*Note {
	return slices.DeleteFunc(p.notes(paths), func(n *Note) bool { return n.unreadable })
}

// notes leaves out only conflict copies, which are what remains of clashes, and follow from the notes.
func (p *Replay) notes(paths []string) (notes []*Note) {
	for path, ties := range p.ties {
		if !p.brain.Generated(path) && slices.ContainsFunc(ties, p.inDoubt) {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	done := map[string]bool{p.brain.IndexMd: true}
	for _, path := range paths {
		if isCopy(path) || done[path] {
			continue
		}
		n := p.rebuild([]string{path}, nil)
		if len(n.losses) > 0 { // a run may clash where its writes do not
			if singly := p.rebuild(n.Names, p.order); len(singly.losses) == 0 {
				n = singly
			}
		}
		// From one of its names, a note's rename may not have shown.
		notes = append(slices.DeleteFunc(notes, func(part *Note) bool {
			return slices.ContainsFunc(part.Names, func(name string) bool { return slices.Contains(n.Names, name) })
		}), n)
		for _, name := range n.Names {
			done[name] = true
		}
	}
	return notes
}

// step is a run of commits, or one commit that is alone because no run can hold it.
type step struct {
	commits []*oplog.Commit
	alone   bool
}

func (s step) isMerge() bool { return s.alone && len(s.commits[0].Parents) > 1 }

// steps cuts the history into the longest runs that have one way in and one way out, and part no tie.
func (p *Replay) steps(ties []tie, apart []*oplog.Commit) (steps []step) {
	n := len(p.order)
	// lowest and highest are how far each commit's ties reach. No run reaches down to -1.
	lowest, highest, parentIn := slices.Repeat([]int{n}, n), make([]int, n), slices.Repeat([]int{-1}, n)
	for _, tied := range ties {
		low, high := n, 0
		for _, commit := range tied {
			low, high = min(low, p.index[commit.Hash]), max(high, p.index[commit.Hash])
		}
		if p.inDoubt(tied) {
			low = -1
		}
		for _, commit := range tied {
			i := p.index[commit.Hash]
			lowest[i], highest[i] = min(lowest[i], low), max(highest[i], high)
		}
	}
	for _, commit := range apart {
		lowest[p.index[commit.Hash]] = -1
	}
	for start := 0; start < n; {
		end, heads, reach := start, 0, 0
		outside := func(parent int) bool { return parent < start && parent != p.parents[start][0] }
		for i := start; i < n && len(p.parents[start]) == 1; i++ {
			if lowest[i] < start || len(p.parents[i]) == 0 || slices.ContainsFunc(p.parents[i], outside) {
				break
			}
			for _, parent := range p.parents[i] {
				if parent >= start && parentIn[parent] != start {
					parentIn[parent] = start
					heads--
				}
			}
			heads, reach = heads+1, max(reach, highest[i])
			if heads == 1 && reach <= i {
				end = i + 1
			}
		}
		steps = append(steps, step{p.order[start:max(end, start+1)], end == start})
		start = max(end, start+1)
	}
	return steps
}

// trees gives the change that a step stands for, and whether it is to be made.
func (p *Replay) trees(s step) (from, to object.Hash, counts bool) {
	first := s.commits[0]
	if !s.alone || s.isMerge() {
		return p.Graph.Before(first), s.commits[len(s.commits)-1].Tree, !s.alone
	}
	made, twins := first, p.twins[first.Hash]
	earlier := func(twin *oplog.Commit) bool { return p.index[twin.Hash] < p.index[first.Hash] }
	if first.TakesBack() || len(first.Reverts)+len(first.Repairs()) > 0 || slices.ContainsFunc(twins, earlier) {
		return from, to, false
	}
	if len(twins) > 0 {
		made = p.truest(twins)
	}
	from = p.Graph.Before(made)
	// A closing commit brings only what its session's commits, which are applied first, do not.
	applied := map[oplog.ID]bool{}
	for _, member := range p.folded[made.Hash] {
		if !applied[member.Op] {
			from, _ = p.Apply(from, p.Graph.Before(member), member.Tree)
		}
		applied[member.Op] = true
	}
	return from, made.Tree, !p.undone(first)
}
