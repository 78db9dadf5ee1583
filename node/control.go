package node

import (
	"context"
	"encoding/json"
	"fmt"

	"cabecao-node/node/control"
	"cabecao-node/node/state"
)

// Handler answers one method of the control socket.
type Handler func(*Node, context.Context, json.RawMessage) (any, error)

const eventsMethod = "events"

// serve answers the control socket, which only this user can reach.
func (n *Node) serve() error {
	listener, err := control.Listen(n.socket())
	if err != nil {
		return fmt.Errorf("opening the control socket: %w", err)
	}
	release, err := state.MarkRunning(n.Root)
	n.Go(func(ctx context.Context) {
		defer listener.Close()
		defer release()
		<-ctx.Done()
	})
	n.Go(func(ctx context.Context) { control.Serve(ctx, listener, Version, n.answer) })
	return err
}

func (b Brain) socket() string { return b.File("node.sock") }

func (n *Node) answer(ctx context.Context, method string, in json.RawMessage) (any, error) {
	if method == eventsMethod {
		events := n.Listen(ctx)
		return control.Stream(func(send func(any) bool) {
			for event := range events {
				if !send(event) {
					return
				}
			}
		}), nil
	}
	handler := n.options.Handlers[method]
	if handler == nil {
		return nil, control.OtherRelease(Version)
	}
	return handler(n, ctx, in)
}
