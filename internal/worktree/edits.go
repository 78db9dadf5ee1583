package worktree

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/filter"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// Edit is a path where the files or the index differ from the branch.
type Edit struct {
	Path string
	// Head is the branch's entry. Staged is the index's, if that differs and is a file.
	Head, Staged object.Entry
	// Behind means that the file is deferred: Head is then the older version that it started from.
	Behind bool
	// Gone means that the path leaves the branch. Untracked adds that its file stays on every machine's disk, since
	// git was told to stop tracking it and the brain ignores it.
	Gone, Untracked bool
	// OutOfSight means that git takes the path for gone, or for a new link, while nobody has removed a file.
	OutOfSight bool
	// InLFS means that a big file is stored outside git.
	InLFS    bool
	Size     int64
	Modified time.Time

	// Entry is what Capture stored. Err is why the file cannot be looked at or stored.
	Entry object.Entry
	Err   error
}

// ErrUnmerged means that git left conflict markers in some file, as after a `git stash pop` that clashed.
var ErrUnmerged = errors.New("git has unmerged paths")

// Edits lists what `git status` does, and the deferred files that may have been edited. It leaves out litter, nested
// repositories, cloud placeholders and paths that this file system cannot hold.
func (t *Tree) Edits(tree object.Hash) ([]Edit, error) {
	t.listed, _ = t.AtWork(t.BranchRef())
	traits, err := t.Traits()
	if err != nil {
		return nil, err
	}
	edits, placeholders, err := t.status()
	if err != nil {
		return nil, err
	}
	for _, d := range t.mover.Deferred() {
		delete(edits, d.Path)
		if d.Why == Filtering || d.Why == Held && d.Obstacle == d.Path {
			edits[d.Path] = Edit{Path: d.Path, Head: d.Holds, Behind: true}
		}
	}
	var respelled map[string]bool
	if traits.IgnoresCase {
		if err := t.addRespelled(tree, ".", edits); err != nil {
			return nil, err
		}
		respelled = arriving(edits)
	}
	var list []Edit
	namesakes, above, links := newNamesakes(t), map[string]string{}, map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		if note.IsLocalOnly(name) || note.Unsafe(name) || !t.disk.Supports(name) {
			continue
		}
		edit, info := t.stat(edits[name])
		if file := t.mover.fileAbove(name, above); file != "" {
			link, _ := t.disk.Lstat(file)
			edit.Gone, edit.OutOfSight = true, link != nil && !link.Mode().IsRegular()
			links[file] = edit.OutOfSight
		} else if edit.Gone && info != nil && !info.IsDir() && !respelled[note.Fold(name)] { // taken out of the index
			edit.Untracked = note.IsLitter(name) || t.brainIgnores(name)
			edit.OutOfSight = !edit.Untracked
		}
		hidden := info != nil && disk.IsPlaceholder(info) || edit.Gone && (edit.Behind || placeholders[name])
		if traits.IgnoresCase && !edit.Gone && !hidden {
			if hidden, err = t.shadowed(namesakes, tree, name); err != nil {
				return nil, err
			}
		}
		if !hidden {
			list = append(list, edit)
		}
	}
	for i, edit := range list {
		list[i].OutOfSight = edit.OutOfSight || links[edit.Path]
	}
	return list, nil
}

// status asks git for the edits, and for the paths that have a cloud's placeholder in their stead.
func (t *Tree) status() (edits map[string]Edit, placeholders map[string]bool, err error) {
	out, err := t.Filters.Off().Run(context.Background(), "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames",
		"--ignore-submodules=all")
	edits, placeholders = map[string]Edit{}, map[string]bool{}
	for record := range strings.SplitSeq(out, "\x00") {
		switch fields := strings.SplitN(record, " ", 9); fields[0] {
		case "u":
			return nil, nil, ErrUnmerged
		case "1":
			edit := Edit{Path: fields[8], Head: parseEntry(fields[3], fields[6]), Gone: fields[1][0] == 'D'}
			if staged := parseEntry(fields[4], fields[7]); staged != edit.Head && staged.Mode.IsFile() {
				edit.Staged = staged
			}
			if fields[2][0] != 'S' {
				edits[edit.Path] = edit
			}
			if fields[1] == ".D" {
				t.placeholders(path.Dir(edit.Path), placeholders)
			}
		case "?":
			if name := record[2:]; !note.IsLitter(name) && !strings.HasSuffix(name, "/") {
				edits[name] = Edit{Path: name, Head: edits[name].Head}
			}
		}
	}
	return edits, placeholders, err
}

// placeholders adds the files that have a cloud's placeholder in the folder. It looks on the disk, since a
// placeholder that git ignores stands for its file all the same.
func (t *Tree) placeholders(dir string, found map[string]bool) {
	if found[dir+"/"] {
		return
	}
	found[dir+"/"] = true
	names, _ := t.disk.List(dir)
	for _, name := range names {
		if file, is := note.PlaceholderOf(path.Join(dir, name)); is {
			found[file] = true
		}
	}
}

// brainIgnores reports whether the brain's own .gitignore files leave the path out, as they will on every machine.
func (t *Tree) brainIgnores(name string) bool {
	ignored, _ := t.Filters.SharedOnDisk().Ignored(name)
	return ignored
}

// shadowed reports whether the file at the path is really that of a namesake in the tree.
func (t *Tree) shadowed(n *namesakes, tree object.Hash, name string) (bool, error) {
	others, err := n.of(tree, name)
	if len(others) == 0 {
		return false, err
	}
	names, err := t.disk.List(path.Dir(name))
	return !slices.Contains(names, path.Base(name)), err
}

func (t *Tree) stat(edit Edit) (Edit, fs.FileInfo) {
	info, err := t.disk.Lstat(edit.Path)
	switch {
	case absent(err) || err == nil && info.IsDir():
		edit.Gone = true
		// A removal has no date of its own, but the nearest folder that is left has one.
		for dir := edit.Path; dir != "." && edit.Modified.IsZero(); {
			dir = path.Dir(dir)
			if info, err := t.disk.Lstat(dir); err == nil {
				edit.Modified = info.ModTime()
			}
		}
	case err != nil:
		edit.Gone, edit.Err = false, err
	default:
		edit.Size, edit.Modified = info.Size(), info.ModTime()
	}
	if edit.Size > filter.InMemory {
		conversion, _ := t.Filters.For(t.Filters.OnDisk(), edit.Path)
		edit.InLFS = conversion.Filter == filter.LFS
	}
	return edit, info
}

// Unchanged reports whether each of the paths surely holds what the tree does, which spares a `git status`.
func (t *Tree) Unchanged(tree object.Hash, paths []string) bool {
	traits, err := t.Traits()
	return err == nil && !slices.ContainsFunc(paths, func(name string) bool {
		entry, err := object.Lookup(t, tree, name)
		info, statErr := t.disk.Lstat(name)
		switch {
		case err != nil || path.Base(name) == ".gitignore":
			return true
		case !entry.Exists():
			return !absent(statErr) && !note.IsLitter(name)
		case statErr != nil || info.Size() > filter.InMemory:
			return true
		}
		bytes, _, err := sum(t.disk, name)
		return err != nil || entry != object.Entry{Mode: traits.mode(info, entry.Mode), Hash: bytes}
	})
}
