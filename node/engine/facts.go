package engine

import (
	"time"

	"cabecao-node/internal/problem"
)

// facts gathers what Decide needs, and changes nothing.
func (e *Engine) facts() Facts {
	now, o := e.World.Now(), &e.outbox
	f := Facts{
		Now:        now,
		Locked:     e.seen.Locked,
		Unusable:   e.usable() != nil,
		Composing:  !e.edits.composingSince.IsZero(),
		Paused:     e.Saved.Paused,
		Halted:     e.halted(),
		RetryAt:    e.failures.retries(),
		Unfinished: e.files.unfinished,
		Rewritten:  e.lineage.rewritten,
		Dropped:    len(e.drops.pending) > 0 && e.drops.fetchedSince && e.lineage.lost == 0,
		MarksAt:    e.marksAt(now),
		Unsent:     o.ready != o.published || o.revocable && e.listening(),
		Listening:  e.listening(),
		Merger:     e.merger(now),
		EditsAt:    e.edits.scanAt,
		SweepAt:    e.files.sweep.at,
		DeferredAt: e.deferredAt(now),
	}
	if !f.Unusable {
		f.Sources = e.sources()
		f.Unreleased, f.HeldUntil = o.unreleased(e.seen.Head, e.HoldQuiet)
	}
	if e.seen.Remote != "" && !e.remote.busy {
		f.PushAt, f.FetchAt = e.pushAt(now), latest(now, e.remote.fetch.at)
	}
	return f
}

// halted reports whether something other than a pause keeps everything from going in or out.
func (e *Engine) halted() bool {
	return problem.Stopped(e.problems()).Any(problem.Exchange) || len(e.drops.pending) > 0
}

func (e *Engine) pushAt(now time.Time) time.Time {
	r, ready := &e.remote, e.outbox.ready
	// A remote that has commits which are not here is taken in first.
	behind := !r.head.IsZero() && (r.source.head != r.head || r.source.relation != Contained)
	if r.head == ready || ready.IsZero() || behind || e.Saved.Rewritten != nil || !r.takesPushes() {
		return time.Time{}
	}
	return latest(now, r.turn(), r.push.at)
}
