package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"cabecao-node/replication/roster"
)

// maxServing is how many of one peer's requests are handled at once. More are refused.
const maxServing = 64

type outcome struct {
	data []byte
	err  error
}

// Send queues a message on the peer's active path, and neither blocks nor keeps data. Messages arrive in
// order and at most once. The kind is a subject token, which a shared server can see.
func (m *Mesh) Send(to roster.Key, kind string, data []byte) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.send(m.find(to), message{verb: tell, kind: kind, data: data})
}

// Request returns what the peer's OnRequest does. It ends early, with ErrOffline or ErrLost, when the
// reply may never come; the request may have been handled all the same.
func (m *Mesh) Request(ctx context.Context, to roster.Key, kind string, data []byte) ([]byte, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	m.mu.Lock()
	p := m.find(to)
	if p == nil {
		m.mu.Unlock()
		return nil, ErrOffline
	}
	p.lastRequest++
	id, done := p.lastRequest, make(chan outcome, 1)
	if err := m.send(p, message{ask, id, kind, data}); err != nil {
		m.mu.Unlock()
		return nil, err
	}
	p.waiting[id] = done
	m.mu.Unlock()

	select {
	case result := <-done:
		return result.data, result.err
	case <-p.ctx.Done():
		return nil, ErrOffline
	case <-ctx.Done():
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(p.waiting, id)
		return nil, ctx.Err()
	}
}

func (p *peer) failRequests(err error) {
	for _, done := range p.waiting {
		done <- outcome{err: err}
	}
	clear(p.waiting)
}

func (m *Mesh) send(p *peer, msg message) error {
	switch {
	case !validToken(msg.kind):
		return fmt.Errorf("%q cannot be a kind of message", msg.kind)
	case len(msg.data) > MaxPayload:
		return ErrTooLarge
	case p == nil || p.active == nil || m.closing:
		return ErrOffline
	}
	l, whole := p.active.link, msg.append(make([]byte, 0, msg.size()))
	var frames [][]byte
	var body []byte
	for flags := byte(firstPart); len(whole) > 0; flags = 0 {
		n := min(l.frameSize-headerSize-1-tagSize, len(whole))
		if n == len(whole) {
			flags |= lastPart
		}
		body, whole = append(append(body[:0], flags), whole[:n]...), whole[n:]
		frames = append(frames, m.seal(p, p.active, streamFrame, &p.session.sent, body))
	}
	if !l.send(p.key, msg.kind, frames...) {
		return ErrLost
	}
	return nil
}

// receive handles whatever arrives on a link.
func (m *Mesh) receive(l *link, data []byte) {
	f, err := parseFrame(data)
	m.mu.Lock()
	defer m.mu.Unlock()
	if l.ctx.Err() != nil {
		return
	}
	if f.route == relay && f.to != m.self && l.peer != nil && f.from == l.peer.raw {
		// Only a frame straight from its sender is passed on, so none takes a second hop.
		if to := m.peers[f.to]; to != nil && to.isDirect() {
			to.active.link.send(to.key, "", data)
		}
		return
	}
	p := m.peers[f.from]
	switch {
	case err != nil:
		m.faultOn(l, &f, err)
	case f.to == m.self && p == nil:
		m.stranger(f.from.key())
	case f.to != m.self || f.route != l.routeTo(p):
		m.faultOn(l, &f, errMalformed)
	default:
		if f.route == relay && !slices.Contains(l.peer.reach, p.raw) {
			l.peer.reach = append(l.peer.reach, p.raw)
		}
		if f.typ != helloFrame {
			m.receiveSealed(p, p.pathOver(l), &f)
		} else if len(f.body) >= len(p.card) {
			m.receiveHello(p, p.pathOver(l), f.body[len(p.card):])
		}
	}
}

// faultOn blames a member only for what it provably sent: the shared server can put any key in a header.
func (m *Mesh) faultOn(l *link, f *frame, err error) {
	if l.peer != nil && f.route != relay {
		m.fault(l.peer, err)
	} else if p := m.peers[f.from]; p != nil && errors.Is(err, ErrVersion) && m.showsCard(f) {
		m.fault(p, err)
	}
}

func (m *Mesh) receiveStream(p *peer, way *path, f *frame, body []byte) {
	s := p.session
	if f.counter <= s.received {
		return
	}
	lost := f.counter > s.received+1
	s.received = f.counter
	p.hear(way)
	if lost {
		m.reportGap(p, way)
		p.failRequests(ErrLost)
	}
	if !m.settle(p) && lost {
		m.announce(p)
	}

	switch {
	case len(body) == 0 || len(s.partial) > MaxPayload+messageHead+maxToken:
		s.partial = nil
		m.fault(p, errMalformed)
	case body[0]&firstPart != 0:
		s.partial = body[1:]
	case s.partial != nil: // otherwise its beginning was lost
		s.partial = append(s.partial, body[1:]...)
	}
	if s.partial != nil && body[0]&lastPart != 0 {
		m.deliver(p, s.partial)
		s.partial = nil
	}
}

func (m *Mesh) deliver(p *peer, whole []byte) {
	msg, err := parseMessage(whole)
	switch {
	case err != nil:
		m.fault(p, err)
	case msg.verb == tell:
		m.later(func() {
			if m.config.OnMessage != nil && p.ctx.Err() == nil {
				m.config.OnMessage(p.key, msg.kind, msg.data)
			}
		})
	case msg.verb == ask:
		m.serve(p, msg)
	case p.waiting[msg.id] != nil:
		result := outcome{data: msg.data}
		if msg.verb == refuse {
			result = outcome{err: fmt.Errorf("%s answered: %s", p.key.Short(), plainText(msg.data))}
		}
		p.waiting[msg.id] <- result
		delete(p.waiting, msg.id)
	}
}

func (m *Mesh) serve(p *peer, request message) {
	session := p.session
	answer := func(data []byte, err error) {
		if p.session != session {
			return // a restarted peer uses the same ids for other requests
		}
		if err == nil {
			if err = m.send(p, message{reply, request.id, request.kind, data}); !errors.Is(err, ErrTooLarge) {
				return
			}
		}
		_ = m.send(p, message{refuse, request.id, request.kind, []byte(plainText([]byte(err.Error())))})
	}
	switch {
	case m.config.OnRequest == nil || m.closing:
		answer(nil, errors.New("it takes no requests"))
	case p.serving == maxServing:
		answer(nil, errors.New("too many requests at once"))
	default:
		p.serving++
		m.workers.Go(func() {
			data, err := m.config.OnRequest(p.key, request.kind, request.data)
			m.mu.Lock()
			defer m.mu.Unlock()
			p.serving--
			answer(data, err)
			if p.active == nil {
				// Skipping a number makes the peer, if it still waits, notice that the reply is gone.
				p.session.sent++
			}
		})
	}
}

// plainText makes another machine's words short and safe to print.
func plainText(text []byte) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, string(text[:min(len(text), 1024)]))
}
