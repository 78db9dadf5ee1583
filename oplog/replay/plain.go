package replay

import (
	"fmt"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// pathFinder is a store that can list the recorded commits that change some paths, sooner than a walk would.
type pathFinder interface {
	Touching(tips []object.Hash, not object.Hash, paths []string) ([]object.Hash, error)
	ReadAhead([]object.Hash)
}

// These only choose the quicker of two ways to the same files.
const (
	// walkable is the distance, in commits, up to which a walk costs less than asking the store.
	walkable = 64
	// mostPaths is how many notes an undo may change for each to be looked up by itself.
	mostPaths = 100
)

// Plain reports whether an undo has the notes that a replay would give, without reading the history under its write,
// or the commits in between that are about other notes. That holds if each note's writes since then make a single line:
//
//	W ┄┄ A ┄┄ B ┄┄ undo of W      A starts from W's version and B from A's, and nobody has undone either.
//
// The commits under the tips that were made apart from the undo must have nothing to do with it.
func (m Merger) Plain(undo *oplog.Commit, tips ...object.Hash) bool {
	g, target := m.Graph, m.soleTarget(undo)
	if target == nil {
		return false
	}
	changes, own := m.NoteDiff(g.Before(target), target.Tree), m.NoteDiff(g.Before(undo), undo.Tree)
	paths, history := object.Paths(changes), g.At(undo.Hash)
	// An undo may change no file, as when a later write had written over its own. Then only what it names tells.
	bears := func(id oplog.ID) bool {
		return slices.ContainsFunc(g.Made(undo.Parents[0], id), func(c *oplog.Commit) bool {
			return !c.IsWrite() || m.mayChange(c, target, paths)
		})
	}
	meets := func(c *oplog.Commit) bool {
		return len(c.Parents) == 1 && m.changesAny(c, paths) || c.Restores != "" || slices.ContainsFunc(c.Reverts, bears)
	}
	if len(paths) == 0 || len(paths) > mostPaths || !slices.Equal(paths, object.Paths(own)) ||
		slices.ContainsFunc(g.Apart(undo, tips...), meets) {
		return false
	}
	// An undo is checked when it is planned, when it is made, when it is sent, and in each merge that brings it.
	return g.Remember(fmt.Sprint(undo.Parents, target.Hash, own), func() bool {
		writes, named := m.since(target, undo, paths)
		earlier := func(id oplog.ID) bool {
			return slices.ContainsFunc(g.Made(undo.Parents[0], id), func(c *oplog.Commit) bool {
				return target.Above(c) > 0 && m.mayChange(c, target, paths)
			})
		}
		special := func(c *oplog.Commit) bool { return !c.IsWrite() || len(history.Related(c)) > 0 }
		return !slices.ContainsFunc(writes, special) && !slices.ContainsFunc(named, earlier) &&
			!slices.ContainsFunc(changes, func(c object.Change) bool { return !m.alongLine(c, writes, undo) })
	})
}

func (m Merger) changesAny(c *oplog.Commit, paths []string) bool {
	return slices.ContainsFunc(m.Graph.Changes(c), func(change object.Change) bool { return slices.Contains(paths, change.Path) })
}

// mayChange reports whether a write changes any of the paths of a later one, or a note that may have moved there.
func (m Merger) mayChange(write, later *oplog.Commit, paths []string) bool {
	return slices.ContainsFunc(m.Graph.Changes(write), func(c object.Change) bool {
		return slices.Contains(paths, c.Path) || c.To.Exists() && !m.File(m.Graph.Before(later), c.Path).Exists()
	})
}

// since looks at the commits that an undo has and its target lacks. It gives at least those that change the paths,
// oldest first and without merges, and at least the ids that any of them names.
func (m Merger) since(target, undo *oplog.Commit, paths []string) (changing []*oplog.Commit, named []oplog.ID) {
	g := m.Graph
	var commits []*oplog.Commit
	var found []object.Hash
	finder, far := g.Store.(pathFinder)
	if far = far && undo.Above(target) > walkable; far {
		var rest []object.Hash
		if commits, rest = g.Nearby(undo.Parents[0], target.Hash); len(rest) > 0 {
			var err error
			found, err = finder.Touching(rest, target.Hash, paths)
			named, far = g.NamedSince(target), err == nil // git cannot read a target that is still a draft
		}
	}
	if !far {
		commits = g.Range(undo.Parents[0], target.Hash)
	}
	for _, c := range commits {
		if named = append(named, c.Reverts...); len(c.Parents) == 1 && m.changesAny(c, paths) {
			changing = append(changing, c)
		}
	}
	for some := range slices.Chunk(found, walkable) {
		finder.ReadAhead(some)
		for _, h := range some {
			changing = append(changing, g.Get(h))
		}
	}
	oplog.OldestFirst(changing)
	return changing, named
}

// soleTarget finds the one commit that an undo names, if nothing else bears on any commit down to the write behind
// it: no twin and no other undo.
func (m Merger) soleTarget(undo *oplog.Commit) *oplog.Commit {
	chain := []*oplog.Commit{undo}
	for c := undo; c.TakesBack(); c = chain[len(chain)-1] {
		if len(c.Reverts) != 1 || c.Restores != "" || c.Replayed() {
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
	// A redo of a recent write may need a correction of the list, since git may show its commits out of order.
	if !write.IsWrite() || write.Closes() || len(chain) > 2 && undo.Above(write) <= walkable ||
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
	for i, write := range writes {
		if i%walkable == 0 && len(writes) > walkable {
			m.readAhead(writes[i:min(i+walkable, len(writes))], path)
		}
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

// readAhead has the store fetch each commit's version of a path, and the folders on the way to it.
func (m Merger) readAhead(commits []*oplog.Commit, path string) {
	finder, fast := m.Graph.Store.(pathFinder)
	if !fast {
		return
	}
	level := make([]object.Hash, len(commits))
	for i, c := range commits {
		level[i] = c.Tree
	}
	for name := range strings.SplitSeq(path, "/") {
		finder.ReadAhead(level)
		for i, folder := range level {
			entry, _ := object.Lookup(m.Graph.Store, folder, name) // what fails here fails again when it is read
			level[i] = entry.Hash
		}
	}
	finder.ReadAhead(level)
}
