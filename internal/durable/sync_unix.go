//go:build unix

package durable

import (
	"errors"
	"os"
)

// Sync flushes a file's content, or a folder's entries.
func Sync(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
