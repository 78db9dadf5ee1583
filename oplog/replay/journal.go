package replay

import (
	"bytes"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// JournalWith is a tree's journal with the changes that the commits made to theirs, oldest first.
func (m Merger) JournalWith(tree object.Hash, commits []*oplog.Commit) merge.File {
	brain := m.Writer.Config(tree)
	path := brain.JournalPath()
	journal := m.File(tree, path)
	for _, c := range commits {
		from, to := m.File(m.Graph.Before(c), path), m.File(c.Tree, path)
		if len(c.Parents) == 1 && from != to && to.Exists() {
			var err error
			journal, _, err = merge.Files(m.Graph.Contents, tree, m.content(brain), merge.Clash{Base: from, Ours: journal, Theirs: to})
			abort.If(err)
		}
	}
	return journal
}

// joinJournals keeps the lines of both sides. Machines that merged in different orders have the same lines in
// different places, and a line that has only moved must not count as a new one: it would outlive its undo.
func joinJournals(base, ours, theirs []byte) []byte {
	merged := merge.Union(base, ours, theirs)
	changed := slices.Concat(shorter(disturbed(base, ours), disturbed(base, theirs)), []byte("\n"),
		shorter(disturbed(ours, base), disturbed(theirs, base)))
	if len(changed) == 1 {
		return merged
	}
	head := min(merge.CommonPrefix(base, ours), merge.CommonPrefix(base, theirs), merge.CommonPrefix(base, merged))
	counts := map[string]*[3]int{}
	for line := range bytes.Lines(changed) {
		if text := bytes.TrimSpace(line); len(text) > 0 {
			counts[string(text)] = new([3]int)
		}
	}
	for i, version := range [][]byte{base, ours, theirs} {
		for line := range bytes.Lines(version[head:]) {
			if count := counts[string(bytes.TrimSpace(line))]; count != nil {
				count[i]++
			}
		}
	}
	allowed := make(map[string]int, len(counts))
	for text, n := range counts {
		// What both sides added, or both removed, counts once.
		fewer, more := min(n[1], n[2]), max(n[1], n[2])
		allowed[text] = min(max(n[1]+n[2]-n[0], fewer), more)
	}
	kept := append(make([]byte, 0, len(merged)), merged[:head]...)
	for line := range bytes.Lines(merged[head:]) {
		text := bytes.TrimSpace(line)
		left, counted := allowed[string(text)]
		if !counted || left > 0 {
			kept = append(kept, line...)
		}
		if counted {
			allowed[string(text)]--
		}
	}
	return kept
}

// disturbed is the stretch of base outside which side has all its lines in place.
func disturbed(base, side []byte) []byte {
	head := merge.CommonPrefix(base, side)
	return base[head : len(base)-merge.CommonSuffix(base[head:], side[head:])]
}

func shorter(a, b []byte) []byte {
	if len(b) < len(a) {
		return b
	}
	return a
}
