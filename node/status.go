package node

import (
	"context"
	"errors"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/repo"
	"cabecao-node/node/engine"
)

// Status is what the engine knows, and whether a consolidation is held here. A running node gives that as of
// its last step, so that it answers while the loop is busy. Any other looks for itself at what would be held.
func (n *Node) Status(ctx context.Context) (status engine.Status, holding bool, err error) {
	if last := n.engine.Snapshot(); n.running && last != nil {
		n.poked.Raise()
		status = *last
		if head, err := n.tree.Ref(n.tree.BranchRef()); err == nil && head != status.Head {
			status.Head = head
			if status.State == engine.Synced {
				status.State = engine.Syncing
			}
		}
		return status, n.holding.Load(), nil
	}
	err = n.Change(ctx, func(e *engine.Engine) error { // which tries again while a filter is at work
		// Edits cannot be read while git is at work, or a killed git's lock is there. The rest can still be told.
		if err := abort.Try(e.Inspect); err != nil {
			if _, gitIsAtWork := n.tree.AtWork(n.tree.BranchRef()); !gitIsAtWork || !errors.Is(err, repo.ErrBusy) {
				return err
			}
		}
		id, _ := e.Consolidating()
		status, holding = e.Status(), id != ""
		return nil
	})
	if !n.running {
		status.State = engine.Stopped
	}
	return status, holding, err
}
