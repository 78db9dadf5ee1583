// Package engine is the node's one loop: it looks at the brain, decides the next step and takes it. It has
// no goroutine, clock, network or disk of its own, so a simulation drives the same code as the program.
//
// Step is in this file, the decision in decide.go, and what happens when an undo arrives in receive.go.
package engine

import (
	"io"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/catalog"
	"cabecao-node/internal/config"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/oplog/reconcile"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
	"cabecao-node/undo"
)

// Clone is the brain on this machine. *worktree.Tree is the real one, and documents each method.
type Clone interface {
	object.Store
	Size(object.Hash) (int64, error)
	Keep(...object.Hash) error
	Flush([]object.Hash) error
	Discard()
	Generation(object.Hash) (uint64, bool)
	Search(tip object.Hash, text string) ([]object.Hash, error)

	Mark(repo.Mark) (object.Hash, error)
	SetMark(repo.Mark, object.Hash) error
	Rescue(object.Hash) (string, error)
	Refs(prefix string) (map[string]object.Hash, error)
	Tag(name string, commit object.Hash) error
	Identity() (object.Signature, error)
	Driver(path string) (merge.Content, error)

	Look(holding bool) (worktree.Snapshot, error)
	Lock() (unlock func(), err error)
	Move(worktree.Move) error
	Unfinished() bool
	Recover(contains func(tip, commit object.Hash) bool) error
	Sweep() (copies int, watching bool, err error)
	Staged(head object.Hash) ([]object.Change, error)
	Unchanged(tree object.Hash, paths []string) bool
	Edits(tree object.Hash) ([]worktree.Edit, error)
	Capture([]worktree.Edit) ([]object.Entry, error)
	UnsupportedPaths() []string
}

// World is everything beyond the clone. No method waits for the network: the outcome of Pull, Fetch and
// Push comes later, through the engine's Pulled, Fetched and Pushed.
type World interface {
	Now() time.Time
	Send(to roster.Key, kind string, event replication.Event)
	Pull(from roster.Key, want object.Hash, haves []object.Hash)
	Fetch()
	Push(head, lease object.Hash)
	// Drop records in the roster the commits of an accepted force push.
	Drop(roster.Drop) error
	Remember(SavedState) error
	Tell(Event)
}

// SavedState is what the engine keeps between runs, besides its marks. Losing it loses no note.
type SavedState struct {
	Paused bool `json:"paused,omitempty"`
	// Accepted holds the unpublished files and commits that the person said are not secrets.
	Accepted []object.Hash `json:"accepted,omitempty"`
	// Adopted names the roster's drops that this branch no longer has.
	Adopted []string `json:"adopted,omitempty"`
	// Rewritten is the remote's head while it lacks commits that it had.
	Rewritten *object.Hash `json:"rewritten,omitempty"`
	// Heads is each peer's head as last heard.
	Heads map[roster.Key]object.Hash `json:"heads,omitempty"`
}

// Config is what an engine is made from.
type Config struct {
	Clone   Clone
	World   World
	Saved   SavedState
	Self    roster.Key
	Machine string
	Branch  string
	Entropy io.Reader
	// Secret signs confirmation tokens.
	Secret func() ([]byte, error)
	Faults fault.Hook

	RemotePoll, EditQuiet, HoldQuiet time.Duration
}

// Engine is one node's mind. All its methods are for one goroutine, which calls Step after any other.
type Engine struct {
	Config
	// Catalog is exported so that its cache can be kept between runs.
	Catalog *catalog.Builder

	graph     *oplog.Graph
	writer    *oplog.Writer
	history   *reconcile.Reconciler
	sight     worktree.Snapshot
	published object.Hash
	started   bool // the marks are read
	indexed   bool // every undo is read
	locked    bool // this engine holds worktree.lock

	standing standing
	outgoing outgoing
	peers    map[roster.Key]*peer
	remote   remote
	edits    edits
	problems map[problem.Code]problem.Problem
	copies   copies
	gaps     map[object.Hash]gap
	told     []oplog.ID

	mergedInstead int
	lastOnline    time.Time // when a peer last came online

	unfinished bool
	retry      backoff // of local steps
	sweep      backoff
	rememberAt time.Time
}

// New returns an engine that has not looked at the clone yet.
func New(c Config) *Engine {
	e := &Engine{Config: c, Catalog: catalog.New(c.Clone, object.Unfiltered{Store: c.Clone}), graph: oplog.NewGraph(c.Clone),
		peers: map[roster.Key]*peer{}, problems: map[problem.Code]problem.Problem{}}
	e.graph.Known, e.graph.Search = c.Clone.Generation, c.Clone.Search
	e.writer = &oplog.Writer{Graph: e.graph, Catalog: e.Catalog, Machine: c.Machine, Identity: c.Clone.Identity, Now: c.World.Now, Entropy: c.Entropy}
	e.history = &reconcile.Reconciler{Graph: e.graph, Writer: e.writer, Driver: c.Clone.Driver}
	now := c.World.Now()
	e.unfinished, e.sweep.at = c.Clone.Unfinished(), now
	e.edits = edits{scanAt: now, since: now, all: true}
	return e
}

// stepsAtOnce bounds one call of Step, so that messages and commands are not kept waiting.
const stepsAtOnce = 16

// Step does what there is to do now, and returns when to call it again if nothing else happens first.
func (e *Engine) Step() time.Time {
	wake := e.World.Now()
	for range stepsAtOnce {
		e.graph.Trim()
		step, err := e.next()
		if err == nil && step.Kind == Wait {
			wake = step.At
			break
		}
		if err == nil {
			err = abort.Try(func() error { return e.take(step) })
		}
		if err != nil {
			e.failed(err)
			if step.Kind == Wait { // not even looking worked
				wake = e.retry.at
				break
			}
		} else if step.Kind.local() {
			e.recovered()
		}
	}
	_ = abort.Try(func() error { e.announce(); return nil })
	return earliest(wake, e.tidy())
}

func (e *Engine) next() (_ Step, err error) {
	defer abort.Catch(&err)
	if err := e.look(); err != nil {
		return Step{}, err
	}
	if !e.indexed {
		e.graph.ReadUndos(e.sight.Head)
		e.indexed = true
	}
	facts := e.facts()
	step := Decide(facts)
	if step.Kind == Wait && !e.retry.at.After(facts.Now) && !facts.Locked {
		e.recovered()
	}
	return step, nil
}

func (e *Engine) take(step Step) error {
	switch step.Kind {
	case Recover:
		return e.withLock(func() error { return nil })
	case Rejoin:
		return e.rejoin()
	case Adopt:
		return e.adopt()
	case Publish:
		return e.publish()
	case TakeIn:
		return e.takeIn(step.From, step.Head)
	case Sweep:
		return e.sweepFiles()
	case CommitEdits:
		return e.scanEdits()
	case Pull:
		e.pull(step.From)
	case Push:
		e.push()
	case Fetch:
		e.fetch()
	case Wait:
	}
	return nil
}

// tidy keeps what peers sent, drops the other drafts, and saves the memory when that is due.
func (e *Engine) tidy() time.Time {
	for _, p := range e.sortedPeers() {
		if p.complete && e.Clone.Keep(p.Head) != nil {
			p.complete = false
		}
	}
	e.Clone.Discard()
	if !e.rememberAt.IsZero() && !e.rememberAt.After(e.World.Now()) {
		_ = e.Remember() // only the peers' heads are at stake, and they say them again
	}
	return e.rememberAt
}

// Remember saves the memory now.
func (e *Engine) Remember() error {
	e.rememberAt = time.Time{}
	return e.World.Remember(e.Saved)
}

// withLock runs change under worktree.lock, after a fresh look and after finishing any interrupted move.
func (e *Engine) withLock(change func() error) (err error) {
	defer abort.Catch(&err)
	if e.locked {
		return change()
	}
	unlock, err := e.Clone.Lock()
	if err != nil {
		return err
	}
	e.locked = true
	defer func() { e.locked = false; unlock() }()
	if err := e.look(); err != nil {
		return err
	}
	if err := e.usable(); err != nil {
		return err
	}
	if e.unfinished {
		if err := e.Clone.Recover(e.graph.Contains); err != nil {
			return err
		}
		e.unfinished, e.started, e.sweep = false, false, backoff{at: e.World.Now()}
		e.TouchedAll()
		if err := e.look(); err != nil {
			return err
		}
	}
	return change()
}

// move makes a move under the lock.
func (e *Engine) move(m worktree.Move) error {
	if err := e.Clone.Move(m); err != nil {
		e.unfinished = e.Clone.Unfinished()
		return err
	}
	e.sight.Head = m.To
	if now := e.World.Now(); e.sweep.at.IsZero() || e.sweep.at.After(now.Add(firstSweep)) {
		e.sweep = backoff{}
		e.sweep.later(now, firstSweep, firstSweep)
	}
	return nil
}

// Brain is the configuration at the head.
func (e *Engine) Brain() config.Brain { return e.writer.Config(e.graph.Get(e.sight.Head).Tree) }

func (e *Engine) tags() []undo.Point {
	refs, err := e.Clone.Refs(undo.TagRefs)
	abort.If(err)
	return undo.Tags(refs)
}

// backoff is a time that moves further off with each failure in a row.
type backoff struct {
	at   time.Time
	wait time.Duration
}

func (b *backoff) later(now time.Time, first, most time.Duration) {
	b.wait = min(max(2*b.wait, first), most)
	b.at = now.Add(b.wait)
}

// earliest is the first of the times that are set, or the zero Time.
func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}
