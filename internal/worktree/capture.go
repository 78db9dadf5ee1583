package worktree

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"time"

	"cabecao-node/internal/filter"
	"cabecao-node/internal/gitrules"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

const (
	bigFile = 1 << 20
	// longestWrite is how long after its last change a big file that is kept open counts as being written.
	longestWrite = time.Minute
)

// capturedFile is how a file looked when it was found to hold a blob.
type capturedFile struct {
	blob object.Hash
	info fs.FileInfo
}

// Capture stores the files as git would, and sets each edit's Entry or Err. The errors of package filter say that
// a file is still being written, or that its filter is running or cannot run. Tree is the branch's.
// It returns repo.ErrBusy if git was at work since Edits began.
func (t *Tree) Capture(tree object.Hash, edits []Edit) error {
	traits, err := t.Traits()
	if err != nil {
		return err
	}
	rules := t.Filters.OnDisk()
	t.captured = map[string]capturedFile{}
	for i, edit := range edits {
		if edit.Gone || edit.Err != nil {
			continue
		}
		info, blob, err := t.capture(tree, rules, edit)
		if err != nil {
			edits[i].Err = err
			continue
		}
		t.captured[edit.Path] = capturedFile{blob, info}
		edits[i].Entry = object.Entry{Mode: traits.mode(info, cmp.Or(edit.Staged.Mode, edit.Head.Mode)), Hash: blob}
		edits[i].Size, edits[i].Modified = info.Size(), info.ModTime()
		if info.Size() > bigFile { // many attachments at once must not all wait in memory
			if err := t.Keep(blob); err != nil {
				return err
			}
		}
	}
	if len(edits) == 0 {
		return nil
	}
	// A reset changes the files long before the guard puts them back, and that is nobody's edit.
	if state, busy := t.AtWork(t.BranchRef()); busy || state != t.listed {
		return cmp.Or(t.ClearLocks(t.BranchRef()), fmt.Errorf("%w: git is changing the index or the branch", repo.ErrBusy))
	}
	return nil
}

func (t *Tree) capture(tree object.Hash, rules *gitrules.Rules, edit Edit) (fs.FileInfo, object.Hash, error) {
	info, err := t.disk.Lstat(edit.Path)
	if err != nil {
		return nil, object.Hash{}, err
	}
	// A big file must be closed, and as long as when it was judged by its size: one slow write keeps the date
	// of its start, so the file looks quiet while it grows.
	if info.Size() > bigFile {
		open, _ := t.disk.InUse(edit.Path)
		if info.Size() != edit.Size || open && time.Since(info.ModTime()).Abs() < longestWrite {
			return nil, object.Hash{}, filter.ErrChanged
		}
	}
	conversion, err := t.Filters.For(rules, edit.Path)
	if err == nil && conversion.Filter == "" {
		err = t.checkUnfiltered(tree, rules, edit.Path)
	}
	if err != nil {
		return nil, object.Hash{}, err
	}
	blob, err := t.store(conversion, edit.Path, info, edit.Head.Hash)
	return info, blob, err
}

// ErrFilterDropped is a file that the branch gives a filter, and the .gitattributes on the disk do not.
var ErrFilterDropped = fmt.Errorf("%w: the change to .gitattributes that drops it is not committed", object.ErrFilter)

// checkUnfiltered refuses a file that has no filter, but whose text is meant to go through one.
func (t *Tree) checkUnfiltered(tree object.Hash, rules *gitrules.Rules, name string) error {
	if inBranch, err := t.Filters.Filter(tree, name); inBranch != "" || err != nil {
		return cmp.Or(err, ErrFilterDropped)
	}
	original, isCopy := note.CopyOf(name)
	if !isCopy {
		return nil
	}
	conversion, err := t.Filters.For(rules, original)
	if conversion.Filter != "" && conversion.Filter != filter.LFS {
		return fmt.Errorf("%w: .gitattributes gives it to the note, but not to this conflict copy of it", object.ErrFilter)
	}
	return err
}

// StillHold reports whether the captured files look as they did. What another program wrote under its lock, and
// then took back, is nobody's edit.
func (t *Tree) StillHold(edits []Edit) bool {
	return !slices.ContainsFunc(edits, func(edit Edit) bool {
		now, _ := t.disk.Lstat(edit.Path)
		if edit.Gone {
			return now != nil && !now.IsDir() && !edit.Untracked && !edit.OutOfSight
		}
		return now == nil || now.Size() != edit.Size || !now.ModTime().Equal(edit.Modified)
	})
}
