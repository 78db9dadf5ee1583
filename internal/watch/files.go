package watch

import (
	"context"
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"cabecao-node/internal/note"
	"cabecao-node/internal/wait"
)

// gather is how long file events are collected, so that they never compete with the commit that follows.
const gather = 100 * time.Millisecond

// anything stands for a path in a report that any file may have changed.
const anything = ""

// errRestart asks for a new watcher, since this one may be missing events.
var errRestart = errors.New("the watches are out of date")

// Files calls touched with the paths that may have changed, or with none if any may have. If it cannot
// watch, it tells polling why and looks for changes at that interval. It returns when ctx ends.
func Files(ctx context.Context, root string, interval time.Duration, touched func(paths []string),
	polling func(why error)) {
	b := batch{paths: map[string]bool{}, filled: wait.NewSignal()}
	var delivery sync.WaitGroup
	defer delivery.Wait()
	delivery.Go(func() { b.deliver(ctx, touched) })

	err := errors.New("watching would keep every file open on macOS")
	for runtime.GOOS != "darwin" {
		err = watchFiles(ctx, root, b.add)
		if !errors.Is(err, errRestart) || !wait.Sleep(ctx, gather) {
			break
		}
	}
	if ctx.Err() == nil {
		polling(err)
		pollFiles(ctx, root, interval, b.add)
	}
}

// batch collects the paths that are reported close together.
type batch struct {
	mu     sync.Mutex
	paths  map[string]bool
	filled wait.Signal
}

func (b *batch) add(path string) {
	if skipped(path) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.paths) == 0 {
		b.filled.Raise()
	}
	b.paths[path] = true
}

func (b *batch) take() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	paths := b.paths
	b.paths = map[string]bool{}
	if paths[anything] {
		return nil
	}
	return slices.Collect(maps.Keys(paths))
}

func (b *batch) deliver(ctx context.Context, touched func([]string)) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-b.filled:
		}
		if wait.Sleep(ctx, gather) {
			touched(b.take())
		}
	}
}

// skipped reports whether a path, with slashes, is git's or Cabeção's own.
func skipped(path string) bool {
	return note.IsLocalOnly(path) || slices.Contains(strings.Split(path, "/"), ".git")
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
