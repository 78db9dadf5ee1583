package engine

import (
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/replication/roster"
)

// Facts is all that the decision depends on. A time that is zero means "not wanted".
type Facts struct {
	Now time.Time
	// Locked means that Cabeção is at work; RetryAt, that the last change to the clone failed.
	Locked  bool
	RetryAt time.Time
	// Unusable means that git or `cabecao sync` has the work tree in a state that is not the node's to touch.
	Unusable bool
	// Halted means that a pause or a problem stops everything from going in or out.
	Halted, Paused bool

	Unfinished bool // a move was cut short
	Rewritten  bool // the head replaced published commits
	Dropped    bool // a force push was accepted, and the remote has been fetched since

	Unpublished bool      // there are commits that may leave
	HeldUntil   time.Time // they are an open consolidation
	Sources     []Source
	// MergerSince is when the node that should merge last showed progress. It is zero if that is this one.
	MergerSince time.Time
	// MergedInstead is how many times this node has merged in that one's place since they last agreed.
	MergedInstead int

	EditsAt, SweepAt, PushAt, FetchAt time.Time
}

// Source is a head with commits that are not published here: a peer's or, with no key, the remote's.
type Source struct {
	From     roster.Key
	Head     object.Hash
	Relation Relation
	// Since is when it was first seen to have diverged, and NotBefore when it may next be tried.
	Since, NotBefore time.Time
	// Together means that its owner is about to make the very same merge, so neither waits for the other.
	Together bool
}

// Relation is how a head stands to the published one.
type Relation int

// The relations, in the order in which they are dealt with.
const (
	Ahead     Relation = iota // it contains ours
	Diverged                  // each has commits that the other lacks
	Missing                   // its objects are not here
	Contained                 // it brings nothing
)

// Kind is a kind of step.
type Kind int

// The steps. Those from Recover on need the clone to be free.
const (
	Wait Kind = iota
	Pull
	Push
	Fetch
	Recover
	Rejoin
	Adopt
	Publish
	TakeIn
	Sweep
	CommitEdits
)

func (k Kind) local() bool { return k >= Recover }

// Step is the next thing to do. At is when a Wait ends; zero is never.
type Step struct {
	Kind Kind
	From roster.Key
	Head object.Hash
	At   time.Time
}

const (
	// mergerGrace is how long the others leave a merge to the connected node with the lowest key, and
	// mergerPatience how long they do so while it is busy merging someone else.
	mergerGrace    = time.Second
	mergerPatience = 20 * time.Second
	// mostGrowth is how many times the grace is multiplied by four.
	mostGrowth = 3
	// lockRecheck backs up the watch on Cabeção's lock, whose owner may die without a trace.
	lockRecheck = 200 * time.Millisecond
)

// Decide returns the most urgent step that is due, or else a Wait for the first one that will be.
func Decide(f Facts) Step {
	wait := Step{Kind: Wait}
	if f.Locked {
		wait.At = f.Now.Add(lockRecheck)
	}
	for _, step := range wanted(f) {
		if step.Kind.local() {
			if f.Locked || f.Unusable {
				continue
			}
			step.At = latest(step.At, f.RetryAt)
		}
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
	want := func(when bool, kind Kind, at time.Time) {
		if when && !at.IsZero() {
			steps = append(steps, Step{Kind: kind, At: at})
		}
	}
	want(f.Unfinished, Recover, f.Now)
	want(f.Rewritten && !f.Paused && !f.Unfinished, Rejoin, f.Now)
	want(f.Dropped && !f.Paused && !f.Unfinished, Adopt, f.Now)

	flowing := !f.Halted && !f.Paused && !f.Unusable && !f.Unfinished && !f.Rewritten && !f.Dropped
	var incoming []Step
	publishAt := latest(f.Now, f.HeldUntil)
	for relation := Ahead; flowing && relation < Contained; relation++ {
		for _, source := range f.Sources {
			if source.Relation != relation {
				continue
			}
			step := Step{Kind: TakeIn, From: source.From, Head: source.Head, At: latest(f.Now, source.NotBefore)}
			if relation == Missing {
				step.Kind = Pull
			} else {
				publishAt = earliest(publishAt, step.At) // an incoming change ends a hold
			}
			if relation == Diverged && !source.Together && !f.MergerSince.IsZero() {
				// On machines too slow for the grace, all would merge each other's merges for ever. So it grows.
				grace := mergerGrace << (2 * min(f.MergedInstead, mostGrowth))
				step.At = latest(step.At, earliest(latest(source.Since, f.MergerSince).Add(grace), source.Since.Add(mergerPatience+grace-mergerGrace)))
			}
			incoming = append(incoming, step)
		}
	}
	want(flowing && f.Unpublished, Publish, publishAt)
	steps = append(steps, incoming...)
	want(flowing, Push, f.PushAt)
	want(!f.Paused, Fetch, f.FetchAt)
	want(!f.Unfinished, Sweep, f.SweepAt)
	want(flowing, CommitEdits, f.EditsAt)
	return steps
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
