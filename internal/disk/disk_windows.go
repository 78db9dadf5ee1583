package disk

import (
	"errors"

	"golang.org/x/sys/windows"
)

func Exchange(slot, file string) error { return exchangeInSteps(slot, file) }

// RenameNew is a rename that fails with fs.ErrExist instead of overwriting.
func RenameNew(from, to string) error {
	source, sourceErr := windows.UTF16PtrFromString(from)
	target, targetErr := windows.UTF16PtrFromString(to)
	if err := errors.Join(sourceErr, targetErr); err != nil {
		return err
	}
	return windows.MoveFileEx(source, target, windows.MOVEFILE_WRITE_THROUGH)
}

func RemoveEmpty(dir string) error {
	name, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return err
	}
	return windows.RemoveDirectory(name)
}

func InUse(string) (open, known bool) { return false, false }
