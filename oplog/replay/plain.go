package replay

import (
	"fmt"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// pathFinder is a store that can list the commits that change some paths sooner than a walk would.
type pathFinder interface {
	Touching(tip, not object.Hash, paths []string) ([]object.Hash, error)
}

// These only choose the quicker of two ways to the same files.
const (
	// walkable is the distance, in commits, up to which a walk costs less than asking the store.
	walkable = 64
	// mostPaths is how many notes an undo may change for each to be looked up by itself.
	mostPaths = 100
)

// Plain reports whether an undo of an old write has the notes that a replay would give, without reading the commits
// in between that are about other notes. That holds if each note's writes since then make a single line:
//
//	W ┄┄ A ┄┄ B ┄┄ undo of W      A starts from W's version and B from A's, and nobody has undone either.
//
// Fresh are the commits that come with the undo. Those made apart from it must have nothing to do with it.
func (m Merger) Plain(undo *oplog.Commit, fresh []*oplog.Commit) bool {
	finder, fast := m.Graph.Store.(pathFinder)
	if !fast || undo.Replayed() {
		return false
	}
	g, target := m.Graph, m.oldTarget(undo)
	if target == nil {
		return false
	}
	changes, own := m.NoteDiff(g.Before(target), target.Tree), m.NoteDiff(g.Before(undo), undo.Tree)
	paths, history := object.Paths(changes), g.At(undo.Hash)
	touches := func(c *oplog.Commit) bool {
		return !slices.Equal(m.files(c.Tree, paths), m.files(g.Before(c), paths))
	}
	meets := func(c *oplog.Commit) bool {
		return !history.Has(c) && (touches(c) || len(c.Reverts) > 0) && !g.Contains(c.Hash, undo.Hash)
	}
	if len(paths) == 0 || len(paths) > mostPaths || !slices.Equal(paths, object.Paths(own)) ||
		slices.ContainsFunc(fresh, meets) {
		return false
	}
	// An undo is checked when it is planned, when it is made and when it is sent.
	return g.Remember(fmt.Sprint(undo.Parents, target.Hash, own), func() bool {
		later, err := finder.Touching(undo.Parents[0], target.Hash, paths)
		if err != nil { // its parent is a draft, say: the replay will tell
			return false
		}
		var writes []*oplog.Commit
		for _, h := range later {
			writes = append(writes, g.Get(h))
		}
		oplog.OldestFirst(writes)
		// The undo of an earlier write changes no file if the target had written over it, so only its name shows it.
		earlier := func(id oplog.ID) bool {
			return slices.ContainsFunc(g.Made(undo.Parents[0], id), func(c *oplog.Commit) bool {
				return target.Above(c) > 0 && touches(c)
			})
		}
		special := func(c *oplog.Commit) bool { return !c.IsWrite() || len(history.Related(c)) > 0 }
		return !slices.ContainsFunc(writes, special) && !slices.ContainsFunc(g.NamedSince(target), earlier) &&
			!slices.ContainsFunc(changes, func(c object.Change) bool { return !m.alongLine(c, writes, undo) })
	})
}

// oldTarget finds the one commit that an undo names, if the write behind it is far below, and nothing else bears on
// any commit down to that write: no twin and no other undo.
func (m Merger) oldTarget(undo *oplog.Commit) *oplog.Commit {
	chain := []*oplog.Commit{undo}
	for c := undo; c.TakesBack(); c = chain[len(chain)-1] {
		if len(c.Reverts) != 1 || c.Restores != "" {
			return nil
		}
		named := c
		for steps := 0; steps < walkable && len(named.Parents) > 0 && named.ID() != c.Reverts[0]; steps++ {
			named = m.Graph.Get(named.Parents[0])
		}
		found := []*oplog.Commit{named}
		if named.ID() != c.Reverts[0] || undo.Above(named) >= walkable {
			found = m.Graph.Made(undo.Parents[0], c.Reverts[0])
		}
		if len(found) != 1 || c.Above(found[0]) <= 0 {
			return nil
		}
		chain = append(chain, found[0])
	}
	write, history := chain[len(chain)-1], m.Graph.At(undo.Hash)
	if !write.IsWrite() || write.Closes() || undo.Above(write) <= walkable ||
		slices.ContainsFunc(chain[1:], func(c *oplog.Commit) bool { return len(history.Related(c)) != 1 }) {
		return nil
	}
	return chain[1]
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
