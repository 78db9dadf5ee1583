// Package disk holds the file-system calls that differ from one system to the next.
package disk

import (
	"io/fs"
	"os"
)

// DisplacedSuffix marks the old file's slot where the system cannot exchange two files in one step.
const DisplacedSuffix = ".old"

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
