// Package replication owns what goes between this machine and the others: events with their objects, the
// transfer of packs too big for an event, and the git remote. Its folders hold the roster, the NATS
// connections and Raft.
package replication

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/replication/roster"
)

// The kinds of message. The first three all carry an Event, and are named for its newest commit.
const (
	KindOp    = "op"
	KindUndo  = "undo"
	KindState = "state"
	KindPack  = "pack"
)

// Event is all that a node says of itself, so any one event makes up for all that were missed.
type Event struct {
	// Head is its published commit, and Remote the remote's head as it knows it.
	Head   object.Hash `json:"head"`
	Remote object.Hash `json:"remote"`
	// Pushes and Polls count its pushes and the times that it has found the remote in order. When they go up, the
	// others need not do the same.
	Pushes int `json:"pushes,omitempty"`
	Polls  int `json:"polls,omitempty"`
	// Branch is the remote's branch that it syncs, and Drops names the force pushes that it has adopted.
	// Commits pass only between nodes that agree on both.
	Branch string `json:"branch"`
	Drops  string `json:"drops,omitempty"`
	// Halted means that it neither gives nor takes commits for now, and Stuck that there are some which it cannot take.
	Stuck    bool              `json:"stuck,omitempty"`
	Halted   bool              `json:"halted,omitempty"`
	Holding  bool              `json:"holding,omitempty"`
	Problems []problem.Problem `json:"problems,omitempty"`
	// Roster is the digest of its roster, and Removed the keys that it knows to be removed.
	Roster  string       `json:"roster,omitempty"`
	Removed []roster.Key `json:"removed,omitempty"`
	// Objects are what the receiver probably lacks to have Head. They may be left out.
	Objects []Delta `json:"objects,omitempty"`
}

const (
	eventVersion = 2
	// MaxEvent is the most bytes in an event, and maxHeader the most before its objects' data.
	MaxEvent  = 900 << 10
	maxHeader = 400 << 10
)

// ErrVersion is wrapped for a message in a format that this program does not know.
var ErrVersion = errors.New("unknown message version")

// Encode gives a version byte, a line of JSON, and then the objects' data.
func (e Event) Encode() []byte {
	header, _ := json.Marshal(e)
	data := append(append([]byte{eventVersion}, header...), '\n')
	for _, delta := range e.Objects {
		data = append(data, delta.middle...)
	}
	return data
}

// DecodeEvent is the inverse of Encode. The event keeps data.
func DecodeEvent(data []byte) (Event, error) {
	var e Event
	if len(data) == 0 || len(data) > MaxEvent {
		return e, fmt.Errorf("an event of %d bytes, where 1 to %d are allowed", len(data), MaxEvent)
	}
	if data[0] != eventVersion {
		return e, fmt.Errorf("%w %d", ErrVersion, data[0])
	}
	header, rest, found := bytes.Cut(data[1:], []byte("\n"))
	if !found || len(header) > maxHeader {
		return e, errors.New("an event whose header does not end")
	}
	if err := json.Unmarshal(header, &e); err != nil {
		return Event{}, fmt.Errorf("a malformed event: %w", err)
	}
	if len(e.Objects) > maxObjects {
		return Event{}, fmt.Errorf("an event with more than %d objects", maxObjects)
	}
	for i := range e.Objects {
		delta := &e.Objects[i]
		if delta.Size < 0 || delta.Size > len(rest) || delta.Head < 0 || delta.Tail < 0 ||
			delta.Kind != object.KindCommit && delta.Kind != object.KindTree && delta.Kind != object.KindBlob {
			return Event{}, errors.New("an event with a malformed object")
		}
		delta.middle, rest = rest[:delta.Size], rest[delta.Size:]
	}
	if len(rest) > 0 {
		return Event{}, errors.New("an event with bytes left over")
	}
	return e, nil
}
