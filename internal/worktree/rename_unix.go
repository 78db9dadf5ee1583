//go:build linux || darwin

package worktree

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func unsupported(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// exchange swaps two files, in one step where the file system can.
func exchange(slot, file string) error {
	if err := renameWith(slot, file, swapFlag); !unsupported(err) {
		return err
	}
	return exchangeInSteps(slot, file)
}

// renameNew is a rename that fails with fs.ErrExist instead of overwriting.
func renameNew(from, to string) error {
	if err := renameWith(from, to, newFlag); !unsupported(err) {
		return err
	}
	if err := os.Link(from, to); err == nil {
		return os.Remove(from)
	}
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	return os.Rename(from, to)
}

func removeEmpty(dir string) error { return unix.Rmdir(dir) }
