// Package durable writes files so that a power cut leaves the old content or the new, never a part.
package durable

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/natefinch/atomic"
	"golang.org/x/sync/errgroup"

	"cabecao-node/internal/disk"
)

// Replace puts data at path, readable by the user only, and returns once it is on the disk.
func Replace(path string, data []byte) error {
	if err := disk.Retry(func() error { return atomic.WriteFile(path, bytes.NewReader(data)) }); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Create writes a new file and flushes it. A failure leaves no file, unless one was already there.
func Create(path string, data []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}

// SyncAll flushes those of the files and folders that exist, many at once so that the file system can
// commit them together.
func SyncAll(paths map[string]bool) error { return forEach(paths, Sync) }

// OrderAll is SyncAll for a caller that needs only that they reach the disk before whatever is written later.
func OrderAll(paths map[string]bool) error { return forEach(paths, order) }

func forEach(paths map[string]bool, flush func(path string) error) error {
	var group errgroup.Group
	group.SetLimit(16)
	for path := range paths {
		group.Go(func() error {
			if err := flush(path); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}
