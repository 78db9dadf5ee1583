package mesh

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"cabecao-node/replication/roster"
)

// A frame is a header that anyone on the way can read, and a body. Except in a hello, the body is sealed, with
// the header as its additional data:
//
//	version:1 type:1 route:1 from:32 to:32 counter:8 body
const (
	wireVersion = 2

	headerSize = 3 + 32 + 32 + 8
	tagSize    = 16
	maxToken   = 64
	// maxFrame lets even a slow line show signs of life well within giveUpAfter.
	maxFrame = 16 << 10
	// minFrame is the least that a server must take. Only a stream's messages can be split.
	minFrame = 512
)

var errMalformed = errors.New("malformed message")

type rawKey [ed25519.PublicKeySize]byte

func (k rawKey) key() roster.Key { return roster.KeyOf(k[:]) }

type frameType byte

const (
	helloFrame frameType = iota + 1
	pingFrame
	streamFrame
)

// route is a kind of path. Lower is better.
type route byte

const (
	direct route = iota
	relay
	shared
	routes
)

func (r route) String() string { return [routes]string{RouteDirect, RouteRelay, RouteShared}[r] }

type frame struct {
	version  byte
	typ      frameType
	route    route
	from, to rawKey
	counter  uint64

	header, body []byte // of a parsed frame
}

// appendHeader leaves room for a body of that size.
func (f *frame) appendHeader(body int) []byte {
	data := make([]byte, 0, headerSize+body+tagSize)
	data = append(data, f.version, byte(f.typ), byte(f.route))
	data = append(append(data, f.from[:]...), f.to[:]...)
	return binary.BigEndian.AppendUint64(data, f.counter)
}

// parseFrame fills in what it can even when the error wraps ErrVersion.
func parseFrame(data []byte) (f frame, err error) {
	if len(data) >= headerSize {
		f = frame{version: data[0], typ: frameType(data[1]), route: route(data[2]),
			from: rawKey(data[3:]), to: rawKey(data[35:]), counter: binary.BigEndian.Uint64(data[67:]),
			header: data[:headerSize], body: data[headerSize:]}
	}
	switch {
	case len(data) > 0 && data[0] != wireVersion:
		return f, fmt.Errorf("%w %d", ErrVersion, data[0])
	case f.route >= routes, f.typ < helloFrame, f.typ > streamFrame:
		return f, errMalformed
	}
	return f, nil
}

// ping is the body of a ping frame: its fixed fields, then Reach.
type ping struct {
	pingFields
	Reach []rawKey // the peers that the sender has a direct path to
}

type pingFields struct {
	Ask    bool // wants an answer on this path
	Hears  bool // the sender receives from us on this path
	Active bool // the sender's stream uses this path, so all of it up to Sent came first
	Bye    bool // the sender is stopping, or has taken note that we are

	Sent  uint64 // the counter of the sender's last stream frame
	Gaps  uint64 // how often the sender has missed some of our stream
	Time  int64  // the sender's clock, in Unix nanoseconds
	Asked int64  // Time of the ping that this one answers
}

func (p ping) encode() []byte {
	data, _ := binary.Append(nil, binary.BigEndian, p.pingFields)
	for _, key := range p.Reach {
		data = append(data, key[:]...)
	}
	return data
}

func parsePing(data []byte) (p ping, err error) {
	n, err := binary.Decode(data, binary.BigEndian, &p.pingFields)
	const size = len(rawKey{})
	if data = data[n:]; err != nil || len(data)%size != 0 || len(data) > roster.MaxMembers*size {
		return ping{}, errMalformed
	}
	for ; len(data) > 0; data = data[size:] {
		p.Reach = append(p.Reach, rawKey(data))
	}
	return p, nil
}

type verb byte

const (
	tell verb = iota + 1
	ask
	reply
	refuse
)

// A stream frame's body is a byte of these flags, and a part of a message.
const (
	firstPart = 1 << iota
	lastPart
)

// message is verb:1 id:8 length:1 kind data.
type message struct {
	verb verb
	id   uint64 // pairs a reply with its request
	kind string
	data []byte
}

const messageHead = 10

func (m message) size() int { return messageHead + len(m.kind) + len(m.data) }

func (m message) append(to []byte) []byte {
	to = binary.BigEndian.AppendUint64(append(to, byte(m.verb)), m.id)
	return append(append(append(to, byte(len(m.kind))), m.kind...), m.data...)
}

func parseMessage(data []byte) (message, error) {
	if len(data) < messageHead || len(data) < messageHead+int(data[9]) {
		return message{}, errMalformed
	}
	end := messageHead + int(data[9])
	m := message{verb(data[0]), binary.BigEndian.Uint64(data[1:]), string(data[messageHead:end]), data[end:]}
	if m.verb < tell || m.verb > refuse || !validToken(m.kind) || len(m.data) > MaxPayload {
		return message{}, errMalformed
	}
	return m, nil
}

// validToken reports whether text can be one part of a NATS subject.
func validToken(text string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_"
	return text != "" && len(text) <= maxToken && strings.Trim(text, allowed) == ""
}
