// Package history reads the past: rows, a note's versions, search, and where each change has arrived.
// It is the only place that builds a row. Like the graph, it fails through package abort.
package history

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/catalog"
	"cabecao-node/internal/config"
	"cabecao-node/internal/git"
	"cabecao-node/internal/merge"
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
	index  *index // nil unless the reader is indexed
	folder string
	// brain gives the settings at the head.
	brain func() config.Brain
	// renames keeps what moves has worked out.
	renames map[object.Hash]merge.Moves
}

// Contents gives the way to read files' text from a store.
type Contents func(object.Store) object.Contents

func newReader(r *repo.Repo, store patch.Store, contents Contents, head object.Hash) *Reader {
	graph := oplog.NewGraph(store)
	graph.Contents = contents(store)
	writer := &oplog.Writer{Graph: graph, Catalog: catalog.New(store, graph.Contents)}
	brain := sync.OnceValue(func() config.Brain { return writer.Config(graph.Get(head).Tree) })
	return &Reader{Graph: graph, Writer: writer, Head: head, git: r.Git, brain: brain,
		source: patch.Source{Store: store, Contents: graph.Contents}, renames: map[object.Hash]merge.Moves{}}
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

// OpenIndexed returns a reader that knows which files each commit changed, and so can go straight to a note's
// versions. It keeps what it learns in files in the folder, which may be deleted at any time.
func OpenIndexed(ctx context.Context, r *repo.Repo, contents Contents, head object.Hash, folder string) *Reader {
	x := loadIndex(ctx, r.Git, filepath.Join(folder, "history.cache"), head)
	reader := OpenCommit(ctx, r, contents, head)
	reader.index, reader.folder, reader.Graph.Known = x, folder, x.generation
	return reader
}

// Has reports whether the commit is under the head. The reader must be indexed.
func (r *Reader) Has(commit object.Hash) bool {
	_, has := r.index.place[commit]
	return has
}

// Files is what the commits from first to last did to the notes or, if there are any paths, to those.
func (r *Reader) Files(first, last *oplog.Commit, paths []string) []patch.File {
	before := r.Graph.Before(first)
	return abort.Must(patch.Load(r.source, before, last.Tree, r.changes(before, last.Tree, paths))).Files()
}

func (r *Reader) changes(from, to object.Hash, paths []string) []object.Change {
	changes := r.Graph.Diff(from, to)
	if len(paths) > 0 {
		return slices.DeleteFunc(changes, func(c object.Change) bool { return !slices.Contains(paths, c.Path) })
	}
	brain := r.brain()
	return slices.DeleteFunc(changes, func(c object.Change) bool { return brain.Generated(c.Path) })
}

// moves is the renames that a commit made.
func (r *Reader) moves(c *oplog.Commit) merge.Moves {
	moves, known := r.renames[c.Hash]
	if !known {
		moves = r.movesAmong(r.Graph.Before(c), c.Tree, r.Graph.Changes(c))
		r.renames[c.Hash] = moves
	}
	return moves
}

func (r *Reader) movesAmong(from, to object.Hash, changes []object.Change) merge.Moves {
	return abort.Must(merge.Renames(r.source.Store, smallFiles{r.source.Contents, r.source.Store}, from, to, changes))
}

// largestText is the size of the largest file that is searched, or compared to find a rename.
const largestText = 8 << 20

type smallFiles struct {
	object.Contents
	store patch.Store
}

func (s smallFiles) Read(tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	if abort.Must(s.store.Size(blob)) > largestText {
		return nil, object.ErrFilter
	}
	return s.Contents.Read(tree, path, blob)
}

// Version is the file that the head has at that path, read through the filter of the note's path. The two
// paths differ for a conflict copy, which holds its note's bytes as they were stored.
func (r *Reader) Version(path, note string) patch.Version {
	return r.read(r.Graph.Get(r.Head).Tree, path, note)
}

func (r *Reader) read(tree object.Hash, path, note string) patch.Version {
	source := patch.Source{Store: r.source.Store, Contents: asNote{r.source.Contents, note}}
	return abort.Must(patch.Read(source, tree, path))
}

type asNote struct {
	object.Contents
	note string
}

func (a asNote) Read(tree object.Hash, _ string, blob object.Hash) ([]byte, error) {
	return a.Contents.Read(tree, a.note, blob)
}
