package durable

import (
	"os"

	"golang.org/x/sys/unix"
)

// order makes what was written to a file or folder reach the disk before anything that is written later. It does not
// wait for the drive's cache to empty, which is what makes a Mac's flush slow.
func order(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := unix.FcntlInt(file.Fd(), unix.F_BARRIERFSYNC, 0); err != nil {
		return file.Sync() // not every file system has barriers
	}
	return nil
}
