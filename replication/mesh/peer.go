package mesh

import (
	"context"
	"crypto/rand"
	"slices"
	"time"

	"cabecao-node/internal/wait"
	"cabecao-node/replication/roster"
)

const (
	tick        = time.Second
	askAfter    = 3500 * time.Millisecond // of silence on a path
	askAgain    = 1500 * time.Millisecond
	giveUpAfter = 8 * time.Second
	doubtFor    = 2 * time.Second // for an answer, when there is reason to think that none will come
)

// peer is another member. Mesh.mu guards it, and every method of Mesh that takes one expects that lock.
type peer struct {
	key    roster.Key
	raw    rawKey
	ctx    context.Context // ends when it leaves the roster
	cancel context.CancelFunc

	paths  []*path
	active *path
	reach  []rawKey // whom it can relay to

	card      []byte // ours, for this peer
	handshake handshake
	session   *session // nil until the first handshake

	lastRequest uint64
	waiting     map[uint64]chan outcome
	serving     int

	dialers  map[string]*dialer
	dialled  *link
	failures map[string]string
	seen     sighting
	skew     time.Duration
}

// path is a way to a peer.
type path struct {
	link          *link
	route         route
	up            bool      // frames are known to pass both ways
	heard         time.Time // any frame
	pinged, asked time.Time // any ping of ours, and one that wants an answer
	expires       time.Time
}

func (m *Mesh) newPeer(key roster.Key, seen sighting) *peer {
	p := &peer{key: key, raw: rawKey(key.Public()), seen: seen,
		waiting: map[uint64]chan outcome{}, dialers: map[string]*dialer{}, failures: map[string]string{}}
	p.ctx, p.cancel = context.WithCancel(m.ctx)
	p.card, p.handshake.run = m.newCard(wireVersion, p.raw), rand.Text()
	return p
}

// pathOver returns the peer's path over a link, adding one that is not up if there is none.
func (p *peer) pathOver(l *link) *path {
	for _, way := range p.paths {
		if way.link == l {
			return way
		}
	}
	way := &path{link: l, route: l.routeTo(p), expires: time.Now().Add(giveUpAfter)}
	p.paths = append(p.paths, way)
	return way
}

func (p *peer) isDirect() bool { return p.active != nil && p.active.route == direct }

func (p *peer) hear(way *path) {
	now := time.Now()
	way.up, way.heard, way.expires, p.seen.Last = true, now, now.Add(giveUpAfter), now
}

// best keeps to the active path among equals, since a change can lose messages.
func (p *peer) best() (best *path) {
	for _, way := range p.paths {
		if way.up && (best == nil || way.route < best.route || way.route == best.route && way == p.active) {
			best = way
		}
	}
	return best
}

// settle makes the best path the active one and looks for others if it is not direct. It follows every
// change to a peer's paths, and reports whether it has announced the peer.
func (m *Mesh) settle(p *peer) bool {
	was, wasDirect := p.active, p.isDirect()
	p.active = p.best()
	if !p.isDirect() && p.ctx.Err() == nil && !m.closing {
		for _, l := range m.detours(p) {
			if way := p.pathOver(l); !way.up && (way.asked.IsZero() || p.active != was) {
				m.ask(p, way)
			}
		}
	}
	if p.active == was {
		return false
	}
	switch {
	case p.active == nil:
		p.failRequests(ErrOffline)
		m.peerLeft.Raise()
	case was == nil || p.active.route == direct:
		m.ask(p, p.active)
	default: // nothing has kept this detour alive, and no connection closes when it fails
		m.doubt(p, p.active)
	}
	if (was == nil) != (p.active == nil) {
		m.seenChanged.Raise()
	}
	if wasDirect != p.isDirect() {
		m.reachChanged.Raise()
		p.redial()
	}
	m.announce(p)
	return true
}

// detours are the links worth trying for a peer with no direct path: one machine in the middle, and the
// shared server.
func (m *Mesh) detours(p *peer) (links []*link) {
	if p.active != nil && p.active.route == relay {
		return nil
	}
	var middle *peer
	for _, other := range m.peers {
		if other.isDirect() && slices.Contains(other.reach, p.raw) && (middle == nil || other.key < middle.key) {
			middle = other
		}
	}
	if middle != nil {
		links = append(links, middle.active.link)
	}
	if m.shared != nil {
		links = append(links, m.shared)
	}
	return links
}

// doubt makes a path prove itself soon.
func (m *Mesh) doubt(p *peer, way *path) {
	if soon := time.Now().Add(doubtFor); way.expires.After(soon) {
		way.expires = soon
	}
	m.ask(p, way)
}

// prune removes the peer's paths that match, closing the links of direct ones.
func (m *Mesh) prune(p *peer, gone func(*path) bool) {
	p.paths = slices.DeleteFunc(p.paths, func(way *path) bool {
		if !gone(way) {
			return false
		}
		if way.route == direct {
			way.link.cancel()
		}
		return true
	})
	m.settle(p)
}

func (m *Mesh) dropPaths(p *peer) { m.prune(p, func(*path) bool { return true }) }

// watchPaths keeps paths alive, gives up on silent ones, and tells peers whom we can relay to.
func (m *Mesh) watchPaths() {
	for due := time.After(untilNext(tick)); ; {
		select {
		case <-m.ctx.Done():
			return
		case <-due:
			m.checkPaths()
			due = time.After(untilNext(tick))
		case <-m.reachChanged:
			m.advertiseReach()
			// When many machines start together, one round of pings covers many changes.
			wait.Sleep(m.ctx, 50*time.Millisecond)
		}
	}
}

func (m *Mesh) checkPaths() {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, p := range m.peers {
		m.prune(p, func(way *path) bool { return now.After(way.expires) })
		// One end waits longer, so that one exchange serves both.
		patience := askAfter
		if p.key < m.config.Identity.Key() {
			patience += tick
		}
		for _, way := range p.paths {
			wanted := way.route == direct || p.active == nil || way == p.active || way.route < p.active.route
			// A peer that sends much over a slow line needs pings too: its own questions wait behind its data.
			silent := now.Sub(way.heard) > patience || now.Sub(way.pinged) > patience
			if wanted && silent && now.Sub(way.asked) > askAgain {
				m.ask(p, way)
			}
		}
	}
}

func (m *Mesh) advertiseReach() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.peers {
		if p.isDirect() {
			m.ping(p, p.active, pingFields{Hears: true})
		}
	}
}

// sayGoodbye lets what was sent arrive, and spares peers on the shared server the wait for a time-out.
func (m *Mesh) sayGoodbye() {
	m.mu.Lock()
	m.closing = true
	for _, p := range m.peers {
		if p.active != nil {
			m.ping(p, p.active, pingFields{Bye: true, Ask: true})
		}
	}
	m.mu.Unlock()
	ctx, cancel := context.WithTimeout(m.ctx, 250*time.Millisecond)
	defer cancel()
	for slices.ContainsFunc(m.Peers(), func(p Peer) bool { return p.Online }) && m.peerLeft.Sleep(ctx, time.Hour) {
	}
}
