package engine

import (
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/replication/roster"
)

// Facts is all that the decision depends on. A time that is zero means "not wanted".
type Facts struct {
	Now time.Time
	// Locked means that Cabeção is at work, and Composing that a `git commit` waits for its message.
	Locked, Composing bool
	// Unusable means that git or `cabecao sync` has the work tree in a state that is not the node's to touch.
	Unusable bool
	// Halted means that a problem stops everything from going in or out, as a pause does.
	Halted, Paused bool
	// RetryAt says when each kind of step that has failed may be tried again.
	RetryAt map[Kind]time.Time

	Unfinished bool // a move was cut short
	Rewritten  bool // the head replaced published commits
	Dropped    bool // the person has given up published commits, and the remote has been fetched since

	Unreleased bool      // there are new commits, which may be fit to leave
	HeldUntil  time.Time // they are an open consolidation
	Unsent     bool      // there are commits that are fit to leave, and not marked as published
	Listening  bool      // a peer would take them now

	Sources []Source
	Merger  Merger

	MarksAt, EditsAt, SweepAt, DeferredAt, PushAt, FetchAt time.Time
}

// Source is a head with commits that are not here: a peer's or, with no key, the remote's.
type Source struct {
	From     roster.Key
	Head     object.Hash
	Relation Relation
	// Since is when the oldest of them was first seen, and NotBefore when it may next be tried.
	Since, NotBefore time.Time
	// Writes means that they are more than merges, and Undoes that they include an undo.
	Writes, Undoes bool
}

// Relation is how a head stands to ours.
type Relation int

// The relations, in the order in which they are dealt with.
const (
	Ahead     Relation = iota // it contains ours
	Diverged                  // each has commits that the other lacks
	Missing                   // its objects are not here
	Contained                 // it brings nothing
)

// Kind is a kind of step.
type Kind string

// The steps.
const (
	Wait          Kind = "wait"
	Recover       Kind = "recover"
	SaveMarks     Kind = "save marks"
	Rejoin        Kind = "rejoin"
	Adopt         Kind = "adopt"
	Release       Kind = "release"
	Publish       Kind = "publish"
	TakeIn        Kind = "take in"
	Pull          Kind = "pull"
	Push          Kind = "push"
	Fetch         Kind = "fetch"
	Sweep         Kind = "sweep"
	WriteDeferred Kind = "write deferred files"
	CommitEdits   Kind = "commit edits"
	// request is work that a command asks for, which Decide never does.
	request Kind = "request"
)

// needsClone reports whether the step must wait while someone else is at work in the clone.
func (k Kind) needsClone() bool { return k != Pull && k != Push && k != Fetch }

// Step is the next thing to do, and why. At is when it is due; for a Wait, zero is never.
type Step struct {
	Kind Kind
	Why  string
	From roster.Key
	Head object.Hash
	At   time.Time
}

// recheck backs up the watches: a lock's owner may die, and an editor close, without a trace.
const recheck = 200 * time.Millisecond

// Decide returns the most urgent step that is due, or else a Wait for the first one that will be.
func Decide(f Facts) Step {
	wait := Step{Kind: Wait}
	if f.Locked || f.Composing {
		wait.At = f.Now.Add(recheck)
	}
	for _, step := range wanted(f) {
		if step.Kind.needsClone() && (f.Locked || f.Unusable) {
			continue
		}
		step.At = latest(step.At, f.RetryAt[step.Kind])
		if !step.At.After(f.Now) {
			return step
		}
		wait.At = earliest(wait.At, step.At)
	}
	return wait
}

// wanted lists the steps that are called for, most urgent first, each with the time from which it is.
func wanted(f Facts) []Step {
	var steps []Step
	want := func(when bool, kind Kind, at time.Time, why string) {
		if when && !at.IsZero() {
			steps = append(steps, Step{Kind: kind, At: at, Why: why})
		}
	}
	free := !f.Paused && !f.Unfinished
	flowing := free && !f.Halted && !f.Unusable && !f.Rewritten && !f.Dropped
	incoming, releaseAt := []Step(nil), latest(f.Now, f.HeldUntil)
	if flowing {
		incoming = takingIn(f)
	}
	for _, step := range incoming {
		if step.Kind == TakeIn { // an incoming change ends a hold
			releaseAt = earliest(releaseAt, step.At)
		}
	}

	want(f.Unfinished, Recover, f.Now, "a change to the files was cut short")
	want(free && f.Rewritten, Rejoin, f.Now, "the branch has replaced published commits")
	want(free && f.Dropped, Adopt, f.Now, "the person has given up published commits")
	want(flowing && f.Unreleased, Release, releaseAt, "there are new commits")
	want(flowing && f.Unsent && f.Listening, Publish, f.Now, "a peer is waiting")
	steps = append(steps, incoming...)
	want(!f.Unfinished, SaveMarks, f.MarksAt, "more is known than the marks say")
	want(flowing && f.Unsent, Publish, f.PushAt, "a push is due")
	want(flowing && !f.Unsent, Push, f.PushAt, "the remote lacks commits")
	want(!f.Paused, Fetch, f.FetchAt, "the remote is due to be asked")
	want(!f.Unfinished, Sweep, f.SweepAt, "replaced files may have been saved to")
	want(flowing, WriteDeferred, f.DeferredAt, "some files are not as the branch has them")
	want(flowing && !f.Composing, CommitEdits, f.EditsAt, "files may have been edited")
	return steps
}

func takingIn(f Facts) (steps []Step) {
	for _, relation := range []Relation{Ahead, Diverged, Missing} {
		for _, source := range f.Sources {
			// Moving the branch would fail the person's `git commit`. Only an undo is worth that.
			if source.Relation != relation || f.Composing && relation != Missing && !source.Undoes {
				continue
			}
			step := Step{Kind: TakeIn, Why: "its head contains ours", From: source.From, Head: source.Head}
			switch relation {
			case Missing:
				step.Kind, step.Why = Pull, "its event did not bring all its objects"
			case Diverged:
				step.At, step.Why = f.Merger.turn(source)
			}
			step.At = latest(step.At, f.Now, source.NotBefore)
			steps = append(steps, step)
		}
	}
	return steps
}
