package repo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
)

// IndexFile is the path of git's index.
func (r *Repo) IndexFile() string { return filepath.Join(r.GitDir, "index") }

// longestReset is how long git may take, in its hooks, between writing the index and locking the branch.
const longestReset = 10 * time.Second

// AtWork returns what changes whenever git writes the index or locks the branch, and whether it is in the
// middle of that.
func (r *Repo) AtWork(branchRef string) (state string, busy bool) {
	locks := append(r.lockFiles(branchRef), r.refs.file("ORIG_HEAD")+".lock")
	busy = slices.ContainsFunc(locks, r.locked) || r.resetting(branchRef) ||
		r.isRunning("reset", "checkout", "switch", "merge") // they run hooks, with no lock, after changing the files
	return Stamp(append(locks, r.IndexFile())...), busy
}

// resetting reports whether a reset has written the files, the index and then ORIG_HEAD, and has yet to move the
// branch. It holds no lock then, and this shows it even where its process cannot be seen.
func (r *Repo) resetting(branchRef string) bool {
	index, err := os.Lstat(r.IndexFile())
	if err != nil || time.Since(index.ModTime()).Abs() > longestReset {
		return false
	}
	noted, err := os.Lstat(r.refs.file("ORIG_HEAD"))
	if err != nil || index.ModTime().After(noted.ModTime()) {
		return false
	}
	was, _ := r.Ref("ORIG_HEAD")
	head, _ := r.Ref(branchRef)
	return was == head
}

// Operation names the merge, rebase, cherry-pick or revert that git has not finished, or is empty.
func (r *Repo) Operation() string {
	exists := func(name string) bool {
		_, err := os.Lstat(filepath.Join(r.GitDir, name))
		return err == nil
	}
	isSet := func(ref string) bool {
		h, err := r.Ref(ref)
		return !h.IsZero() || errors.Is(err, ErrBrokenRef)
	}
	switch {
	case exists("MERGE_HEAD"):
		return "merge"
	case exists("rebase-merge"), exists("rebase-apply"):
		return "rebase"
	case isSet("REVERT_HEAD"):
		return "revert"
	case isSet("CHERRY_PICK_HEAD"), exists("sequencer"):
		return "cherry-pick"
	}
	return ""
}

// Composing reports whether a `git commit` in this clone has begun its message and not ended, as while its
// editor is open. It looks at the running processes only once for each message that is finished.
func (r *Repo) Composing() bool {
	file := filepath.Join(r.GitDir, "COMMIT_EDITMSG")
	message := Stamp(file)
	if message == "" || message == r.sentMessage.Load() || r.branchMovedSince(file) {
		return false
	}
	if r.isRunning("commit") {
		return true
	}
	r.sentMessage.Store(message)
	return false
}

// branchMovedSince reports whether the branch was written after the file. A commit that began before that
// has ended, or is bound to fail.
func (r *Repo) branchMovedSince(file string) bool {
	branch, _ := r.Branch()
	written, err := os.Lstat(file)
	moved, movedErr := os.Lstat(filepath.Join(r.CommonDir, "refs", "heads", branch)) // a reftable has no such file
	if err != nil || movedErr != nil || !moved.ModTime().Equal(written.ModTime()) {
		return err == nil && movedErr == nil && moved.ModTime().After(written.ModTime())
	}
	// A quick commit writes both within one tick of the file system's clock.
	message, _ := os.ReadFile(file)
	head, _ := r.Ref("refs/heads/" + branch)
	commit, err := object.ReadCommit(r, head)
	return err == nil && commit.Message == string(message)
}

// isRunning reports whether one of these git commands is running in this work tree, to whose top git moves.
func (r *Repo) isRunning(commands ...string) bool {
	gits, _ := git.Running()
	return slices.ContainsFunc(gits, func(p git.Process) bool {
		return slices.Contains(commands, p.Command) && sameFile(p.Dir, r.Root)
	})
}
