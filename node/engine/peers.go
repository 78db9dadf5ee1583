package engine

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/oplog"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
)

// peer is another machine of the roster, with the last event heard from it.
type peer struct {
	replication.Event
	key     roster.Key
	machine string
	online  bool
	heard   bool
	moved   time.Time // when its head last changed
	fault   *problem.Problem

	// complete means that all of its head is here; checked, that looking again would tell nothing new.
	complete, checked bool
	had               object.Hash // its last head that was complete
	source            source
	pulling           bool
	pull              backoff
	unstored          bool // the last pull failed on this machine's disk

	said string      // the last event sent to it, without objects
	sent object.Hash // the last head whose objects it was sent
}

// has gives commits that are here and that the peer probably has too.
func (p *peer) has(remote object.Hash) [2]object.Hash {
	theirs := cmp.Or(p.had, remote)
	if p.complete {
		theirs = p.Head
	}
	return [2]object.Hash{p.sent, theirs}
}

func (e *Engine) sortedPeers() []*peer {
	return slices.SortedFunc(maps.Values(e.peers), func(a, b *peer) int { return cmp.Compare(a.key, b.key) })
}

// agrees reports whether commits may pass between this node and the peer.
func (e *Engine) agrees(p *peer) bool {
	return p.Branch == e.sight.RemoteBranch && p.Drops == e.dropsDigest()
}

// SetRoster takes the list of machines, and of accepted force pushes.
func (e *Engine) SetRoster(r roster.Roster) {
	gone := func(key roster.Key) bool { _, member := r.Member(key); return !member || r.IsRemoved(e.Self) }
	maps.DeleteFunc(e.peers, func(key roster.Key, _ *peer) bool { return gone(key) })
	for _, member := range r.Members {
		if member.Key == e.Self || gone(member.Key) {
			continue
		}
		if e.peers[member.Key] == nil {
			e.peers[member.Key] = &peer{key: member.Key, Event: replication.Event{Head: e.Saved.Heads[member.Key], Branch: member.Branch}}
		}
		e.peers[member.Key].machine = member.Machine
	}
	e.set(r.IsRemoved(e.Self), problem.Removed, e.Machine)
	e.reportFaults()
	e.setDrops(r.Drops)
}

// Online takes the news that a peer has come or gone. It may have missed anything, so it is told all again.
func (e *Engine) Online(key roster.Key, online bool) {
	p := e.peers[key]
	if p == nil {
		return
	}
	if online != p.online {
		e.tell(Event{Kind: map[bool]EventKind{true: EventOnline, false: EventOffline}[online], Machine: p.machine})
	}
	if online && !p.online {
		e.lastOnline = e.World.Now()
	}
	p.online, p.said, p.sent, p.pull = online, "", object.Hash{}, backoff{}
	if !online {
		p.Holding = false
	}
}

// Resend has every peer told all again.
func (e *Engine) Resend() {
	for _, p := range e.peers {
		p.said = ""
	}
}

// Fault takes a message from a peer that could not be read.
func (e *Engine) Fault(key roster.Key, err error) {
	p := e.peers[key]
	if p == nil {
		return
	}
	if p.fault = new(problem.New(problem.PeerMessage, p.machine+" sent "+oplog.OneLine(err.Error()))); errors.Is(err, replication.ErrVersion) {
		p.fault = new(problem.New(problem.PeerVersion, p.machine))
	}
	e.reportFaults()
}

func (e *Engine) clearFault(p *peer) {
	if p.fault != nil {
		p.fault = nil
		e.reportFaults()
	}
}

func (e *Engine) reportFaults() {
	for _, code := range []problem.Code{problem.PeerMessage, problem.PeerVersion} {
		peers := e.sortedPeers()
		if i := slices.IndexFunc(peers, func(p *peer) bool { return p.fault != nil && p.fault.Code == code }); i >= 0 {
			e.raise(*peers[i].fault)
		} else {
			e.clear(code)
		}
	}
}

func (e *Engine) rememberHead(key roster.Key, head object.Hash) {
	heads := map[roster.Key]object.Hash{key: head}
	for other := range e.peers {
		if other != key {
			heads[other] = e.Saved.Heads[other]
		}
	}
	e.Saved.Heads, e.rememberAt = heads, earliest(e.rememberAt, e.World.Now().Add(100*time.Millisecond))
}

// exchanging reports whether the peer can be expected to take what this node publishes.
func (e *Engine) exchanging(p *peer) bool {
	return p.online && (!p.heard || e.agrees(p) && !p.Halted && !slices.ContainsFunc(p.Problems, func(pr problem.Problem) bool {
		return slices.Contains([]problem.Code{problem.LocalFile, problem.DiskFull, problem.LocalError, problem.UnrelatedHistory, problem.BadPath}, pr.Code)
	}))
}

// gathering is how long after a peer has come online the others are expected to follow, as when a network
// comes back.
const gathering = 3 * time.Second

// mergerSince is Facts.MergerSince. Each connected node with a lower key gets its turn first, so that a slow
// merger is relieved by one node and not by all at once.
func (e *Engine) mergerSince() time.Time {
	var progress time.Time
	turns, awaited := 0, false
	for _, p := range e.sortedPeers() {
		switch {
		case p.key > e.Self:
		case p.heard && e.exchanging(p):
			progress, turns = latest(progress, latest(p.moved, time.Unix(0, 0))), turns+1
		case !p.online || !p.heard:
			awaited = true
		}
	}
	// While machines are still finding each other, many would take themselves for the lowest.
	if until := e.lastOnline.Add(gathering); awaited && len(e.peers) > 1 && until.After(e.World.Now()) {
		progress, turns = latest(progress, until), turns+1
	}
	if turns == 0 {
		return time.Time{}
	}
	return progress.Add(time.Duration(turns-1) * mergerGrace)
}

// knownRemote is the newest head of the remote that this node, or a peer, knows of.
func (e *Engine) knownRemote() object.Hash {
	known := e.remote.head
	for _, p := range e.sortedPeers() {
		if !p.heard || !p.complete || p.Remote.IsZero() || p.Remote == known {
			continue
		}
		if _, err := e.graph.Load(p.Remote); err == nil && e.graph.Contains(p.Remote, known) {
			known = p.Remote
		}
	}
	return known
}
