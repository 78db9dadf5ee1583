package mesh

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/ecdh"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"cabecao-node/replication/roster"
)

const offerPurpose = "mesh offer"

// keyring is our side of the key agreement with one peer. Its secret is never stored, so nothing that was
// recorded can be opened, or accepted again, once the process has ended.
type keyring struct {
	brain      string
	self, peer rawKey
	secret     *ecdh.PrivateKey
	hello      hello
}

func newKeyring(id *roster.Identity, brain string, peer rawKey) keyring {
	k := keyring{brain: brain, self: rawKey(id.Key().Public()), peer: peer}
	k.secret, _ = ecdh.X25519().GenerateKey(rand.Reader) // fails only if the reader does, which this one cannot
	k.hello.offer = [32]byte(k.secret.PublicKey().Bytes())
	k.hello.signature = [64]byte(id.Sign(offerPurpose, offerText(wireVersion, brain, peer, k.hello.offer)))
	k.newChallenge()
	return k
}

func (k *keyring) newChallenge() { _, _ = rand.Read(k.hello.challenge[:]) }

func offerText(version byte, brain string, to rawKey, offer [32]byte) []byte {
	return slices.Concat([]byte{version}, to[:], offer[:], []byte(brain))
}

// signedByPeer reports whether the peer made the frame's offer for us, at any time.
func (k *keyring) signedByPeer(f *frame) bool {
	return f.typ == pingFrame &&
		k.peer.key().Verify(offerPurpose, offerText(f.version, k.brain, k.self, f.hello.offer), f.hello.signature[:])
}

// session is the keys that follow from our offer and one of the peer's.
type session struct {
	offer   [32]byte
	in, out cipher.AEAD
}

// agree returns nil unless the ping's offer is the peer's.
func (k *keyring) agree(f *frame) *session {
	if !k.signedByPeer(f) {
		return nil
	}
	public, err := ecdh.X25519().NewPublicKey(f.hello.offer[:])
	if err != nil {
		return nil
	}
	secret, err := k.secret.ECDH(public)
	if err != nil {
		return nil
	}
	ours, theirs := slices.Concat(k.self[:], k.hello.offer[:]), slices.Concat(k.peer[:], f.hello.offer[:])
	return &session{offer: f.hello.offer, in: k.cipher(secret, theirs, ours), out: k.cipher(secret, ours, theirs)}
}

// cipher cannot fail: every size is fixed.
func (k *keyring) cipher(secret, from, to []byte) cipher.AEAD {
	key, _ := hkdf.Key(sha256.New, secret, slices.Concat(from, to), "cabecao-node mesh 1 "+k.brain, 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCM(block)
	return aead
}

// nonce is unique because each type of frame has a counter that lives as long as the keyring.
func (f *frame) nonce() []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 12), byte(f.typ), 0, 0, 0), f.counter)
}

// seal encrypts, in place, what follows the first n bytes of data, which are f's header.
func (s *session) seal(f *frame, data []byte, n int) []byte {
	data = slices.Grow(data, tagSize)
	return data[:n+len(s.out.Seal(data[n:n], f.nonce(), data[n:], data[:n]))]
}

// open decrypts f's body in place.
func (s *session) open(f *frame) ([]byte, bool) {
	body, err := s.in.Open(f.body[:0], f.nonce(), f.body, f.header)
	return body, err == nil
}
