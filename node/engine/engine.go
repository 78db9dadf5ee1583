// Package engine is the node's one loop. Each turn it observes the brain (observe.go), gathers facts (facts.go),
// decides on a step (decide.go) and acts (step.go). It has no goroutine, clock, network or disk of its own, so a
// simulation drives the same code as the program.
//
// What happens when an undo leaves is in outbox.go, and when one arrives in receive.go.
package engine

import (
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"cabecao-node/internal/catalog"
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
)

// Clone is the brain on this machine. *worktree.Tree is the real one, and documents each method.
type Clone interface {
	// Objects.
	object.Store
	Contents() object.Contents
	Size(object.Hash) (int64, error)
	Keep(...object.Hash) error
	Flush([]object.Hash) error
	Discard()
	Generation(object.Hash) (uint64, bool)
	Search(tip object.Hash, text string) ([]object.Hash, error)

	// Refs and settings.
	Mark(repo.Mark) (object.Hash, error)
	SetMark(repo.Mark, object.Hash) error
	NoteSending(object.Hash) error
	Sending() object.Hash
	Rescue(object.Hash) (string, error)
	Refs(prefix string) (map[string]object.Hash, error)
	Tag(name string, commit object.Hash) error
	Identity() (object.Signature, error)
	Driver(path string) (merge.Content, error)

	// The work tree.
	Look(holding bool) (worktree.Snapshot, error)
	Lock(patience time.Duration) (unlock func(), err error)
	Composing() bool
	Mover() *worktree.Mover
	Staged(head object.Hash) ([]object.Change, error)
	Unchanged(tree object.Hash, paths []string) bool
	Edits(tree object.Hash) ([]worktree.Edit, error)
	Capture(tree object.Hash, edits []worktree.Edit) error
	StillHold([]worktree.Edit) bool
	Exclude(paths []string) error

	// What may leave.
	Outgoing(blob object.Hash) (io.ReadCloser, error)
	Exposed(tree object.Hash, path string, blob object.Hash) (bool, error)
	HasSecret(tips []object.Hash, value string) (bool, error)
	HasBlob(tips []object.Hash, blob object.Hash) (bool, error)
	ForgetSearches()
}

// World is everything beyond the clone. No method waits for the network: the outcome of Pull, Fetch and
// Push comes later, through the engine's Pulled, Fetched and Pushed.
type World interface {
	Now() time.Time
	// OnANetwork reports whether this machine is connected to anything at all.
	OnANetwork() bool
	Send(to roster.Key, kind string, event replication.Event)
	Pull(from roster.Key, want object.Hash, haves []object.Hash)
	Fetch()
	Push(head, lease object.Hash)
	// Drop records in the roster commits that the person has agreed to give up.
	Drop(roster.Drop) error
	Remember(SavedState) error
	Tell(Event)
}

// SavedState is what the engine keeps between runs, besides its marks. Losing it loses no note.
type SavedState struct {
	Paused bool `json:"paused,omitempty"`
	// Accepted holds the hashes of the unpublished values and files that the person has let through.
	Accepted []object.Hash `json:"accepted,omitempty"`
	// Undecided holds what is left of a mass_delete that was answered for some of its paths.
	Undecided []string `json:"undecided,omitempty"`
	// Adopted names the roster's drops that this branch has followed.
	Adopted []string `json:"adopted,omitempty"`
	// Rewritten is the remote's head while it lacks commits that it had.
	Rewritten *object.Hash `json:"rewritten,omitempty"`
	// RemoteAddress stands for the URL at which the remote last had the branch.
	RemoteAddress string `json:"remote_address,omitempty"`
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
	// Log, if set, gets each step and why it was chosen, at debug level.
	Log *slog.Logger

	RemotePoll, PushEvery, EditQuiet, HoldQuiet time.Duration
}

// Engine is one node's state. All its methods but Snapshot are for one goroutine, which calls Step after any other.
type Engine struct {
	Config
	// Catalog is exported so that its cache can be kept between runs.
	Catalog *catalog.Builder

	graph      *oplog.Graph
	writer     *oplog.Writer
	reconciler *reconcile.Reconciler

	// seen is the clone at the last look, and lineage how its head stands to what is published.
	seen    worktree.Snapshot
	lineage lineage
	// marksRead and undosRead say which of the things that are read once have been.
	marksRead, undosRead bool

	outbox   outbox
	peers    peers
	remote   remote
	drops    drops
	edits    edits
	files    files
	merges   merges
	failures failures

	// reported holds the problems that were found outside the engine, and raised all that have been told of.
	reported map[problem.Code]problem.Problem
	raised   []problem.Problem
	// told holds the newest ids that were told of, so that an operation's twin is not.
	told []oplog.ID
	// saveAt is when Saved is to be written, if it has changed in a way that can wait.
	saveAt time.Time

	tallies  tallies
	snapshot atomic.Pointer[Status]
}

// New returns an engine that has not looked at the clone yet.
func New(c Config) *Engine {
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	now := c.World.Now()
	e := &Engine{Config: c, Catalog: catalog.New(c.Clone, c.Clone.Contents()), graph: oplog.NewGraph(c.Clone),
		failures: failures{}, reported: map[problem.Code]problem.Problem{}}
	e.graph.Known, e.graph.Search, e.graph.Contents = c.Clone.Generation, c.Clone.Search, c.Clone.Contents()
	e.writer = &oplog.Writer{Graph: e.graph, Catalog: e.Catalog, Machine: c.Machine, Identity: c.Clone.Identity,
		Now: c.World.Now, Entropy: c.Entropy}
	e.reconciler = &reconcile.Reconciler{Graph: e.graph, Writer: e.writer, Driver: c.Clone.Driver}
	e.remote = remote{poll: c.RemotePoll, pushEvery: c.PushEvery}
	e.edits = edits{quiet: c.EditQuiet, scanAt: now, since: now, all: true}
	e.files = files{unfinished: c.Clone.Mover().Unfinished(), sweep: backoff{at: now}}
	return e
}

// Remember saves the state now.
func (e *Engine) Remember() error {
	e.saveAt = time.Time{}
	return e.World.Remember(e.Saved)
}

func (e *Engine) tree() object.Hash { return e.treeOf(e.seen.Head) }

// treeOf is the commit's tree, or the empty one for the zero Hash.
func (e *Engine) treeOf(commit object.Hash) object.Hash {
	if commit.IsZero() {
		return commit
	}
	return e.graph.Get(commit).Tree
}

// has reports whether the commit is here.
func (e *Engine) has(commit object.Hash) bool {
	if commit.IsZero() {
		return false
	}
	_, err := e.graph.Load(commit)
	return err == nil
}
