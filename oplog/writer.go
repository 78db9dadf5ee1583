package oplog

import (
	"bytes"
	"crypto/sha256"
	"io"
	"slices"
	"time"

	"github.com/oklog/ulid/v2"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/catalog"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

// Writer makes commits as Cabeção does, in the object store only. It fails as its graph does.
type Writer struct {
	Graph   *Graph
	Catalog *catalog.Builder
	Machine string
	// Identity gives the user's git identity, without a date.
	Identity func() (object.Signature, error)
	Now      func() time.Time
	Entropy  io.Reader
}

// NewID returns a new ULID.
func (w *Writer) NewID() ID { return ID(ulid.MustNew(ulid.Timestamp(w.Now()), w.Entropy).String()) }

// Config is the brain's configuration in a tree. Where that is broken, it is the nearest that can be used. IndexMd
// is empty if the file at that path is not a catalog, which makes it a file like any other.
func (w *Writer) Config(tree object.Hash) config.Brain {
	brain, _ := w.Graph.config(tree)
	if brain.IndexMd != "" && abort.Must(w.Catalog.Foreign(tree, brain.IndexMd)) {
		brain.IndexMd = ""
	}
	return brain
}

// ConfigError says what is wrong with the brain's configuration in a tree, if anything.
func (w *Writer) ConfigError(tree object.Hash) error {
	_, err := w.Graph.config(tree)
	return err
}

// Edit returns the tree with those paths set or removed.
func (w *Writer) Edit(tree object.Hash, edits map[string]object.Entry) object.Hash {
	edited, err := object.Edit(w.Graph.Store, tree, edits)
	abort.If(err)
	return edited
}

// File stores content that is to stand at path in the tree, through that path's filter.
func (w *Writer) File(tree object.Hash, path string, content []byte) object.Entry {
	return object.Entry{Mode: object.Regular, Hash: abort.Must(w.Graph.Contents.Write(tree, path, content))}
}

// WithCatalog returns the tree with its catalog rebuilt, unless the configuration that describes that is broken.
func (w *Writer) WithCatalog(tree object.Hash) object.Hash {
	brain, err := w.Graph.config(tree)
	if err != nil {
		return tree
	}
	return abort.Must(w.Catalog.Rebuild(tree, brain))
}

// Commit makes this machine's commit on parent, with a new id and the catalog rebuilt.
func (w *Writer) Commit(parent, tree object.Hash, m Message) *Commit {
	who, err := w.Identity()
	abort.If(err)
	who.When = w.Now()
	m.Op, m.Machine = w.NewID(), w.Machine
	return w.write([]object.Hash{parent}, w.WithCatalog(tree), m, who)
}

// Derive makes a commit that is a function of its arguments, so that machines that race make the same one.
// It is signed and dated as its newest parent, and gets an id unless it has one.
func (w *Writer) Derive(parents []object.Hash, tree object.Hash, m Message) *Commit {
	newest, seed := w.Graph.Get(parents[0]), sha256.New()
	for _, parent := range parents {
		if commit := w.Graph.Get(parent); commit.Committer.When.After(newest.Committer.When) {
			newest = commit
		}
		seed.Write(parent[:])
	}
	seed.Write(tree[:])
	if m.Op == "" {
		moment := min(uint64(max(newest.Committer.When.UnixMilli(), 0)), ulid.MaxTime())
		m.Op = ID(ulid.MustNew(moment, bytes.NewReader(seed.Sum(nil))).String())
	}
	m.Machine, m.Client = newest.Machine, ClientCLI
	return w.write(parents, w.WithCatalog(tree), m, newest.Committer)
}

func (w *Writer) write(parents []object.Hash, tree object.Hash, m Message, who object.Signature) *Commit {
	m.Subject = w.Config(tree).Subject(config.SubjectFields{Date: who.When, Machine: m.Machine, Action: m.Action(),
		Session: m.Session, Files: len(w.Graph.Diff(w.Graph.Get(parents[0]).Tree, tree))})
	return w.Put(object.Commit{Tree: tree, Parents: slices.Clone(parents), Author: who, Committer: who, Message: m.String()})
}

// Put stores a commit as it is.
func (w *Writer) Put(commit object.Commit) *Commit {
	h, err := object.WriteCommit(w.Graph.Store, commit)
	abort.If(err)
	return w.Graph.Get(h)
}
