// Package wait has the ways in which a goroutine waits for time to pass, or is woken.
package wait

import (
	"context"
	"time"
)

// Sleep waits that long. It reports false if ctx ended first.
func Sleep(ctx context.Context, d time.Duration) bool { return Signal(nil).Sleep(ctx, d) }

// Signal wakes one goroutine. Any number of wakes count as one until it has looked.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise never waits.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Sleep waits that long, or until the signal is raised. It reports false if ctx ended first.
func (s Signal) Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-s:
	case <-time.After(d):
	}
	return true
}
