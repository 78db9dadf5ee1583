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

// outgoing is what is known of the commits that a head has over the published one.
type outgoing struct {
	head, published object.Hash
	// clear is the newest commit that may leave, and found the secrets that keep the later ones here.
	clear object.Hash
	found []secret
	// open is the consolidation that they all belong to, if any, and written when it last wrote.
	open    *undo.Point
	written time.Time
	// released is a head whose hold was ended by hand.
	released object.Hash
}

// vet scans the unpublished commits for secrets and puts their objects on the disk. It decides nothing,
// so it is safe on a head that Cabeção is still making.
func (e *Engine) vet(head object.Hash) error {
	if e.outgoing.head == head && e.outgoing.published == e.published {
		return nil
	}
	commits := e.graph.Range(head, e.published, e.remote.head)
	var objects []object.Hash
	for _, commit := range commits {
		for _, change := range replication.Brought(e.graph, commit) {
			objects = append(objects, change.To.Hash)
		}
	}
	flushed := make(chan error, 1)
	go func() { flushed <- e.Clone.Flush(objects) }()
	o := outgoing{head: head, published: e.published, clear: head, written: e.World.Now(), released: e.outgoing.released}
	if o.found = e.scanCommits(commits); len(o.found) > 0 {
		o.clear = e.lastClear(commits, o.found)
	}
	if point, open := undo.Open(e.graph, commits, e.tags); open {
		o.open = &point
	}
	if err := <-flushed; err != nil {
		return err
	}
	e.outgoing = o
	return nil
}

// lastClear is the newest commit that follows from the published one with no secret under it.
func (e *Engine) lastClear(commits []*oplog.Commit, found []secret) object.Hash {
	tainted := map[object.Hash]bool{}
	for _, s := range found {
		tainted[s.commit] = true
	}
	last := e.published
	for _, commit := range commits {
		if tainted[commit.Hash] || slices.ContainsFunc(commit.Parents, func(h object.Hash) bool { return tainted[h] }) {
			tainted[commit.Hash] = true
		} else if e.graph.Contains(commit.Hash, last) {
			last = commit.Hash
		}
	}
	return last
}

// unpublished reports whether there are commits that may leave, and until when they are held.
func (e *Engine) unpublished() (some bool, heldUntil time.Time) {
	o := &e.outgoing
	switch {
	case e.sight.Head == e.published:
		if len(o.found) > 0 {
			*o = outgoing{}
		}
		e.reportSecrets()
		return false, heldUntil
	case o.head != e.sight.Head || o.published != e.published:
		return true, heldUntil
	case o.open != nil && o.released != o.head:
		heldUntil = o.written.Add(e.HoldQuiet)
	}
	e.reportSecrets()
	return o.clear != e.published, heldUntil
}

// holding reports whether an open consolidation is being kept here.
func (e *Engine) holding() bool {
	o := e.outgoing
	return o.open != nil && o.head == e.sight.Head && o.published == e.published && o.head != e.published
}

// publish marks the head as published, durably, and only then sends it.
func (e *Engine) publish() error {
	head := e.sight.Head
	if o := e.outgoing; o.head != head || o.published != e.published {
		return e.vet(head) // and decide again: it may be held
	}
	if !e.published.IsZero() && e.history.Settle(head, e.published) != head {
		return e.change("repair", func(base object.Hash) (to, publish object.Hash) {
			return e.history.Settle(base, e.published), object.Hash{}
		})
	}
	if err := e.Clone.SetMark(repo.Published, e.outgoing.clear); err != nil {
		return err
	}
	e.advance(e.outgoing.clear, true)
	return nil
}

// rejoin makes a head that replaced published commits contain them again.
func (e *Engine) rejoin() error {
	return e.change("rejoin", func(base object.Hash) (to, publish object.Hash) {
		if !e.standing.rewritten {
			return base, object.Hash{}
		}
		return e.history.Rejoin(base, e.published), object.Hash{}
	})
}

// advance follows the mark to a new published commit: it tells the peers, the remote and the person.
func (e *Engine) advance(to object.Hash, own bool) {
	from := e.published
	if e.published = to; from == to {
		return
	}
	e.announce()
	e.pushSoon(own)
	if to == e.sight.Head && len(e.Saved.Accepted) > 0 {
		e.Saved.Accepted, e.rememberAt = nil, e.World.Now()
	}
	if !from.IsZero() {
		e.tellCommits(from, to)
	}
}

// announce tells each peer that is online whatever it has not been told.
func (e *Engine) announce() {
	if len(e.peers) == 0 || !e.started {
		return
	}
	event := replication.Event{Head: e.published, Remote: e.remote.head, Pushed: e.remote.justPushed, Branch: e.sight.RemoteBranch,
		Drops: e.dropsDigest(), Halted: e.Saved.Paused || e.halted() || e.has(problem.GitOperation, problem.WrongBranch, problem.DeadSync),
		Holding: e.holding(), Problems: e.briefProblems()}
	e.remote.justPushed = false
	said := string(event.Encode())
	type bundle struct {
		kind    string
		objects []replication.Delta
	}
	bundles := map[[2]object.Hash]bundle{}
	for _, p := range e.sortedPeers() {
		if !p.online || p.said == said || e.Faults.At(fault.Send) != nil {
			continue
		}
		b := bundle{kind: replication.KindState}
		if has := p.has(e.remote.head); !event.Halted && !event.Head.IsZero() && !slices.Contains(has[:], event.Head) && (!p.heard || e.agrees(p)) {
			if _, made := bundles[has]; !made {
				b.kind, b.objects = e.bundle(has)
				bundles[has] = b
			}
			b, p.sent = bundles[has], event.Head
		}
		event.Objects, p.said = b.objects, said
		e.World.Send(p.key, b.kind, event)
	}
}

// bundle gives the objects for a peer that has those commits, and the kind of event that they make.
func (e *Engine) bundle(has [2]object.Hash) (kind string, objects []replication.Delta) {
	kind = replication.KindState
	if has == [2]object.Hash{} {
		return kind, nil
	}
	defer abort.Catch(new(error)) // the peer asks for whatever could not be read
	commits := e.graph.Range(e.published, has[:]...)
	for _, commit := range commits {
		if commit.IsUndo() {
			kind = replication.KindUndo
		} else if commit.IsOperation() {
			kind = replication.KindOp
		}
	}
	return kind, replication.Bundle(e.graph, e.Clone, commits)
}
