// Package node is the running program. It gives the engine a real clone, clock and network, and offers
// every command as a Method that works the same whether a node is running or not.
package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/web"
	"cabecao-node/internal/worktree"
	"cabecao-node/node/engine"
	"cabecao-node/replication"
	"cabecao-node/replication/mesh"
	"cabecao-node/replication/roster"
)

// Version is this program's release. Releases set it when they link.
var Version = "0.1.0-dev"

// Options are the settings of `run`. The zero value is the default.
type Options struct {
	Branch    string
	Listen    string
	Advertise []string
	Shared    mesh.Shared

	RemotePoll, EditQuiet, HoldQuiet time.Duration

	Log *slog.Logger
	// Extras run beside a node that has started, each until its context ends. An error stops the node.
	Extras []func(context.Context, *Node) error
}

// The defaults of Options.
const (
	DefaultRemotePoll = 30 * time.Second
	DefaultEditQuiet  = 10 * time.Second
	DefaultHoldQuiet  = 5 * time.Minute
)

// Node is an open brain with its engine.
type Node struct {
	Brain
	options Options
	tree    *worktree.Tree
	remote  *replication.Remote
	book    *roster.Store
	saved   saved // belongs to the loop
	engine  *engine.Engine
	net     *network // nil unless live
	// running means that this is `run`, and live that the engine takes steps, as it also does for `sync`.
	running, live bool

	ctx     context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup

	mu        sync.Mutex
	queue     []func()
	poked     chan struct{}
	listeners []chan engine.Event
	transfers []*Transfer
	polling   string

	// These belong to the loop.
	waiters []*waiter
	page    *web.Server // nil until it is asked for
}

// open reads the brain and starts the loop, which takes no steps of its own until goLive.
func open(ctx context.Context, b Brain, o Options, writing bool) (*Node, error) {
	if err := b.checkConfig(writing); err != nil {
		return nil, err
	}
	n, err := openClone(ctx, b, o)
	if err == nil && writing {
		if cache, err := os.ReadFile(b.file("catalog.cache")); err == nil {
			n.post(func() { n.engine.Catalog.Load(cache) })
		}
	}
	return n, err
}

// openClone is open without a look at the files, which a reset may have changed.
func openClone(ctx context.Context, b Brain, o Options) (*Node, error) {
	o.Log = cmp.Or(o.Log, slog.New(slog.DiscardHandler))
	state, err := b.load()
	if err != nil {
		return nil, err
	}
	r, err := repo.Open(ctx, b.Root, b.Faults)
	if err != nil {
		return nil, err
	}
	checkedOut, err := r.Branch()
	if err != nil {
		return nil, err
	}
	book, err := roster.Open(b.file("roster.json"))
	if err != nil {
		return nil, refusal.New(refusal.BadState, "%v", err).Try("Install the newer release again, or delete that file.")
	}
	branch := cmp.Or(o.Branch, state.Branch, checkedOut)
	n := &Node{Brain: b, options: o, saved: state, book: book, remote: &replication.Remote{Repo: r, Branch: branch},
		tree: &worktree.Tree{Repo: r, Synced: branch, Machine: b.Machine}, poked: make(chan struct{}, 1)}
	n.ctx, n.stop = context.WithCancelCause(ctx)
	n.engine = engine.New(engine.Config{Clone: n.tree, World: world{n}, Saved: state.SavedState, Machine: b.Machine, Branch: branch,
		Entropy: rand.Reader, Secret: b.secret, Faults: b.Faults, RemotePoll: cmp.Or(o.RemotePoll, DefaultRemotePoll),
		EditQuiet: cmp.Or(o.EditQuiet, DefaultEditQuiet), HoldQuiet: cmp.Or(o.HoldQuiet, DefaultHoldQuiet)})
	if identity, _ := n.identity(false); identity != nil {
		n.engine.Self = identity.Key()
	}
	n.engine.SetRoster(book.Roster())
	n.workers.Go(n.loop)
	return n, nil
}

// close stops every goroutine, and saves what is worth keeping if the node may write.
func (n *Node) close(writing bool) {
	n.stop(nil)
	if n.net != nil {
		n.net.close()
	}
	n.workers.Wait()
	if writing {
		n.saveCatalog(n.engine.Catalog.Save())
		if _, _, err := n.tree.Sweep(); err != nil {
			n.options.Log.Warn("replaced files could not be checked", "error", err)
		}
	}
	if n.live {
		_ = n.engine.Remember() // only the peers' heads are at stake
	}
	n.tree.Close()
}

func (n *Node) saveCatalog(cache []byte) {
	if cache != nil {
		_ = durable.Replace(n.file("catalog.cache"), cache) // without it the next start is only slower
	}
}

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

func (n *Node) poke() {
	select {
	case n.poked <- struct{}{}:
	default:
	}
}

// post has the loop run work, and does not wait.
func (n *Node) post(work func()) {
	n.mu.Lock()
	n.queue = append(n.queue, work)
	n.mu.Unlock()
	n.poke()
}

var errStopping = refusal.New(refusal.NotRunning, "the node is stopping")

// do has the loop run work, and waits for it.
func (n *Node) do(work func(*engine.Engine) error) error {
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

// read is do after a fresh look.
func (n *Node) read(work func(*engine.Engine) error) error {
	return n.do(func(e *engine.Engine) error {
		if err := e.Look(); err != nil {
			return err
		}
		return work(e)
	})
}

// lockPatience is how long Cabeção itself waits for worktree.lock.
const lockPatience = 30 * time.Second

// change is do for work that needs worktree.lock: while someone else has it, the loop goes on.
func (n *Node) change(ctx context.Context, work func(*engine.Engine) error) error {
	deadline := time.Now().Add(lockPatience)
	for wait := time.Millisecond; ; wait = min(2*wait, 50*time.Millisecond) {
		err := n.do(work)
		if !errors.Is(err, repo.ErrBusy) {
			return err
		}
		if time.Now().After(deadline) || !sleep(ctx, wait) {
			return refusal.New(refusal.Busy, "%v", err).Try("Try again. If a `cabecao sync` was interrupted, run it again first.")
		}
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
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

// until waits, for at most that long, for the condition to hold after a step. The condition runs on the loop.
func (n *Node) until(ctx context.Context, most time.Duration, holds func(*engine.Engine) bool) bool {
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

// Listen returns the events from now until ctx ends. A listener that falls far behind is closed.
func (n *Node) Listen(ctx context.Context) <-chan engine.Event {
	events := make(chan engine.Event, 4096)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.listeners = append(n.listeners, events)
	context.AfterFunc(ctx, func() {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.drop(events)
	})
	return events
}

func (n *Node) drop(events chan engine.Event) {
	if i := slices.Index(n.listeners, events); i >= 0 {
		n.listeners = slices.Delete(n.listeners, i, i+1)
		close(events)
	}
}

func (n *Node) tell(event engine.Event) {
	level := slog.LevelInfo
	if event.Kind == engine.EventProblem {
		level = slog.LevelWarn
	}
	n.options.Log.Log(n.ctx, level, string(event.Kind)+" "+event.Text())
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, events := range slices.Clone(n.listeners) {
		select {
		case events <- event:
		default:
			n.drop(events)
		}
	}
}
