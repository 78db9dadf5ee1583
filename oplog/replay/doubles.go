package replay

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// This file is about a line that two machines both added, and that the note has once. A removal that saw only one of
// the two writes leaves the other's line, in whatever order the three are joined:
//
//	F ── adds L ── removes L ──╮
//	 ╰── adds L ───────────────┴── has L

// onlyIn gives the lines with words that a file has in one tree and lacks in another.
func (m Merger) onlyIn(tree, other object.Hash, path string) map[string]bool {
	text := func(t object.Hash) string { return string(m.Graph.Comparable(t, path, m.File(t, path).Entry)) }
	return linesOnlyIn(text(tree), text(other))
}

func linesOnlyIn(text, other string) map[string]bool {
	lines := set(slices.Collect(strings.Lines(text[merge.CommonPrefix([]byte(text), []byte(other)):])))
	for line := range strings.Lines(other) {
		delete(lines, line)
	}
	maps.DeleteFunc(lines, func(line string, _ bool) bool { return !strings.ContainsFunc(line, unicode.IsLetter) })
	return lines
}

// Doubled lists the notes from which one tip has removed a line that the other's side wrote a second time. A merge from
// the common ancestor, which has the line, would not see that write.
func (m Merger) Doubled(ancestor, tip, other *oplog.Commit) (paths []string) {
	changed, brain := set(object.Paths(m.Graph.Diff(ancestor.Tree, tip.Tree))), m.Writer.Config(tip.Tree)
	removed := map[string]map[string]bool{}
	common := m.Graph.At(tip.Hash)
	for _, c := range m.Graph.Apart(ancestor, other.Hash) {
		if !c.IsWrite() || common.Has(c) {
			continue
		}
		for _, path := range object.Paths(m.Graph.Changes(c)) {
			if !changed[path] || brain.Generated(path) {
				continue
			}
			if removed[path] == nil {
				removed[path] = m.onlyIn(ancestor.Tree, tip.Tree, path)
			}
			for line := range m.onlyIn(c.Tree, m.Graph.Before(c), path) {
				if removed[path][line] {
					paths = append(paths, path)
				}
			}
		}
	}
	return paths
}

// withoutDoubles is the version that a change started from, without the lines that it removes and that a write which
// it did not see has added too.
func (n *Note) withoutDoubles(c change, h *held) merge.File {
	var unseen []*oplog.Commit
	seen := n.Graph.At(c.last().Hash)
	for _, made := range h.made {
		if !seen.Has(made.last()) {
			unseen = append(unseen, made.commits...)
		}
	}
	if len(unseen) == 0 || !c.from.Mode.IsFile() || h.Path == n.brain.JournalPath() {
		return c.from
	}
	removed, doubles := linesOnlyIn(n.text(c.from), n.text(c.to)), map[string]bool{}
	for _, write := range unseen {
		if len(removed) == 0 || !write.IsWrite() || !n.touches(write, []string{h.Path}) || n.holds(seen, write) || n.undone(write) {
			continue
		}
		if n.added[write.Hash] == nil {
			n.added[write.Hash] = n.onlyIn(write.Tree, n.Graph.Before(write), h.Path)
		}
		for line := range n.added[write.Hash] {
			if removed[line] {
				doubles[line] = true
			}
		}
	}
	if len(doubles) == 0 {
		return c.from
	}
	kept := slices.DeleteFunc(slices.Collect(strings.Lines(n.text(c.from))), func(line string) bool { return doubles[line] })
	from := c.from
	from.Hash = n.Writer.File(n.tree, from.Path, []byte(strings.Join(kept, ""))).Hash
	return from
}
