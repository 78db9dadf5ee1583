// Package catalog owns the brain's catalog, a pure function of the tree that must come out byte for
// byte as Cabeção writes it.
package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

// maxRendered is how many catalogs are remembered. An undo goes back to a recent one.
const maxRendered = 64

// maxJudged is how many answers of Foreign are remembered.
const maxJudged = 4096

// Builder rebuilds catalogs. It remembers the last tree that it saw, and reads only what differs
// from that, so its memory depends on the size of the brain and not on its history. It is for one
// goroutine.
type Builder struct {
	store    object.Store
	contents object.Contents
	memo     memo
	unsaved  int // The work done since the last Load or Save, in notes read.
	foreign  map[filteredBlob]bool
}

// filteredBlob is all that a file's content depends on.
type filteredBlob struct {
	filter string
	blob   object.Hash
}

// memo is what a Builder knows. Its exported fields are saved.
type memo struct {
	Scope    scope
	Root     *folder
	Rendered []rendered // Oldest first.
}

// rendered says which blob is the catalog of the rows that have this digest, through this filter.
type rendered struct {
	Rows   digest
	Filter string
	Blob   object.Hash
}

// New returns a Builder that knows nothing yet.
func New(s object.Store, contents object.Contents) *Builder {
	return &Builder{store: s, contents: contents, foreign: map[filteredBlob]bool{}}
}

// Rebuild returns the tree with the right catalog, which is the same tree if it already has it. So that nothing is
// lost, it leaves alone whatever else is in the catalog's place, and a catalog that it cannot make whole because a
// note's filter, or its own, cannot be run.
func (b *Builder) Rebuild(tree object.Hash, cfg config.Brain) (object.Hash, error) {
	if cfg.IndexMd == "" {
		return tree, nil
	}
	rebuilt, err := b.rebuild(tree, cfg)
	switch {
	case errors.Is(err, object.ErrFilter):
		return tree, nil
	case err != nil:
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
	pass := survey{Builder: b, root: tree}
	root, err := pass.visit(b.memo.Root, tree, "", digest{}, true)
	if err != nil {
		return tree, err
	}
	b.memo.Root = root
	if pass.failure != nil {
		return tree, pass.failure
	}
	blob, err := b.blob(tree, cfg.IndexMd, current.Hash)
	if err != nil || blob == current.Hash {
		return tree, err
	}
	return object.Edit(b.store, tree, map[string]object.Entry{cfg.IndexMd: {Mode: current.Mode, Hash: blob}})
}

// Foreign reports whether the tree has, at the catalog's path, a file that is not a catalog, such as a home page
// that someone wrote. An empty file is not one, nor is one whose filter cannot be run.
func (b *Builder) Foreign(tree object.Hash, name string) (bool, error) {
	entry, err := object.Lookup(b.store, tree, name)
	if err != nil || !entry.Mode.IsFile() {
		return false, err
	}
	if slices.ContainsFunc(b.memo.Rendered, func(r rendered) bool { return r.Blob == entry.Hash }) {
		return false, nil
	}
	filter, err := b.contents.Filter(tree, name)
	if err != nil {
		return false, err
	}
	key := filteredBlob{filter, entry.Hash}
	if foreign, known := b.foreign[key]; known {
		return foreign, nil
	}
	text, err := b.contents.Read(tree, name, entry.Hash)
	if errors.Is(err, object.ErrFilter) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if len(b.foreign) >= maxJudged {
		clear(b.foreign)
	}
	b.foreign[key] = isForeign(text)
	return b.foreign[key], nil
}

// isForeign goes by the words of the header, however an editor has saved them.
func isForeign(text []byte) bool {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\ufeff")))
	words := func(text string) string { return strings.Join(strings.Fields(normalize(text)), " ") }
	return len(text) > 0 && !strings.HasPrefix(words(string(text[:min(len(text), 2*len(header))])), words(header))
}

// place returns the catalog's entry, with the mode that it should have, and whether it may be written.
func (b *Builder) place(tree object.Hash, name string) (entry object.Entry, free bool, err error) {
	entry, err = object.Lookup(b.store, tree, name)
	switch {
	case entry.Mode.IsFile():
		foreign, err := b.Foreign(tree, name)
		return entry, !foreign, err
	case err != nil || entry.Exists():
		return entry, false, err
	}
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if entry, err = object.Lookup(b.store, tree, dir); err != nil || entry.Exists() && entry.Mode != object.Dir {
			return entry, false, err
		}
	}
	return object.Entry{Mode: object.Regular}, true, nil
}

// blob returns the catalog of the last tree surveyed, whose own is current.
func (b *Builder) blob(tree object.Hash, name string, current object.Hash) (object.Hash, error) {
	rows := b.memo.Root.All
	filter, err := b.contents.Filter(tree, name)
	if err != nil {
		return object.Hash{}, err
	}
	i := slices.IndexFunc(b.memo.Rendered, func(r rendered) bool { return r.Rows == rows && r.Filter == filter })
	if i >= 0 {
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
	blob, err := b.write(tree, name, filter, current, render(all))
	if err != nil {
		return object.Hash{}, err
	}
	b.unsaved += len(all) / rowsPerRead
	if len(b.memo.Rendered) >= maxRendered {
		b.memo.Rendered = slices.Delete(b.memo.Rendered, 0, 1)
	}
	b.memo.Rendered = append(b.memo.Rendered, rendered{rows, filter, blob})
	return blob, nil
}

// write stores a catalog's text. Some filters never give the same blob twice, so one that has that text is kept.
func (b *Builder) write(tree object.Hash, name, filter string, current object.Hash, text []byte) (object.Hash, error) {
	if filter != "" && !current.IsZero() {
		old, err := b.contents.Read(tree, name, current)
		if err != nil {
			return object.Hash{}, err
		}
		// A filter may pass through a blob from before it was set, which must not stay as it is.
		if bytes.Equal(old, text) && current != object.Sum(object.KindBlob, text) {
			return current, nil
		}
	}
	return b.contents.Write(tree, name, text)
}

func (b *Builder) has(blob object.Hash) bool {
	_, err := object.ReadBlob(b.store, blob)
	return err == nil
}
