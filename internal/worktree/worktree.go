// Package worktree owns the brain's files: it finds what people changed, and moves files, index and
// branch to another commit so that no save is lost, whenever it lands and wherever the node is killed.
package worktree

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/lock"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// Tree is a clone's work tree, for one goroutine.
type Tree struct {
	*repo.Repo
	// Synced is the branch that the node works on.
	Synced string
	// Machine names the conflict copies made of saves that land while a file is being replaced.
	Machine string

	staged struct {
		key     string
		changes []object.Change
	}
	unheld []string // nil until read
	// listed is the state of git's index and locks when Edits last began.
	listed string
}

func (t *Tree) abs(path string) string { return filepath.Join(t.Root, filepath.FromSlash(path)) }

// BranchRef is the synced branch's ref.
func (t *Tree) BranchRef() string { return "refs/heads/" + t.Synced }

// Mark reads one of the synced branch's marks.
func (t *Tree) Mark(mark repo.Mark) (object.Hash, error) { return t.Ref(mark.Of(t.Synced)) }

// SetMark moves a mark, and returns once that is on the disk.
func (t *Tree) SetMark(mark repo.Mark, h object.Hash) error { return t.SetOwnRef(mark.Of(t.Synced), h) }

// MarkWhatLeft brings the published mark up to commits that reached the remote while no node was running
// and that the branch has lost since, so that the node asks instead of silently bringing them back.
func (t *Tree) MarkWhatLeft(ctx context.Context) error {
	sight, err := t.Look(true)
	mark, _ := t.Mark(repo.Published)
	if err != nil || sight.Upstream.IsZero() || sight.Head.IsZero() || sight.Head == sight.Upstream || mark == sight.Upstream {
		return err
	}
	were, _ := t.Git.Run(ctx, "rev-list", "--walk-reflogs", "--max-count=50", t.BranchRef(), "--")
	base, _ := t.Git.Run(ctx, append([]string{"merge-base", sight.Upstream.String(), sight.Head.String()}, strings.Fields(were)...)...)
	left, _ := object.ParseHash(base)
	isAncestor := func(commit, of object.Hash) bool {
		_, err := t.Git.Run(ctx, "merge-base", "--is-ancestor", commit.String(), of.String())
		return err == nil
	}
	if left.IsZero() || isAncestor(left, sight.Head) || !mark.IsZero() && !isAncestor(mark, left) {
		return nil
	}
	return t.SetMark(repo.Published, left)
}

// Flush puts on the disk the objects, and then the branch, that git wrote without waiting for it.
func (t *Tree) Flush(hashes []object.Hash) error {
	if err := t.Objects.Flush(hashes); err != nil {
		return err
	}
	return t.FlushRef(t.BranchRef())
}

// Cabeção's files that tell when it is at work.
const (
	WorktreeLock = ".cabecao/locks/worktree.lock"
	SyncLock     = ".cabecao/locks/sync.lock"
	SyncJournal  = ".cabecao/sync/journal.json"
)

// Snapshot is what one look at the clone shows.
type Snapshot struct {
	// Head is the synced branch's commit. While Locked it may be half made, and must not leave.
	Head     object.Hash
	Upstream object.Hash
	// Locked means that another program holds worktree.lock; Journal, that `cabecao sync` is changing
	// files or died doing so.
	Locked, Journal bool
	// CheckedOut is the branch that HEAD is on, and Operation what git has not finished.
	CheckedOut, Operation string
	// Remote and RemoteBranch are what the branch syncs with; Remote is empty if there is none.
	Remote, RemoteBranch string
}

// Look reads the clone's state. Holding says that the caller has worktree.lock.
func (t *Tree) Look(holding bool) (Snapshot, error) {
	var s Snapshot
	settings, err := t.Settings()
	if err != nil {
		return s, err
	}
	if s.Remote, s.RemoteBranch = settings.Upstream(t.Synced); !settings.HasRemote(s.Remote) {
		s.Remote = ""
	}
	// A tracking ref is only a hint, and the next fetch mends a broken one.
	s.Upstream, _ = t.Ref("refs/remotes/" + s.Remote + "/" + s.RemoteBranch)
	// What reads the same on both sides of a moment when the lock was free is not half made.
	for before := (Snapshot{Locked: true}); ; {
		if s.Head, err = t.Ref(t.BranchRef()); err != nil {
			return s, err
		}
		if s.CheckedOut, err = t.Branch(); err != nil {
			return s, err
		}
		s.Operation = t.Operation()
		_, journalErr := os.Lstat(t.abs(SyncJournal))
		if s.Journal = journalErr == nil; holding || s == before {
			return s, nil
		}
		if s.Locked = lock.Held(t.abs(WorktreeLock)); s.Locked {
			return s, nil
		}
		before = s
	}
}

// Lock takes worktree.lock, or returns repo.ErrBusy.
func (t *Tree) Lock() (unlock func(), err error) {
	held, err := lock.Try(t.abs(WorktreeLock))
	if errors.Is(err, lock.ErrBusy) {
		return nil, repo.ErrBusy
	} else if err != nil {
		return nil, err
	}
	// A lock that cannot be removed is abandoned by Cabeção's rules once nobody touches it.
	return func() { _ = held.Release() }, nil
}

// SyncRunning reports whether a live `cabecao sync` holds its lock.
func (t *Tree) SyncRunning() bool { return lock.Held(t.abs(SyncLock)) }

// absent reports whether the error says for certain that nothing is there.
func absent(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) }

// errFolder is a folder, or anything else that git cannot track, where a file was expected.
var errFolder = errors.New("not a file")

// read returns a file's bytes, or a link's target.
func (t *Tree) read(file string) ([]byte, fs.FileInfo, error) {
	if err := t.Faults.At(fault.ReadFile); err != nil {
		return nil, nil, err
	}
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return nil, nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(file)
		return []byte(filepath.ToSlash(target)), info, err
	case !info.Mode().IsRegular():
		return nil, info, errFolder
	}
	data, err := os.ReadFile(file)
	return data, info, err
}
