package node

import (
	"context"
	"errors"
	"slices"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/wait"
	"cabecao-node/node/engine"
)

// loop is the one goroutine that touches the engine.
func (n *Node) loop() {
	timer := time.NewTimer(time.Hour)
	timer.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.poked:
		case <-timer.C:
		}
		n.mu.Lock()
		queue := n.queue
		n.queue = nil
		n.mu.Unlock()
		for _, work := range queue {
			work()
		}
		if n.live {
			if wake := n.engine.Step(); !wake.IsZero() {
				timer.Reset(time.Until(wake))
			}
		}
		n.waiters = slices.DeleteFunc(n.waiters, (*waiter).over)
	}
}

// post has the loop run work, and does not wait.
func (n *Node) post(work func()) {
	n.mu.Lock()
	n.queue = append(n.queue, work)
	n.mu.Unlock()
	n.poked.Raise()
}

var errStopping = refusal.New(refusal.NotRunning, "the node is stopping")

// Do has the loop run work, and waits for it.
func (n *Node) Do(work func(*engine.Engine) error) error {
	started, done := make(chan struct{}), make(chan error, 1)
	n.post(func() {
		select {
		case started <- struct{}{}:
			done <- abort.Try(func() error { return work(n.engine) })
		case <-n.ctx.Done():
		}
	})
	select {
	case <-started:
		return <-done
	case <-n.ctx.Done():
		return errStopping
	}
}

// Read is Do after a fresh look.
func (n *Node) Read(work func(*engine.Engine) error) error {
	return n.Do(func(e *engine.Engine) error {
		if err := e.Look(); err != nil {
			return err
		}
		return work(e)
	})
}

// lockPatience is how long Cabeção itself waits for worktree.lock.
const lockPatience = 30 * time.Second

// Change is Do for work that needs worktree.lock: while someone else has it, the loop goes on.
func (n *Node) Change(ctx context.Context, work func(*engine.Engine) error) error {
	deadline := time.Now().Add(lockPatience)
	for gap := time.Millisecond; ; gap = min(2*gap, 50*time.Millisecond) {
		err := n.Do(work)
		if !errors.Is(err, repo.ErrBusy) {
			return err
		}
		if time.Now().After(deadline) || !wait.Sleep(ctx, gap) {
			return refusal.New(refusal.Busy, "%v", err).
				Try("Try again. If a `cabecao sync` was interrupted, run it again first.")
		}
	}
}

type waiter struct {
	ctx   context.Context
	holds func() bool
	done  chan struct{}
}

func (w *waiter) over() bool {
	over := w.ctx.Err() != nil || w.holds()
	if over {
		close(w.done)
	}
	return over
}

// Until waits, for at most that long, for the condition to hold after a step. The condition runs on the loop.
func (n *Node) Until(ctx context.Context, most time.Duration, holds func(*engine.Engine) bool) bool {
	ctx, cancel := context.WithTimeout(ctx, most)
	defer cancel()
	w := &waiter{ctx, func() (held bool) {
		defer abort.Catch(new(error)) // the engine makes a problem of history that cannot be read
		return holds(n.engine)
	}, make(chan struct{})}
	n.post(func() { n.waiters = append(n.waiters, w) })
	select {
	case <-w.done:
		return ctx.Err() == nil
	case <-ctx.Done():
	case <-n.ctx.Done():
	}
	return false
}
