package watch

import (
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"cabecao-node/internal/wait"
)

const (
	// filesPerSecond bounds what polling costs while nothing changes, however big the brain is.
	filesPerSecond = 350
	// coarsestTime is the step of FAT's file times, and a little more.
	coarsestTime = 2500 * time.Millisecond
)

// stamp differs after any change to a file, or to the list of a folder's entries.
type stamp struct {
	modified, changed, size int64
	isDir                   bool
}

// stampOf is the stamp of an entry of an open folder, or of a path if that is nil. It is zero for what is not there.
func stampOf(dir *os.File, name string) stamp {
	s := systemStamp(dir, name)
	// Where times are whole seconds, another save may still get the same one. This stamp then matches no later one.
	if s.modified%1e9 == 0 && time.Since(time.Unix(0, s.modified)).Abs() < coarsestTime {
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
		if stampOf(nil, filepath.Join(p.root, dir)) != known.stamp {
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
	known := p.folders[dir].entries
	if known == nil {
		known = map[string]stamp{}
	}
	// The stamp comes before the entries, so that a change between the two shows at the next poll.
	own := stampOf(nil, filepath.Join(p.root, dir))
	p.folders[dir] = folder{own, known}
	var names []string
	var opened *os.File
	if own.isDir { // what cannot be listed, `git status` reports
		opened, _ = os.Open(filepath.Join(p.root, dir))
		defer opened.Close()
		names, _ = opened.Readdirnames(-1)
	} else if dir != "." {
		delete(p.folders, dir)
	}
	names = slices.DeleteFunc(names, func(name string) bool { return name[0] == '.' && skipped(name) })
	for _, name := range names {
		p.compare(dir, name, stampOf(opened, name))
	}
	if len(known) > len(names) {
		slices.Sort(names)
		for name := range known {
			if _, kept := slices.BinarySearch(names, name); !kept {
				delete(known, name)
				p.report(path.Join(dir, name))
			}
		}
	}
}

// compare takes in the present stamp of a folder's entry.
func (p *poller) compare(dir, name string, now stamp) {
	known := p.folders[dir].entries
	was, existed := known[name]
	if existed && now == was {
		return
	}
	known[name] = now
	name = path.Join(dir, name)
	if !now.isDir || existed && !was.isDir {
		p.report(name)
	}
	if now.isDir && p.folders[name].entries == nil {
		p.list(name)
	}
}
