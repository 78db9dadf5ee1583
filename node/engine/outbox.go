package engine

import (
	"slices"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/repo"
	"cabecao-node/oplog"
	"cabecao-node/replication"
	"cabecao-node/undo"
)

// This file is what happens when a commit leaves, top to bottom. It is released once it is scanned and no longer
// held, published once there is someone to take it, and then announced.
//
//	published      ready        head
//	    o────o───────o─────o──────o
//	   may be   fit to leave,   held, or not
//	 elsewhere  but only here   scanned yet

// outbox is where the commits of the branch stand on their way out.
type outbox struct {
	ready, published object.Hash
	// marked is the published mark as it is on the disk.
	marked object.Hash
	markAt time.Time // when it is to catch up with an undo that has left
	// revocable means that what was published after before has only been given to a push, which may yet fail.
	revocable bool
	before    object.Hash
	// flushed is a commit whose objects are known to be on the disk.
	flushed object.Hash

	scan scan
	// unheld is a head whose hold was ended by hand.
	unheld object.Hash
}

// scan is what is known of the commits that a head has over the ready one.
type scan struct {
	head, ready object.Hash
	// clear is the newest commit that may leave, and holds is what keeps the later ones here.
	clear object.Hash
	holds []hold
	// open is the consolidation that they all belong to, if any, and written when it last wrote.
	open    *undo.Point
	written time.Time
}

// scanned returns the scan, if it is of that head.
func (o *outbox) scanned(head object.Hash) (scan, bool) {
	if o.scan.head == head && o.scan.ready == o.ready && head != o.ready {
		return o.scan, true
	}
	return scan{}, false
}

// unreleased reports whether there are commits that may be fit to leave, and until when they are held.
func (o *outbox) unreleased(head object.Hash, holdQuiet time.Duration) (some bool, heldUntil time.Time) {
	s, scanned := o.scanned(head)
	if !scanned {
		return head != o.ready, heldUntil
	}
	if s.open != nil && o.unheld != head {
		heldUntil = s.written.Add(holdQuiet)
	}
	return s.clear != o.ready, heldUntil
}

// waitsUnflushed reports whether commits are waiting for someone to take them, and may not be on the disk yet.
func (o *outbox) waitsUnflushed() bool { return o.ready != o.published && o.ready != o.flushed }

// shared is the newest commit that peers may know of.
func (o *outbox) shared() object.Hash {
	if o.revocable {
		return o.before
	}
	return o.published
}

// cameWith takes the mark that a move has set.
func (o *outbox) cameWith(mark object.Hash) {
	o.published, o.marked, o.revocable = mark, mark, false
}

// scanOutgoing looks at what the head has over the ready commit. It decides nothing, so it is safe on a head that
// Cabeção is still making.
func (e *Engine) scanOutgoing(head object.Hash) {
	o := &e.outbox
	if _, scanned := o.scanned(head); scanned || head == o.ready {
		return
	}
	commits := e.graph.Range(head, o.ready, e.remote.head)
	s := scan{head: head, ready: o.ready, clear: head, written: e.World.Now(), holds: e.checkCommits(commits)}
	if len(s.holds) > 0 {
		s.clear = e.lastClear(commits, s.holds)
	}
	if point, open := undo.Open(e.graph, commits, e.Tags); open {
		s.open = &point
	}
	o.scan = s
}

// lastClear is the newest commit that follows from the ready one with nothing held under it.
func (e *Engine) lastClear(commits []*oplog.Commit, holds []hold) object.Hash {
	held := map[object.Hash]bool{}
	for _, h := range holds {
		held[h.commit] = true
	}
	last := e.outbox.ready
	for _, commit := range commits {
		if held[commit.Hash] || slices.ContainsFunc(commit.Parents, func(h object.Hash) bool { return held[h] }) {
			held[commit.Hash] = true
		} else if e.graph.Contains(commit.Hash, last) {
			last = commit.Hash
		}
	}
	return last
}

// release scans the new commits or, if they are scanned already, lets go those that may leave.
func (e *Engine) release() error {
	head, o := e.seen.Head, &e.outbox
	if !e.lineage.whole() {
		return nil
	}
	s, scanned := o.scanned(head)
	if !scanned {
		e.scanOutgoing(head) // and decide again: they may be held
		return nil
	}
	if !o.ready.IsZero() && e.reconciler.Settle(head, o.ready) != head {
		e.merges.idle++
		return e.change("repair", e.noEdits(), func(base object.Hash) (to, publish object.Hash) {
			return e.reconciler.Settle(base, o.ready), object.Hash{}
		})
	}
	if s.clear != o.ready {
		e.merges.wrote = e.World.Now()
		e.advance(s.clear, object.Hash{})
	}
	return nil
}

// rejoin makes a head that replaced published commits contain them again.
func (e *Engine) rejoin() error {
	if !e.lineage.rewritten {
		return nil
	}
	return e.change("rejoin", e.noEdits(), func(base object.Hash) (to, publish object.Hash) {
		return e.reconciler.Rejoin(base, e.outbox.published), object.Hash{}
	})
}

// advance makes a commit the ready one, and tells the remote's part and the person. Theirs is the head that it took
// in, if any: the rest was made here.
func (e *Engine) advance(to, theirs object.Hash) {
	from := e.outbox.ready
	e.outbox.ready = to
	var commits []*oplog.Commit
	if !from.IsZero() {
		commits = e.graph.Range(to, from)
		e.tellCommits(commits, from, to)
	}
	if slices.ContainsFunc(commits, isChange) {
		e.merges.idle = 0
	}
	undos := slices.DeleteFunc(commits, func(c *oplog.Commit) bool { return !c.IsUndo() })
	if len(undos) > 0 && !theirs.IsZero() {
		e.remote.expectFromOther(undos[len(undos)-1].Hash, e.World.Now())
	}
	e.remote.expect(to, to != theirs, len(undos) > 0 && theirs.IsZero(), e.World.Now(), e.listening())
}

// isChange reports whether someone asked for the commit, as nobody does for a merge or a repair.
func isChange(c *oplog.Commit) bool { return c.IsOperation() || c.IsEdit() }

func isMerge(c *oplog.Commit) bool { return len(c.Parents) > 1 }

// onlyUndoes reports whether each of the commits, which are under tip, is an undo and no redo.
func (e *Engine) onlyUndoes(tip object.Hash, commits []*oplog.Commit) bool {
	return !slices.ContainsFunc(commits, func(c *oplog.Commit) bool { return !c.IsUndo() || e.graph.At(tip).IsRedo(c) })
}

// publish marks the ready commit as published, and only then sends it.
//
// A write is on the disk before it leaves. If a power cut took its commit and left its files, they would be
// committed again as an edit, which no undo of the write would reach. An undo has no such twin to fear, so
// it leaves first and is flushed after.
func (e *Engine) publish() error {
	o, listening := &e.outbox, e.listening()
	commits := e.graph.Range(o.ready, o.published, e.remote.head)
	if listening && !o.published.IsZero() && e.onlyUndoes(o.ready, commits) {
		abort.If(e.Clone.NoteSending(o.ready))
		if o.marked == o.published {
			o.markAt = e.World.Now().Add(flushAfterPeers)
		}
		o.published, o.revocable = o.ready, false
		e.announce()
		return nil // SaveMarks follows
	}
	e.flushOwn(o.ready)
	abort.If(e.Clone.SetMark(repo.Published, o.ready))
	if !o.revocable {
		o.before = o.published
	}
	o.published, o.marked, o.revocable = o.ready, o.ready, !listening
	e.announce()
	return nil
}

// flushOwn puts on the disk the objects that git wrote for the commits made here, and the branch.
func (e *Engine) flushOwn(head object.Hash) {
	o := &e.outbox
	var objects []object.Hash
	for _, commit := range e.graph.Range(head, o.flushed, o.marked, e.remote.head) {
		for _, change := range replication.Brought(e.graph, commit) {
			objects = append(objects, change.To.Hash)
		}
	}
	if len(objects) > 0 || head != o.marked && head != o.flushed {
		abort.If(e.Clone.Flush(objects))
	}
	o.flushed = head
}

// flushAfterPeers lets an undo get out before its flush competes with the sending for the processor.
const flushAfterPeers = 5 * time.Millisecond

// marksAt is when to save the marks, if they are behind what is known.
func (e *Engine) marksAt(now time.Time) time.Time {
	switch o := &e.outbox; {
	case o.marked != o.published:
		return latest(now, o.markAt)
	case e.remote.marked != e.remote.head, o.waitsUnflushed():
		return now
	}
	return time.Time{}
}

// saveMarks brings the marks on the disk up to what is known.
func (e *Engine) saveMarks() error {
	o, r := &e.outbox, &e.remote
	if o.marked != o.published {
		e.flushOwn(o.published)
		abort.If(e.Clone.SetMark(repo.Published, o.published))
		abort.If(e.Clone.NoteSending(object.Hash{}))
		o.marked = o.published
	}
	if o.waitsUnflushed() { // so that a peer that comes back does not wait for this
		e.flushOwn(o.ready)
	}
	if r.marked != r.head {
		abort.If(e.Clone.SetMark(repo.Remote, r.head))
		r.marked = r.head
	}
	if o.published == e.seen.Head && !o.revocable && len(e.Saved.Accepted) > 0 { // the history now vouches for them
		e.Saved.Accepted, e.saveAt = nil, e.World.Now()
	}
	return nil
}

// announce tells each peer that is online whatever it has not been told.
func (e *Engine) announce() {
	if len(e.peers.all) == 0 || !e.marksRead {
		return
	}
	problems := e.problems()
	event := replication.Event{Head: e.outbox.shared(), Remote: e.remote.head, Pushes: e.remote.pushes, Polls: e.remote.polls,
		Branch: e.seen.RemoteBranch, Drops: e.dropsDigest(), Halted: e.Saved.Paused || e.halted(),
		Stuck: problem.Stopped(problems).Any(problem.Receiving) || e.refusesASource(), Holding: e.holding(), Problems: brief(problems)}
	said := string(event.Encode())
	bundles := map[[2]object.Hash]bundle{}
	for _, p := range e.peers.all {
		if !p.online || p.said == said || e.Faults.At(fault.Send) != nil {
			continue
		}
		b, has := bundle{kind: replication.KindState}, p.has(e.remote.head)
		if !event.Halted && !event.Head.IsZero() && !slices.Contains(has[:], event.Head) && (!p.heard || e.agrees(p)) {
			if _, made := bundles[has]; !made {
				bundles[has] = e.bundle(event.Head, has)
			}
			b, p.sent = bundles[has], event.Head
		}
		event.Objects, p.said = b.objects, said
		e.World.Send(p.key, b.kind, event)
	}
}

// bundle is the objects that go with an event, and the kind of event that they make.
type bundle struct {
	kind    string
	objects []replication.Delta
}

// bundle gives what a peer that has those commits lacks of the head.
func (e *Engine) bundle(head object.Hash, has [2]object.Hash) (b bundle) {
	b.kind = replication.KindState
	if has == [2]object.Hash{} {
		return b
	}
	defer abort.Catch(new(error)) // the peer asks for whatever could not be read
	commits := e.graph.Range(head, has[:]...)
	for _, commit := range commits {
		if commit.IsUndo() {
			b.kind = replication.KindUndo
		} else if commit.IsOperation() {
			b.kind = replication.KindOp
		}
	}
	b.objects = replication.Bundle(e.graph, e.Clone, commits)
	return b
}

// holding reports whether an open consolidation is being kept here.
func (e *Engine) holding() bool {
	s, _ := e.outbox.scanned(e.seen.Head)
	return s.open != nil
}
