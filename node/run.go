package node

import (
	"context"
	"errors"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/watch"
	"cabecao-node/node/engine"
	"cabecao-node/replication/mesh"
)

// errRestart ends a run that is to begin again, as it does under a new key.
var errRestart = errors.New("restarting")

// Run runs the brain's node until ctx ends.
func Run(ctx context.Context, b Brain, o Options) error {
	if err := b.CheckConfig(true); err != nil {
		return err
	}
	conn, release, err := b.reach(ctx, true)
	for conn != nil && conn.hangsUp() {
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
	n, err := open(ctx, b, o)
	if err != nil {
		return err
	}
	defer n.Close()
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
	if err := n.Do(func(e *engine.Engine) error {
		n.saved.Branch = n.tree.Synced
		e.Report(problem.NoGuard, n.InstallGuard())
		return n.save(n.saved)
	}); err != nil {
		return err
	}
	if err := n.serve(); err != nil {
		return err
	}
	n.options.Log.Info("running", "brain", b.Root, "branch", n.tree.Synced, "machine", b.Machine, "port", n.net.mesh.Port(), "version", Version)

	n.workers.Go(func() { watch.Git(n.ctx, n.tree, n.poked.Raise) })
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

// Polling is why edits are polled for and not watched, if they are.
func (n *Node) Polling() string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.polling
}

// woke catches up after sleep or a change of network.
func (n *Node) woke() {
	n.net.mesh.Reconnect()
	if err := n.enrol(); err != nil {
		n.options.Log.Warn("the new addresses could not be recorded", "error", err)
	}
	n.post(func() { n.engine.FetchSoon(); n.engine.TouchedAll() })
}
