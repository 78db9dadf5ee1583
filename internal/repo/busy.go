package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/durable"
)

// IndexFile is the path of git's index.
func (r *Repo) IndexFile() string { return filepath.Join(r.GitDir, "index") }

// longestReset is how long git may take, in its hooks, between writing ORIG_HEAD and locking the branch.
const longestReset = 10 * time.Second

// AtWork returns what changes whenever git writes the index or locks the branch, and whether it is in the
// middle of that.
func (r *Repo) AtWork(branchRef string) (state string, busy bool) {
	index := r.IndexFile()
	locks := []string{index + ".lock", filepath.Join(r.GitDir, "ORIG_HEAD.lock"), filepath.Join(r.GitDir, "HEAD.lock"), r.RefFile(branchRef) + ".lock"}
	busy = slices.ContainsFunc(locks, Locked)
	// A reset holds no lock after it has written the files, the index and then ORIG_HEAD.
	origin := filepath.Join(r.GitDir, "ORIG_HEAD")
	if noted, err := os.Lstat(origin); err == nil && !busy && time.Since(noted.ModTime()).Abs() < longestReset {
		written, err := os.Lstat(index)
		was, _ := os.ReadFile(origin)
		head, _ := r.Ref(branchRef)
		busy = err == nil && !written.ModTime().After(noted.ModTime()) && strings.HasPrefix(string(was), head.String())
	}
	return Stamp(append(locks, index)...), busy
}

// ClearLocks returns nil if git holds no lock on the index, HEAD or the branch, and else ErrBusy.
func (r *Repo) ClearLocks(branchRef string) error {
	for _, file := range []string{r.IndexFile(), filepath.Join(r.GitDir, "HEAD"), r.RefFile(branchRef)} {
		if err := ClearLock(file + ".lock"); err != nil {
			return err
		}
	}
	return nil
}

// FlushRef puts on the disk a ref that git wrote without waiting for it.
func (r *Repo) FlushRef(name string) error {
	file := r.RefFile(name)
	return durable.SyncAll(map[string]bool{file: true, filepath.Dir(file): true})
}
