package engine

import (
	"errors"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
)

// This file is what happens when an undo arrives, top to bottom. Heard stores its objects. The next Step
// finds the sender's head among the sources, and takes it in: a fast-forward or a merge, made in the
// object store, and then one move of the files.

// Heard takes a peer's event.
func (e *Engine) Heard(from roster.Key, event replication.Event) {
	p := e.peers[from]
	if p == nil {
		return
	}
	if event.Head != p.Head {
		p.complete, p.pull = false, backoff{}
		p.source, p.moved = source{since: p.source.since}, e.World.Now()
		e.rememberHead(from, event.Head)
	}
	e.tellPeerProblems(p, event.Problems)
	objects := event.Objects
	event.Objects = nil
	p.Event, p.heard, p.checked = event, true, false
	e.clearFault(p)
	if !e.agrees(p) || e.Saved.Paused {
		return
	}
	if err := replication.Unbundle(e.Clone, objects); err != nil && !errors.Is(err, object.ErrMissing) {
		e.Fault(from, err)
	}
	if event.Pushed {
		e.remote.hint = event.Remote
		e.FetchSoon() // Cabeção relies on the tracking ref being current
	}
}

// source is what is known of one incoming head.
type source struct {
	head, published object.Hash // what relation was worked out for
	relation        Relation
	since           time.Time
	clashes         bool // merging it is known to leave a conflict copy
	// refused is why it cannot be taken in, and retry when to see whether that still holds.
	refused *problem.Problem
	retry   backoff
}

// sources lists the heads that bring something, and raises the problems of those that cannot come in.
func (e *Engine) sources() []Source {
	var sources []Source
	refused := map[problem.Code]problem.Problem{}
	if e.standing.schema != nil {
		refused[problem.SchemaTooNew] = problem.New(problem.SchemaTooNew, e.standing.schema.Error())
	}
	consider := func(from roster.Key, name string, head object.Hash, s *source) {
		if e.relate(s, head, name); s.refused != nil {
			refused[s.refused.Code] = *s.refused
		}
		if s.relation != Contained && (s.refused == nil || !s.retry.at.IsZero()) {
			sources = append(sources, Source{From: from, Head: head, Relation: s.relation, Since: s.since, NotBefore: s.retry.at,
				Together: !s.clashes && e.onlyOther(head)})
		}
	}
	pulling := slices.ContainsFunc(e.sortedPeers(), func(p *peer) bool { return p.pulling })
	for _, p := range e.sortedPeers() {
		if !p.heard || p.Head.IsZero() || !e.agrees(p) {
			continue
		}
		if !p.complete && !p.checked {
			p.complete, p.checked = replication.Complete(e.graph, e.Clone, p.Head, e.completeTips()...), true
		}
		switch {
		case p.Halted:
		case p.complete:
			consider(p.key, p.machine, p.Head, &p.source)
		case p.online && !pulling: // one pack may well bring what the others have
			sources = append(sources, Source{From: p.key, Head: p.Head, Relation: Missing, NotBefore: p.pull.at})
		}
	}
	if e.mergedInstead > 0 && !slices.ContainsFunc(e.sortedPeers(), func(p *peer) bool { return e.exchanging(p) && p.Head != e.published }) {
		e.mergedInstead = 0
	}
	if e.Saved.Rewritten == nil && !e.remote.head.IsZero() && e.sight.Remote != "" {
		consider("", "the remote", e.remote.head, &e.remote.source)
	}
	for _, code := range []problem.Code{problem.SchemaTooNew, problem.UnrelatedHistory, problem.LocalFile, problem.BadPath} {
		if p, ok := refused[code]; ok {
			e.raise(p)
		} else {
			unheld := e.Clone.UnsupportedPaths()
			e.set(code == problem.BadPath && len(unheld) > 0, code, "", unheld...)
		}
	}
	return sources
}

func (e *Engine) relate(s *source, head object.Hash, name string) {
	if s.head == head && s.published == e.published {
		return
	}
	next := source{head: head, published: e.published, relation: Diverged, since: earliest(s.since, e.World.Now())}
	refuse := func(code problem.Code, detail string) { next.refused = new(problem.New(code, detail)) }
	switch {
	case e.graph.Contains(e.published, head):
		next.relation, next.since = Contained, time.Time{}
	case e.schemaError(head) != nil:
		refuse(problem.SchemaTooNew, e.schemaError(head).Error())
	case !e.published.IsZero() && e.graph.Contains(head, e.published):
		next.relation, next.since = Ahead, time.Time{}
	case len(e.graph.Bases([]object.Hash{e.sight.Head}, []object.Hash{head})) == 0:
		refuse(problem.UnrelatedHistory, name)
	case s.refused != nil && s.head == head:
		next.refused, next.retry = s.refused, s.retry
	}
	*s = next
}

// onlyOther reports whether the head is the one thing left to merge, and is that of the only peer around.
// A merge without a clash is a function of its parents, so the two machines then make the same commit.
// That is tried only on top of someone's own change: with a second merge on its way, two machines that both
// merged at once would go on merging each other's merges for ever.
func (e *Engine) onlyOther(head object.Hash) bool {
	if own := e.graph.Get(e.sight.Head); !own.IsOperation() && !own.IsEdit() {
		return false
	}
	peers := slices.DeleteFunc(e.sortedPeers(), func(p *peer) bool { return !p.online })
	return len(peers) == 1 && peers[0].Head == head && e.sight.Head == e.published &&
		(e.graph.Contains(head, e.remote.head) || e.graph.Contains(e.published, e.remote.head))
}

// completeTips are commits whose whole history is here.
func (e *Engine) completeTips() []object.Hash {
	tips := []object.Hash{e.sight.Head, e.published, e.remote.head}
	for _, p := range e.sortedPeers() {
		if p.complete {
			tips = append(tips, p.Head)
		}
	}
	return tips
}

// pull asks a peer for the objects that its event did not bring.
func (e *Engine) pull(from roster.Key) {
	// The peer may lack our newest commits, so older ones are offered too, ever further apart.
	haves, n := []object.Hash{e.remote.head, e.peers[from].had}, 0
	for commit := range e.graph.Log(e.published) {
		if n++; n&(n-1) == 0 {
			haves = append(haves, commit.Hash)
		}
		if n == 256 {
			break
		}
	}
	e.peers[from].pulling = true
	e.World.Pull(from, e.peers[from].Head, slices.DeleteFunc(haves, object.Hash.IsZero))
}

// Pulled takes the outcome of World.Pull.
func (e *Engine) Pulled(from roster.Key, head object.Hash, err error) {
	for _, p := range e.peers {
		p.checked = false
		if err == nil && p.Head == head {
			p.complete = true
		}
	}
	if p := e.peers[from]; p != nil {
		if p.pulling, p.unstored = false, e.unstored(err); err != nil {
			p.pull.later(e.World.Now(), 250*time.Millisecond, 30*time.Second)
		} else {
			p.had = head
		}
	}
}

// takeIn brings a head into the branch.
func (e *Engine) takeIn(from roster.Key, theirs object.Hash) error {
	s, head, remote := &e.remote.source, e.sight.Head, e.knownRemote()
	if p := e.peers[from]; p != nil {
		s, p.had = &p.source, theirs
	}
	// Who keeps a path depends on what each machine knows of the remote, so a clash is left to the merger.
	if s.relation == Diverged && !s.clashes && !e.mergerSince().IsZero() && e.onlyOther(theirs) {
		merged := e.history.Integrate(head, theirs, object.Hash{})
		if s.clashes = slices.ContainsFunc(e.graph.Range(merged, head, theirs), func(c *oplog.Commit) bool { return c.Action() == "conflict" }); s.clashes {
			return nil
		}
	}
	instead := s.relation == Diverged && !e.mergerSince().IsZero()
	err := e.change("take in", func(base object.Hash) (to, publish object.Hash) {
		if e.sight.Head != head { // Cabeção got in first: its commit is to be vetted and sent
			return base, object.Hash{}
		}
		if head == e.published {
			to = e.history.Integrate(base, theirs, remote)
			return to, to
		}
		// A secret keeps our newest commits here. What is published goes on growing beside them.
		if publish = theirs; !e.published.IsZero() {
			publish = e.history.Integrate(e.published, theirs, remote)
		}
		return e.history.Integrate(base, publish, remote), publish
	})
	if instead && err == nil && e.graph.Contains(e.published, theirs) {
		e.mergedInstead++
	}
	s.refused, s.retry.at = nil, time.Time{}
	if stuck, ok := errors.AsType[*stuckError](err); ok {
		s.refused = new(problem.New(problem.LocalFile, "", stuck.paths...))
		s.retry.later(e.World.Now(), time.Second, 30*time.Second)
		return nil
	}
	if unsafe, ok := errors.AsType[*worktree.UnsafeError](err); ok {
		s.refused = new(problem.New(problem.BadPath, "", unsafe.Paths...))
		return nil
	}
	return err
}

// stuckError is a file in the way that the node may not commit: it is ignored, or held by a problem.
type stuckError struct{ paths []string }

func (e *stuckError) Error() string {
	return "uncommitted files that are ignored or held are in the way: " + problem.Some(e.paths)
}

// change moves the branch to what build makes of it, and publishes what build says. If someone has edited
// a file that would change, the edits are committed first, in the same move, and build starts from there.
func (e *Engine) change(reason string, build func(base object.Hash) (to, publish object.Hash)) error {
	return e.withLock(func() error {
		head := e.sight.Head
		taken := gathered{commit: head, files: e.graph.Get(head).Tree}
		var left []string // in the way on the last try, and not taken since
		for try := range 4 {
			to, publish := build(taken.commit)
			if to == head && publish.IsZero() {
				return nil
			}
			err := e.move(worktree.Move{From: head, To: to, Files: taken.files, Taken: taken.paths, Publish: publish, Missing: try > 0, Reason: reason})
			dirty, isDirty := errors.AsType[*worktree.DirtyError](err)
			if !isDirty {
				if err == nil && !publish.IsZero() {
					e.advance(publish, !slices.Contains(e.completeTips()[2:], publish))
				}
				return err
			}
			// A file that is in the way for the first time may just have been saved.
			if stuck := slices.DeleteFunc(left, func(name string) bool { return !slices.Contains(dirty.Paths, name) }); try > 1 && len(stuck) > 0 {
				return &stuckError{stuck}
			}
			if taken, err = e.gatherNow(nil); err != nil {
				return err
			}
			left = taken.cannotTake(dirty.Paths)
		}
		return repo.ErrBusy // someone is saving faster than the files can be read
	})
}
