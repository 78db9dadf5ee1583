// Package node is the running program. It gives the engine a real clone, clock and network, runs it on one
// goroutine, and answers the control socket. The commands are in package api.
package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/wait"
	"cabecao-node/internal/worktree"
	"cabecao-node/node/engine"
	"cabecao-node/node/state"
	"cabecao-node/replication"
	"cabecao-node/replication/mesh"
	"cabecao-node/replication/roster"
)

// Version is this program's release. Releases set it when they link.
var Version = "0.1.0-dev"

// Options are the settings of `run`. The zero value works.
type Options struct {
	Branch    string
	Listen    string
	Advertise []string
	Shared    mesh.Shared

	RemotePoll, EditQuiet, HoldQuiet time.Duration
	// PushEvery spaces the pushes. At zero, each goes at once.
	PushEvery time.Duration

	Log *slog.Logger
	// Handlers answer the control socket, by the name of the method.
	Handlers map[string]Handler
	// Extras run beside a node that has started, each until its context ends. An error stops the node.
	Extras []func(context.Context, *Node) error
}

// The defaults of `run`.
const (
	DefaultRemotePoll = 30 * time.Second
	DefaultEditQuiet  = 10 * time.Second
	DefaultPushEvery  = 10 * time.Second
	DefaultHoldQuiet  = 5 * time.Minute
)

// Node is an open brain with its engine.
type Node struct {
	Brain
	options Options
	tree    *worktree.Tree
	remote  *replication.Remote
	roster  *roster.Store
	saved   state.Saved // belongs to the loop
	engine  *engine.Engine
	net     *network // nil unless live
	// running means that this is `run`, and live that the engine takes steps, as it also does for `sync`.
	running, live bool
	writing       bool
	release       func() // gives the clone back to other processes

	ctx     context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup

	mu        sync.Mutex
	queue     []func()
	poked     wait.Signal
	listeners []chan engine.Event
	transfers []*Transfer
	polling   string

	holding atomic.Bool // a consolidation is held here

	waiters []*waiter // belongs to the loop
}

// open is Peek for a node that has the clone to itself, and may change it.
func open(ctx context.Context, b Brain, o Options) (*Node, error) {
	if err := b.CheckConfig(true); err != nil {
		return nil, err
	}
	n, err := Peek(ctx, b, o)
	if err != nil {
		return nil, err
	}
	n.writing = true
	if cache, err := os.ReadFile(b.File("catalog.cache")); err == nil {
		n.post(func() { n.engine.Catalog.Load(cache) })
	}
	return n, nil
}

// Peek opens a brain for reading, whether or not a node runs on it, and starts a loop that takes no steps.
// It does not check the files, which a reset may have changed.
func Peek(ctx context.Context, b Brain, o Options) (*Node, error) {
	o.RemotePoll = cmp.Or(o.RemotePoll, DefaultRemotePoll)
	o.EditQuiet = cmp.Or(o.EditQuiet, DefaultEditQuiet)
	o.HoldQuiet = cmp.Or(o.HoldQuiet, DefaultHoldQuiet)
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	saved, err := b.Folder().Load()
	if err != nil {
		return nil, err
	}
	saved.Root = b.Root
	r, err := repo.Open(ctx, b.Root, b.Faults)
	if err != nil {
		return nil, err
	}
	checkedOut, err := r.Branch()
	if err != nil {
		return nil, err
	}
	members, err := roster.Open(b.File("roster.json"))
	if err != nil {
		return nil, refusal.New(refusal.BadState, "%v", err).
			Try("Install the newer release again, or delete that file.")
	}
	branch := cmp.Or(o.Branch, saved.Branch, checkedOut)
	n := &Node{Brain: b, options: o, saved: saved, roster: members, remote: &replication.Remote{Repo: r,
		Branch: branch},
		tree: worktree.New(r, branch, b.Machine), release: func() {}, poked: wait.NewSignal()}
	n.ctx, n.stop = context.WithCancelCause(ctx)
	n.engine = engine.New(engine.Config{Clone: n.tree, World: world{n}, Saved: saved.SavedState, Machine: b.Machine,
		Branch:  branch,
		Entropy: rand.Reader, Secret: b.Folder().Secret, Faults: b.Faults, RemotePoll: o.RemotePoll,
		EditQuiet: o.EditQuiet, HoldQuiet: o.HoldQuiet, PushEvery: o.PushEvery, Log: o.Log})
	if identity, _ := n.identity(false); identity != nil {
		n.engine.Self = identity.Key()
	}
	n.engine.SetRoster(members.Roster())
	n.workers.Go(n.loop)
	return n, nil
}

// Close stops every goroutine, and saves what is worth keeping if the node may write.
func (n *Node) Close() {
	n.stop(nil)
	if n.net != nil {
		n.net.close()
	}
	n.workers.Wait()
	if n.writing {
		n.saveCatalog(n.engine.Catalog.Save())
		if _, _, err := n.tree.Mover().Sweep(); err != nil {
			n.options.Log.Warn("replaced files could not be checked", "error", err)
		}
	}
	if n.live {
		_ = n.engine.Remember() // only the peers' heads are at stake
	}
	n.tree.Close()
	n.release()
}

func (n *Node) saveCatalog(cache []byte) {
	if cache != nil {
		_ = durable.Replace(n.File("catalog.cache"), cache) // without it the next start is only slower
	}
}

// Running reports whether this is `run`.
func (n *Node) Running() bool { return n.running }

// Live reports whether the engine takes steps, as it does for `run` and for `sync`.
func (n *Node) Live() bool { return n.net != nil }

// Options are the node's settings, with the defaults filled in.
func (n *Node) Options() Options { return n.options }

// Tree is the clone. Its objects belong to the loop; its Reader and its Git do not.
func (n *Node) Tree() *worktree.Tree { return n.tree }

// Contents reads files' text from a store, off the loop.
func (n *Node) Contents(store object.Store) object.Contents {
	return n.tree.Filters.Waiting(n.ctx.Done(), store)
}

// Remote is the git remote.
func (n *Node) Remote() *replication.Remote { return n.remote }

// Roster is who is trusted.
func (n *Node) Roster() *roster.Store { return n.roster }

// Go runs work beside the loop. Its context ends when the node stops, which waits for it.
func (n *Node) Go(work func(context.Context)) { n.workers.Go(func() { work(n.ctx) }) }
