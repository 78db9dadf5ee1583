package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
)

// edits is what is known of changes made outside Cabeção.
type edits struct {
	quiet time.Duration
	// scanAt is when to look for them, and since when the oldest may have been made.
	scanAt, since time.Time
	// touched holds the paths that may have changed; all means that any may have.
	touched map[string]bool
	all     bool
	// hurried means that they are not to wait for quiet.
	hurried bool

	// The rest is from the last scan. Waiting means that some were not yet quiet, and unmerged that git has left
	// conflict markers.
	waiting, unmerged bool
	kept              kept
	runningSince      time.Time
	// accepted holds the paths that the person has let past a problem, until they are committed.
	accepted map[string]problem.Code
	// composingSince is set while a `git commit` waits for its message.
	composingSince time.Time
}

const (
	// longestTyping is how many quiet periods an edit waits for the typing to stop.
	longestTyping = 12
	mostTouched   = 100
)

func (d *edits) touch(now time.Time, paths []string) {
	d.all = d.all || len(d.touched)+len(paths) > mostTouched
	if !d.all {
		if d.touched == nil {
			d.touched = map[string]bool{}
		}
		for _, name := range paths {
			d.touched[name] = true
		}
	}
	wait := d.quiet
	if len(d.kept.holds) > 0 || d.unmerged { // the cause may be gone
		wait, d.all = min(wait, time.Second), true
	}
	d.since, d.scanAt = earliest(d.since, now), earliest(d.scanAt, now.Add(wait))
}

// hurry has all edits committed at once.
func (d *edits) hurry(now time.Time) { d.all, d.hurried, d.scanAt = true, true, now }

// quietAt is when the edits will have been left alone for long enough.
func (d *edits) quietAt(list []worktree.Edit, now time.Time) (due time.Time) {
	for _, edit := range list {
		if !d.hurried && !edit.Modified.After(now.Add(time.Second)) { // a date in the future says nothing
			due = latest(due, edit.Modified.Add(d.quiet))
		}
	}
	if due.IsZero() {
		return due
	}
	return earliest(due, earliest(d.since, now).Add(longestTyping*d.quiet))
}

// committed follows a commit of all that could be. Nothing tells when what was kept has changed its state without
// being saved, so that is looked at again after a while.
func (d *edits) committed(now time.Time) {
	d.scanAt, d.since, d.touched, d.all = time.Time{}, time.Time{}, nil, false
	d.waiting, d.hurried = len(d.kept.later) > 0, d.kept.running
	again := func(when bool, wait time.Duration) {
		if when {
			d.scanAt, d.all = earliest(d.scanAt, now.Add(wait)), true
		}
	}
	again(d.kept.running, 100*time.Millisecond)
	again(d.waiting, time.Second)
	again(d.unmerged || d.kept.has(problem.UnreadableFile), 5*time.Second)
	again(d.kept.has(problem.NoFilter) || d.kept.has(problem.OutOfSight), max(d.quiet, 2*time.Second))
	maps.DeleteFunc(d.accepted, func(name string, _ problem.Code) bool { return !d.keeps(name) })
}

var errRunning = fmt.Errorf("%w: a filter or a search is still running", repo.ErrBusy)

// waitsForFilters gives filters and searches a moment to end, so that what was saved together is committed together.
func (d *edits) waitsForFilters(now time.Time) bool {
	const grace = 500 * time.Millisecond
	if !d.kept.running {
		d.runningSince = time.Time{}
		return false
	}
	d.runningSince = earliest(d.runningSince, now)
	return now.Sub(d.runningSince) < grace
}

// keeps reports whether the last scan found the path's edit unfit to commit.
func (d *edits) keeps(name string) bool { return d.kept.paths[name] }

func (d *edits) noteComposing(now time.Time, composing bool) {
	if composing {
		d.composingSince = earliest(d.composingSince, now)
	} else {
		d.composingSince = time.Time{}
	}
}

// Touched takes the news that those files may have changed.
func (e *Engine) Touched(paths ...string) {
	now := e.World.Now()
	e.edits.touch(now, paths)
	if retry := &e.files.deferred; !retry.at.IsZero() {
		retry.at = earliest(retry.at, now.Add(time.Second))
	}
}

// TouchedAll takes the news that any file may have changed.
func (e *Engine) TouchedAll() {
	e.edits.all = true
	e.Touched()
}

// commitQuietEdits commits the edits if they have been quiet for long enough, and otherwise says when they will be.
func (e *Engine) commitQuietEdits() error {
	d, now := &e.edits, e.World.Now()
	// Most changes to files are Cabeção's or the node's own, and are committed already.
	if !d.all && e.Clone.Unchanged(e.tree(), slices.Sorted(maps.Keys(d.touched))) {
		d.scanAt, d.since, d.touched = time.Time{}, time.Time{}, nil
		return nil
	}
	list := e.listEdits()
	due := d.quietAt(list, now)
	if !due.After(now) {
		return e.commitEdits(e.withoutEchoes(list))
	}
	d.scanAt, d.all, d.waiting = due, true, true
	if len(d.kept.holds) > 0 {
		_, d.kept = e.checkEdits(list, false)
	}
	return nil
}

func (e *Engine) listEdits() []worktree.Edit {
	list, err := e.Clone.Edits(e.tree())
	e.edits.unmerged = errors.Is(err, worktree.ErrUnmerged)
	if !e.edits.unmerged {
		abort.If(err)
	}
	return list
}

// commitEdits commits those of the edits that nothing holds.
func (e *Engine) commitEdits(list []worktree.Edit) error {
	err := e.change("edits", e.gather(list), func(base object.Hash) (to, publish object.Hash) { return base, object.Hash{} })
	if err == nil {
		e.edits.committed(e.World.Now())
	}
	return err
}
