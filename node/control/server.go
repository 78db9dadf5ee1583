// Package control carries commands to a running node, over a socket or a named pipe that only its user can
// open: a line of JSON each way and then, for a stream, any number of lines.
package control

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net"
	"sync"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
)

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
	version        = 1
	longestRequest = 64 << 20
)

// Handler answers a request. Its context ends when the caller hangs up.
type Handler func(ctx context.Context, method string, in json.RawMessage) (any, error)

// Stream is an answer of many values. Send reports whether the caller is still there.
type Stream iter.Seq[any]

// OtherRelease refuses a request that only another release of the program would make.
func OtherRelease(release string) error {
	return refusal.New(refusal.BadState, "the running node is another release (%s)", release).Try("Restart it.")
}

// Serve answers until ctx has ended and the listener is closed.
func Serve(ctx context.Context, listener net.Listener, release string, handle Handler) {
	var answering sync.WaitGroup
	defer answering.Wait()
	for ctx.Err() == nil {
		if conn, err := listener.Accept(); err == nil {
			answering.Go(func() { answer(ctx, conn, release, handle) })
		} else {
			wait.Sleep(ctx, 100*time.Millisecond)
		}
	}
}

func answer(ctx context.Context, conn net.Conn, release string, handle Handler) {
	var reading sync.WaitGroup
	defer reading.Wait()
	defer conn.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// An answer that is ready still gets a moment to leave when the node stops.
	context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now().Add(200 * time.Millisecond)) })
	var in json.RawMessage
	asked := request{In: &in}
	if json.NewDecoder(io.LimitReader(conn, longestRequest)).Decode(&asked) != nil {
		return
	}
	reading.Go(func() {
		_, _ = io.Copy(io.Discard, conn) // until the caller hangs up
		cancel()
	})
	out, err := any(nil), OtherRelease(release)
	if asked.Version == version {
		out, err = handle(ctx, asked.Method, in)
	}
	encoder := json.NewEncoder(conn)
	if stream, is := out.(Stream); is {
		_ = encoder.Encode(response{})
		stream(func(value any) bool { return encoder.Encode(value) == nil })
		return
	}
	reply := response{Out: out}
	if err != nil {
		reply.Error = refusal.From(err)
	}
	_ = encoder.Encode(reply)
}
