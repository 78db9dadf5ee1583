// Package background runs slow work, such as a filter, for a caller that must not wait. The caller asks for a
// result, is told that it is pending, gives up its step, and asks again later.
package background

import (
	"context"
	"errors"
	"sync"
	"time"

	"cabecao-node/internal/repo"
)

// Pending is work that has not ended. It counts as repo.ErrBusy: trying again later will do.
type Pending struct {
	// Asked is how long ago it was first asked for, and Running how much of that was not spent in the queue.
	Asked, Running time.Duration
}

func (*Pending) Error() string { return "a filter or a search is still running" }

func (*Pending) Unwrap() error { return repo.ErrBusy }

// IsPending reports whether the error is a Pending.
func IsPending(err error) bool {
	_, is := errors.AsType[*Pending](err)
	return is
}

const (
	atOnce = 4
	// failureKept is how long a failure is given as the answer before the work is tried again.
	failureKept = 2 * time.Second
)

// Pool runs a few pieces of work at a time, and keeps their results. It is safe for concurrent use.
type Pool[T any] struct {
	ctx     context.Context
	stop    context.CancelFunc
	turns   chan struct{}
	running sync.WaitGroup

	mu   sync.Mutex
	jobs map[string]*job[T]
}

type job[T any] struct {
	asked, began time.Time
	// told is when its result was last given or, if that is a failure, first given.
	told   time.Time
	done   chan struct{}
	ended  bool
	result T
	err    error
}

// NewPool returns a Pool, to be closed.
func NewPool[T any]() *Pool[T] {
	p := &Pool[T]{turns: make(chan struct{}, atOnce), jobs: map[string]*job[T]{}}
	p.ctx, p.stop = context.WithCancel(context.Background())
	return p
}

// Get returns the result of the work that has this key, starting it if need be. It waits until
// patience is closed, and not at all if that is nil.
func (p *Pool[T]) Get(patience <-chan struct{}, key string, work func(context.Context) (T, error)) (T, error) {
	p.mu.Lock()
	j := p.jobs[key]
	if j == nil || j.err != nil && !j.told.IsZero() && time.Since(j.told) > failureKept {
		j = &job[T]{asked: time.Now(), done: make(chan struct{})}
		p.jobs[key] = j
		p.running.Go(func() { p.run(j, work) })
	}
	p.mu.Unlock()
	if patience != nil {
		select {
		case <-j.done:
		case <-patience:
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if !j.ended {
		pending := &Pending{Asked: time.Since(j.asked)}
		if !j.began.IsZero() {
			pending.Running = time.Since(j.began)
		}
		return j.result, pending
	}
	if j.err == nil || j.told.IsZero() {
		j.told = time.Now()
	}
	return j.result, j.err
}

func (p *Pool[T]) run(j *job[T], work func(context.Context) (T, error)) {
	defer close(j.done)
	p.turns <- struct{}{}
	defer func() { <-p.turns }()
	p.mu.Lock()
	j.began = time.Now()
	p.mu.Unlock()
	var result T
	err := p.ctx.Err()
	if err == nil {
		result, err = work(p.ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	j.result, j.err, j.ended = result, err, true
}

// Forget drops the results that were last given longer ago than idle, and returns them.
func (p *Pool[T]) Forget(idle time.Duration) (dropped []T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for key, j := range p.jobs {
		if j.ended && time.Since(j.asked) >= idle && (!j.told.IsZero() && time.Since(j.told) >= idle || p.ctx.Err() != nil) {
			dropped = append(dropped, j.result)
			delete(p.jobs, key)
		}
	}
	return dropped
}

// Close ends the work that is under way, and returns the results that were kept.
func (p *Pool[T]) Close() []T {
	p.stop()
	p.running.Wait()
	return p.Forget(0)
}
