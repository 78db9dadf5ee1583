package repo

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/git"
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
	busy = slices.ContainsFunc(locks, r.locked)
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

// Composing reports whether a `git commit` in this clone has begun its message and not ended, as while its
// editor is open. It looks at the running processes only once for each message that is finished.
func (r *Repo) Composing() bool {
	message := Stamp(filepath.Join(r.GitDir, "COMMIT_EDITMSG"))
	if message == "" || message == r.sentMessage.Load() {
		return false
	}
	gits, _ := git.Running()
	for _, p := range gits {
		if p.Command == "commit" && sameFile(p.Dir, r.Root) { // git moves to the top of its work tree
			return true
		}
	}
	r.sentMessage.Store(message)
	return false
}

// FlushRef puts on the disk a ref that git wrote without waiting for it.
func (r *Repo) FlushRef(name string) error {
	file := r.RefFile(name)
	return durable.SyncAll(map[string]bool{file: true, filepath.Dir(file): true})
}
