package worktree

import (
	"io/fs"
	"os"
)

// displacedSuffix marks the old file's slot where the system cannot exchange two files in one step.
const displacedSuffix = ".old"

// exchangeInSteps sets the file aside and then puts the slot in its place. Nothing is overwritten, but for
// an instant the file is absent.
func exchangeInSteps(slot, file string) error {
	if _, err := os.Lstat(slot + displacedSuffix); err == nil {
		return &fs.PathError{Op: "replace", Path: file, Err: fs.ErrInvalid}
	}
	if err := os.Rename(file, slot+displacedSuffix); err != nil {
		return err
	}
	return renameNew(slot, file)
}
