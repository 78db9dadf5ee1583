package durable

import (
	"io/fs"
	"os"
	"path/filepath"
)

// Rewrite is Replace for a file of the person's: it writes through a link, and keeps the file's mode.
// A new file gets that mode, and its folder is made.
func Rewrite(path string, data []byte, mode fs.FileMode) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := Replace(path, data); err != nil {
		return err
	}
	_ = os.Chmod(path, mode) // some disks have no modes
	return nil
}
