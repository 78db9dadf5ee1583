package mesh

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"cabecao-node/internal/wait"
	"cabecao-node/replication/roster"
)

// dialer keeps trying one address of a peer. Of a peer's dialers, one at a time holds a link.
type dialer struct {
	cancel context.CancelFunc
	now    wait.Signal
	since  time.Time // of the last reason to expect success
}

// setAddresses dials the advertised addresses and those at which the peer was recently reached.
func (m *Mesh) setAddresses(p *peer, advertised []string) {
	addresses := slices.AppendSeq(slices.Clone(advertised), maps.Keys(p.seen.Addresses))
	for address, d := range p.dialers {
		if !slices.Contains(addresses, address) {
			d.cancel()
			delete(p.dialers, address)
			delete(p.failures, address)
		}
	}
	for _, address := range addresses {
		if p.dialers[address] == nil {
			ctx, cancel := context.WithCancel(p.ctx)
			d := &dialer{cancel: cancel, now: wait.NewSignal(), since: time.Now()}
			p.dialers[address] = d
			m.workers.Go(func() { m.keepDialling(ctx, p, address, d) })
		}
	}
}

func (p *peer) redial() {
	for _, d := range p.dialers {
		d.since = time.Now()
		d.now.Raise()
	}
}

// retryAfter is how long to leave an address that has failed for that long. A promising one, the only
// known way to a peer, stays frequent: the peer may be unable to dial us when it comes back.
func retryAfter(failing time.Duration, promising bool) time.Duration {
	switch {
	case failing < 2*time.Second:
		return max(failing/2, 100*time.Millisecond)
	case failing < time.Minute:
		return untilNext(time.Second)
	case promising:
		return untilNext(2 * time.Second)
	}
	return min(failing/30, time.Minute)
}

func (m *Mesh) keepDialling(ctx context.Context, p *peer, address string, d *dialer) {
	// The pause keeps a link that breaks as soon as it is made from becoming a busy loop.
	for pause := time.Duration(0); wait.Sleep(ctx, pause); pause = 50 * time.Millisecond {
		m.mu.Lock()
		held := p.dialled != nil || m.closing
		m.mu.Unlock()
		if held {
			d.now.Sleep(ctx, time.Hour)
			continue
		}
		l, err := m.dial(ctx, p, address)
		if err == nil {
			m.holdLink(p, l, address)
			continue
		}
		m.mu.Lock()
		if ctx.Err() == nil {
			p.failures[address] = explain(err)
		}
		again := retryAfter(time.Since(d.since), !p.isDirect() && p.seen.newest() == address)
		m.mu.Unlock()
		d.now.Sleep(ctx, again)
	}
}

func (m *Mesh) dial(ctx context.Context, p *peer, address string) (*link, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(conn, pinned(m.certificate, func(key rawKey) error {
		if key != p.raw {
			return errors.New("another node answers there")
		}
		return nil
	}))
	limited, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := secure.HandshakeContext(limited); err != nil {
		_ = conn.Close()
		return nil, err
	}
	t := ticketOf(secure)
	up := t.up()
	l := newLink(ctx, p, func(roster.Key, string) string { return up })
	l.own(conn)
	ready := func(string, string) (net.Conn, error) { return secure, nil }
	return l, m.connect(l, nats.DefaultURL, t.down(), ready, nats.Token(string(t)))
}

// holdLink returns when the link has ended, which is at once if another address was quicker.
func (m *Mesh) holdLink(p *peer, l *link, address string) {
	m.mu.Lock()
	delete(p.failures, address)
	if p.dialled == nil {
		p.dialled = l
		p.seen.reachedAt(address)
		m.seenChanged.Raise()
		m.ask(p, p.pathOver(l))
	} else {
		l.cancel()
	}
	m.mu.Unlock()

	m.run(l)

	m.mu.Lock()
	defer m.mu.Unlock()
	if p.dialled == l {
		p.dialled = nil
		p.seen.reachedAt(address)
		p.redial()
	}
}

// explain words a failure to connect for a person.
func explain(err error) string {
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return "no answer"
	}
	text := err.Error()
	switch {
	case strings.Contains(text, "bad certificate"):
		return "this machine is not on its roster"
	case strings.Contains(text, "refused"):
		return "connection refused"
	case strings.HasSuffix(text, "EOF"), strings.Contains(text, "reset by peer"):
		return "the connection was closed"
	}
	return plainText([]byte(text))
}
