package mesh

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha512"

	"filippo.io/edwards25519"
	"github.com/flynn/noise"
)

// Two machines agree on keys with Noise's KK handshake, on their node keys. The one with the lower key
// initiates, so that two handshakes never cross; the other asks it to, with an empty message.

// handshake is our side of it with one peer.
type handshake struct {
	run     string   // tells this process from any other with the same key
	seed    []byte   // initiator: the secret of the first message that awaits a reply
	pending *session // responder: unproved until a frame opens with it, since a first message may be a recording
	first   []byte   // responder: the messages that made it. The first may come again, on another path
	reply   []byte
}

func (m *Mesh) initiates(p *peer) bool { return bytes.Compare(m.self[:], p.raw[:]) < 0 }

// x25519 is the Diffie-Hellman form of an Ed25519 key. For an invalid key it is empty, and handshakes fail.
func (k rawKey) x25519() []byte {
	point, err := new(edwards25519.Point).SetBytes(k[:])
	if err != nil {
		return nil
	}
	return point.BytesMontgomery()
}

// beginNoise returns a handshake and, for the initiator, its first message, which is the same for the same seed.
func (m *Mesh) beginNoise(p *peer, seed []byte) (state *noise.HandshakeState, first []byte) {
	secret := sha512.Sum512(m.config.Identity.Signer().(ed25519.PrivateKey).Seed())
	state, _ = noise.NewHandshakeState(noise.Config{ // fails only for a pre-shared key
		CipherSuite: noise.NewCipherSuite(noise.DH25519, noise.CipherAESGCM, noise.HashSHA256),
		Pattern:     noise.HandshakeKK, Initiator: m.initiates(p), Random: bytes.NewReader(seed),
		Prologue:      append([]byte{wireVersion}, "cabecao-node mesh "+m.config.Brain...),
		StaticKeypair: noise.DHKey{Private: secret[:32], Public: m.self.x25519()}, PeerStatic: p.raw.x25519(),
	})
	if m.initiates(p) {
		first, _, _, _ = state.WriteMessage(nil, []byte(p.handshake.run))
	}
	return state, first
}

func newSeed() []byte {
	seed := make([]byte, 32)
	_, _ = rand.Read(seed)
	return seed
}

// greet starts a handshake on a path. A session in use lasts until another is proved.
func (m *Mesh) greet(p *peer, way *path) {
	var first []byte
	if h := &p.handshake; m.initiates(p) {
		if h.seed == nil {
			h.seed = newSeed()
		}
		_, first = m.beginNoise(p, h.seed)
	}
	m.sendHello(p, way, first)
}

func (m *Mesh) receiveHello(p *peer, way *path, message []byte) {
	h := &p.handshake
	switch {
	case !m.initiates(p):
		m.respond(p, way, message)
	case len(message) == 0:
		m.greet(p, way)
	case h.seed != nil:
		state, _ := m.beginNoise(p, h.seed)
		if _, out, in, err := state.ReadMessage(nil, message); err == nil {
			h.seed = nil
			m.begin(p, &session{in: in.Cipher(), out: out.Cipher()}, way)
		}
	}
}

func (m *Mesh) respond(p *peer, way *path, first []byte) {
	h := &p.handshake
	if h.pending == nil || !bytes.Equal(first, h.first) {
		state, _ := m.beginNoise(p, newSeed())
		run, _, _, err := state.ReadMessage(nil, first)
		if err != nil || p.session != nil && p.session.run == string(run) {
			return // one session serves a process for as long as it runs
		}
		reply, in, out, err := state.WriteMessage(nil, nil)
		if err != nil {
			return
		}
		h.pending, h.first, h.reply = &session{run: string(run), in: in.Cipher(), out: out.Cipher()}, first, reply
	}
	m.sendHello(p, way, h.reply)
}
