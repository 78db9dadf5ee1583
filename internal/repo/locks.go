package repo

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/git"
)

// ErrBusy means that another program holds a lock, and that trying again later will do.
var ErrBusy = errors.New("another program is changing the brain")

// ErrLongLock is a lock that a running git has held, or may have held, for so long that the person should know.
var ErrLongLock = errors.New("git has kept the brain locked for a long time")

const (
	// staleAfter is Cabeção's rule for a lock file of git's. It covers the programs that only imitate git.
	staleAfter = 30 * time.Second
	loudAfter  = 10 * time.Minute
)

// lockless are the commands that can run for days, behind a pager or as servers, and take no lock meanwhile.
var lockless = []string{"blame", "cat-file", "check-attr", "check-ignore", "credential-cache--daemon", "daemon", "diff",
	"fsmonitor--daemon", "grep", "hash-object", "help", "log", "rev-list", "shortlog", "show", "upload-pack"}

// checkLock returns nil if git's lock file is not there or is stale, and else ErrBusy or ErrLongLock.
//
// A lock file does not name its owner, and git keeps it closed while an editor or a hook runs. So any git that
// is running in the clone may be the owner.
func (r *Repo) checkLock(path string) (stale bool, err error) {
	before, err := os.Lstat(path)
	if err != nil {
		return false, nil // whatever cannot be seen here, git reports
	}
	age := time.Since(before.ModTime()).Abs()
	if age < staleAfter {
		return false, fmt.Errorf("%w: %s exists", ErrBusy, path)
	}
	owner := r.possibleOwner()
	switch {
	case owner != "" && age > loudAfter:
		return false, fmt.Errorf("%w: %s may belong to %s; let that finish, or end it", ErrLongLock, path, owner)
	case owner != "":
		return false, fmt.Errorf("%w: %s may belong to %s", ErrBusy, path, owner)
	}
	// The owner may have finished during the search, and another git have taken the lock.
	after, err := os.Lstat(path)
	if err == nil && !after.ModTime().Equal(before.ModTime()) {
		return false, fmt.Errorf("%w: %s exists", ErrBusy, path)
	}
	return err == nil, nil
}

// possibleOwner describes a running git that could hold a lock in this clone, or is empty if there is none.
func (r *Repo) possibleOwner() string {
	gits, err := git.Running()
	if err != nil {
		return fmt.Sprintf("a git that cannot be seen (%v)", err)
	}
	for _, p := range gits {
		if !slices.Contains(lockless, p.Command) &&
			(p.Dir == "" || isUnder(p.Dir, r.Root) || isUnder(p.Dir, r.CommonDir)) {
			return fmt.Sprintf("`git %s` (process %d)", p.Command, p.PID)
		}
	}
	return ""
}

func (r *Repo) locked(path string) bool {
	_, err := r.checkLock(path)
	return err != nil
}

// clearLock removes git's lock file if it is stale. It fails as checkLock does.
func (r *Repo) clearLock(path string) error {
	if stale, err := r.checkLock(path); !stale {
		return err
	}
	return disk.Remove(path)
}

func (r *Repo) lockFiles(branchRef string) []string {
	return []string{r.IndexFile() + ".lock", r.refs.file("HEAD") + ".lock", r.refs.file(branchRef) + ".lock"}
}

// ClearLocks removes stale locks on the index, HEAD and the branch. For one that is held, it returns ErrBusy or
// ErrLongLock.
func (r *Repo) ClearLocks(branchRef string) error {
	for _, file := range r.lockFiles(branchRef) {
		if err := r.clearLock(file); err != nil {
			return err
		}
	}
	return nil
}

// PastLocks runs a git command, and again if a stale lock file of this clone's was in its way.
func (r *Repo) PastLocks(run func() error) (err error) {
	for range 5 {
		err = run()
		locks := r.locksBlamedBy(err)
		if len(locks) == 0 {
			break
		}
		for _, file := range locks {
			if err := r.clearLock(file); err != nil {
				return err
			}
		}
	}
	return err
}

var lockInTheWay = regexp.MustCompile(`Unable to create '(.+\.lock)': File exists`)

func (r *Repo) locksBlamedBy(err error) []string {
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), "cannot lock references") { // a reftable's lock, which git does not name
		return []string{r.refs.file("refs/") + ".lock", r.refs.file("HEAD") + ".lock"}
	}
	found := lockInTheWay.FindStringSubmatch(err.Error())
	if found != nil && isUnder(filepath.Clean(found[1]), r.CommonDir) {
		return []string{filepath.Clean(found[1])}
	}
	return nil
}

// sameFile compares files, not names, which links, letter case and Windows' short names make differ.
func sameFile(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// isUnder reports whether path is the folder, or is in it.
func isUnder(path, dir string) bool {
	for !sameFile(path, dir) {
		if path == filepath.Dir(path) {
			return false
		}
		path = filepath.Dir(path)
	}
	return true
}
