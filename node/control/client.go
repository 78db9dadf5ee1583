package control

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"time"

	"cabecao-node/internal/refusal"
)

// Conn is a connection to a running node, good for one question. It ends with its context.
type Conn struct {
	socket  net.Conn
	decoder *json.Decoder
	Close   context.CancelFunc
}

// Dial connects to the node that listens at path. The error wraps fs.ErrPermission if this process may not.
func Dial(ctx context.Context, path string) (*Conn, error) {
	socket, err := dial(ctx, path)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = socket.Close() })
	return &Conn{socket, json.NewDecoder(socket), cancel}, nil
}

// Ask calls a method, and reads its answer into out.
func (c *Conn) Ask(method string, in, out any) error {
	answer := response{Out: out}
	err := json.NewEncoder(c.socket).Encode(request{version, method, in})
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

// Next reads the next value of a stream.
func (c *Conn) Next(into any) error { return c.decoder.Decode(into) }

// HangsUp closes the connection, and reports whether the other end did so first, without a word. The socket of a
// node that was just killed takes connections for as long as a process that it was starting holds it.
func (c *Conn) HangsUp() bool {
	defer c.Close()
	_ = c.socket.SetDeadline(time.Now().Add(2 * time.Second))
	_ = json.NewEncoder(c.socket).Encode(request{}) // which any release refuses at once
	_, err := c.socket.Read(make([]byte, 1))
	return err != nil && !os.IsTimeout(err)
}
