package node

import (
	"context"
	"errors"
	"time"

	"cabecao-node/internal/power"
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
	conn, release, err := b.take(ctx)
	for conn != nil && conn.HangsUp() {
		conn, release, err = b.take(ctx)
	}
	if conn != nil || refusal.Is(err, refusal.Unreachable) {
		return refusal.New(refusal.AlreadyRunning, "a node is already running on %s", b.Root).
			Try("`cabecao-node status` shows it.")
	} else if err != nil {
		return err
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
	// Once the node has started it outlives ctx, to send what was just typed.
	life, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	started := context.AfterFunc(ctx, abandon)
	defer started()
	n, err := open(life, b, o)
	if err != nil {
		return err
	}
	defer n.Close()
	n.running = true
	if n.tree.Synced == "" {
		return refusal.New(refusal.Code(problem.WrongBranch), "HEAD is detached, so there is no branch to sync").
			Try("Check one out with `git switch`, or name it with --branch.")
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
		return n.Folder().Save(n.saved)
	}); err != nil {
		return err
	}
	if err := n.serve(); err != nil {
		return err
	}
	started()
	n.options.Log.Info("running", "brain", b.Root, "branch", n.tree.Synced, "machine", b.Machine, "port",
		n.net.mesh.Port(), "version", Version)

	n.workers.Go(func() { watch.Git(n.ctx, n.tree, n.poked.Raise) })
	n.workers.Go(func() { watch.Files(n.ctx, b.Root, max(n.engine.EditQuiet, time.Second), n.touched, n.polls) })
	n.workers.Go(func() { mesh.WatchNetwork(n.ctx, n.woke) })
	n.workers.Go(n.maintain)
	n.workers.Go(n.checkFolders)
	n.workers.Go(func() { power.BeforeSleep(n.ctx, n.options.Log, n.sendOff) })
	n.workers.Go(n.claimConsolidations)
	for _, extra := range o.Extras {
		n.workers.Go(func() {
			if err := extra(n.ctx, n); err != nil {
				n.stop(err)
			}
		})
	}
	select {
	case <-ctx.Done():
		n.sendOff()
	case <-n.ctx.Done():
	}
	return context.Cause(n.ctx)
}

// sendOffWait is how long a stop or a sleep waits for the push.
const sendOffWait = 5 * time.Second

// sendOff commits what was typed and sends it, before a stop or a sleep.
func (n *Node) sendOff() {
	ctx, cancel := context.WithTimeout(n.ctx, sendOffWait)
	defer cancel()
	done := make(chan struct{})
	n.workers.Go(func() { // the loop may be slow to take it, and the wait has a bound
		defer close(done)
		if err := n.Change(ctx, (*engine.Engine).SendNow); err != nil {
			n.options.Log.Warn("the last edits could not be committed", "error", err)
		}
		n.Until(ctx, sendOffWait, (*engine.Engine).Sent)
	})
	select {
	case <-done:
	case <-ctx.Done():
	}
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
