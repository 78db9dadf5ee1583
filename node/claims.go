package node

import (
	"context"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/node/engine"
	"cabecao-node/replication/claims"
)

// ConsolidationClaim is held by the machine that has a consolidation open.
const ConsolidationClaim = "consolidation"

// Claims is the machines' Raft group, or nil if this is not `run`.
func (n *Node) Claims() *claims.Group {
	if n.net == nil {
		return nil
	}
	return n.net.claims.Load()
}

// ReleaseConsolidation lets other machines start one.
func (n *Node) ReleaseConsolidation(ctx context.Context) {
	if group := n.Claims(); group != nil {
		_ = group.Release(ctx, ConsolidationClaim) // or else it expires
	}
}

// claimConsolidations keeps the claim for as long as a consolidation, Cabeção's too, is held here.
func (n *Node) claimConsolidations() {
	const forever = 1000 * time.Hour
	for claimed := (object.Hash{}); n.ctx.Err() == nil; {
		changed := make(chan object.Hash, 1)
		if !n.Until(n.ctx, forever, func(e *engine.Engine) bool {
			_, head := e.Consolidating()
			n.holding.Store(!head.IsZero())
			if head != claimed {
				changed <- head
			}
			return head != claimed
		}) {
			continue
		}
		claimed = <-changed
		if claimed.IsZero() {
			n.ReleaseConsolidation(n.ctx)
		} else {
			// Without a quorum, events tell of it.
			_, _ = n.Claims().Claim(n.ctx, ConsolidationClaim, n.options.HoldQuiet)
		}
	}
}
