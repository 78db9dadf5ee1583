//go:build linux || darwin

package disk

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func unsupported(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// Exchange swaps two files, in one step where the file system can.
func Exchange(slot, file string) error {
	if err := renameWith(slot, file, swapFlag); !unsupported(err) {
		return err
	}
	return exchangeInSteps(slot, file)
}

// RenameNew is a rename that fails with fs.ErrExist instead of overwriting.
func RenameNew(from, to string) error {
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

// RemoveEmpty removes a folder that holds nothing, and never a file.
func RemoveEmpty(dir string) error { return unix.Rmdir(dir) }

// IsOpenElsewhere reports whether another program's open file caused the error, which it never does here.
func IsOpenElsewhere(error) bool { return false }

// ReadFile is os.ReadFile, which is in nobody's way here.
func ReadFile(path string) ([]byte, error) { return os.ReadFile(path) }
