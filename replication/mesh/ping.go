package mesh

import (
	"slices"
	"time"
)

// Pings agree on keys, prove paths and reveal lost messages. Two machines that have just met exchange
// three: an offer alone, the other's offer with a sealed echo of the challenge, and the same back.

func (m *Mesh) ask(p *peer, way *path) {
	m.ping(p, way, p.session, pingFields{Ask: true, Hears: way.up})
}

// ping has no body if there is no session to seal it with.
func (m *Mesh) ping(p *peer, way *path, s *session, fields pingFields) {
	if m.closing && !fields.Bye {
		return
	}
	now := time.Now()
	if fields.Ask {
		way.asked = now
	}
	p.pings++
	f := frame{version: wireVersion, typ: pingFrame, route: way.route, from: m.self, to: p.raw, counter: p.pings, hello: p.keys.hello}
	data := f.appendHeader(0)
	if s != nil {
		fields.Active, fields.Sent, fields.Gaps, fields.Time = way == p.active, p.sent, p.gaps, now.UnixNano()
		if fields.Start = p.sent; s == p.session {
			fields.Start = p.sentUntil
		}
		body := ping{pingFields: fields}
		for _, other := range m.peers {
			if way.route == direct && other != p && other.isDirect() {
				body.Reach = append(body.Reach, other.raw)
			}
		}
		data = s.seal(&f, append(data, body.encode()...), len(data))
	}
	way.link.send(p.key, "ping", data)
}

func (m *Mesh) receivePing(p *peer, l *link, f *frame) {
	s := p.session
	if s == nil || s.offer != f.hello.offer {
		if s = p.keys.agree(f); s == nil {
			m.faultOn(l, f, errMalformed)
			return
		}
	}
	answer := pingFields{Hears: true, Challenge: f.hello.challenge}
	plain, opened := s.open(f)
	body, err := parsePing(plain)
	if opened && err != nil {
		m.fault(p, err)
		return
	}
	// An offer may be a recording. Only an echo of the present challenge shows that its maker is running.
	restarted := s != p.session
	if !opened || restarted && body.Challenge != p.keys.hello.challenge {
		answer.Ask = true
		m.ping(p, p.pathOver(l), s, answer)
		return
	}
	if restarted {
		p.begin(s, f.counter, body)
	}
	// TLS already rules out replays on a direct link, and two such links may overtake each other.
	newest := f.counter > p.lastPing[f.route]
	if newest {
		p.lastPing[f.route] = f.counter
	} else if f.route != direct {
		return
	}

	way := p.pathOver(l)
	if body.Bye {
		if body.Ask {
			m.ping(p, way, s, pingFields{Bye: true})
		}
		m.dropPaths(p)
		return
	}
	if body.Hears {
		p.hear(way)
	}
	if body.Ask {
		answer.Ask, answer.Asked = !way.up, body.Time
		m.ping(p, way, s, answer)
	}
	if trip := time.Since(time.Unix(0, body.Asked)); trip >= 0 && trip < time.Second {
		p.skew = time.Duration(body.Time-body.Asked) - trip/2
	}

	lost := body.Gaps > p.theirGaps
	p.theirGaps = max(p.theirGaps, body.Gaps)
	if body.Active && body.Sent > p.received {
		p.received, lost = body.Sent, true
		m.reportGap(p, way)
	}
	if lost {
		p.failRequests(ErrLost)
	}
	if !m.settle(p) && (lost || restarted) && p.active != nil {
		m.announce(p)
	}
	if restarted {
		for _, other := range p.paths {
			if other != way {
				m.ask(p, other)
			}
		}
	}
	if f.route == direct && newest {
		m.setReach(p, body.Reach)
	}
}

// begin starts a session from the ping that proved it. No earlier ping is accepted, on any route.
func (p *peer) begin(s *session, counter uint64, first ping) {
	p.session, p.sentUntil, p.received, p.theirGaps = s, p.sent, first.Start, first.Gaps
	p.keys.newChallenge()
	for r := range p.lastPing {
		p.lastPing[r] = counter - 1
	}
	for _, way := range p.paths {
		way.up = false
	}
	p.failRequests(ErrLost)
}

// reportGap tells the peer that some of its stream never came.
func (m *Mesh) reportGap(p *peer, way *path) {
	p.gaps++
	m.ping(p, way, p.session, pingFields{Hears: true})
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
