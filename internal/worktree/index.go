package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/index"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// indexInfo is the input of `git update-index -z --index-info`, removals first.
func indexInfo(entries map[string]object.Entry) []byte {
	info := []byte{}
	for _, exists := range []bool{false, true} {
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			if entry := entries[name]; entry.Exists() == exists {
				info = fmt.Appendf(info, "%o %s\t%s\x00", entry.Mode, entry.Hash, name)
			}
		}
	}
	return info
}

func parseEntry(mode, hash string) object.Entry {
	m, _ := strconv.ParseUint(mode, 8, 32)
	h, _ := object.ParseHash(hash)
	return object.Entry{Mode: object.Mode(m), Hash: h}
}

// Staged lists what the index holds that the commit does not.
func (t *Tree) Staged(head object.Hash) ([]object.Change, error) {
	key := head.String() + repo.Stamp(t.IndexFile())
	if key == t.staged.key {
		return t.staged.changes, nil
	}
	if commit, err := object.ReadCommit(t, head); err == nil && index.Holds(t.IndexFile(), commit.Tree) {
		t.staged.key, t.staged.changes = key, nil
		return nil, nil
	}
	out, err := t.Git.Run(context.Background(), "diff-index", "--cached", "--raw", "-z", "--no-renames", "--no-abbrev",
		"--ita-invisible-in-index", head.String(), "--")
	if err != nil {
		return nil, err
	}
	var changes []object.Change
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		if raw := strings.Fields(strings.TrimPrefix(fields[0], ":")); len(raw) == 5 {
			changes = append(changes, object.Change{Path: fields[1], From: parseEntry(raw[0], raw[2]), To: parseEntry(raw[1], raw[3])})
		}
	}
	t.staged.key, t.staged.changes = key, changes
	return changes, nil
}

// finish brings the index, the branch and the mark to where the files already are.
func (t *Tree) finish(p *plan, target object.Hash) error {
	m := p.Move
	entries, err := t.indexEntries(p, target)
	if err != nil {
		return err
	}
	if err := errors.Join(t.saveStaged(m, entries), t.setUnheld(p.unheld), t.Faults.At(fault.WriteIndex)); err != nil {
		return err
	}
	var group errgroup.Group
	if len(p.unheld) > 0 || !(index.Update{File: t.IndexFile(), Root: t.Root, Entries: entries, Tree: target, Has: t.has}).Apply() {
		if err := t.updateIndex(indexInfo(entries), "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		group.Go(func() error { return t.refresh(entries, p.unheld) })
	}
	err = t.Faults.At(fault.MoveBranch)
	if err == nil && m.From != m.To {
		err = t.UpdateRefs(m.Reason, fmt.Sprintf("update %s %s %s", t.BranchRef(), m.To, m.From))
	}
	if err = errors.Join(err, group.Wait()); err != nil {
		return err
	}
	if err := errors.Join(t.publish(m), t.Faults.At(fault.FinishMove)); err != nil {
		return err
	}
	return p.retire()
}

func (t *Tree) has(name string, blob object.Hash) bool {
	data, _, err := t.read(t.abs(name))
	return err == nil && object.Sum(object.KindBlob, data) == blob
}

// publish sets the mark, which follows the branch: ahead of it, it would look like a rewind.
func (t *Tree) publish(m Move) error {
	if m.Publish.IsZero() {
		return nil
	}
	if err := t.FlushRef(t.BranchRef()); err != nil {
		return err
	}
	return t.SetMark(repo.Published, m.Publish)
}

func (p *plan) retire() error {
	return os.Rename(filepath.Join(p.dir, unfinishedPlan), filepath.Join(p.dir, finishedPlan))
}

// indexEntries is what the index must hold for each path that the move bears on.
func (t *Tree) indexEntries(p *plan, target object.Hash) (map[string]object.Entry, error) {
	from, err := object.ReadCommit(t, p.Move.From)
	if err != nil {
		return nil, err
	}
	changes, err := object.Diff(t, from.Tree, target)
	entries := map[string]object.Entry{}
	for _, c := range changes {
		entries[c.Path] = c.To
	}
	for _, name := range slices.Concat(p.Move.Taken, t.UnsupportedPaths()) {
		if _, known := entries[name]; !known && err == nil {
			if entries[name], err = object.Lookup(t, target, name); entries[name].Mode == object.Dir {
				entries[name] = object.Entry{}
			}
		}
	}
	return entries, err
}

// saveStaged writes, as conflict copies, the staged versions that the new entries are about to replace.
func (t *Tree) saveStaged(m Move, entries map[string]object.Entry) error {
	staged, err := t.Staged(m.From)
	for _, c := range staged {
		entry, replaced := entries[c.Path]
		if !replaced || entry.Hash == c.To.Hash || !c.To.Mode.IsFile() || slices.Contains(m.Taken, c.Path) {
			continue
		}
		data, err := object.ReadBlob(t, c.To.Hash)
		if err != nil {
			return err
		}
		if err := t.setAside(c.Path, func(file string) error { return create(file, c.To.Mode, data) }); err != nil {
			return err
		}
	}
	return err
}

// updateIndex runs a git command that writes the index, waiting a moment for whoever else is doing so.
func (t *Tree) updateIndex(stdin []byte, args ...string) (err error) {
	for wait := time.Millisecond; wait < 200*time.Millisecond; wait *= 2 {
		err = t.PastLocks(func() error {
			_, err := t.Git.Pipe(context.Background(), stdin, args...)
			return err
		})
		if !errors.Is(err, repo.ErrBusy) {
			break
		}
		time.Sleep(wait)
	}
	return err
}

// refresh records the new files' dates in the index: without them git takes the files for changed.
func (t *Tree) refresh(entries map[string]object.Entry, unheld []string) error {
	if len(unheld) > 0 {
		if err := t.updateIndex([]byte(strings.Join(unheld, "\x00")+"\x00"), "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
			return err
		}
	}
	var paths []string
	for name, entry := range entries {
		if entry.Exists() && !slices.Contains(unheld, name) {
			paths = append(paths, name)
		}
	}
	// Only speed hangs on this, and git makes up for it with its next refresh.
	switch {
	case len(paths) > 50: // git matches each path against the whole index
		_ = t.updateIndex(nil, "update-index", "-q", "--unmerged", "--refresh")
	case len(paths) > 0:
		_ = t.updateIndex(nil, append([]string{"add", "--refresh", "--"}, paths...)...)
	}
	return nil
}

// PutBack takes the index and the files back to HEAD after git, on its way to a reset that is then
// refused, has moved either of them to target.
func (t *Tree) PutBack(ctx context.Context, target object.Hash) error {
	if _, err := t.Git.Run(ctx, "read-tree", "-m", "-u", target.String(), "HEAD"); err == nil {
		return nil
	}
	// A mixed reset has moved only the index.
	_, err := t.Git.Run(ctx, "read-tree", "-m", "-i", target.String(), "HEAD")
	_, _ = t.Git.Run(ctx, "update-index", "-q", "--refresh")
	return err
}
