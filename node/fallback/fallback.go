// Package fallback runs `cabecao sync` for what only it can do: repair a sync that died, and exchange the
// branch of search vectors.
package fallback

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/node"
	"cabecao-node/node/engine"
)

const (
	vectorsEvery = 30 * time.Minute
	syncPatience = 10 * time.Minute
)

// Run does so whenever it is due, until ctx ends.
func Run(ctx context.Context, n *node.Node) error {
	vectorsAt := time.Now().Add(vectorsEvery)
	for wait := 500 * time.Millisecond; ctx.Err() == nil; {
		if !n.Until(ctx, time.Until(vectorsAt), (*engine.Engine).Journal) {
			var wanted bool
			_ = n.Read(func(e *engine.Engine) error { wanted = e.Brain().Embedding && !e.Withholding(); return nil })
			vectorsAt = time.Now().Add(vectorsEvery)
			if wanted {
				if err := cabecaoSync(ctx, n); err != nil && !errors.Is(err, exec.ErrNotFound) && ctx.Err() == nil {
					n.Options().Log.Info("the search vectors were not synced", "error", err)
				}
			}
			continue
		}
		if n.Until(ctx, wait, func(e *engine.Engine) bool { return !e.Journal() }) || n.Tree().SyncRunning() {
			wait = 500 * time.Millisecond
			continue
		}
		err := n.Read(func(e *engine.Engine) error {
			if e.Withholding() {
				return errors.New("it would send what the node is holding back")
			}
			return nil
		})
		if err == nil {
			err = cabecaoSync(ctx, n)
		}
		_ = n.Read(func(e *engine.Engine) error {
			if e.Journal() && !n.Tree().SyncRunning() {
				e.Report(problem.DeadSync, cmp.Or(err, errors.New("running it again left its journal there")))
			}
			return nil
		})
		wait = min(4*wait, time.Minute)
	}
	return nil
}

func cabecaoSync(ctx context.Context, n *node.Node) error {
	ctx, cancel := context.WithTimeout(ctx, syncPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "cabecao", "sync", "--json", "--brain", n.Root)
	cmd.Dir, cmd.WaitDelay = n.Root, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err := cmd.Run()
	if err == nil {
		n.Options().Log.Info("ran cabecao sync")
	}
	return err
}
