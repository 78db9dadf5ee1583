package engine

import (
	"errors"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/replication"
	"cabecao-node/undo"
)

// These answer as of the last look, and change nothing.

// Quiet reports whether there is nothing more to exchange with anyone who can be reached and is willing.
func (e *Engine) Quiet() bool {
	if e.Saved.Paused || problem.Stopped(e.problems()).Any(problem.Exchange|problem.Receiving) {
		return true
	}
	r := &e.remote
	unreleased, _ := e.outbox.unreleased(e.seen.Head, 0)
	incoming := slices.ContainsFunc(e.sources(), func(s Source) bool { return s.From == "" || e.peers.by(s.From).online })
	switch {
	case e.seen.Journal, e.files.unfinished, e.lineage.rewritten, len(e.drops.pending) > 0 && r.reachable:
		return false
	case unreleased, e.edits.kept.running, incoming && e.edits.composingSince.IsZero():
		return false
	case e.seen.Remote != "" && (!r.fresh || e.owesRemote()):
		return false
	}
	return !slices.ContainsFunc(e.peers.all, func(p *peer) bool {
		return e.exchanging(p) && p.source.refused == nil && p.fault == nil && (!p.heard || p.Head != e.outbox.ready)
	})
}

// owesRemote reports whether the remote lacks commits that it can be expected to take.
func (e *Engine) owesRemote() bool {
	r := &e.remote
	failing := r.push.wait > 0 && !errors.Is(r.pushErr, replication.ErrMoved) || r.fetchErr != nil
	return r.reachable && r.head != e.outbox.ready && r.source.refused == nil && e.Saved.Rewritten == nil && !failing
}

// Exchanged reports whether the node is quiet, having asked the remote since it was last told to.
func (e *Engine) Exchanged() bool {
	return e.Saved.Paused || e.Quiet() && (e.seen.Remote == "" || e.remote.fresh && !e.remote.busy)
}

// Sent reports whether all that SendNow would have leave has left, or cannot.
func (e *Engine) Sent() bool {
	if e.Saved.Paused || e.usable() != nil || e.halted() {
		return true
	}
	r, ready := &e.remote, e.outbox.ready
	unreleased, heldUntil := e.outbox.unreleased(e.seen.Head, e.HoldQuiet)
	if unreleased && heldUntil.IsZero() || e.edits.kept.running {
		return false
	}
	if e.seen.Remote != "" && r.head != ready && (!r.fresh || e.owesRemote()) {
		return false
	}
	return !slices.ContainsFunc(e.peers.all, func(p *peer) bool {
		return e.exchanging(p) && p.fault == nil && r.head != ready && (!e.has(p.Head) || !e.graph.Contains(p.Head, ready))
	})
}

// WhyKept says why new commits are not leaving this machine, if they are not.
func (e *Engine) WhyKept() string {
	scan, _ := e.outbox.scanned(e.seen.Head)
	switch {
	case e.Saved.Paused:
		return "The node is paused, so this stays here until `cabecao-node resume`."
	case e.halted() || len(scan.holds) > 0:
		return "A problem keeps this here; `cabecao-node status` shows it."
	case scan.open != nil:
		return "The consolidation is open, so this stays here until it is finished."
	}
	return ""
}

// Withholding reports whether anything is being kept here that a `cabecao sync` would send.
func (e *Engine) Withholding() bool {
	// What only Cabeção can clear is no reason not to run it.
	problems := slices.DeleteFunc(e.problems(), func(p problem.Problem) bool { return p.Code == problem.DeadSync })
	return e.Saved.Paused || e.holding() || len(e.drops.pending) > 0 || e.lineage.lost > 0 ||
		problem.Stopped(problems).Any(problem.Exchange|problem.Files) || e.Saved.Rewritten != nil
}

// Journal reports whether a `cabecao sync` is changing files, or died doing so.
func (e *Engine) Journal() bool { return e.seen.Journal }

// Consolidating returns the consolidation whose commits are being held here, if any.
func (e *Engine) Consolidating() (id string, head object.Hash) {
	if scan, _ := e.outbox.scanned(e.seen.Head); scan.open != nil {
		return scan.open.ID, scan.head
	}
	return "", object.Hash{}
}

// MaySend reports whether the commit is published, and things may go out.
func (e *Engine) MaySend(commit object.Hash) bool {
	shared := e.outbox.shared()
	return !e.Saved.Paused && len(e.drops.pending) == 0 && e.has(commit) && !shared.IsZero() && e.graph.Contains(shared, commit)
}

// Place is another machine on this branch, with the newest of its heads whose commits are here.
type Place struct {
	Machine string
	Online  bool
	Head    object.Hash
	// Exchanging means that it is online and taking commits, so that waiting a moment is worthwhile.
	Exchanging bool
}

// Places lists the other machines on this branch, and gives the remote's head.
func (e *Engine) Places() (machines []Place, remote object.Hash) {
	for _, p := range e.peers.all {
		if p.Branch == e.seen.RemoteBranch {
			machines = append(machines, Place{p.machine, p.online, e.headHere(p), e.exchanging(p)})
		}
	}
	if e.has(e.remote.head) {
		remote = e.remote.head
	}
	return machines, remote
}

// headHere is the newest of the peer's heads that is here.
func (e *Engine) headHere(p *peer) object.Hash {
	for _, head := range []object.Hash{p.Head, p.had} {
		if e.has(head) {
			return head
		}
	}
	return object.Hash{}
}

// Judge gives the guard's verdict on moving the branch to target.
func (e *Engine) Judge(target object.Hash) (verdict undo.Verdict, err error) {
	defer abort.Catch(&err)
	remote := "the remote"
	if e.seen.Remote != "" {
		remote += " (" + e.seen.Remote + ")"
	}
	var places []undo.Place
	for _, p := range e.peers.all {
		places = append(places, undo.Place{Name: p.machine, Head: p.Head})
	}
	places = append(places, undo.Place{Name: remote, Head: e.seen.Upstream}, undo.Place{Name: remote, Head: e.remote.head},
		undo.Place{Head: e.outbox.published})
	return undo.Judge(e.graph, e.seen.Head, target, e.Tags(), places), nil
}
