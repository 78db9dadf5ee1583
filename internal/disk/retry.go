package disk

import (
	"os"
	"time"
)

// Retry runs a file operation, and again for about a second while it fails because the file is open elsewhere.
// On Windows, virus scanners and indexers open every new file for a moment.
func Retry(operation func() error) error {
	err := operation()
	for wait := time.Millisecond; IsOpenElsewhere(err) && wait < time.Second; wait *= 2 {
		time.Sleep(wait)
		err = operation()
	}
	return err
}

// Rename is os.Rename under Retry.
func Rename(from, to string) error { return Retry(func() error { return os.Rename(from, to) }) }

// Remove is os.Remove under Retry.
func Remove(path string) error { return Retry(func() error { return os.Remove(path) }) }
