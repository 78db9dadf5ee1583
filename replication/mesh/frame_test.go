package mesh

import (
	"bytes"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add((&frame{version: wireVersion, typ: pingFrame}).appendHeader(0))
	f.Add(append((&frame{version: wireVersion, typ: streamFrame, route: shared}).appendHeader(0), "body"...))
	f.Add(message{ask, 7, "undo", []byte("data")}.append(nil))
	f.Add(ping{pingFields{Ask: true, Sent: 3}, []rawKey{{1}}}.encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if parsed, err := parseFrame(data); err == nil && !bytes.Equal(append(parsed.appendHeader(0), parsed.body...), data) {
			t.Errorf("frame %+v", parsed)
		}
		if parsed, err := parseMessage(data); err == nil && !bytes.Equal(parsed.append(nil), data) {
			t.Errorf("message %+v", parsed)
		}
		// Any byte but zero is true.
		if parsed, err := parsePing(data); err == nil && !bytes.Equal(parsed.encode()[4:], data[4:]) {
			t.Errorf("ping %+v", parsed)
		}
	})
}
