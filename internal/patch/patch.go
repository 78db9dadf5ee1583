// Package patch shows changes to files as unified diffs. A file that is binary or huge is named, not shown.
package patch

import (
	"cmp"
	"errors"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Store is an object store that can tell a size without reading.
type Store interface {
	object.Store
	Size(object.Hash) (int64, error)
}

// Source is where versions are read from.
type Source struct {
	Store    Store
	Contents object.Contents
}

// Omission is why a file's text is not shown.
type Omission string

// The omissions. Binary covers any text that is not UTF-8, TooMany the files past one diff's budget,
// and Filtered a file whose filter cannot be run here.
const (
	Binary   Omission = "binary"
	Huge     Omission = "huge"
	TooMany  Omission = "too_many"
	Filtered Omission = "filtered"
	LFS      Omission = "lfs"
)

const (
	largestFile = 256 << 10
	mostBytes   = 4 << 20
	mostFiles   = 200
)

// Version is what one side has at a path.
type Version struct {
	Exists  bool     `json:"exists"`
	Size    int64    `json:"size"`
	Text    string   `json:"text"`
	Omitted Omission `json:"omitted,omitempty"`
	// Stored is set for a file that is binary or huge, and so may be a picture.
	Stored *Stored `json:"stored,omitempty"`
}

// Read reads the version that a tree has at a path.
func Read(s Source, tree object.Hash, path string) (Version, error) {
	entry, err := object.Lookup(s.Store, tree, path)
	if err != nil {
		return Version{}, err
	}
	return s.read(tree, path, entry)
}

func (s Source) read(tree object.Hash, path string, entry object.Entry) (Version, error) {
	v := Version{Exists: entry.Exists()}
	if !v.Exists {
		return v, nil
	} else if entry.Mode == object.Dir || entry.Mode == object.Submodule {
		v.Omitted = Binary
		return v, nil
	}
	filter, err := s.Contents.Filter(tree, path)
	if err == nil {
		v.Size, err = s.Store.Size(entry.Hash)
	}
	var data []byte
	if err == nil && filter != merge.LFS && v.Size <= largestFile {
		data, err = s.Contents.Read(tree, path, entry.Hash)
		v.Size = int64(len(data))
	}
	switch {
	case errors.Is(err, object.ErrFilter):
		v.Omitted = Filtered
	case err != nil:
		return v, err
	case filter == merge.LFS:
		v.Omitted = LFS
	case v.Size > largestFile:
		v.Omitted = Huge
	case merge.IsBinary(data) || !utf8.Valid(data):
		v.Omitted = Binary
	default:
		v.Text = string(data)
	}
	if v.Omitted == Huge || v.Omitted == Binary {
		v.Stored = &Stored{tree, path, entry.Hash}
	}
	return v, nil
}

// smallContents reads no file that is too big to show, so a huge one is renamed only if its bytes are the same.
type smallContents struct {
	object.Contents
	store Store
}

func (c smallContents) Read(tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	size, err := c.store.Size(blob)
	if err != nil || size > largestFile {
		return nil, cmp.Or(err, object.ErrFilter)
	}
	return c.Contents.Read(tree, path, blob)
}

// Status is what happened to a file.
type Status string

// The statuses.
const (
	Added   Status = "added"
	Removed Status = "removed"
	Changed Status = "changed"
	Renamed Status = "renamed"
)

// File is the change to one file. From is its earlier path, if it was renamed. Hunks is Diff as data.
type File struct {
	Path    string   `json:"path"`
	From    string   `json:"from,omitempty"`
	Status  Status   `json:"status"`
	Diff    string   `json:"diff"`
	Hunks   []Hunk   `json:"hunks"`
	Omitted Omission `json:"omitted,omitempty"`
	// Before and After are the versions that may be pictures.
	Before *Stored `json:"before,omitempty"`
	After  *Stored `json:"after,omitempty"`
}

type pair struct {
	from, to      string
	before, after Version
}

// Set is changes with their contents. It no longer needs the store, so any goroutine may compare them.
type Set []pair

// Load reads the contents of changes between two trees, up to a budget. A rename is one change.
func Load(s Source, from, to object.Hash, changes []object.Change) (set Set, err error) {
	moves, err := merge.Renames(s.Store, smallContents{s.Contents, s.Store}, from, to, changes)
	if err != nil {
		return nil, err
	}
	moved := map[string]object.Change{} // The removal, by the path that the file went to.
	for _, change := range changes {
		if target := moves[change.Path]; target != "" {
			moved[target] = change
		}
	}
	left := mostBytes
	for _, change := range changes {
		if moves[change.Path] != "" {
			continue
		}
		old := cmp.Or(moved[change.Path], change)
		p := pair{old.Path, change.Path, Version{Exists: old.From.Exists()}, Version{Exists: change.To.Exists()}}
		switch {
		case p.from != p.to && old.From.Hash == change.To.Hash:
		case len(set) >= mostFiles || left <= 0:
			p.after.Omitted = TooMany
		default:
			if p.before, err = s.read(from, p.from, old.From); err != nil {
				return nil, err
			}
			if p.after, err = s.read(to, p.to, change.To); err != nil {
				return nil, err
			}
		}
		set, left = append(set, p), left-len(p.before.Text)-len(p.after.Text)
	}
	return set, nil
}

// Files gives each change's diff.
func (s Set) Files() []File {
	files := make([]File, len(s))
	for i, p := range s {
		files[i] = Compare(p.from, p.to, p.before, p.after)
	}
	return files
}

// Compare gives the diff from one version to another.
func Compare(from, to string, before, after Version) File {
	file := File{Path: to, Status: Changed, Hunks: []Hunk{}, Omitted: cmp.Or(before.Omitted, after.Omitted)}
	file.Before, file.After = before.Stored, after.Stored
	labels := [2]string{"a/" + oplog.OneLine(from), "b/" + oplog.OneLine(to)}
	switch {
	case !before.Exists:
		file.Status, labels[0] = Added, "/dev/null"
	case !after.Exists:
		file.Status, labels[1] = Removed, "/dev/null"
	case from != to:
		file.Status, file.From = Renamed, from
	}
	if file.Omitted == "" {
		file.Diff = udiff.Unified(labels[0], labels[1], before.Text, after.Text)
		file.Hunks = hunksOf(file.Diff)
	}
	return file
}
