// Package watch tells when a clone's branch, Cabeção's locks or the notes may have changed. Where the
// system cannot watch, or watching is too dear, it polls.
package watch

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"

	"cabecao-node/internal/repo"
	"cabecao-node/internal/wait"
	"cabecao-node/internal/worktree"
)

// Git calls changed, at once, when the branch, HEAD, git's state or Cabeção's locks change. It returns
// when ctx ends.
func Git(ctx context.Context, t *worktree.Tree, changed func()) {
	locks := filepath.Dir(filepath.Join(t.Root, worktree.WorktreeLock))
	journal := filepath.Dir(filepath.Join(t.Root, worktree.SyncJournal))
	dirs := append(t.RefFolders(t.BranchRef()), filepath.Dir(locks), locks, journal)
	if err := watchGit(ctx, dirs, locks, changed); err != nil {
		slog.Debug("polling git", "because", err)
		pollGit(ctx, dirs, changed)
	}
}

func watchGit(ctx context.Context, dirs []string, locks string, changed func()) error {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return err
	}
	defer watcher.Close()
	for again := true; ; {
		if again { // folders come and go: git prunes empty ones, and people may delete .cabecao
			_ = os.MkdirAll(locks, 0o777)
			for _, dir := range dirs {
				if err := watcher.Add(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
			changed()
		}
		select {
		case <-ctx.Done():
			return nil
		case err := <-watcher.Errors:
			slog.Debug("watching git again", "because", err)
			again = true
		case event := <-watcher.Events:
			again = slices.Contains(dirs, event.Name) && !event.Has(fsnotify.Chmod|fsnotify.Write)
			if again && !event.Has(fsnotify.Create) {
				wait.Sleep(ctx, gather) // whoever is deleting the folder is let finish
			}
			released := event.Has(fsnotify.Remove) && filepath.Dir(event.Name) == locks
			if released || !isInterim(filepath.Base(event.Name)) {
				changed()
			}
		}
	}
}

// isInterim reports whether git writes a file of this name on the way to a change, which then has its own event.
func isInterim(name string) bool {
	return name == "index" || name == "COMMIT_EDITMSG" || strings.HasPrefix(name, "next-index") ||
		strings.HasSuffix(name, ".lock") || strings.HasPrefix(name, "0x") && strings.Contains(name, ".ref")
}

// pollGit looks only at the folders: git and Cabeção change things there by making, renaming and removing files.
func pollGit(ctx context.Context, dirs []string, changed func()) {
	var stamp string
	var since time.Time
	for running := true; running; running = wait.Sleep(ctx, 250*time.Millisecond) {
		if now := repo.Stamp(dirs...); now != stamp {
			stamp, since = now, time.Now()
		}
		if time.Since(since) < coarsestTime { // a second change that soon may leave the same stamp
			changed()
		}
	}
}
