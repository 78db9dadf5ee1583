// Package mesh owns the connections between the machines of a roster: the embedded NATS server, the
// clients that dial the others, relaying through a machine in the middle, and the shared server.
//
// A link is one NATS connection. A path is a way to one peer over a link: direct, through the machine at
// the link's other end, or through the shared server. Each peer has at most one active path, which
// carries its messages. Every frame is sealed for its receiver, whatever the path.
package mesh

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"cabecao-node/internal/wait"
	"cabecao-node/replication/roster"
)

// MaxPayload is the most that a message, request or reply holds.
const MaxPayload = 900 << 10

// The values of Peer.Route, best first.
const (
	RouteDirect = "direct"
	RouteRelay  = "relay"
	RouteShared = "shared"
)

var (
	// ErrPortInUse is wrapped by Start when something else listens on the port.
	ErrPortInUse = errors.New("the port is in use")
	// ErrVersion is wrapped by a fault for a message in a format that this program does not know.
	ErrVersion = errors.New("unknown message version")
	// ErrOffline means that there is no path to the peer, or that it is not on the roster.
	ErrOffline = errors.New("the peer is offline")
	// ErrLost means that a message, or a request's reply, may not have arrived. OnPeer follows.
	ErrLost = errors.New("a message was lost")
	// ErrTooLarge means more than MaxPayload.
	ErrTooLarge = errors.New("the message is too large")
)

// Shared is an ordinary NATS server that carries sealed messages. The zero value is none.
type Shared struct {
	URL   string
	Creds string // a .creds file
	CA    string // a PEM file that replaces the system's authorities
}

// Config describes a mesh. Any callback may be nil.
//
// All callbacks but OnRequest run on one goroutine, in the order in which things happened, and must not
// block. They may call any method but Close and Request.
type Config struct {
	Identity *roster.Identity
	Brain    string // the same on every machine, and a valid subject token
	Listen   string // host:port; "" only dials
	Shared   Shared
	Roster   roster.Roster
	SeenFile string // keeps when and where peers were seen; "" keeps nothing
	Log      *slog.Logger

	// OnMessage owns data.
	OnMessage func(from roster.Key, kind string, data []byte)
	// OnRequest may block, and Close waits for it. The caller of Request gets its error's text.
	OnRequest func(from roster.Key, kind string, data []byte) ([]byte, error)
	// OnPeer is called with true again whenever messages to or from the peer may have been lost.
	OnPeer func(key roster.Key, online bool)
	// OnStranger says that a key that is neither a member nor removed has connected or written.
	OnStranger func()
	// OnFault reports a member's message that is malformed or wraps ErrVersion.
	OnFault func(from roster.Key, err error)
}

// Peer is what is known of another member.
type Peer struct {
	Key       roster.Key
	Online    bool
	Route     string            // "" when offline
	Via       roster.Key        // the machine in the middle, for RouteRelay
	LastSeen  time.Time         // zero if never
	ClockSkew time.Duration     // how far its clock is ahead of ours
	Failures  map[string]string // address -> why it was last dialled in vain
}

// Mesh is one node's connections. It is safe for concurrent use.
type Mesh struct {
	config      Config
	self        rawKey
	certificate tls.Certificate
	host        *host // nil when only dialling

	ctx       context.Context
	cancel    context.CancelFunc
	workers   sync.WaitGroup
	closeOnce sync.Once

	callbacksDue, reachChanged, seenChanged, sharedDue, peerLeft wait.Signal

	mu           sync.Mutex
	closing      bool
	roster       roster.Roster
	peers        map[rawKey]*peer
	shared       *link
	sharedErr    error
	callbacks    []func()
	lastStranger time.Time
}

// Start listens and begins to dial. The mesh runs until Close or the end of ctx.
func Start(ctx context.Context, config Config) (*Mesh, error) {
	if !validToken(config.Brain) {
		return nil, fmt.Errorf("%q cannot name a brain in a subject", config.Brain)
	}
	config.Log = cmp.Or(config.Log, slog.New(slog.DiscardHandler))
	certificate, err := selfSigned(config.Identity)
	if err != nil {
		return nil, err
	}
	if err := config.Shared.check(); err != nil {
		return nil, err
	}
	m := &Mesh{
		config: config, self: rawKey(config.Identity.Key().Public()), certificate: certificate,
		peers:        map[rawKey]*peer{},
		callbacksDue: wait.NewSignal(), reachChanged: wait.NewSignal(), seenChanged: wait.NewSignal(),
		sharedDue: wait.NewSignal(), peerLeft: wait.NewSignal(),
	}
	if config.Listen != "" {
		if m.host, err = listen(config.Listen); err != nil {
			return nil, err
		}
	}
	// Connections outlive ctx by the moment that it takes to say goodbye.
	m.ctx, m.cancel = context.WithCancel(context.WithoutCancel(ctx))
	m.mu.Lock()
	m.setRoster(config.Roster, readSeen(config.SeenFile))
	m.mu.Unlock()

	m.workers.Go(m.runCallbacks)
	m.workers.Go(m.watchPaths)
	if m.host != nil {
		m.workers.Go(m.accept)
	}
	if config.Shared.URL != "" {
		m.workers.Go(m.keepShared)
	}
	if config.SeenFile != "" {
		m.workers.Go(m.keepSeen)
	}
	stop := context.AfterFunc(ctx, m.Close)
	context.AfterFunc(m.ctx, func() { stop() })
	return m, nil
}

// Port is the port that the mesh listens on, or 0.
func (m *Mesh) Port() int {
	if m.host == nil {
		return 0
	}
	return m.host.port()
}

// Close tells the peers, ends every connection and returns once no callback is running.
func (m *Mesh) Close() {
	m.closeOnce.Do(func() {
		m.sayGoodbye()
		m.cancel()
		if m.host != nil {
			_ = m.host.listener.Close()
		}
		m.workers.Wait()
		if m.host != nil {
			m.host.shutdown()
		}
	})
}

// SetRoster dials new members and addresses, and cuts off every key that is no longer a member. A mesh
// whose own key is removed has no peers.
func (m *Mesh) SetRoster(r roster.Roster) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closing {
		m.setRoster(r, nil)
	}
}

func (m *Mesh) setRoster(r roster.Roster, seen map[roster.Key]sighting) {
	m.roster = r
	self := m.config.Identity.Key()
	for raw, p := range m.peers {
		if _, member := r.Member(p.key); !member || r.IsRemoved(p.key) || r.IsRemoved(self) {
			delete(m.peers, raw)
			p.cancel()
			m.dropPaths(p)
		}
	}
	for _, member := range r.Members {
		public := member.Key.Public()
		if public == nil || member.Key == self || r.IsRemoved(member.Key) || r.IsRemoved(self) {
			continue
		}
		p := m.peers[rawKey(public)]
		if p == nil {
			p = m.newPeer(member.Key, seen[member.Key])
			m.peers[p.raw] = p
			m.settle(p)
		}
		m.setAddresses(p, member.Addresses)
	}
}

// Online reports whether there is a path to the peer.
func (m *Mesh) Online(key roster.Key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := m.find(key)
	return p != nil && p.active != nil
}

func (m *Mesh) find(key roster.Key) *peer {
	for _, p := range m.peers {
		if p.key == key {
			return p
		}
	}
	return nil
}

// Peers lists the other members, by key.
func (m *Mesh) Peers() []Peer {
	m.mu.Lock()
	defer m.mu.Unlock()
	peers := make([]Peer, 0, len(m.peers))
	for _, p := range m.peers {
		view := Peer{Key: p.key, LastSeen: p.seen.Last, ClockSkew: p.skew, Failures: maps.Clone(p.failures)}
		if p.active != nil {
			view.Online, view.Route = true, p.active.route.String()
			if p.active.route == relay {
				view.Via = p.active.link.peer.key
			}
		}
		peers = append(peers, view)
	}
	slices.SortFunc(peers, func(a, b Peer) int { return cmp.Compare(a.Key, b.Key) })
	return peers
}

// Reconnect checks every path and dials every address now. Call it after a wake or a change of network.
func (m *Mesh) Reconnect() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.peers {
		for _, way := range p.paths {
			m.doubt(p, way)
		}
		p.redial()
	}
	m.sharedDue.Raise()
}

// later queues a callback, which runs without the lock.
func (m *Mesh) later(callback func()) {
	if !m.closing {
		m.callbacks = append(m.callbacks, callback)
		m.callbacksDue.Raise()
	}
}

func (m *Mesh) runCallbacks() {
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.callbacksDue:
		}
		m.mu.Lock()
		due := m.callbacks
		m.callbacks = nil
		m.mu.Unlock()
		for _, callback := range due {
			callback()
		}
	}
}

func (m *Mesh) announce(p *peer) {
	if online := p.active != nil; m.config.OnPeer != nil {
		m.later(func() { m.config.OnPeer(p.key, online) })
	}
}

func (m *Mesh) fault(p *peer, err error) {
	if m.config.OnFault != nil {
		m.later(func() { m.config.OnFault(p.key, err) })
	}
}

// stranger is limited because anyone can cause it, as often as they like.
func (m *Mesh) stranger(key roster.Key) {
	_, member := m.roster.Member(key)
	if m.config.OnStranger != nil && !member && !m.roster.IsRemoved(key) && time.Since(m.lastStranger) > 50*time.Millisecond {
		m.lastStranger = time.Now()
		m.later(m.config.OnStranger)
	}
}

// untilNext is the time to the clock's next multiple of period. Waking is most of what an idle process
// spends, so its periodic work falls on the same instants.
func untilNext(period time.Duration) time.Duration {
	now := time.Now()
	return now.Truncate(period).Add(period).Sub(now)
}
