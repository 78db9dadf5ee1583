//go:build unix

package watch

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/fsnotify/fsnotify"
	"golang.org/x/sys/unix"
)

// watchFiles reports each path that changes, through a watch on every folder.
func watchFiles(ctx context.Context, root string, report func(path string)) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	dirs := map[string]bool{}
	addTree := func(top string) error {
		defer report(anything) // files may have come before the watches
		return filepath.WalkDir(top, func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return nil // what cannot be listed, `git status` reports
			}
			if dir != root && skipped(entry.Name()) {
				return fs.SkipDir
			}
			dirs[dir] = true
			if err := watcher.Add(dir); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
				return err
			}
			return nil
		})
	}
	for err = addTree(root); err == nil; {
		select {
		case <-ctx.Done():
			return nil
		case lost := <-watcher.Errors: // perhaps events of new folders
			return errors.Join(errRestart, lost)
		case event := <-watcher.Events:
			name, _ := filepath.Rel(root, event.Name)
			switch {
			case skipped(name):
			case event.Has(fsnotify.Rename) && dirs[event.Name]: // the watches under it still have its old name
				return errRestart
			case event.Has(fsnotify.Remove):
				delete(dirs, event.Name)
			case !event.Has(fsnotify.Write) && isFolder(event.Name):
				err = addTree(event.Name)
			}
			report(name)
		}
	}
	return err
}

// systemStamp asks relative to the folder, which spares the system the rest of the path.
func systemStamp(dir *os.File, name string) stamp {
	at := unix.AT_FDCWD
	if dir != nil {
		at = int(dir.Fd())
	}
	var stat unix.Stat_t
	if unix.Fstatat(at, name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
		return stamp{}
	}
	return stamp{stat.Mtim.Nano(), stat.Ctim.Nano(), stat.Size, stat.Mode&unix.S_IFMT == unix.S_IFDIR}
}
