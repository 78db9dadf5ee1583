// Package worktree owns the brain's files: it finds what people changed, and moves files, index and
// branch to another commit so that no save is lost, whenever it lands and wherever the node is killed.
package worktree

import (
	"cmp"
	"errors"
	"os"
	"time"

	"cabecao-node/internal/filter"
	"cabecao-node/internal/lock"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// Tree is a real clone's work tree, for one goroutine. It is the Git of its own Mover.
type Tree struct {
	*repo.Repo
	// Synced is the branch that the node works on.
	Synced  string
	Filters *filter.Filters

	disk     systemDisk
	mover    *Mover
	searches searches
	staged   struct {
		key     string
		changes []object.Change
	}
	// listed is the state of git's index and locks when Edits last began, and captured what Capture last read.
	listed   string
	captured map[string]capturedFile
}

// New returns the work tree of a clone, to be closed. Machine is this machine's name.
func New(r *repo.Repo, branch, machine string) *Tree {
	t := &Tree{Repo: r, Synced: branch, Filters: filter.New(r), disk: systemDisk{r}, searches: newSearches()}
	t.mover = &Mover{Disk: t.disk, Git: t, Machine: machine, Faults: r.Faults}
	return t
}

// Close ends the processes that the tree has started.
func (t *Tree) Close() {
	t.Filters.Close()
	t.searches.pool.Close()
	t.Repo.Close()
}

// Rest gives back memory. It may be called from any goroutine.
func (t *Tree) Rest() {
	t.Filters.Rest()
	t.searches.pool.Forget(time.Minute)
	t.Repo.Rest()
}

// Mover changes the files.
func (t *Tree) Mover() *Mover { return t.mover }

// Contents reads and writes files through their filters, and never waits for one.
func (t *Tree) Contents() object.Contents { return t.Filters }

// BranchRef is the synced branch's ref.
func (t *Tree) BranchRef() string { return "refs/heads/" + t.Synced }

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
	// RemoteAddress stands for the remote's URL, which may hold a password.
	RemoteAddress string
}

// Look reads the clone's state. Holding says that the caller has worktree.lock.
func (t *Tree) Look(holding bool) (Snapshot, error) {
	var s Snapshot
	settings, err := t.Settings()
	if err = cmp.Or(err, t.Filters.Refresh()); err != nil {
		return s, err
	}
	if s.Remote, s.RemoteBranch = settings.Upstream(t.Synced); !settings.HasRemote(s.Remote) {
		s.Remote = ""
	}
	s.RemoteAddress = object.Sum(object.KindBlob, []byte(cmp.Or(settings["remote."+s.Remote+".url"], s.Remote))).Short()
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
		_, journalErr := os.Lstat(t.disk.abs(SyncJournal))
		if s.Journal = journalErr == nil; holding || s == before {
			return s, nil
		}
		if s.Locked = lock.Held(t.disk.abs(WorktreeLock)); s.Locked {
			return s, nil
		}
		before = s
	}
}

// Lock takes worktree.lock, or returns repo.ErrBusy if someone has it for longer than patience. Git's own locks
// count too.
func (t *Tree) Lock(patience time.Duration) (unlock func(), err error) {
	held, err := lock.Try(t.disk.abs(WorktreeLock))
	for end := time.Now().Add(patience); errors.Is(err, lock.ErrBusy) && time.Now().Before(end); {
		time.Sleep(time.Millisecond)
		held, err = lock.Try(t.disk.abs(WorktreeLock))
	}
	if errors.Is(err, lock.ErrBusy) {
		return nil, repo.ErrBusy
	} else if err != nil {
		return nil, err
	}
	// A lock that cannot be removed is abandoned by Cabeção's rules once nobody touches it.
	unlock = func() { _ = held.Release() }
	if err := t.ClearLocks(t.BranchRef()); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// SyncRunning reports whether a live `cabecao sync` holds its lock.
func (t *Tree) SyncRunning() bool { return lock.Held(t.disk.abs(SyncLock)) }
