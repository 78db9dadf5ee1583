package mesh

import "github.com/flynn/noise"

// session is the keys from one handshake, and the count of what they have sealed.
type session struct {
	in, out noise.Cipher
	run     string // the initiator's handshake.run; only the responder keeps it

	pings     uint64         // counter of the last ping sent
	lastPing  [routes]uint64 // and of the newest received, by route
	sent      uint64         // counter of the last stream frame sent
	received  uint64         // and received
	gaps      uint64         // how often we missed some of its stream
	theirGaps uint64
	partial   []byte // the parts so far of a message that is arriving
}

// nonce is unique within a session, where each type of frame has a counter of its own.
func (f *frame) nonce() uint64 { return f.counter<<2 | uint64(f.typ) }

// seal returns the next frame of a type, for a path.
func (m *Mesh) seal(p *peer, way *path, typ frameType, counter *uint64, body []byte) []byte {
	*counter++
	f := frame{version: wireVersion, typ: typ, route: way.route, from: m.self, to: p.raw, counter: *counter}
	header := f.appendHeader(len(body))
	return append(header, p.session.out.Encrypt(header[headerSize:], f.nonce(), header, body)...)
}

// open returns a frame's body, and whether it was sealed for this session.
func (s *session) open(f *frame) ([]byte, bool) {
	if s == nil {
		return nil, false
	}
	body, err := s.in.Decrypt(nil, f.nonce(), f.header, f.body)
	return body, err == nil
}

// receiveSealed handles a ping or a part of the stream.
func (m *Mesh) receiveSealed(p *peer, way *path, f *frame) {
	body, opened := p.session.open(f)
	if !opened {
		if body, opened = p.handshake.pending.open(f); !opened {
			m.greet(p, way) // it may be sealed for the process that ran here before this one
			return
		}
		m.begin(p, p.handshake.pending, way)
	}
	if f.typ == pingFrame {
		m.receivePing(p, way, f, body)
	} else {
		m.receiveStream(p, way, f, body)
	}
}

// begin starts a session that was proved on a path. All that was known of the peer's last process is void.
func (m *Mesh) begin(p *peer, s *session, proved *path) {
	p.session, p.handshake.pending = s, nil
	for _, way := range p.paths {
		way.up = false
		m.ping(p, way, pingFields{Ask: true, Hears: way == proved})
	}
	m.settle(p)
}
