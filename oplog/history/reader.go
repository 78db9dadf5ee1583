// Package history reads the past: rows, a note's versions, search, and where each change has arrived.
// It is the only place that builds a row. Like the graph, it fails through package abort.
package history

import (
	"context"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/catalog"
	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/repo"
	"cabecao-node/oplog"
)

// Reader reads the history under one head with a graph of its own, so that it needs nothing from the
// node's loop. It is for one goroutine, and is to be closed.
type Reader struct {
	Graph *oplog.Graph
	// Writer knows the brain's settings at each commit. It has no identity, and cannot commit.
	Writer *oplog.Writer
	Head   object.Hash
	Close  func()

	git    git.Runner
	source patch.Source
}

// Contents gives the way to read files' text from a store.
type Contents func(object.Store) object.Contents

func newReader(r *repo.Repo, store patch.Store, contents Contents, head object.Hash) *Reader {
	graph := oplog.NewGraph(store)
	graph.Contents = contents(store)
	writer := &oplog.Writer{Graph: graph, Catalog: catalog.New(store, graph.Contents)}
	return &Reader{Graph: graph, Writer: writer, Head: head, git: r.Git,
		source: patch.Source{Store: store, Contents: graph.Contents}}
}

// Open returns a reader for walking down from the head.
func Open(ctx context.Context, r *repo.Repo, contents Contents, head object.Hash) *Reader {
	stream := abort.Must(r.CommitStream(ctx, head))
	reader := newReader(r, stream, contents, head)
	reader.Graph.Known, reader.Close = stream.Generation, stream.Close
	return reader
}

// OpenCommit returns a reader of one commit and its files, which cannot walk but costs less.
func OpenCommit(ctx context.Context, r *repo.Repo, contents Contents, commit object.Hash) *Reader {
	store := r.Reader(ctx)
	reader := newReader(r, store, contents, commit)
	reader.Graph.Known = func(object.Hash) (uint64, bool) { return 1, true }
	reader.Close = store.Close
	return reader
}

// Files is what the commit did to the notes or, if there are any paths, to those.
func (r *Reader) Files(commit *oplog.Commit, paths []string) []patch.File {
	brain := r.Writer.Config(commit.Tree)
	return r.compare(commit, slices.DeleteFunc(r.Graph.Changes(commit), func(c object.Change) bool {
		if len(paths) > 0 {
			return !slices.Contains(paths, c.Path)
		}
		return brain.Generated(c.Path)
	}))
}

func (r *Reader) compare(commit *oplog.Commit, changes []object.Change) []patch.File {
	set := abort.Must(patch.Load(r.source, r.Graph.Before(commit), commit.Tree, changes))
	return set.Files()
}

// Version is the file that the head has at that path, read through the filter of the note's path. The two
// paths differ for a conflict copy, which holds its note's bytes as they were stored.
func (r *Reader) Version(path, note string) patch.Version {
	source := patch.Source{Store: r.source.Store, Contents: asNote{r.source.Contents, note}}
	return abort.Must(patch.Read(source, r.Graph.Get(r.Head).Tree, path))
}

type asNote struct {
	object.Contents
	note string
}

func (a asNote) Read(tree object.Hash, _ string, blob object.Hash) ([]byte, error) {
	return a.Contents.Read(tree, a.note, blob)
}
