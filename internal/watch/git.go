// Package watch tells when a clone's branch, Cabeção's locks or the notes may have changed. Where the
// system cannot watch, or watching is too dear, it polls.
package watch

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"cabecao-node/internal/note"
	"cabecao-node/internal/worktree"
)

const (
	gitPoll = 250 * time.Millisecond
	// gather is how long file events are collected, so that they never compete with the commit that follows.
	gather = 100 * time.Millisecond
)

// Git calls changed, at once, when the branch, HEAD, git's state or Cabeção's locks change. It returns
// when ctx ends.
func Git(ctx context.Context, t *worktree.Tree, changed func()) {
	locks := filepath.Dir(filepath.Join(t.Root, worktree.WorktreeLock))
	dirs := []string{t.GitDir, t.CommonDir, t.RefFile("refs"), filepath.Dir(locks), locks, filepath.Dir(filepath.Join(t.Root, worktree.SyncJournal))}
	for dir := filepath.Dir(t.RefFile(t.BranchRef())); dir != t.RefFile("refs"); dir = filepath.Dir(dir) {
		dirs = append(dirs, dir)
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		every(ctx, gitPoll, changed)
		return
	}
	defer watcher.Close()
	for again := true; ; {
		if again { // folders come and go: git prunes empty ones, and people may delete .cabecao
			_ = os.MkdirAll(locks, 0o777)
			for _, dir := range dirs {
				if err := watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
					_ = watcher.Close()
					every(ctx, gitPoll, changed)
					return
				}
			}
			changed()
		}
		select {
		case <-ctx.Done():
			return
		case err := <-watcher.Errors:
			slog.Debug("watching git again", "because", err)
			again = true
		case event := <-watcher.Events:
			name := filepath.Base(event.Name)
			if again = slices.Contains(dirs, event.Name) && !event.Has(fsnotify.Chmod) && !event.Has(fsnotify.Write); again && !event.Has(fsnotify.Create) {
				sleep(ctx, gather) // whoever is deleting the folder is let finish
			}
			ours := name == "index" || name == "COMMIT_EDITMSG" || strings.HasPrefix(name, "next-index")
			if !ours && (!strings.HasSuffix(name, ".lock") || event.Has(fsnotify.Remove) && filepath.Dir(event.Name) == locks) {
				changed()
			}
		}
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for ctx.Err() == nil {
		do()
		sleep(ctx, interval)
	}
}

// Files calls touched with the paths that may have changed, or with none if any may have. If it cannot
// watch, it tells polling why and calls touched at that interval. It returns when ctx ends.
func Files(ctx context.Context, root string, interval time.Duration, touched func(paths []string), polling func(why error)) {
	err := errors.New("watching would keep every file open on macOS")
	for runtime.GOOS != "darwin" {
		if err = watchFiles(ctx, root, touched); !errors.Is(err, errMoved) {
			break
		}
	}
	if ctx.Err() == nil {
		polling(err)
		every(ctx, interval, func() { touched(nil) })
	}
}

// errMoved asks for a new watcher: the watches under a folder that moved still have its old name.
var errMoved = errors.New("a folder moved")

func watchFiles(ctx context.Context, root string, touched func([]string)) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	dirs := map[string]bool{}
	add := func(top string) error {
		return filepath.WalkDir(top, func(dir string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return nil // what cannot be listed, `git status` reports
			}
			if dir != root && skipped(dir) {
				return fs.SkipDir
			}
			if err := watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
				return err
			}
			dirs[dir] = true
			return nil
		})
	}
	if err := add(root); err != nil {
		return err
	}
	touched(nil)
	paths, all := map[string]bool{}, false
	var due <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil
		case err := <-watcher.Errors: // events were lost, perhaps of new folders
			sleep(ctx, gather)
			return errors.Join(errMoved, err)
		case <-due:
			if all {
				clear(paths)
			}
			touched(slices.Collect(maps.Keys(paths)))
			paths, all, due = map[string]bool{}, false, nil
		case event := <-watcher.Events:
			name, err := filepath.Rel(root, event.Name)
			if name = filepath.ToSlash(name); err != nil || skipped(event.Name) || note.IsLocalOnly(name) {
				continue
			}
			if dirs[event.Name] && event.Has(fsnotify.Rename) {
				sleep(ctx, gather)
				return errMoved
			}
			if event.Has(fsnotify.Remove) {
				delete(dirs, event.Name)
			} else if info, err := os.Lstat(event.Name); err == nil && info.IsDir() && !event.Has(fsnotify.Write) {
				if all = true; add(event.Name) != nil {
					return errMoved
				}
			}
			if paths[name] = true; due == nil {
				due = time.After(gather)
			}
		}
	}
}

func skipped(dir string) bool {
	return filepath.Base(dir) == ".git" || filepath.Base(dir) == ".cabecao"
}
