package mesh

import (
	"crypto/ed25519"
	"slices"
)

// A hello frame's body is a card and then a handshake message. The card is 32 bytes that a version may use
// as it likes, and the sender's signature of them, the version, the receiver and the brain. Every version
// keeps the header and the card, so that one that is not understood can be attributed to its sender even
// on a shared server.
const (
	cardText    = 32
	cardSize    = cardText + ed25519.SignatureSize
	cardPurpose = "mesh offer"
	// cardPadding follows the card, since other versions read no hello frame shorter than that.
	cardPadding = 8
)

func (m *Mesh) signedText(version byte, to rawKey, text []byte) []byte {
	return slices.Concat([]byte{version}, to[:], text, []byte(m.config.Brain))
}

func (m *Mesh) newCard(version byte, to rawKey) []byte {
	text := make([]byte, cardText)
	signature := m.config.Identity.Sign(cardPurpose, m.signedText(version, to, text))
	return slices.Concat(text, signature, make([]byte, cardPadding))
}

// showsCard reports whether the frame's sender ran the frame's version, at any time.
func (m *Mesh) showsCard(f *frame) bool {
	return f.typ == helloFrame && len(f.body) >= cardSize &&
		f.from.key().Verify(cardPurpose, m.signedText(f.version, m.self, f.body[:cardText]), f.body[cardText:cardSize])
}

func (m *Mesh) sendHello(p *peer, way *path, message []byte) {
	f := frame{version: wireVersion, typ: helloFrame, route: way.route, from: m.self, to: p.raw}
	way.link.send(p.key, "ping", slices.Concat(f.appendHeader(0), p.card, message))
}
