// Package notify tells the person, on their desktop and once, of a problem on any machine, a conflict
// copy, or a machine that has enrolled.
package notify

import (
	"context"
	"path/filepath"
	"time"

	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
)

const (
	// burst is how long news is gathered into one notification. A problem that ends sooner makes none.
	burst = 2 * time.Second
	// recheck is how often standing problems are looked at, since no event says that a peer's has ended.
	recheck = time.Minute
)

// Run notifies until ctx ends. Events only say when to look: what is new comes from comparing the
// status with what was told before, so none is missed or repeated across restarts.
func Run(ctx context.Context, n *node.Node) error {
	told := load(filepath.Join(n.State, "notified.json"))
	events, due, gathering, retry := n.Listen(ctx), time.After(burst), true, recheck
	for ctx.Err() == nil {
		select {
		case event, open := <-events:
			if !open {
				events = n.Listen(ctx)
			}
			if (told.hear(event) || !open) && !gathering {
				due, gathering = time.After(burst), true
			}
		case <-due:
			due, gathering = nil, false
			report, err := api.Status.On(n, ctx, api.None{})
			if err != nil {
				continue
			}
			if news := told.news(report.Status, time.Now()); len(news) > 0 && !show(ctx, merge(news)) {
				// A node that starts with the computer may be up before the desktop is.
				due, retry = time.After(retry), min(2*retry, time.Hour)
			} else if told.add(news); told.watching() {
				due = time.After(recheck)
			}
			told.save()
		}
	}
	return nil
}

// hear reports whether the event is a reason to look.
func (l *ledger) hear(event engine.Event) bool {
	switch event.Kind {
	case engine.EventCleared:
		l.cleared[problemKey("", event.Problem.Code)] = true
	case engine.EventEnrolled:
		l.enrolled[event.Machine] = true
	case engine.EventProblem, engine.EventConflict, engine.EventOnline:
	default:
		return false
	}
	return true
}
