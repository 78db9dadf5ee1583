package worktree

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/index"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// anyName lets the index take names that Windows cannot hold, which git would leave out there, and so stage for
// deletion. No file is written under this setting.
const anyName = "core.protectNTFS=false"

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

// Finish implements Git.
func (t *Tree) Finish(m Move, want Index) error {
	if err := t.Faults.At(fault.WriteIndex); err != nil {
		return err
	}
	has := func(name string, blob object.Hash) bool {
		seen := want.Written[name]
		if captured := t.captured[name]; seen == nil && captured.blob == blob {
			seen = captured.info
		}
		if now, _ := t.disk.Lstat(name); seen != nil && sameStat(seen, now) && now.ModTime().Before(time.Now()) {
			return true
		}
		bytes, _, err := sum(t.disk, name)
		return err == nil && bytes == blob
	}
	var group errgroup.Group
	quick := index.Update{File: t.IndexFile(), Root: t.Root, Entries: want.Entries, Tree: want.Tree, Has: has}
	if len(want.Deferred) > 0 || !quick.Apply() {
		if err := t.updateIndex(indexInfo(want.Entries), "-c", anyName, "update-index", "-z", "--index-info"); err != nil {
			return err
		}
		group.Go(func() error { return t.refresh(want) })
	}
	t.captured = nil
	err := t.Faults.At(fault.MoveBranch)
	if err == nil && m.From != m.To {
		err = t.UpdateRefs(m.Reason, fmt.Sprintf("update %s %s %s", t.BranchRef(), m.To, m.From))
	}
	if err = errors.Join(err, group.Wait()); err != nil {
		return err
	}
	group.Go(func() error { return durable.Sync(t.GitDir) })
	return errors.Join(t.FlushRef(t.BranchRef()), group.Wait())
}

// updateIndex runs a git command that writes the index, waiting a moment for whoever else is doing so.
func (t *Tree) updateIndex(stdin []byte, args ...string) (err error) {
	for wait := time.Millisecond; wait < 200*time.Millisecond; wait *= 2 {
		err = t.PastLocks(func() error {
			_, err := t.Filters.Off().Pipe(context.Background(), stdin, args...)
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
func (t *Tree) refresh(want Index) error {
	deferred := setOf(want.Deferred)
	if len(deferred) > 0 { // or git and Cabeção would take the file that is there for an edit
		if err := t.updateIndex([]byte(strings.Join(want.Deferred, "\x00")+"\x00"),
			"-c", anyName, "update-index", "--skip-worktree", "-z", "--stdin"); err != nil {
			return err
		}
	}
	var paths []string
	for name, entry := range want.Entries {
		if entry.Exists() && !deferred[name] {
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
