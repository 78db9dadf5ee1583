package state

import (
	"errors"
	"io/fs"
	"os"

	"github.com/gofrs/flock"
)

// The locks are in the clone, so that they hold whatever happens to the state folder.
const (
	ownerLock   = "owner"   // held by the one process that may change the clone
	runningLock = "running" // held by `run` while it answers commands
)

// Take gives the clone at root, and this folder, to this process until it calls release. Release is nil
// if another process has the clone. The error wraps fs.ErrNotExist if root has no .git.
func (f Folder) Take(root string) (release func(), err error) {
	if err := os.Mkdir(inGit(root, ownDir), 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	lock := flock.New(inGit(root, ownDir, ownerLock))
	if locked, err := lock.TryLock(); !locked {
		return nil, err
	}
	release = func() { _ = lock.Unlock() }
	if err := f.bind(root); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

// MarkRunning makes Running true until release is called. The caller has taken the clone.
func MarkRunning(root string) (release func(), err error) {
	lock := flock.New(inGit(root, ownDir, runningLock))
	return func() { _ = lock.Unlock() }, lock.Lock()
}

// Running reports whether a node runs on the clone, even if it cannot be reached. It writes nothing.
func Running(root string) bool {
	lock := flock.New(inGit(root, ownDir, runningLock), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return err == nil && !free
}
