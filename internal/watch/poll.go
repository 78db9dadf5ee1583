package watch

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/wait"
)

const (
	// filesPerSecond bounds what polling costs while nothing changes, however big the brain is.
	filesPerSecond = 500
	// coarsestTime is the step of FAT's file times, and a little more.
	coarsestTime = 2500 * time.Millisecond
)

// stamp differs after any change to a file, or to the list of a folder's entries.
type stamp struct {
	modified, changed, size int64
	mode                    fs.FileMode
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{info.ModTime().UnixNano(), disk.ChangeTime(info), info.Size(), info.Mode()}
	// Where times are whole seconds, another save may still get the same one. This stamp then matches no later one.
	if info.ModTime().Nanosecond() == 0 && time.Since(info.ModTime()).Abs() < coarsestTime {
		s.changed = -time.Now().UnixNano()
	}
	return s
}

type folder struct {
	stamp   stamp
	entries map[string]stamp
}

// poller finds changes by comparing stamps. Each poll looks at every folder, which shows the files that were added,
// removed or saved under a temporary name. For files that are written in place, it lists the folders in turn.
type poller struct {
	root    string
	report  func(path string)
	folders map[string]folder // by path from the root, which is "."
	turn    []string          // the folders that this round has yet to list
	credit  int               // how many more files may be looked at; a big folder leaves a debt
}

func pollFiles(ctx context.Context, root string, interval time.Duration, report func(path string)) {
	p := newPoller(root, report)
	report(anything)
	for wait.Sleep(ctx, interval) {
		p.poll(int(interval.Seconds() * filesPerSecond))
	}
}

func newPoller(root string, report func(path string)) *poller {
	p := &poller{root: root, report: func(string) {}, folders: map[string]folder{}}
	p.list(".")
	p.report = report
	return p
}

// poll lists the folders that have changed, and then others that hold about that many files.
func (p *poller) poll(files int) {
	for dir, known := range p.folders {
		if info, err := os.Lstat(filepath.Join(p.root, dir)); err != nil || stampOf(info) != known.stamp {
			p.list(dir)
		}
	}
	p.credit = min(p.credit, 0) + files
	for left := len(p.folders); left > 0 && p.credit > 0; left-- {
		if len(p.turn) == 0 {
			p.turn = slices.Sorted(maps.Keys(p.folders))
		}
		p.list(p.turn[0])
		p.credit -= len(p.folders[p.turn[0]].entries)
		p.turn = p.turn[1:]
	}
}

// list reports what differs in a folder since it was last listed, and lists the new folders in it.
func (p *poller) list(dir string) {
	was := p.folders[dir].entries
	now, isThere := readFolder(filepath.Join(p.root, dir))
	p.folders[dir] = now
	if !isThere && dir != "." {
		delete(p.folders, dir)
	}
	for name := range was {
		if _, kept := now.entries[name]; !kept {
			p.report(path.Join(dir, name))
		}
	}
	for name, s := range now.entries {
		old, existed := was[name]
		if isOrWasFile := !s.mode.IsDir() || existed && !old.mode.IsDir(); isOrWasFile && s != old {
			p.report(path.Join(dir, name))
		}
		if s.mode.IsDir() && p.folders[path.Join(dir, name)].entries == nil {
			p.list(path.Join(dir, name))
		}
	}
}

func readFolder(dir string) (f folder, isThere bool) {
	info, err := os.Lstat(dir) // before the entries, so that a change between the two shows at the next poll
	if err != nil || !info.IsDir() {
		return folder{}, false
	}
	var entries []fs.FileInfo
	if opened, err := os.Open(dir); err == nil { // what cannot be listed, `git status` reports
		entries, _ = opened.Readdir(-1)
		_ = opened.Close()
	}
	f = folder{stampOf(info), make(map[string]stamp, len(entries))}
	for _, entry := range entries {
		if !skipped(entry.Name()) {
			f.entries[entry.Name()] = stampOf(entry)
		}
	}
	return f, true
}
