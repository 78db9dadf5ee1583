package reconcile

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/oplog/replay"
)

// Integrate returns the commit that holds both ours and theirs: one of them, a merge, or a repair on top of
// either. Remote is the remote's head, if known, and only decides who wins a clash. The two must have a common
// ancestor.
func (r *Reconciler) Integrate(ours, theirs, remote object.Hash) object.Hash {
	if r.Graph.Contains(ours, theirs) {
		return ours
	}
	settled := r.Settle(r.mendConfig(theirs, ours), ours)
	if r.Graph.Contains(settled, ours) {
		return settled
	}
	a, b := r.Settle(ours, theirs), settled
	switch {
	case r.Graph.Contains(a, b): // both made the same repair
		return a
	case bytes.Compare(a[:], b[:]) > 0:
		a, b = b, a
	}
	m := r.merging(a, b, remote)
	if m.clashed && m.onRemote(1) && !m.onRemote(0) {
		m = r.merging(b, a, remote)
	}
	tree, lines := r.Files().AddCopies(m.tree, m.copies)
	brain := r.Writer.Config(tree)
	title := brain.Say("sync: mudanças de outra máquina", "sync: changes from another machine")
	if len(lines) > 0 {
		title = brain.Say("conflict: cópias preservadas: ", "conflict: copies kept: ") + strconv.Itoa(len(lines))
	}
	message := oplog.Message{Changes: append([]string{title + oplog.ByNode}, lines...), Reverts: m.corrections}
	return r.Writer.Derive(m.tips[:], tree, message).Hash
}

// merging is one merge in the making. The first tip wins what nothing else decides.
type merging struct {
	replay.Merger
	tips   [2]object.Hash
	fresh  [2][]*oplog.Commit // what each tip has and the other lacks, oldest first
	remote object.Hash

	tree        object.Hash
	copies      []replay.Copy
	corrections []oplog.ID
	clashed     bool // the order of the tips mattered
}

func (r *Reconciler) merging(a, b, remote object.Hash) *merging {
	m := &merging{Merger: r.Files(), tips: [2]object.Hash{a, b}, remote: remote,
		fresh: [2][]*oplog.Commit{r.Graph.Range(a, b), r.Graph.Range(b, a)}}
	if onlyJoins(m.fresh[0]) && !onlyJoins(m.fresh[1]) {
		return r.merging(b, a, remote)
	}
	fresh := slices.Concat(m.fresh[0], m.fresh[1])
	doubted, bases := r.doubtful(fresh, a, b), r.Graph.Bases(m.tips[:1], m.tips[1:])
	for _, c := range fresh { // the other side may have built on what a repair puts right
		if len(c.Repairs()) > 0 && !slices.Contains(doubted, c) {
			doubted = append(doubted, c)
		}
	}
	var span *oplog.Span
	names := func(c *oplog.Commit) bool { return len(c.Reverts) > 0 && !c.IsUndo() }
	if late := r.Graph.ShownLate(fresh, a, b); len(doubted)+len(late) > 0 || slices.ContainsFunc(fresh, names) {
		span = r.Graph.Span(slices.Concat(fresh, late), a, b)
		m.corrections = corrections(r.Graph, span, bearOn(span, fresh))
	}
	if m.tree = r.Graph.Get(a).Tree; onlyJoins(m.fresh[1]) {
		// The first tip has all the same writes, and has decided their clashes.
		m.clashed = len(r.NoteDiff(m.tree, r.Graph.Get(b).Tree)) > 0
		return m
	}
	base, unsure := m.base(bases, len(doubted) == 0)
	result := r.Files().Trees(base, m.tree, r.Graph.Get(b).Tree, m.fresh)
	paths := slices.DeleteFunc(slices.Collect(maps.Keys(unsure)), func(path string) bool { return !unsure[path] })
	if len(doubted)+len(paths) == 0 {
		m.settle(result, nil)
		m.chooseCopies(bases)
		return m
	}
	if span == nil {
		span = r.Graph.Span(fresh, a, b)
	}
	if journal := r.Writer.Config(m.tree).JournalPath(); journal != "" && len(doubted) > 0 {
		paths = append(paths, journal)
	}
	p := r.Files().Replay(span, doubted, a, b)
	// If one side has nothing to say of a note, the other's version is right as it is.
	notes := slices.DeleteFunc(p.Notes(paths...), func(n *replay.Note) bool {
		return !slices.ContainsFunc(n.Names, func(name string) bool { _, differs := unsure[name]; return differs }) &&
			(!n.Concerns(m.fresh[0]) || !n.Concerns(m.fresh[1]))
	})
	clashed := m.settle(result, notes)
	for _, path := range m.chooseCopies(bases) {
		clashed[path] = true
	}
	tree, copies := p.Keep(m.tree, notes, clashed)
	m.tree, m.copies = tree, append(m.copies, copies...)
	m.clashed = m.clashed || len(copies) > 0
	return m
}

// onlyJoins reports whether the commits bring no change of anyone's.
func onlyJoins(commits []*oplog.Commit) bool {
	return !slices.ContainsFunc(commits, func(c *oplog.Commit) bool { return !c.ByNode() })
}

// settle gives each clash a winner and the loser a copy, but for the rebuilt notes. It returns their paths that clash.
func (m *merging) settle(result *merge.Result, notes []*replay.Note) map[string]bool {
	rebuilt, clashed := map[string]bool{}, map[string]bool{}
	for _, n := range notes {
		for _, name := range n.Names {
			rebuilt[name] = true
		}
	}
	for _, c := range result.Clashes {
		m.clashed = true
		if _, isCopy := note.CopyOf(c.Path()); rebuilt[c.Path()] && !isCopy {
			clashed[c.Path()] = true
			continue
		}
		files, winner := [2]merge.File{c.Ours, c.Theirs}, m.winner(c)
		result.Keep(c, abort.Must(result.Settle(c, merge.Side(winner))))
		if lost := files[1-winner]; lost.Exists() && files[winner].Exists() {
			m.copies = append(m.copies, replay.Copy{File: lost, By: m.Author(m.tips[1-winner], lost.Path)})
		}
	}
	var displaced []merge.File
	m.tree, displaced = replay.Write(result)
	for _, file := range displaced {
		owner := m.tips[0]
		if m.File(m.Graph.Get(owner).Tree, file.Path) != file {
			owner = m.tips[1]
		}
		m.copies = append(m.copies, replay.Copy{File: file, By: m.Author(owner, file.Path)})
	}
	return clashed
}

// winner is the side that keeps what clashes.
func (m *merging) winner(c merge.Clash) int {
	files := [2]merge.File{c.Ours, c.Theirs}
	if gone := slices.Index(files[:], merge.File{}); gone >= 0 {
		// An edit outlives a delete. But a file that is now ignored was only taken out of git, and stays out.
		if m.ignored(m.Graph.Get(m.tips[gone]).Tree, c.Path()) {
			return gone
		}
		return 1 - gone
	}
	writers := [2]*oplog.Commit{m.Author(m.tips[0], c.Ours.Path), m.Author(m.tips[1], c.Theirs.Path)}
	for _, wins := range []func(side int) bool{
		func(side int) bool { return writers[side].IsUndo() },
		func(side int) bool { return !m.remote.IsZero() && m.Graph.Contains(m.remote, writers[side].Hash) },
		m.onRemote,
		func(side int) bool { return bytes.Compare(writers[side].Hash[:], writers[1-side].Hash[:]) < 0 },
	} {
		if wins(0) != wins(1) {
			return slices.IndexFunc([]int{0, 1}, wins)
		}
	}
	return 0
}

// onRemote reports whether the remote has any of what only this side has.
func (m *merging) onRemote(side int) bool {
	return slices.ContainsFunc(m.fresh[side], m.Graph.At(m.remote).Has)
}

// ignored reports whether the tree's .gitignore files exclude the path.
func (m *merging) ignored(tree object.Hash, name string) bool {
	parts := strings.Split(name, "/")
	var patterns []gitignore.Pattern
	for depth := range parts {
		rules := m.File(tree, path.Join(path.Join(parts[:depth]...), ".gitignore"))
		text := m.Graph.Comparable(tree, rules.Path, rules.Entry)
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
			if line = strings.TrimRight(line, "\r\n"); line != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, parts[:depth]))
			}
		}
	}
	return gitignore.NewMatcher(patterns).Match(parts, false)
}

// chooseCopies decides on the conflict copies that only one tip has, when the tips have joined the same
// histories apart. A copy stays unless someone removed it, or the first tip has decided that clash itself. It returns
// the notes of those.
func (m *merging) chooseCopies(bases []object.Hash) (decided []string) {
	if len(bases) < 2 {
		return nil
	}
	edits := map[string]object.Entry{}
	for _, change := range m.Graph.Diff(m.Graph.Get(m.tips[0]).Tree, m.Graph.Get(m.tips[1]).Tree) {
		original, isCopy := note.CopyOf(change.Path)
		if !isCopy || change.From.Exists() == change.To.Exists() {
			continue
		}
		lacking, second := 1, false
		if change.To.Exists() {
			maker := m.Author(m.tips[1], change.Path)
			own := m.Graph.Range(maker.Hash, m.tips[0])
			lacking, second = 0, len(own) > 0 && onlyJoins(own)
		}
		if edits[change.Path] = cmp.Or(change.From, change.To); second {
			decided = append(decided, original)
		}
		if second || slices.ContainsFunc(m.fresh[lacking], func(c *oplog.Commit) bool {
			return len(c.Parents) == 1 && !m.Graph.Entry(c.Tree, change.Path).Exists() &&
				m.Graph.Entry(m.Graph.Before(c), change.Path).Exists()
		}) {
			edits[change.Path] = object.Entry{}
		}
	}
	m.tree = m.Writer.Edit(m.tree, edits)
	return decided
}
