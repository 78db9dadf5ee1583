package mesh

import (
	"context"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"cabecao-node/replication/roster"
)

const (
	connectTimeout   = 3 * time.Second
	handshakeTimeout = 5 * time.Second

	// What may wait in each direction of a link. Beyond it frames are dropped, which the counters reveal.
	queueMessages = 2048
	queueBytes    = 32 << 20
)

// link is one NATS connection. It never reconnects: its owner makes a new link, so that nothing is
// buffered across a break.
type link struct {
	peer      *peer // at the other end; nil for the shared server
	ctx       context.Context
	cancel    context.CancelFunc
	subject   func(to roster.Key, kind string) string
	nats      *nats.Conn
	frameSize int // guarded by Mesh.mu
	queue     chan outgoing
	queued    atomic.Int64 // bytes
}

type outgoing struct {
	subject string
	frames  [][]byte
	size    int64
}

func newLink(ctx context.Context, p *peer, subject func(roster.Key, string) string) *link {
	l := &link{peer: p, subject: subject, frameSize: minFrame}
	l.ctx, l.cancel = context.WithCancel(ctx)
	return l
}

func (l *link) routeTo(p *peer) route {
	switch l.peer {
	case nil:
		return shared
	case p:
		return direct
	}
	return relay
}

// own closes conn when the link ends, which also frees whatever is blocked on it.
func (l *link) own(conn net.Conn) net.Conn {
	context.AfterFunc(l.ctx, func() { _ = conn.Close() })
	return conn
}

// dialFunc is a nats.CustomDialer.
type dialFunc func(network, address string) (net.Conn, error)

func (f dialFunc) Dial(network, address string) (net.Conn, error) { return f(network, address) }

// connect speaks NATS and subscribes to inbox. If it succeeds, run must follow.
func (m *Mesh) connect(l *link, url, inbox string, dial dialFunc, options ...nats.Option) error {
	conn, err := nats.Connect(url, append(options,
		nats.SetCustomDialer(dial), nats.SkipHostLookup(), nats.NoReconnect(), nats.Timeout(handshakeTimeout),
		nats.ClosedHandler(func(*nats.Conn) { l.cancel() }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { m.forbidden(l, err) }),
	)...)
	if err != nil {
		l.cancel()
		return err
	}
	l.nats, l.queue = conn, make(chan outgoing, queueMessages)
	subscription, err := conn.Subscribe(inbox, func(msg *nats.Msg) { m.receive(l, msg.Data) })
	if err == nil {
		err = subscription.SetPendingLimits(-1, queueBytes)
	}
	if err == nil {
		err = conn.FlushTimeout(handshakeTimeout)
	}
	if err == nil {
		err = conn.LastError() // a subscription that is not permitted
	}
	if err == nil && conn.MaxPayload() < minFrame {
		err = fmt.Errorf("its max_payload is %d bytes, and at least %d are needed", conn.MaxPayload(), minFrame)
	}
	if err != nil {
		l.cancel()
		conn.Close()
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	l.frameSize = min(maxFrame, int(conn.MaxPayload())) // an account's own limit is known only by now
	return nil
}

// send reports whether there was room for the frames.
func (l *link) send(to roster.Key, kind string, frames ...[]byte) bool {
	out := outgoing{subject: l.subject(to, kind), frames: frames}
	for _, data := range frames {
		out.size += int64(len(data))
	}
	if l.queued.Add(out.size) <= queueBytes {
		select {
		case l.queue <- out:
			return true
		default:
		}
	}
	l.queued.Add(-out.size)
	return false
}

// run publishes, which can block, until the link ends; then it removes every path over it.
func (m *Mesh) run(l *link) {
	for l.ctx.Err() == nil {
		select {
		case <-l.ctx.Done():
		case out := <-l.queue:
			l.queued.Add(-out.size)
			for _, data := range out.frames {
				if l.nats.Publish(out.subject, data) != nil {
					l.cancel()
				}
			}
		}
	}
	m.mu.Lock()
	if m.shared == l {
		m.shared = nil
	}
	over := func(way *path) bool { return way.link == l }
	if l.peer != nil {
		m.prune(l.peer, over) // first, so that it is not chosen as a machine in the middle
	}
	for _, p := range m.peers {
		m.prune(p, over)
	}
	m.mu.Unlock()
	l.nats.Close()
}
