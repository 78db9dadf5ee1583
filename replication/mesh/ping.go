package mesh

import (
	"slices"
	"time"
)

// Pings prove paths, reveal lost messages and say whom a machine can relay to.

func (m *Mesh) ask(p *peer, way *path) { m.ping(p, way, pingFields{Ask: true, Hears: way.up}) }

// ping starts a handshake instead if there is no session to seal it with.
func (m *Mesh) ping(p *peer, way *path, fields pingFields) {
	if m.closing && !fields.Bye {
		return
	}
	s, now := p.session, time.Now()
	way.pinged = now
	if fields.Ask {
		way.asked = now
	}
	if s == nil {
		m.greet(p, way)
		return
	}
	fields.Active, fields.Sent, fields.Gaps, fields.Time = way == p.active, s.sent, s.gaps, now.UnixNano()
	body := ping{pingFields: fields}
	for _, other := range m.peers {
		if way.route == direct && other != p && other.isDirect() {
			body.Reach = append(body.Reach, other.raw)
		}
	}
	way.link.send(p.key, "ping", m.seal(p, way, pingFrame, &s.pings, body.encode()))
}

func (m *Mesh) receivePing(p *peer, way *path, f *frame, plain []byte) {
	s := p.session
	body, err := parsePing(plain)
	if err != nil {
		m.fault(p, err)
		return
	}
	// TLS already rules out replays on a direct link, and two such links may overtake each other.
	newest := f.counter > s.lastPing[f.route]
	if newest {
		s.lastPing[f.route] = f.counter
	} else if f.route != direct {
		return
	}
	if body.Bye {
		if body.Ask {
			m.ping(p, way, pingFields{Bye: true})
		}
		m.dropPaths(p)
		return
	}
	if body.Hears {
		p.hear(way)
	}
	if body.Ask {
		m.ping(p, way, pingFields{Hears: true, Ask: !way.up, Asked: body.Time})
	}
	if trip := time.Since(time.Unix(0, body.Asked)); trip >= 0 && trip < time.Second {
		p.skew = time.Duration(body.Time-body.Asked) - trip/2
	}

	lost := body.Gaps > s.theirGaps
	s.theirGaps = max(s.theirGaps, body.Gaps)
	if body.Active && body.Sent > s.received {
		s.received, lost = body.Sent, true
		m.reportGap(p, way)
	}
	if lost {
		p.failRequests(ErrLost)
	}
	if !m.settle(p) && lost && p.active != nil {
		m.announce(p)
	}
	if f.route == direct && newest {
		m.setReach(p, body.Reach)
	}
}

// reportGap tells the peer that some of its stream never came.
func (m *Mesh) reportGap(p *peer, way *path) {
	p.session.gaps++
	p.session.partial = nil
	m.ping(p, way, pingFields{Hears: true})
}

func (m *Mesh) setReach(middle *peer, reach []rawKey) {
	before := middle.reach
	middle.reach = reach
	for _, p := range m.peers {
		if reachable := slices.Contains(reach, p.raw); reachable != slices.Contains(before, p.raw) {
			m.prune(p, func(way *path) bool { return !reachable && way.route == relay && way.link.peer == middle })
		}
	}
}
