// Package api is the commands and their JSON types, which the CLI, the page and MCP all call. Each is a
// Method, which works the same whether a node is running or not. A new one needs only its own Define.
package api

import (
	"context"
	"encoding/json"
	"sync/atomic"

	"cabecao-node/internal/abort"
	"cabecao-node/node"
	"cabecao-node/node/engine"
)

// Method is a command. Call it from any process; inside a running node, On does the same.
type Method[In, Out any] struct {
	name string
	need node.Need
	On   func(*node.Node, context.Context, In) (Out, error)
}

// None is the input or output of a method that has none.
type None struct{}

// handlers holds every method, by name.
var handlers = map[string]node.Handler{}

// Handlers is what a running node answers.
func Handlers() map[string]node.Handler { return handlers }

// Define makes a method, as a package's variable. Need is what it takes when no node is running.
func Define[In, Out any](
	name string, need node.Need, on func(*node.Node, context.Context, In) (Out, error),
) Method[In, Out] {
	guarded := func(n *node.Node, ctx context.Context, in In) (_ Out, err error) {
		defer abort.Catch(&err)
		return on(n, ctx, in)
	}
	handlers[name] = func(n *node.Node, ctx context.Context, raw json.RawMessage) (any, error) {
		var in In
		if err := json.Unmarshal(raw, &in); err != nil {
			return nil, err
		}
		out, err := guarded(n, ctx, in)
		if need != node.Reads && err == nil { // so that the next status, which is as of a step, shows it
			n.Until(ctx, briefWait, func(*engine.Engine) bool { return true })
		}
		return out, err
	}
	return Method[In, Out]{name, need, guarded}
}

// Call runs the method in the brain's node or, if none is running, in this process. An answer may come
// with an error.
func (m Method[In, Out]) Call(ctx context.Context, b node.Brain, in In) (out Out, err error) {
	need := m.need
	if request, decides := any(in).(interface{ need() node.Need }); decides {
		need = request.need()
	}
	conn, n, err := b.Reach(ctx, need)
	if err != nil {
		return out, err
	}
	if conn != nil {
		defer conn.Close()
		err = conn.Ask(m.name, in, &out)
		return out, err
	}
	defer n.Close()
	return m.On(n, ctx, in)
}

var transfers = Define("transfers", node.Reads, listTransfers)

func listTransfers(n *node.Node, _ context.Context, _ None) ([]node.Transfer, error) {
	return n.Transfers(), nil
}

// Watched returns the same method, and a function that lists the long transfers of the node that runs it,
// whether that is the brain's running one or one that lasts as long as the call.
func (m Method[In, Out]) Watched() (Method[In, Out], func(context.Context, node.Brain) []node.Transfer) {
	var own atomic.Pointer[node.Node]
	watched := m
	watched.On = func(n *node.Node, ctx context.Context, in In) (Out, error) {
		own.Store(n)
		return m.On(n, ctx, in)
	}
	return watched, func(ctx context.Context, b node.Brain) []node.Transfer {
		if n := own.Load(); n != nil {
			return n.Transfers()
		}
		long, _ := transfers.Call(ctx, b, None{}) // then there is none to show
		return long
	}
}
