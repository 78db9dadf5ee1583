package merge

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"cabecao-node/internal/object"
)

// LFS is the filter of files that are never read: they are large, and may have to be downloaded.
const LFS = "lfs"

// readContent is Contents.Read, but an LFS file gives ErrFilter.
func readContent(contents object.Contents, tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	filter, err := contents.Filter(tree, path)
	if err != nil {
		return nil, err
	}
	if filter == LFS {
		return nil, fmt.Errorf("%s is kept in LFS: %w", path, object.ErrFilter)
	}
	return contents.Read(tree, path, blob)
}

// unlessFilter drops the error of a filter, which makes a clash of one file and stops nothing else.
func unlessFilter(err error) error {
	if errors.Is(err, object.ErrFilter) {
		return nil
	}
	return err
}

func isAttributes(name string) bool { return path.Base(name) == ".gitattributes" }

// filterFor gives the filter that new content at a path goes through, and a tree that has it. It is the
// result's, or else that of either side: what one of them encrypts is never stored as plain text.
func (r *Result) filterFor(name string) (filter string, tree object.Hash, err error) {
	for _, tree = range slices.Compact([]object.Hash{r.attributes, r.ours.tree, r.theirs.tree}) {
		if filter, err = r.contents.Filter(tree, name); filter != "" || err != nil {
			return filter, tree, err
		}
	}
	return "", r.attributes, nil
}

func (r *Result) write(name string, mode object.Mode, content []byte) (File, error) {
	filter, tree, err := r.filterFor(name)
	if err != nil {
		return File{}, err
	}
	if filter == LFS {
		return File{}, fmt.Errorf("%s is kept in LFS: %w", name, object.ErrFilter)
	}
	blob, err := r.contents.Write(tree, name, content)
	if err != nil {
		return File{}, err
	}
	return File{name, object.Entry{Mode: mode, Hash: blob}}, nil
}

// place gives a file of some tree as it is to stand at a path of the result, converted if the filter differs.
func (r *Result) place(tree object.Hash, f File, name string) (File, error) {
	if !f.Mode.IsFile() {
		return f, nil
	}
	had, errHad := r.contents.Filter(tree, f.Path)
	has, errHas := r.contents.Filter(r.attributes, name)
	if err := errors.Join(errHad, errHas); err != nil {
		return File{}, err
	}
	if had == has {
		return File{name, f.Entry}, nil
	}
	content, err := readContent(r.contents, tree, f.Path, f.Hash)
	if err != nil {
		return File{}, err
	}
	return r.write(name, f.Mode, content)
}

// saferPath chooses between the two paths that a file was moved to: the one with a filter, or else the first.
func (r *Result) saferPath(a, b string) (string, error) {
	first, second := min(a, b), max(a, b)
	filter, _, err := r.filterFor(first)
	if filter != "" || err != nil {
		return first, err
	}
	if filter, _, err = r.filterFor(second); filter != "" {
		return second, err
	}
	return first, err
}

// refilter converts the files that only one side changed, if the other changed which filter they have.
func (r *Result) refilter(which Side) error {
	own, other := r.sides(which)
	if !slices.ContainsFunc(slices.Collect(maps.Keys(other.changes)), isAttributes) {
		return nil
	}
	movedHere := own.moves.Reversed()
	for _, name := range slices.Sorted(maps.Keys(own.changes)) {
		change := own.changes[name]
		if other.changed(name) || movedHere[name] != "" {
			continue
		}
		f, err := r.place(own.tree, file(name, change.To), name)
		switch {
		case err == nil:
			r.edits[name] = f.Entry
		case unlessFilter(err) != nil:
			return err
		default:
			c := Clash{file(name, change.From), file(name, change.To), file(name, change.From)}
			if which == Theirs {
				c.Ours, c.Theirs = c.Theirs, c.Ours
			}
			delete(r.edits, name)
			r.Clashes = append(r.Clashes, c)
		}
	}
	return nil
}
