package replay

import (
	"fmt"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// mostPaths is how many notes an undo may change for each to be looked up by itself.
const mostPaths = 100

// Plain reports whether an undo of an old write has the notes that a replay would give, without reading the commits
// in between that are about other notes. That holds if each note's writes since then make a single line:
//
//	W ┄┄ A ┄┄ B ┄┄ undo of W      A starts from W's version and B from A's, and nobody has undone either.
//
// Beside are commits that the undo is to be joined with, and that must have nothing to do with it.
func (m Merger) Plain(undo *oplog.Commit, beside []*oplog.Commit) bool {
	g := m.Graph
	target := g.Target(undo)
	if target == nil {
		return false
	}
	changes := m.NoteDiff(g.Before(target), target.Tree)
	paths, own := object.Paths(changes), m.NoteDiff(g.Before(undo), undo.Tree)
	if len(paths) == 0 || len(paths) > mostPaths || !slices.Equal(paths, object.Paths(own)) ||
		slices.ContainsFunc(beside, func(c *oplog.Commit) bool { return g.Touches(c, paths) }) {
		return false
	}
	return g.Remember(fmt.Sprint(undo.Parents, target.Hash, own), func() bool {
		writes, plain := g.WritesSince(undo.Parents[0], target, paths)
		return plain && !slices.ContainsFunc(changes, func(c object.Change) bool { return !m.alongLine(c, writes, undo) })
	})
}

// alongLine reports whether the writes follow on from a change, and give the undo's file when applied without it.
func (m Merger) alongLine(change object.Change, writes []*oplog.Commit, undo *oplog.Commit) bool {
	g, path, content := m.Graph, change.Path, m.content(m.Writer.Config(undo.Tree))
	file, version := asFile(path, change.From), asFile(path, change.To)
	var known object.Hash // a commit that has that version
	for _, write := range writes {
		from, to := version, m.File(write.Tree, path)
		if write.Parents[0] != known {
			from = m.File(g.Before(write), path)
		}
		if from == to {
			continue
		}
		if from != version || !file.Exists() || !to.Exists() {
			return false
		}
		merged, clean, err := merge.Files(g.Contents, undo.Tree, content, merge.Clash{Base: from, Ours: file, Theirs: to})
		if abort.If(err); !clean {
			return false
		}
		file, version, known = merged, to, write.Hash
	}
	return version == m.File(g.Before(undo), path) && file == m.File(undo.Tree, path)
}
