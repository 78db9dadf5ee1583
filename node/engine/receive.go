package engine

import (
	"errors"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
)

// This file is what happens when an undo arrives, top to bottom. Heard takes the event. The next Step unpacks
// its objects, finds the sender's head among the sources, and takes it in: a fast-forward or a merge, made in
// the object store, and then one move of the files.

// Heard takes a peer's event.
func (e *Engine) Heard(from roster.Key, event replication.Event) {
	p, now := e.peers.by(from), e.World.Now()
	if p == nil {
		return
	}
	if event.Head != p.Head {
		e.Saved.Heads = e.peers.heads(from, event.Head)
		e.saveAt = earliest(e.saveAt, now.Add(100*time.Millisecond))
	}
	e.tellPeerProblems(p, event.Problems)
	pushed, polled := p.hear(event, now)
	if !e.agrees(p) || e.Saved.Paused {
		return
	}
	if pushed {
		e.remote.peerPushed(event.Remote, now)
		e.files.deferred = backoff{} // LFS files go with a push
	} else if polled {
		e.remote.peerPolled(event.Remote, now)
	}
}

// unpack stores the objects of the peers' events, and finds out whose heads are then all here.
func (e *Engine) unpack() {
	for _, p := range e.peers.all {
		if !p.heard || p.Head.IsZero() || !e.agrees(p) || p.checked || e.Saved.Paused {
			continue
		}
		for i := 0; i < len(p.unused) && !p.complete; i++ {
			if err := replication.Unbundle(e.Clone, p.unused[i].Objects); errors.Is(err, object.ErrMissing) {
				break
			} else if err != nil {
				e.Fault(p.key, err)
				p.unused = nil
			}
		}
		p.complete, p.checked = p.complete || replication.Complete(e.graph, e.Clone, p.Head, e.completeTips()...), true
		if p.complete {
			p.unused = nil
		}
	}
}

// source is what is known of one incoming head.
type source struct {
	// head and ours are what the rest was worked out for.
	head, ours     object.Hash
	relation       Relation
	writes, undoes bool
	// first is the oldest of its heads that is still not taken in, and since when that was seen.
	first object.Hash
	since time.Time
	// refused is why it cannot be taken in.
	refused *problem.Problem
}

// observeOthers works out how the heads of the peers and of the remote stand to ours.
func (e *Engine) observeOthers() {
	r, o := &e.remote, &e.outbox
	agreed := true
	for _, p := range e.peers.all {
		if e.offers(p) && !p.whole().IsZero() {
			e.relate(&p.source, p.whole(), p.machine)
		}
		agreed = agreed && (!e.exchanging(p) || p.Head == o.ready)
	}
	if agreed {
		e.merges.steppedIn = 0
		e.graph.ForgetComparisons()
	}
	if e.has(r.hint) && e.graph.Contains(o.ready, r.hint) {
		e.learnRemote(r.hint)
		r.hint = object.Hash{}
	}
	if e.remoteOffers() {
		e.relate(&r.source, r.head, "the remote")
	}
	// What another program has pushed is published too.
	if e.remoteOffers() && r.source.relation == Contained && o.ready != o.shared() && !e.graph.Contains(o.shared(), r.head) {
		o.revocable = false
		if e.graph.Contains(r.head, o.published) { // or else the merge of the two is published in its turn
			o.published = r.head
		}
	}
	r.forgetSettled(e.seen.Head, o.ready, e.graph.Contains)
	e.edits.noteComposing(e.World.Now(), e.wouldMove() && e.Clone.Composing())
}

// offers reports whether the peer's head may be taken in.
func (e *Engine) offers(p *peer) bool { return p.heard && !p.Head.IsZero() && !p.Halted && e.agrees(p) }

func (e *Engine) remoteOffers() bool {
	return e.Saved.Rewritten == nil && !e.remote.head.IsZero() && e.seen.Remote != ""
}

// wouldMove reports whether there is anything that the node would move the branch for.
func (e *Engine) wouldMove() bool {
	return !e.edits.scanAt.IsZero() && !e.edits.scanAt.After(e.World.Now()) || len(e.sources()) > 0
}

func (e *Engine) relate(s *source, head object.Hash, name string) {
	ours := e.outbox.ready
	if s.head == head && s.ours == ours {
		return
	}
	next := source{head: head, ours: ours, relation: Diverged, first: s.first, since: s.since}
	if e.graph.Contains(ours, head) {
		*s = source{head: head, ours: ours, relation: Contained}
		return
	}
	if e.graph.Contains(ours, s.first) || !e.graph.Contains(head, s.first) {
		next.first, next.since = head, e.World.Now()
	}
	switch tooNew := e.schemaError(head); {
	case tooNew != nil:
		next.refused = new(problem.New(problem.SchemaTooNew, tooNew.Error()))
	case s.refused != nil && s.head == head:
		next.refused = s.refused
	case !ours.IsZero() && e.graph.Contains(head, ours):
		next.relation = Ahead
	case len(e.graph.Bases([]object.Hash{e.seen.Head}, []object.Hash{head})) == 0:
		next.refused = new(problem.New(problem.UnrelatedHistory, name))
	}
	if next.refused == nil {
		commits := e.graph.Range(head, ours, e.seen.Head)
		next.writes, next.undoes = slices.ContainsFunc(commits, isChange), slices.ContainsFunc(commits, (*oplog.Commit).IsUndo)
	}
	*s = next
}

// known lists what is known of each head that is on offer and here, with its peer's key.
func (e *Engine) known(each func(roster.Key, *source) bool) {
	for _, p := range e.peers.all {
		if e.offers(p) && !p.whole().IsZero() && p.source.head == p.whole() && !each(p.key, &p.source) {
			return
		}
	}
	if e.remoteOffers() && e.remote.source.head == e.remote.head {
		each("", &e.remote.source)
	}
}

// sources lists the heads that bring something, those that have waited longest first.
func (e *Engine) sources() (sources []Source) {
	for from, s := range e.known {
		if s.relation != Contained && s.refused == nil {
			sources = append(sources, Source{From: from, Head: s.head, Relation: s.relation, Since: s.since, Writes: s.writes, Undoes: s.undoes})
		}
	}
	slices.SortStableFunc(sources, func(a, b Source) int { return a.Since.Compare(b.Since) })
	if slices.ContainsFunc(e.peers.all, func(p *peer) bool { return p.pulling }) {
		return sources // one pack may well bring what the others have
	}
	for _, p := range e.peers.all {
		if e.offers(p) && !p.complete && p.online {
			sources = append(sources, Source{From: p.key, Head: p.Head, Relation: Missing, NotBefore: p.pull.at})
		}
	}
	return sources
}

func (e *Engine) refusesASource() bool {
	for _, s := range e.known {
		if s.refused != nil {
			return true
		}
	}
	return false
}

// completeTips are commits whose whole history is here.
func (e *Engine) completeTips() []object.Hash {
	tips := []object.Hash{e.seen.Head, e.outbox.ready, e.remote.head}
	for _, p := range e.peers.all {
		tips = append(tips, p.had)
		if p.complete {
			tips = append(tips, p.Head)
		}
	}
	return tips
}

// pull asks a peer for the objects that its event did not bring.
func (e *Engine) pull(from roster.Key) {
	const mostOffered = 256
	p := e.peers.by(from)
	// The peer may lack our newest commits, so older ones are offered too, ever further apart.
	haves, n := []object.Hash{e.remote.head, p.had}, 0
	for commit := range e.graph.Log(e.outbox.ready) {
		n++
		if n&(n-1) == 0 {
			haves = append(haves, commit.Hash)
		}
		if n == mostOffered {
			break
		}
	}
	p.pulling, p.asked = true, p.Head
	e.World.Pull(from, p.Head, slices.DeleteFunc(haves, object.Hash.IsZero))
}

// Pulled takes the outcome of World.Pull.
func (e *Engine) Pulled(from roster.Key, head object.Hash, err error) {
	e.peers.pulled(from, head, err, e.World.Now())
}

// takeIn brings a head into the branch.
func (e *Engine) takeIn(from roster.Key, theirs object.Hash) error {
	o, s := &e.outbox, &e.remote.source
	if p := e.peers.by(from); p != nil {
		s = &p.source
	}
	// Cabeção may have got in since the decision. Its commit is scanned and then released, so that one merge will do.
	for range 2 {
		if some, _ := o.unreleased(e.seen.Head, 0); some {
			if err := e.release(); err != nil {
				return err
			}
		}
	}
	if some, _ := o.unreleased(e.seen.Head, 0); some || !e.lineage.whole() || len(e.drops.pending) > 0 {
		return nil
	}
	head, remote, began := e.seen.Head, e.knownRemote(), e.World.Now()
	var joined object.Hash
	err := e.change("take in", e.noEdits(), func(base object.Hash) (to, publish object.Hash) {
		switch {
		case head == o.ready:
			joined = e.reconciler.Integrate(base, theirs, remote)
			to = joined
		case o.ready.IsZero():
			joined, to = theirs, e.reconciler.Integrate(base, theirs, remote)
		default: // a problem keeps our newest commits here, and what may leave goes on growing beside them
			joined = e.reconciler.Integrate(o.ready, theirs, remote)
			to = e.reconciler.Integrate(base, joined, remote)
		}
		if e.graph.Contains(theirs, o.published) { // ours are published when someone is there to take them
			return to, theirs
		}
		return to, joined
	})
	if unsafe, ok := errors.AsType[*worktree.UnsafeError](err); ok {
		s.refused = new(problem.New(problem.BadPath, "", unsafe.Paths...))
		return nil
	} else if err != nil {
		return err
	}
	if joined != theirs {
		now := e.World.Now()
		e.merges.made(now, now.Sub(began), len(e.peers.all), !s.undoes && e.merger(now).Rank > 0 && !e.merges.wrote.After(s.since))
		e.merges.idle++
	}
	e.advance(joined, theirs)
	return nil
}

// knownRemote is the newest head of the remote that this node, or a peer, knows of.
func (e *Engine) knownRemote() object.Hash {
	known := e.remote.head
	for _, p := range e.peers.all {
		if p.heard && p.complete && p.Remote != known && e.has(p.Remote) && e.graph.Contains(p.Remote, known) {
			known = p.Remote
		}
	}
	return known
}
