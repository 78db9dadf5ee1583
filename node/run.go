package node

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"time"

	"cabecao-node/internal/catalog"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/service"
	"cabecao-node/internal/watch"
	"cabecao-node/node/engine"
	"cabecao-node/replication/mesh"
)

// errRestart ends a run that is to begin again, as it does under a new key.
var errRestart = errors.New("restarting")

// Run runs the brain's node until ctx ends.
func Run(ctx context.Context, b Brain, o Options) error {
	if err := b.checkConfig(true); err != nil {
		return err
	}
	conn, release, err := b.reach(ctx, true)
	for conn != nil && hangsUp(conn) {
		conn, release, err = b.reach(ctx, true)
	}
	if err != nil {
		return err
	}
	if conn != nil {
		return refusal.New(refusal.AlreadyRunning, "a node is already running on %s", b.Root).Try("`cabecao-node status` shows it.")
	}
	defer release()
	for {
		if err := runOnce(ctx, b, o); !errors.Is(err, errRestart) {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
	}
}

func runOnce(ctx context.Context, b Brain, o Options) error {
	n, err := open(ctx, b, o, true)
	if err != nil {
		return err
	}
	defer n.close(true)
	n.running = true
	if n.tree.Synced == "" {
		return refusal.New(refusal.Code(problem.WrongBranch), "HEAD is detached, so there is no branch to sync").Try("Check one out with `git switch`, or name it with --branch.")
	}
	if _, err := n.tree.Identity(); err != nil {
		return err
	}
	if err := n.goLive(); err != nil {
		return err
	}
	if err := n.do(func(e *engine.Engine) error {
		n.saved.Branch = n.tree.Synced
		e.Report(problem.NoGuard, n.installGuard())
		return n.save(n.saved)
	}); err != nil {
		return err
	}
	if err := n.serve(); err != nil {
		return err
	}
	n.options.Log.Info("running", "brain", b.Root, "branch", n.tree.Synced, "machine", b.Machine, "port", n.net.mesh.Port(), "version", Version)

	n.workers.Go(func() { watch.Git(n.ctx, n.tree, n.poke) })
	n.workers.Go(func() { watch.Files(n.ctx, b.Root, max(n.engine.EditQuiet, time.Second), n.touched, n.polls) })
	n.workers.Go(func() { mesh.WatchNetwork(n.ctx, n.woke) })
	n.workers.Go(n.maintain)
	n.workers.Go(n.fallBack)
	n.workers.Go(n.claimConsolidations)
	for _, extra := range o.Extras {
		n.workers.Go(func() {
			if err := extra(n.ctx, n); err != nil {
				n.stop(err)
			}
		})
	}
	<-n.ctx.Done()
	return context.Cause(n.ctx)
}

func (n *Node) touched(paths []string) {
	n.post(func() {
		if len(paths) == 0 {
			n.engine.TouchedAll()
		} else {
			n.engine.Touched(paths...)
		}
	})
}

func (n *Node) polls(why error) {
	n.options.Log.Info("polling for edits", "because", why)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.polling = why.Error()
}

// woke catches up after sleep or a change of network.
func (n *Node) woke() {
	n.net.mesh.Reconnect()
	if err := n.enrol(); err != nil {
		n.options.Log.Warn("the new addresses could not be recorded", "error", err)
	}
	n.post(func() { n.engine.FetchSoon(); n.engine.TouchedAll() })
}

// How long after the last commit the node gives back memory, and tidies up.
const (
	breather = 4 * time.Second
	lull     = 20 * time.Second
)

// maintain fills the catalog's cache, off the loop. From then on it packs objects, expires rescue refs,
// trims the log and gives back memory whenever commits have come and then stopped, or have kept coming for long.
func (n *Node) maintain() {
	events := n.Listen(n.ctx)
	n.warmCatalog()
	rest := time.AfterFunc(breather, func() { n.tree.Rest(); debug.FreeOSMemory() })
	defer rest.Stop()
	for commits := 1; n.ctx.Err() == nil; {
		var quiet <-chan time.Time
		if commits > 0 {
			quiet = time.After(lull)
		}
		select {
		case event, open := <-events:
			if !open {
				events = n.Listen(n.ctx)
			}
			if !event.Commit.IsZero() {
				commits++
				rest.Reset(breather)
			}
			if commits < 500 {
				continue
			}
		case <-quiet:
		}
		commits = 0
		err := errors.Join(n.tree.Maintain(n.ctx), n.tree.ExpireRescues(time.Now()), service.Service{Dir: n.State}.TrimLog())
		if err != nil && n.ctx.Err() == nil {
			n.options.Log.Warn("housekeeping failed", "error", err)
		}
		rest.Reset(0)
	}
}

// warmCatalog reads every note once, so that no undo has to. Failing only leaves that for later.
func (n *Node) warmCatalog() {
	defer debug.FreeOSMemory()
	store := n.tree.Reader(n.ctx)
	defer store.Close()
	head, _ := n.tree.Ref(n.tree.BranchRef())
	commit, err := object.ReadCommit(store, head)
	if err != nil {
		return
	}
	brain, err := config.FromTree(store, commit.Tree)
	if err != nil {
		return
	}
	builder := catalog.New(store, object.Unfiltered{Store: store})
	if cache, err := os.ReadFile(n.file("catalog.cache")); err == nil {
		builder.Load(cache)
	}
	if _, err := builder.Rebuild(commit.Tree, brain); err == nil {
		if cache := builder.Save(); cache != nil {
			n.saveCatalog(cache)
			n.post(func() { n.engine.Catalog.Load(cache) })
		}
	}
}
