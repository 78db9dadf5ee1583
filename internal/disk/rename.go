// Package disk holds the file-system calls that differ from one system to the next.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
)

// DisplacedSuffix marks the old file's slot where the system cannot exchange two files in one step.
const DisplacedSuffix = ".old"

// MkdirAll makes a folder and those above it. A name that the file system refuses is EINVAL.
func MkdirAll(dir string) error {
	if err := os.MkdirAll(dir, 0o777); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return badNameIfAbsent(dir, os.MkdirAll(dir, 0o777)) // again, since someone may have removed a folder above
}

// badNameIfAbsent is for a call that lacked nothing: exFAT under FUSE says "no such file" of a name with "?" in it.
func badNameIfAbsent(path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &fs.PathError{Op: "create", Path: path, Err: syscall.EINVAL}
	}
	return err
}

// exchangeInSteps sets the file aside and then puts the slot in its place. Nothing is overwritten, but for
// an instant the file is absent.
func exchangeInSteps(slot, file string) error {
	if _, err := os.Lstat(slot + DisplacedSuffix); err == nil {
		return &fs.PathError{Op: "replace", Path: file, Err: fs.ErrInvalid}
	}
	if err := Rename(file, slot+DisplacedSuffix); err != nil {
		return err
	}
	return RenameNew(slot, file)
}
