package node

import (
	"context"
	"log/slog"
	"slices"

	"cabecao-node/node/engine"
)

// Listen returns the events from now until ctx ends. A listener that falls far behind is closed.
func (n *Node) Listen(ctx context.Context) <-chan engine.Event {
	events := make(chan engine.Event, 4096)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners = append(n.listeners, events)
	context.AfterFunc(ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.drop(events)
	})
	return events
}

func (n *Node) drop(events chan engine.Event) {
	if i := slices.Index(n.listeners, events); i >= 0 {
		n.listeners = slices.Delete(n.listeners, i, i+1)
		close(events)
	}
}

func (n *Node) tell(event engine.Event) {
	level := slog.LevelInfo
	if event.Kind == engine.EventProblem {
		level = slog.LevelWarn
	}
	n.options.Log.Log(n.ctx, level, string(event.Kind)+" "+event.Text())
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, events := range slices.Clone(n.listeners) {
		select {
		case events <- event:
		default:
			n.drop(events)
		}
	}
}
