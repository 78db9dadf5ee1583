package node

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
)

// Handler answers one method of the control socket.
type Handler func(*Node, context.Context, json.RawMessage) (any, error)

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

// serve answers the control socket, which only this user can reach.
func (n *Node) serve() error {
	path := n.File("node.sock")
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
				wait.Sleep(n.ctx, 100*time.Millisecond)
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
	encoder, handler := json.NewEncoder(conn), n.options.Handlers[asked.Method]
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
