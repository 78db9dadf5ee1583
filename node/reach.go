package node

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"os"
	"time"

	"github.com/gofrs/flock"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
	"cabecao-node/node/engine"
)

// Need is what a command takes when no node is running.
type Need int

// The needs.
const (
	Reads     Need = iota // nothing: it changes nothing
	Writes                // the clone to itself
	Exchanges             // that, and a node for as long as it lasts
)

// Reach connects to the running node or, if there is none, opens one in this process. The caller closes
// the one that it gets.
func (b Brain) Reach(ctx context.Context, need Need) (*Conn, *Node, error) {
	conn, release, err := b.reach(ctx, need != Reads)
	if conn != nil || err != nil {
		return conn, nil, err
	}
	if need == Reads {
		if err := b.CheckConfig(false); err != nil {
			return nil, nil, err
		}
		n, err := Peek(ctx, b, Options{})
		return nil, n, err
	}
	n, err := open(ctx, b, Options{})
	if err != nil {
		release()
		return nil, nil, err
	}
	n.release = release
	if need == Exchanges {
		if err := n.goLive(); err != nil {
			n.Close()
			return nil, nil, err
		}
	}
	return nil, n, nil
}

// reach connects to the running node. If there is none and exclusive is set, it keeps any other from
// starting until release is called.
func (b Brain) reach(ctx context.Context, exclusive bool) (conn *Conn, release func(), err error) {
	owner := flock.New(b.File("node.lock"))
	for deadline := time.Now().Add(2 * lockPatience); ; {
		if conn := b.dial(ctx); conn != nil || !exclusive {
			return conn, func() {}, nil
		}
		if err := b.CheckConfig(false); err != nil {
			return nil, nil, err
		}
		if err := b.MakeState(); err != nil {
			return nil, nil, err
		}
		if locked, err := owner.TryLock(); locked || err != nil {
			return nil, func() { _ = owner.Unlock() }, err
		}
		if time.Now().After(deadline) || !wait.Sleep(ctx, 10*time.Millisecond) {
			return nil, nil, refusal.New(refusal.Busy, "another cabecao-node has the brain, and does not answer").
				Try("Wait for it to end, or stop it.")
		}
	}
}

// Running reports whether a node answers on this brain.
func (b Brain) Running() bool {
	conn := b.dial(context.Background())
	if conn != nil {
		conn.Close()
	}
	return conn != nil
}

// Conn is a connection to a running node, good for one question. It ends with its context.
type Conn struct {
	socket  net.Conn
	decoder *json.Decoder
	Close   context.CancelFunc
}

func (b Brain) dial(ctx context.Context) *Conn {
	path := b.File("node.sock")
	if len(path) > longestSocket {
		elsewhere, _ := os.ReadFile(path)
		path = string(elsewhere)
	}
	socket, err := net.Dial("unix", path)
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return &Conn{socket, json.NewDecoder(socket), cancel}
}

// Ask calls a method, and reads its answer into out.
func (c *Conn) Ask(method string, in, out any) error {
	answer := response{Out: out}
	err := json.NewEncoder(c.socket).Encode(request{controlVersion, method, in})
	if err == nil {
		err = c.decoder.Decode(&answer)
	}
	if err != nil {
		return refusal.New(refusal.NotRunning, "the node stopped before it answered (%v)", err).
			Try("Check with `cabecao-node undo --list` before trying again.")
	}
	if answer.Error != nil {
		return answer.Error
	}
	return nil
}

// hangsUp closes the connection, and reports whether the other end did so first, without a word. The socket of a
// node that was just killed takes connections for as long as a process that it was starting holds it.
func (c *Conn) hangsUp() bool {
	defer c.Close()
	_ = c.socket.SetDeadline(time.Now().Add(2 * time.Second))
	_ = json.NewEncoder(c.socket).Encode(request{}) // which any release refuses at once
	_, err := c.socket.Read(make([]byte, 1))
	return err != nil && !os.IsTimeout(err)
}

// Events calls each for everything that happens in the brain's node, until ctx ends or the node stops.
func (b Brain) Events(ctx context.Context, each func(engine.Event)) error {
	conn, _, err := b.reach(ctx, false)
	if conn == nil {
		return cmp.Or[error](err, b.CheckConfig(false),
			refusal.New(refusal.NotRunning, "no node is running on %s", b.Root).Try("Start it with `cabecao-node run`."))
	}
	defer conn.Close()
	if err := conn.Ask(eventsMethod, struct{}{}, nil); err != nil {
		return err
	}
	for {
		var event engine.Event
		if err := conn.decoder.Decode(&event); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return refusal.New(refusal.NotRunning, "the node stopped, or its events were not read fast enough")
		}
		each(event)
	}
}
