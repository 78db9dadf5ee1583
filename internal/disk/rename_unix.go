//go:build linux || darwin

package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

func unsupported(err error) bool {
	return errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported)
}

// ExchangeAtOnce swaps two files in one step, and fails where the file system cannot.
func ExchangeAtOnce(a, b string) error { return renameWith(a, b, swapFlag) }

// Exchange swaps two files, in one step where the file system can.
func Exchange(slot, file string) error {
	if err := ExchangeAtOnce(slot, file); !unsupported(err) {
		return err
	}
	return exchangeInSteps(slot, file)
}

// RenameNew is a rename that fails with fs.ErrExist instead of overwriting.
// A name that the file system refuses is EINVAL.
func RenameNew(from, to string) error {
	err := renameNew(from, to)
	if !errors.Is(err, fs.ErrNotExist) || !exists(from) || !exists(filepath.Dir(to)) {
		return err
	}
	return badNameIfAbsent(to, renameNew(from, to)) // again, since the folder may have only just come
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func renameNew(from, to string) error {
	if err := renameWith(from, to, newFlag); !unsupported(err) {
		return err
	}
	if err := os.Link(from, to); err == nil {
		return os.Remove(from)
	}
	if exists(to) {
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
