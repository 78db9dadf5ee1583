package engine

import (
	"time"

	"cabecao-node/internal/abort"
)

// stepsAtOnce bounds one call of Step, so that messages and commands are not kept waiting.
const stepsAtOnce = 16

// Step does what there is to do now, and returns when to call it again if nothing else happens first.
func (e *Engine) Step() time.Time {
	wake := e.World.Now()
	for range stepsAtOnce {
		step, err := e.next()
		e.failures.note(Wait, err, e.World.Now())
		if err != nil { // not even looking worked
			wake = e.failures[Wait].retry.at
			break
		}
		if step.Kind == Wait {
			wake = step.At
			break
		}
		err = abort.Try(func() error { return e.act(step) })
		e.Log.Debug(string(step.Kind), "because", step.Why, "peer", step.From, "head", e.seen.Head, "error", err)
		e.failures.note(step.Kind, err, e.World.Now())
	}
	// What cannot be read here has failed a step too, and is a problem.
	_ = abort.Try(func() error { e.announce(); return nil })
	_ = abort.Try(func() error { e.snapshot.Store(new(e.Status())); return nil })
	e.tellProblems()
	return earliest(wake, e.tidy())
}

func (e *Engine) next() (step Step, err error) {
	defer abort.Catch(&err)
	e.graph.Trim()
	e.observe()
	if !e.seen.Head.IsZero() {
		e.unpack()
	}
	if !e.seen.Head.IsZero() && !e.seen.Locked {
		e.readUndos()
		e.observeOthers()
	}
	facts := e.facts()
	step = Decide(facts)
	if step.Kind == Wait && !facts.Locked {
		e.failures.forgetUnwanted(facts.Now)
	}
	return step, nil
}

func (e *Engine) act(step Step) error {
	switch step.Kind {
	case Recover:
		return e.withLock(func() error { return nil })
	case SaveMarks:
		return e.saveMarks()
	case Rejoin:
		return e.transact(step.Kind, e.rejoin)
	case Adopt:
		return e.transact(step.Kind, e.adopt)
	case Release:
		return e.transact(step.Kind, e.release)
	case Publish:
		return e.publish()
	case TakeIn:
		return e.transact(step.Kind, func() error { return e.takeIn(step.From, step.Head) })
	case Sweep:
		return e.sweep()
	case WriteDeferred:
		return e.transact(step.Kind, e.writeDeferred)
	case CommitEdits:
		return e.transact(step.Kind, e.commitQuietEdits)
	case Pull:
		e.pull(step.From)
	case Push:
		e.remote.begin()
		e.World.Push(e.outbox.published, e.remote.head)
	case Fetch:
		e.remote.begin()
		e.remote.again = false
		e.World.Fetch()
	case Wait, request:
	}
	return nil
}

// tidy keeps what peers sent, drops the other drafts, and saves the state when that is due.
func (e *Engine) tidy() time.Time {
	for _, p := range e.peers.all {
		if p.complete && e.Clone.Keep(p.Head) != nil {
			p.complete = false
		}
	}
	e.Clone.Discard()
	if !e.saveAt.IsZero() && !e.saveAt.After(e.World.Now()) {
		_ = e.Remember() // nothing is at stake that is not found out again
	}
	return e.saveAt
}
