package node

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/node/engine"
)

const (
	vectorsEvery = 30 * time.Minute
	syncPatience = 10 * time.Minute
)

// fallBack runs `cabecao sync` for what only it can do: repair a sync that died, and exchange the branch
// of search vectors.
func (n *Node) fallBack() {
	vectorsAt := time.Now().Add(vectorsEvery)
	for wait := 500 * time.Millisecond; n.ctx.Err() == nil; {
		if !n.Until(n.ctx, time.Until(vectorsAt), (*engine.Engine).Journal) {
			var wanted bool
			_ = n.Read(func(e *engine.Engine) error { wanted = e.Brain().Embedding && !e.Withholding(); return nil })
			if vectorsAt = time.Now().Add(vectorsEvery); wanted {
				if err := n.cabecaoSync(); err != nil && !errors.Is(err, exec.ErrNotFound) && n.ctx.Err() == nil {
					n.options.Log.Info("the search vectors were not synced", "error", err)
				}
			}
			continue
		}
		if n.Until(n.ctx, wait, func(e *engine.Engine) bool { return !e.Journal() }) || n.tree.SyncRunning() {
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
			err = n.cabecaoSync()
		}
		_ = n.Read(func(e *engine.Engine) error {
			if e.Journal() && !n.tree.SyncRunning() {
				e.Report(problem.DeadSync, cmp.Or(err, errors.New("running it again left its journal there")))
			}
			return nil
		})
		wait = min(4*wait, time.Minute)
	}
}

func (n *Node) cabecaoSync() error {
	ctx, cancel := context.WithTimeout(n.ctx, syncPatience)
	defer cancel()
	cmd := exec.CommandContext(ctx, "cabecao", "sync", "--json", "--brain", n.Root)
	cmd.Dir, cmd.WaitDelay = n.Root, 5*time.Second
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) }
	err := cmd.Run()
	if err == nil {
		n.options.Log.Info("ran cabecao sync")
	}
	return err
}
