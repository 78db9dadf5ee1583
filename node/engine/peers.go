package engine

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/oplog"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
)

// peers is the other machines of the roster.
type peers struct {
	all []*peer // by key
	// lastOnline is when one last came online.
	lastOnline time.Time
	// removed means that this machine is no longer one of them.
	removed bool
}

// peer is another machine, with the last event heard from it.
type peer struct {
	replication.Event
	key     roster.Key
	machine string
	online  bool
	heard   bool
	moved   time.Time // when its head last changed
	// fault is its last message that could not be read, and unstored its last pack that this disk would not take.
	fault, unstored *problem.Problem

	// complete means that all of its head is here; checked, that looking again would tell nothing new.
	complete, checked bool
	had               object.Hash // its last head that was complete
	// unused is its events since then, oldest first. Their objects build on each other, so they wait for a pull.
	unused  []replication.Event
	source  source
	pulling bool
	asked   object.Hash // the head that is being pulled
	pull    backoff

	said string      // the last event sent to it, without objects
	sent object.Hash // the last head whose objects it was sent
}

const mostUnused = 32

func (ps *peers) by(key roster.Key) *peer {
	if i := slices.IndexFunc(ps.all, func(p *peer) bool { return p.key == key }); i >= 0 {
		return ps.all[i]
	}
	return nil
}

// set makes the peers those of the roster. A new one starts from the head that was saved for it.
func (ps *peers) set(r roster.Roster, self roster.Key, saved map[roster.Key]object.Hash) {
	var all []*peer
	ps.removed = r.IsRemoved(self)
	for _, member := range r.Members {
		if member.Key == self || ps.removed {
			continue
		}
		p := cmp.Or(ps.by(member.Key), &peer{key: member.Key, Event: replication.Event{Head: saved[member.Key], Branch: member.Branch}})
		p.machine = member.Machine
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b *peer) int { return cmp.Compare(a.key, b.key) })
	ps.all = all
}

// heads gives each peer's head, with a new one for that key.
func (ps *peers) heads(key roster.Key, head object.Hash) map[roster.Key]object.Hash {
	heads := map[roster.Key]object.Hash{}
	for _, p := range ps.all {
		heads[p.key] = p.Head
	}
	heads[key] = head
	return heads
}

// recheck is for when new objects have come, which may be all that some heads lacked.
func (ps *peers) recheck() {
	for _, p := range ps.all {
		p.checked = false
	}
}

func (ps *peers) pulled(from roster.Key, head object.Hash, err error, now time.Time) {
	ps.recheck()
	for _, p := range ps.all {
		p.complete = p.complete || err == nil && p.Head == head
	}
	p := ps.by(from)
	if p == nil {
		return
	}
	p.pulling, p.unstored = false, storeProblem(err)
	if err != nil {
		p.pull.later(now, 250*time.Millisecond, 30*time.Second)
	} else if head == p.asked && !p.complete {
		p.had = head
		p.unused = p.unused[1+slices.IndexFunc(p.unused, func(event replication.Event) bool { return event.Head == head }):]
	}
}

func (ps *peers) problems() (problems []*problem.Problem) {
	for _, p := range ps.all {
		problems = append(problems, p.fault)
		if p.online && !p.complete {
			problems = append(problems, p.unstored)
		}
	}
	return problems
}

// hear takes an event, and says whether the peer has pushed or asked the remote since the last one.
func (p *peer) hear(event replication.Event, now time.Time) (pushed, polled bool) {
	pushed, polled = event.Pushes > p.Pushes, p.heard && event.Polls > p.Polls
	if event.Head != p.Head {
		if p.complete {
			p.had = p.Head
		}
		p.complete, p.pull, p.moved = false, backoff{}, now
	}
	if event.Drops != p.Drops || event.Branch != p.Branch { // its earlier heads may have been given up
		p.had, p.asked, p.unused = object.Hash{}, object.Hash{}, nil
	}
	if len(event.Objects) > 0 {
		p.unused = append(p.unused[max(len(p.unused)-mostUnused+1, 0):], event)
	}
	event.Objects = nil
	p.Event, p.heard, p.checked, p.fault = event, true, false, nil
	return pushed, polled
}

// whole is its newest head that is all here. Waiting for the very newest could last as long as it keeps writing.
func (p *peer) whole() object.Hash {
	if p.complete {
		return p.Head
	}
	return p.had
}

// has gives commits that are here and that the peer probably has too.
func (p *peer) has(remote object.Hash) [2]object.Hash {
	return [2]object.Hash{p.sent, cmp.Or(p.whole(), remote)}
}

// agrees reports whether commits may pass between this node and the peer.
func (e *Engine) agrees(p *peer) bool {
	return p.Branch == e.seen.RemoteBranch && p.Drops == e.dropsDigest()
}

// listens reports whether the peer would try to take a commit now, and exchanging whether it can be expected to.
func (e *Engine) listens(p *peer) bool {
	return p.online && (!p.heard && p.fault == nil && p.Branch == e.seen.RemoteBranch || p.heard && e.agrees(p) && !p.Halted)
}

func (e *Engine) exchanging(p *peer) bool { return e.listens(p) && !p.Stuck }

func (e *Engine) listening() bool { return slices.ContainsFunc(e.peers.all, e.listens) }

// SetRoster takes the list of machines, and of the commits that the person has given up.
func (e *Engine) SetRoster(r roster.Roster) {
	e.peers.set(r, e.Self, e.Saved.Heads)
	e.setDrops(r.Drops)
}

// Online takes the news that a peer has come or gone. It may have missed anything, so it is told all again.
func (e *Engine) Online(key roster.Key, online bool) {
	p := e.peers.by(key)
	switch {
	case p == nil:
		return
	case online && !p.online:
		e.peers.lastOnline = e.World.Now()
		e.tell(Event{Kind: EventOnline, Machine: p.machine})
	case !online && p.online:
		e.tell(Event{Kind: EventOffline, Machine: p.machine})
	}
	p.online, p.said, p.sent, p.pull = online, "", object.Hash{}, backoff{}
	p.Holding = p.Holding && online
}

// Resend has every peer told all again.
func (e *Engine) Resend() {
	for _, p := range e.peers.all {
		p.said = ""
	}
}

// Fault takes a message from a peer that could not be read.
func (e *Engine) Fault(key roster.Key, err error) {
	switch p := e.peers.by(key); {
	case p == nil:
	case errors.Is(err, replication.ErrVersion):
		p.fault = new(problem.New(problem.PeerVersion, p.machine))
	default:
		p.fault = new(problem.New(problem.PeerMessage, p.machine+" sent "+oplog.OneLine(err.Error())))
	}
}
