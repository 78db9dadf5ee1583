package worktree

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/object"
)

// Deferred is a file that is not yet as the branch has it, so that the rest need not wait. Git is told not to take
// it for an edit, and every move tries it again.
type Deferred struct {
	Path string `json:"path"`
	Why  Delay  `json:"why"`
	// Holds is the version that the file has, or that its edits started from.
	Holds object.Entry `json:"holds"`
	// Obstacle is the file that is in its way: itself, or one where its folder should be.
	Obstacle string    `json:"obstacle,omitempty"`
	Since    time.Time `json:"since"`
}

// Delay is why a file is deferred.
type Delay string

// The delays.
const (
	// Unsupported is a name that this file system cannot hold.
	Unsupported Delay = "unsupported"
	// Held is a file here whose edits cannot be committed yet. When they can, they are merged.
	Held Delay = "held"
	// Ignored is a file here that git does not show, and that is never committed.
	Ignored Delay = "ignored"
	// Filtering is a filter that is slow or fails, as for an LFS object that is not to be had.
	Filtering Delay = "filtering"
)

// deferredList is the file that keeps them. Version 1 had only Paths, all of them unsupported.
type deferredList struct {
	Version int        `json:"version"`
	Paths   []string   `json:"paths,omitempty"`
	Files   []Deferred `json:"files"`
}

const deferredFile = Scratch + "/unheld.json"

// Deferred lists the deferred files, by path.
func (v *Mover) Deferred() []Deferred {
	if v.deferred == nil {
		var list deferredList
		if file, err := v.Disk.Open(deferredFile); err == nil {
			_ = json.NewDecoder(file).Decode(&list)
			_ = file.Close()
		}
		v.deferred = map[string]Deferred{}
		for _, name := range list.Paths {
			v.deferred[name] = Deferred{Path: name, Why: Unsupported}
		}
		for _, d := range list.Files {
			v.deferred[d.Path] = d
		}
	}
	return sortedByPath(v.deferred)
}

func sortedByPath(deferred map[string]Deferred) []Deferred {
	return slices.SortedFunc(maps.Values(deferred), func(a, b Deferred) int { return strings.Compare(a.Path, b.Path) })
}

// withDeferred lists how the plan's tree differs from what the files hold.
func (v *Mover) withDeferred(p *plan) ([]object.Change, error) {
	changes, err := object.Diff(v.Git, p.Move.Files, p.tree)
	deferred := v.Deferred()
	if err != nil || len(deferred) == 0 {
		return changes, err
	}
	taken := setOf(p.Move.Taken)
	changes = slices.DeleteFunc(changes, func(c object.Change) bool { return v.deferred[c.Path].Path != "" && !taken[c.Path] })
	for _, d := range deferred {
		entry, err := fileIn(v.Git, p.tree, d.Path)
		if err != nil {
			return nil, err
		}
		if !taken[d.Path] {
			changes = append(changes, object.Change{Path: d.Path, From: d.Holds, To: entry})
		}
	}
	return changes, nil
}

// postpone has the plan leave a file as it is.
func (v *Mover) postpone(p *plan, c object.Change, why Delay, obstacle string) {
	d := Deferred{Path: c.Path, Why: why, Holds: c.From, Obstacle: obstacle, Since: v.Disk.Now()}
	if earlier := v.deferred[c.Path]; earlier.Why == why {
		d.Since = earlier.Since
	}
	p.deferred[c.Path] = d
	delete(p.written, c.Path)
}

func (v *Mover) setDeferred(deferred map[string]Deferred) error {
	if maps.Equal(deferred, v.deferred) {
		return nil
	}
	data, _ := json.Marshal(deferredList{Version: 2, Files: sortedByPath(deferred)})
	const next = deferredFile + ".new"
	for _, step := range []func() error{
		func() error { return v.Disk.RemoveAll(next) },
		func() error { return v.Disk.Create(next, object.Regular, bytes.NewReader(data)) },
		func() error { return v.Disk.Flush(map[string]bool{next: true}) },
		func() error { return v.Disk.Rename(next, deferredFile) },
		func() error { return v.Disk.Flush(map[string]bool{Scratch: true}) },
	} {
		if err := step(); err != nil {
			return err
		}
	}
	v.deferred = deferred
	return nil
}

func closeIfOpen(file io.Closer, err error) error {
	if err != nil {
		return err
	}
	return file.Close()
}
