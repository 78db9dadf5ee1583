package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// holdable lists the changes to make to files. Paths that this file system cannot hold go to the plan's
// unheld list instead, and those that it can hold again are among the changes.
func (t *Tree) holdable(p *plan, settings repo.Settings, target object.Hash) ([]object.Change, error) {
	changes, err := object.Diff(t, p.Move.Files, target)
	if err != nil {
		return nil, err
	}
	waiting := map[string]bool{}
	for _, name := range t.UnsupportedPaths() {
		entry, err := object.Lookup(t, target, name)
		if err != nil {
			return nil, err
		}
		changes = slices.DeleteFunc(changes, func(c object.Change) bool { return c.Path == name })
		if entry.Exists() && entry.Mode != object.Dir {
			changes = append(changes, object.Change{Path: name, To: entry})
		}
	}
	var unsafe []string
	for _, c := range changes {
		waiting[c.Path] = !c.From.Exists()
		if note.Unsafe(c.Path) || c.To.Mode == object.Symlink && note.Fold(path.Base(c.Path)) == ".gitmodules" {
			unsafe = append(unsafe, c.Path)
		}
	}
	if len(unsafe) > 0 {
		return nil, &UnsafeError{unsafe}
	}
	var held []object.Change
	namesakes := t.namesakes()
	for _, c := range changes {
		for _, side := range []*object.Entry{&c.From, &c.To} {
			if side.Mode == object.Submodule { // a nested repository is not the node's to change
				*side = object.Entry{}
			}
		}
		var others []string
		if !c.From.Exists() && settings.Bool("core.ignorecase", false) {
			if others, err = namesakes.of(target, c.Path); err != nil {
				return nil, err
			}
		}
		switch {
		case note.IsLocalOnly(c.Path) || t.illegal(c.Path) || slices.ContainsFunc(others, func(name string) bool { return !waiting[name] }):
			if c.To.Exists() {
				p.unheld = append(p.unheld, c.Path)
			}
		case c.From != c.To:
			held, waiting[c.Path] = append(held, c), false
		}
	}
	return held, nil
}

// inspect checks that each file holds what the move expects, and lists the swaps still to make.
func (f *filters) inspect(m Move, changes []object.Change, leave func(string) bool) ([]swap, error) {
	t := f.tree
	key := func(name string) string { return name }
	if f.settings.Bool("core.ignorecase", false) {
		key = note.Fold
	}
	going, folders := map[string]bool{}, map[string]string{}
	for _, c := range changes {
		if !c.To.Exists() {
			going[key(c.Path)] = true
		}
	}
	var swaps []swap
	var dirty []string
	for _, c := range changes {
		s := swap{Path: c.Path, to: c.To}
		if file := t.fileAbove(c.Path, folders); file != "" || c.To.Exists() && going[key(c.Path)] {
			// Nothing is read or written through a link: it could lead out of the work tree.
			switch {
			case !c.To.Exists():
			case file == "" || going[key(file)]:
				swaps = append(swaps, s)
			case leave != nil:
				swaps, going[key(file)] = append(swaps, swap{Path: file}, s), true
			default:
				dirty = append(dirty, file)
			}
			continue
		}
		data, info, err := t.read(t.abs(c.Path))
		expected := !c.From.Exists() || m.Missing
		switch {
		case absent(err) || errors.Is(err, errFolder) && (!c.To.Exists() || t.emptiesTo(c.Path, going, key)):
			// A file that someone else removed may have been renamed, so that edit is committed first.
			if !c.To.Exists() && (expected || leave != nil || !absent(err)) {
				continue
			}
		case errors.Is(err, errFolder):
			expected = false
		case err != nil:
			return nil, fmt.Errorf("reading %s: %w", c.Path, err)
		default:
			s.Old = object.Sum(object.KindBlob, data)
			blob := s.Old
			if blob != c.From.Hash && blob != c.To.Hash {
				if blob, err = f.clean(c.Path, data, info.Mode()&fs.ModeSymlink != 0); err != nil {
					return nil, err
				}
			}
			if blob == c.To.Hash && blob != c.From.Hash && f.mode(info, c.To.Mode) == c.To.Mode {
				continue
			}
			if expected = blob == c.From.Hash || blob == c.To.Hash; !expected {
				s.Old = object.Hash{} // so that Sweep keeps it
			}
		}
		switch {
		case expected || leave != nil && !leave(c.Path):
			swaps = append(swaps, s)
		case leave == nil:
			dirty = append(dirty, c.Path)
		}
	}
	if len(dirty) > 0 {
		return nil, &DirtyError{slices.Compact(dirty)}
	}
	return swaps, nil
}

// fileAbove returns the file or link that stands where the path needs a folder, if any.
func (t *Tree) fileAbove(name string, known map[string]string) string {
	dir := path.Dir(name)
	if dir == "." {
		return ""
	}
	file, ok := known[dir]
	if !ok {
		if file = t.fileAbove(dir, known); file == "" {
			if info, err := os.Lstat(t.abs(dir)); err == nil && !info.IsDir() {
				file = dir
			}
		}
		known[dir] = file
	}
	return file
}

// emptiesTo reports whether every file in the folder is going.
func (t *Tree) emptiesTo(dir string, going map[string]bool, key func(string) string) bool {
	return filepath.WalkDir(t.abs(dir), func(file string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(t.Root, file)
		if err == nil && !entry.IsDir() && !going[key(filepath.ToSlash(name))] {
			return errFolder
		}
		return err
	}) == nil
}

// mode is the mode that git would record for a file that had the given one.
func (f *filters) mode(info fs.FileInfo, had object.Mode) object.Mode {
	switch {
	case info.Mode()&fs.ModeSymlink != 0, had == object.Symlink && !f.settings.Bool("core.symlinks", true):
		return object.Symlink
	case !f.settings.Bool("core.filemode", true):
		if had.IsFile() {
			return had
		}
	case info.Mode()&0o100 != 0:
		return object.Executable
	}
	return object.Regular
}
