package worktree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// Edit is a path where the files or the index differ from the branch.
type Edit struct {
	Path string
	// Head is the branch's entry. Staged is the index's, if that differs and is a file.
	Head, Staged object.Entry
	// Gone means that the file is known to be removed, or that git was told to stop tracking it.
	Gone     bool
	Size     int64
	Modified time.Time
	// Err is why the file cannot be looked at.
	Err error
}

// ErrUnmerged means that git left conflict markers in some file, as after a `git stash pop` that clashed.
var ErrUnmerged = errors.New("git has unmerged paths")

// Edits lists what `git status` does, without litter, nested repositories and paths that cannot be held.
func (t *Tree) Edits(tree object.Hash) ([]Edit, error) {
	settings, err := t.Settings()
	if err != nil {
		return nil, err
	}
	t.listed, _ = t.AtWork(t.BranchRef())
	out, err := t.Git.Run(context.Background(), "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	edits := map[string]Edit{}
	for record := range strings.SplitSeq(out, "\x00") {
		switch fields := strings.SplitN(record, " ", 9); fields[0] {
		case "u":
			return nil, ErrUnmerged
		case "1":
			edit := Edit{Path: fields[8], Head: parseEntry(fields[3], fields[6]), Gone: fields[1][0] == 'D'}
			if staged := parseEntry(fields[4], fields[7]); staged != edit.Head && staged.Mode.IsFile() {
				edit.Staged = staged
			}
			if fields[2][0] != 'S' {
				edits[edit.Path] = edit
			}
		case "?":
			name := record[2:]
			if edit, untracked := edits[name]; untracked && !note.IsLitter(name) {
				edit.Gone = false
				edits[name] = edit
			} else if !untracked && !note.IsLitter(name) && !strings.HasSuffix(name, "/") {
				edits[name] = Edit{Path: name}
			}
		}
	}
	var list []Edit
	namesakes, folders := t.namesakes(), map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(edits)) {
		if note.IsLocalOnly(name) || note.Unsafe(name) || slices.Contains(t.UnsupportedPaths(), name) || t.illegal(name) {
			continue
		}
		edit := t.stat(edits[name], folders)
		if settings.Bool("core.ignorecase", false) && !edit.Gone {
			if shadowed, err := t.shadowed(namesakes, tree, name); err != nil {
				return nil, err
			} else if shadowed {
				continue
			}
		}
		list = append(list, edit)
	}
	return list, nil
}

// shadowed reports whether the file at the path is really that of a namesake in the tree.
func (t *Tree) shadowed(n *namesakes, tree object.Hash, name string) (bool, error) {
	others, err := n.of(tree, name)
	if len(others) == 0 {
		return false, err
	}
	entries, err := os.ReadDir(t.abs(path.Dir(name)))
	return !slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == path.Base(name) }), err
}

func (t *Tree) stat(edit Edit, folders map[string]string) Edit {
	info, err := os.Lstat(t.abs(edit.Path))
	switch {
	case absent(err) || err == nil && info.IsDir() || t.fileAbove(edit.Path, folders) != "":
		edit.Gone = true
		// A removal has no date of its own, but the nearest folder that is left has one.
		for dir := edit.Path; dir != "." && edit.Modified.IsZero(); {
			dir = path.Dir(dir)
			if info, err := os.Lstat(t.abs(dir)); err == nil {
				edit.Modified = info.ModTime()
			}
		}
	case err != nil:
		edit.Gone, edit.Err = false, err
	default:
		edit.Size, edit.Modified = info.Size(), info.ModTime()
	}
	return edit
}

// ErrBeingWritten is a big file that is not all there yet.
var ErrBeingWritten = errors.New("the file is still being written")

const (
	bigFile = 1 << 20
	// longestWrite is how long after its last change a big file that is kept open counts as being written.
	longestWrite = time.Minute
)

// readWhole reads an edit's file. A big one must be closed, and as long as when the edit was listed and judged
// by its size: one slow write keeps the date of its start, so the file looks quiet while it grows.
func (t *Tree) readWhole(edit Edit) ([]byte, fs.FileInfo, error) {
	file := t.abs(edit.Path)
	if info, err := os.Lstat(file); err == nil && info.Size() > bigFile {
		if open, _ := disk.InUse(file); info.Size() != edit.Size || open && time.Since(info.ModTime()).Abs() < longestWrite {
			return nil, nil, ErrBeingWritten
		}
	}
	data, info, err := t.read(file)
	if len(data) > bigFile && int64(len(data)) != edit.Size {
		return nil, nil, ErrBeingWritten
	}
	return data, info, err
}

// Capture stores the files as git would, and returns their entries; one that is gone has the zero Entry.
// A file that cannot be read gets its Err set. It returns repo.ErrBusy if git was at work since Edits began.
func (t *Tree) Capture(edits []Edit) ([]object.Entry, error) {
	f, err := t.filters()
	if err != nil {
		return nil, err
	}
	entries := make([]object.Entry, len(edits))
	for i, edit := range edits {
		if edit.Gone || edit.Err != nil {
			continue
		}
		data, info, err := t.readWhole(edit)
		if err != nil {
			edits[i].Err = err
			continue
		}
		had := edit.Head.Mode
		if edit.Staged.Exists() {
			had = edit.Staged.Mode
		}
		entries[i].Mode = f.mode(info, had)
		if entries[i].Hash, err = f.clean(edit.Path, data, entries[i].Mode == object.Symlink); err != nil {
			edits[i].Err = fmt.Errorf("git cannot store it: %w", err)
		} else if len(data) > bigFile { // many attachments at once must not all wait in memory
			if err := t.Keep(entries[i].Hash); err != nil {
				return nil, err
			}
		}
	}
	// A reset changes the files long before the guard puts them back, and that is nobody's edit.
	if state, busy := t.AtWork(t.BranchRef()); len(edits) > 0 && (busy || state != t.listed) {
		return nil, fmt.Errorf("%w: git is changing the index or the branch", repo.ErrBusy)
	}
	return entries, nil
}

// Unchanged reports whether each of the paths surely holds what the tree does, which spares a `git status`.
func (t *Tree) Unchanged(tree object.Hash, paths []string) bool {
	f, err := t.filters()
	return err == nil && !slices.ContainsFunc(paths, func(name string) bool {
		entry, err := object.Lookup(t, tree, name)
		if err != nil || path.Base(name) == ".gitignore" {
			return true
		}
		if !entry.Exists() {
			_, err := os.Lstat(t.abs(name))
			return !absent(err) && !note.IsLitter(name)
		}
		data, info, err := t.read(t.abs(name))
		return err != nil || entry != object.Entry{Mode: f.mode(info, entry.Mode), Hash: object.Sum(object.KindBlob, data)}
	})
}
