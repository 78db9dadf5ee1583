package durable

import (
	"errors"
	"os"

	"cabecao-node/internal/disk"
)

// Sync flushes a file's content. Windows has no such call for a folder's entries, and journals them itself.
func Sync(path string) error {
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return err
	}
	// Only a file that is open for writing can be flushed, and git makes its objects read-only.
	if info.Mode()&0o200 == 0 {
		if err := os.Chmod(path, 0o666); err != nil {
			return err
		}
		defer func() { _ = os.Chmod(path, info.Mode()) }()
	}
	return disk.Retry(func() error {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}
