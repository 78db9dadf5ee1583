package engine

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/background"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
)

// files is the state of the engine's changes to the work tree.
type files struct {
	// unlock is set while this engine holds worktree.lock.
	unlock     func()
	unfinished bool
	// began is when the work under way began.
	began time.Time
	// races is by kind, since quick work that wins says nothing of slow work that keeps losing.
	races map[Kind]race
	// sweep is when to look at replaced files, and deferred when to try the deferred ones again.
	sweep, deferred backoff
}

// race counts the times in a row that another program got in before some work was ready. Wasted is how long the last
// try had taken.
type race struct {
	lost   int
	wasted time.Duration
}

// locksFirst reports whether the work should now be done under the lock. Long work gets more tries without it.
func (r race) locksFirst() bool { return r.lost > 0 && r.wasted < time.Second || r.lost >= 4 }

const firstSweep = 300 * time.Millisecond

var errOvertaken = fmt.Errorf("%w: it got in first", repo.ErrBusy)

// transact runs work that may move the branch, from the last look. Merging, reading files and running filters
// need no lock, so it is taken only for the move itself. Work that keeps losing that race gets the lock first.
func (e *Engine) transact(kind Kind, work func() error) error {
	f := &e.files
	if f.unlock != nil {
		return work()
	}
	if !f.unfinished && !f.races[kind].locksFirst() {
		if e.seen.Locked {
			return repo.ErrBusy
		}
		f.began = e.World.Now()
		err := abort.Try(func() error { abort.If(e.usable()); return work() })
		if !errors.Is(err, errOvertaken) {
			delete(f.races, kind)
			return err
		}
		if f.races == nil {
			f.races = map[Kind]race{}
		}
		if f.races[kind] = (race{f.races[kind].lost + 1, e.World.Now().Sub(f.began)}); !f.races[kind].locksFirst() {
			return err
		}
	}
	return e.withLock(func() error { delete(f.races, kind); return work() })
}

// withLock runs work under worktree.lock, after a fresh look and after finishing any interrupted move.
func (e *Engine) withLock(work func() error) (err error) {
	defer abort.Catch(&err)
	f := &e.files
	f.unlock = abort.Must(e.Clone.Lock(0))
	defer f.release()
	e.observe()
	abort.If(e.usable())
	if f.unfinished {
		abort.If(e.Clone.Mover().Recover(e.graph.Contains))
		f.unfinished, f.sweep, e.marksRead = false, backoff{at: e.World.Now()}, false
		e.TouchedAll()
		e.observe()
	}
	return work()
}

func (f *files) release() {
	if f.unlock != nil {
		f.unlock()
		f.unlock = nil
	}
}

// move makes a move that takes in those edits.
func (e *Engine) move(m worktree.Move, taken []worktree.Edit) error {
	f := &e.files
	if !m.Publish.IsZero() {
		e.flushOwn(m.From)
	}
	lock := func() error { return nil }
	if f.unlock == nil {
		defer f.release()
		lock = func() error { return e.lockFor(taken) }
	}
	err := e.Clone.Mover().Move(m, lock)
	if now := e.World.Now(); f.sweep.at.IsZero() || f.sweep.at.After(now.Add(firstSweep)) {
		f.sweep = backoff{at: now.Add(firstSweep), wait: firstSweep}
	}
	if err != nil {
		// A failure of the disk may have come at any point of the move, and Recover finds out which.
		_, dirty := errors.AsType[*worktree.DirtyError](err)
		_, unsafe := errors.AsType[*worktree.UnsafeError](err)
		f.unfinished = e.Clone.Mover().Unfinished() || !dirty && !unsafe && !errors.Is(err, repo.ErrBusy)
		return err
	}
	e.seen.Head = m.To
	if !m.Publish.IsZero() {
		e.outbox.cameWith(m.Publish)
	}
	e.checkDrops(m.From, m.To)
	return nil
}

// lockFor takes the lock for a move that is ready, unless what it was made from has changed.
func (e *Engine) lockFor(taken []worktree.Edit) (err error) {
	f := &e.files
	// Waiting is worth a part of the time that starting again would take.
	f.unlock, err = e.Clone.Lock(min(e.World.Now().Sub(f.began)/4, time.Second))
	if errors.Is(err, repo.ErrBusy) {
		return errOvertaken
	} else if err != nil {
		return err
	}
	now, err := e.Clone.Look(true)
	now.Upstream = e.seen.Upstream
	if err == nil && (now != e.seen || !e.Clone.StillHold(taken)) {
		return errOvertaken
	}
	return err
}

// change moves the branch to what build makes of it, and marks as published what build says. If someone has edited
// a file that would change, the edits are committed first, in the same move, and build starts from there. A file
// that cannot be committed stays as it is, and holds up nothing.
func (e *Engine) change(reason string, g gathered, build func(base object.Hash) (to, publish object.Hash)) error {
	const tries = 4
	leave, wasInTheWay := map[string]worktree.Delay{}, map[string]bool{}
	for try := range tries {
		to, publish := build(g.commit)
		if to == e.seen.Head && publish.IsZero() && len(g.taken) == 0 {
			return nil
		}
		undoes := !publish.IsZero() && e.onlyUndoes(to, slices.DeleteFunc(e.graph.Range(to, e.seen.Head), isMerge))
		err := e.move(worktree.Move{From: e.seen.Head, To: to, Files: e.filesFor(g, to, leave), Taken: pathsOf(g.taken),
			Leave: leave, Publish: publish, Missing: try > 0 || len(g.taken) > 0, Undoes: undoes, Reason: reason}, g.taken)
		dirty, isDirty := errors.AsType[*worktree.DirtyError](err)
		if !isDirty {
			return err
		}
		g = e.gather(e.listEdits())
		for _, name := range dirty.Paths {
			switch listed := g.listed[name]; {
			case listed && (e.edits.keeps(name) || try == tries-2): // or it is saved faster than it can be read
				leave[name] = worktree.Held
			case !listed && wasInTheWay[name]: // the first time, it may have been saved and put back
				leave[name] = worktree.Ignored
			}
			wasInTheWay[name] = true
		}
	}
	return repo.ErrBusy
}

// filesFor is Move.Files. The catalog is never deferred, which would keep Cabeção from writing it: if it is in the
// way, it is passed over, and is an edit.
func (e *Engine) filesFor(g gathered, to object.Hash, leave map[string]worktree.Delay) object.Hash {
	if len(leave) == 0 {
		return g.files
	}
	catalog := e.writer.Config(e.treeOf(to)).IndexMd
	if leave[catalog] == "" {
		return g.files
	}
	return e.writer.Edit(g.files, map[string]object.Entry{catalog: e.graph.Entry(e.treeOf(to), catalog)})
}

// sweep turns late saves into conflict copies, which are then committed like any edit.
func (e *Engine) sweep() error {
	copies, watching, err := e.Clone.Mover().Sweep()
	if copies > 0 {
		e.edits.hurry(e.World.Now())
	}
	if watching {
		e.files.sweep.later(e.World.Now(), firstSweep, 10*time.Second)
	} else if err == nil {
		e.files.sweep = backoff{}
	}
	return err
}

// deferredAt is when to try the deferred files again. One that this file system cannot hold waits for a commit.
func (e *Engine) deferredAt(now time.Time) time.Time {
	if slices.ContainsFunc(e.Clone.Mover().Deferred(), func(d worktree.Deferred) bool { return d.Why != worktree.Unsupported }) {
		return latest(now, e.files.deferred.at)
	}
	return time.Time{}
}

func (e *Engine) writeDeferred() error {
	head := e.seen.Head
	err := e.move(worktree.Move{From: head, To: head, Files: e.tree(), Missing: true}, nil)
	if !background.IsPending(err) {
		e.files.deferred.later(e.World.Now(), 250*time.Millisecond, 30*time.Second)
	}
	if e.deferredAt(e.World.Now()).IsZero() {
		e.files.deferred = backoff{}
	}
	return err
}
