// Package patch shows changes to files as unified diffs. A file that is binary or huge is named, not shown.
package patch

import (
	"cmp"
	"strings"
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

// The omissions. Binary covers any text that is not UTF-8, and TooMany the files past one diff's budget.
const (
	Binary  Omission = "binary"
	Huge    Omission = "huge"
	TooMany Omission = "too_many"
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
	var err error
	if v.Size, err = s.Store.Size(entry.Hash); err != nil || v.Size > largestFile {
		v.Omitted = Huge
		return v, err
	}
	data, err := s.Contents.Read(tree, path, entry.Hash)
	if merge.IsBinary(data) || !utf8.Valid(data) {
		v.Omitted = Binary
	} else {
		v.Text = string(data)
	}
	return v, err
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

// File is the change to one file. From is its earlier path, if it was renamed.
type File struct {
	Path    string   `json:"path"`
	From    string   `json:"from,omitempty"`
	Status  Status   `json:"status"`
	Diff    string   `json:"diff"`
	Omitted Omission `json:"omitted,omitempty"`
}

type pair struct {
	object.Change
	before, after Version
}

// Set is changes with their contents. It no longer needs the store, so any goroutine may compare them.
type Set []pair

// Load reads the contents of changes between two trees, up to a budget.
func Load(s Source, from, to object.Hash, changes []object.Change) (set Set, err error) {
	set, left := make(Set, len(changes)), mostBytes
	for i, change := range changes {
		p := pair{change, Version{Exists: change.From.Exists(), Omitted: TooMany}, Version{Exists: change.To.Exists(), Omitted: TooMany}}
		if i < mostFiles && left > 0 {
			if p.before, err = s.read(from, change.Path, change.From); err != nil {
				return nil, err
			}
			if p.after, err = s.read(to, change.Path, change.To); err != nil {
				return nil, err
			}
		}
		set[i], left = p, left-len(p.before.Text)-len(p.after.Text)
	}
	return set, nil
}

// Files gives each change's diff. A rename is one file.
func (s Set) Files() []File {
	files, renames, moved := []File{}, s.renames(), map[int]bool{}
	for _, from := range renames {
		moved[from] = true
	}
	for i, p := range s {
		from, renamed := renames[i]
		switch {
		case renamed && s[from].From.Hash == p.To.Hash:
			files = append(files, File{Path: p.Path, From: s[from].Path, Status: Renamed})
		case renamed:
			files = append(files, Compare(s[from].Path, p.Path, s[from].before, p.after))
		case !moved[i]:
			files = append(files, Compare(p.Path, p.Path, p.before, p.after))
		}
	}
	return files
}

// Compare gives the diff from one version to another.
func Compare(from, to string, before, after Version) File {
	file := File{Path: to, Status: Changed, Omitted: cmp.Or(before.Omitted, after.Omitted)}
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
	}
	return file
}

// Join returns a text with every line of both: the shared ones once and, where they differ, a's and then b's.
func Join(a, b string) string {
	ended := func(text string) string {
		if text == "" || strings.HasSuffix(text, "\n") {
			return text
		}
		return text + "\n"
	}
	a, b = ended(a), ended(b)
	var joined strings.Builder
	at := 0
	for _, edit := range udiff.Lines(a, b) {
		joined.WriteString(a[at:edit.End])
		joined.WriteString(edit.New)
		at = edit.End
	}
	return joined.String() + a[at:]
}
