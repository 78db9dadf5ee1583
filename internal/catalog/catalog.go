// Package catalog owns the brain's catalog, a pure function of the tree that must come out byte for
// byte as Cabeção writes it.
package catalog

import (
	"fmt"
	"path"
	"slices"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

// maxRendered is how many catalogs are remembered. An undo goes back to a recent one.
const maxRendered = 64

// Builder rebuilds catalogs. It remembers the last tree that it saw, and reads only what differs
// from that, so its memory depends on the size of the brain and not on its history. It is for one
// goroutine.
type Builder struct {
	store    object.Store
	contents object.Contents
	memo     memo
	unsaved  int // The work done since the last Load or Save, in notes read.
}

// memo is what a Builder knows. Its exported fields are saved.
type memo struct {
	Scope    scope
	Root     *folder
	Rendered []rendered // Oldest first.
}

// rendered says which blob is the catalog of the rows that have this digest.
type rendered struct {
	Rows digest
	Blob object.Hash
}

// New returns a Builder that knows nothing yet.
func New(s object.Store, contents object.Contents) *Builder {
	return &Builder{store: s, contents: contents}
}

// Rebuild returns the tree with the right catalog, which is the same tree if it already has it. So
// that nothing is lost, a folder or a link that is in the catalog's way is left alone.
func (b *Builder) Rebuild(tree object.Hash, cfg config.Brain) (object.Hash, error) {
	if cfg.IndexMd == "" {
		return tree, nil
	}
	rebuilt, err := b.rebuild(tree, cfg)
	if err != nil {
		return object.Hash{}, fmt.Errorf("rebuilding %s: %w", cfg.IndexMd, err)
	}
	return rebuilt, nil
}

func (b *Builder) rebuild(tree object.Hash, cfg config.Brain) (object.Hash, error) {
	current, free, err := b.place(tree, cfg.IndexMd)
	if err != nil || !free {
		return tree, err
	}
	if s := newScope(cfg); !s.equal(b.memo.Scope) {
		b.memo = memo{Scope: s}
	}
	root, err := b.survey(b.memo.Root, tree, "", 0)
	if err != nil {
		return tree, err
	}
	b.memo.Root = root
	blob, err := b.blob(current.Hash)
	if err != nil || blob == current.Hash {
		return tree, err
	}
	return object.Edit(b.store, tree, map[string]object.Entry{cfg.IndexMd: {Mode: current.Mode, Hash: blob}})
}

// place returns the catalog's entry, with the mode that it should have, and whether it may be written.
func (b *Builder) place(tree object.Hash, name string) (entry object.Entry, free bool, err error) {
	if entry, err = object.Lookup(b.store, tree, name); err != nil || entry.Exists() {
		return entry, entry.Mode.IsFile(), err
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if entry, err = object.Lookup(b.store, tree, dir); err != nil || entry.Exists() && entry.Mode != object.Dir {
			return entry, false, err
		}
	}
	return object.Entry{Mode: object.Regular}, true, nil
}

// blob returns the catalog of the last tree surveyed, whose own is current.
func (b *Builder) blob(current object.Hash) (object.Hash, error) {
	rows := b.memo.Root.All
	if i := slices.IndexFunc(b.memo.Rendered, func(r rendered) bool { return r.Rows == rows }); i >= 0 {
		found := b.memo.Rendered[i]
		b.memo.Rendered = slices.Delete(b.memo.Rendered, i, i+1)
		// Git prunes a blob that no commit came to use.
		if found.Blob == current || b.has(found.Blob) {
			b.memo.Rendered = append(b.memo.Rendered, found)
			return found.Blob, nil
		}
	}
	all, err := b.appendRows(nil, b.memo.Root, "")
	if err != nil {
		return object.Hash{}, err
	}
	blob, err := b.store.Write(object.KindBlob, render(all))
	if err != nil {
		return object.Hash{}, err
	}
	b.unsaved += len(all) / rowsPerRead
	if len(b.memo.Rendered) >= maxRendered {
		b.memo.Rendered = slices.Delete(b.memo.Rendered, 0, 1)
	}
	b.memo.Rendered = append(b.memo.Rendered, rendered{rows, blob})
	return blob, nil
}

func (b *Builder) has(blob object.Hash) bool {
	_, err := object.ReadBlob(b.store, blob)
	return err == nil
}
