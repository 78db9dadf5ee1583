package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
)

// Method is a command. Call it from any process; inside a running node, On does the same.
type Method[In, Out any] struct {
	name  string
	needs func(In) need
	On    func(*Node, context.Context, In) (Out, error)
}

// need is what a method takes when no node is running.
type need int

const (
	reads     need = iota // nothing: it changes nothing
	writes                // the clone to itself
	exchanges             // that, and a node for as long as it lasts
)

func always[In any](n need) func(In) need { return func(In) need { return n } }

// handlers holds every method, by name.
var handlers = map[string]func(*Node, context.Context, json.RawMessage) (any, error){}

func method[In, Out any](name string, needs func(In) need, on func(*Node, context.Context, In) (Out, error)) Method[In, Out] {
	guarded := func(n *Node, ctx context.Context, in In) (_ Out, err error) {
		defer abort.Catch(&err)
		return on(n, ctx, in)
	}
	handlers[name] = func(n *Node, ctx context.Context, raw json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(raw, &in); err != nil {
			return nil, err
		}
		return guarded(n, ctx, in)
	}
	return Method[In, Out]{name, needs, guarded}
}

// None is the input or output of a method that has none.
type None struct{}

// Call runs the method in the brain's node or, if none is running, in this process. An answer may come
// with an error.
func (m Method[In, Out]) Call(ctx context.Context, b Brain, in In) (out Out, err error) {
	needs := m.needs(in)
	conn, release, err := b.reach(ctx, needs != reads)
	if err != nil {
		return out, err
	}
	if conn != nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
		err = ask(conn, json.NewDecoder(conn), m.name, in, &out)
		return out, err
	}
	defer release()
	n, err := open(ctx, b, Options{}, needs != reads)
	if err != nil {
		return out, err
	}
	defer n.close(needs != reads)
	if needs == exchanges {
		if err := n.goLive(); err != nil {
			return out, err
		}
	}
	return m.On(n, ctx, in)
}

// The control socket carries a line of JSON each way; for events, any number of lines follow.
type (
	request struct {
		Version int    `json:"version"`
		Method  string `json:"method"`
		In      any    `json:"in"`
	}
	response struct {
		Out   any            `json:"out"`
		Error *refusal.Error `json:"error,omitempty"`
	}
)

const (
	controlVersion = 1
	eventsMethod   = "events"
	longestRequest = 64 << 20
	// longestSocket is below every system's limit on a socket's path.
	longestSocket = 100
)

func ask(conn net.Conn, decoder *json.Decoder, name string, in, out any) error {
	answer := response{Out: out}
	err := json.NewEncoder(conn).Encode(request{controlVersion, name, in})
	if err == nil {
		err = decoder.Decode(&answer)
	}
	if err != nil {
		return refusal.New(refusal.NotRunning, "the node stopped before it answered (%v)", err).Try("Check with `cabecao-node undo --list` before trying again.")
	}
	if answer.Error != nil {
		return answer.Error
	}
	return nil
}

func (b Brain) dial() net.Conn {
	path := b.file("node.sock")
	if len(path) > longestSocket {
		elsewhere, _ := os.ReadFile(path)
		path = string(elsewhere)
	}
	conn, err := net.Dial("unix", path)
	if err != nil {
		return nil
	}
	return conn
}

// reach connects to the running node. If there is none and exclusive is set, it keeps any other from
// starting until release is called.
func (b Brain) reach(ctx context.Context, exclusive bool) (conn net.Conn, release func(), err error) {
	owner := flock.New(b.file("node.lock"))
	for deadline := time.Now().Add(2 * lockPatience); ; {
		if conn := b.dial(); conn != nil || !exclusive {
			return conn, func() {}, nil
		}
		if err := b.checkConfig(false); err != nil {
			return nil, nil, err
		}
		if err := os.MkdirAll(b.State, 0o700); err != nil {
			return nil, nil, refusal.New(refusal.BadState, "the state folder cannot be made: %v", err).Try("Set CABECAO_NODE_HOME to a folder that you can write to.")
		}
		if locked, err := owner.TryLock(); locked || err != nil {
			return nil, func() { _ = owner.Unlock() }, err
		}
		if time.Now().After(deadline) || !sleep(ctx, 10*time.Millisecond) {
			return nil, nil, refusal.New(refusal.Busy, "another cabecao-node has the brain, and does not answer").Try("Wait for it to end, or stop it.")
		}
	}
}

// hangsUp closes the connection, and reports whether the other end did so first, without a word. The socket of a
// node that was just killed takes connections for as long as a process that it was starting holds it.
func hangsUp(conn net.Conn) bool {
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(2 * time.Second))
	_ = json.NewEncoder(conn).Encode(request{}) // which any release refuses at once
	_, err := conn.Read(make([]byte, 1))
	return err != nil && !errors.Is(err, os.ErrDeadlineExceeded)
}

// serve answers the control socket, which only this user can reach.
func (n *Node) serve() error {
	path := n.file("node.sock")
	_ = os.Remove(path)
	cleanup := func() {}
	if len(path) > longestSocket {
		dir, err := os.MkdirTemp("", "cabecao-node-")
		if err != nil {
			return err
		}
		pointer := path
		path, cleanup = filepath.Join(dir, "s"), func() { _, _ = os.Remove(pointer), os.RemoveAll(dir) }
		if err := os.WriteFile(pointer, []byte(path), 0o600); err != nil {
			return err
		}
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return fmt.Errorf("opening the control socket: %w", err)
	}
	n.workers.Go(func() { <-n.ctx.Done(); _ = listener.Close(); cleanup() })
	n.workers.Go(func() {
		for n.ctx.Err() == nil {
			if conn, err := listener.Accept(); err == nil {
				n.workers.Go(func() { n.answer(conn) })
			} else {
				sleep(n.ctx, 100*time.Millisecond)
			}
		}
	})
	return nil
}

func (n *Node) answer(conn net.Conn) {
	defer conn.Close()
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	// An answer that is ready still gets a moment to leave when the node stops.
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond)) })
	var in json.RawMessage
	asked := request{In: &in}
	if json.NewDecoder(io.LimitReader(conn, longestRequest)).Decode(&asked) != nil {
		return
	}
	n.workers.Go(func() { _, _ = io.Copy(io.Discard, conn); cancel() }) // until the caller hangs up
	encoder, handler := json.NewEncoder(conn), handlers[asked.Method]
	switch {
	case asked.Version == controlVersion && asked.Method == eventsMethod:
		events := n.Listen(ctx)
		_ = encoder.Encode(response{})
		for event := range events {
			if encoder.Encode(event) != nil {
				return
			}
		}
	case asked.Version == controlVersion && handler != nil:
		out, err := handler(n, ctx, in)
		answer := response{Out: out}
		if err != nil {
			answer.Error = refusal.From(err)
		}
		_ = encoder.Encode(answer)
	default:
		_ = encoder.Encode(response{Error: refusal.New(refusal.BadState, "the running node is another release (%s)", Version).Try("Restart it.")})
	}
}

// Events calls each for everything that happens in the brain's node, until ctx ends or the node stops.
func Events(ctx context.Context, b Brain, each func(engine.Event)) error {
	conn := b.dial()
	if conn == nil {
		if err := b.checkConfig(false); err != nil {
			return err
		}
		return refusal.New(refusal.NotRunning, "no node is running on %s", b.Root).Try("Start it with `cabecao-node run`.")
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	decoder := json.NewDecoder(conn)
	if err := ask(conn, decoder, eventsMethod, None{}, &None{}); err != nil {
		return err
	}
	for {
		var event engine.Event
		if err := decoder.Decode(&event); ctx.Err() != nil {
			return nil
		} else if err != nil {
			return refusal.New(refusal.NotRunning, "the node stopped, or its events were not read fast enough")
		}
		each(event)
	}
}
