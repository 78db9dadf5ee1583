package api

import (
	"context"
	"slices"

	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// consolidating names the machine that has a consolidation open, if any. Without a quorum, only those
// that have written something are known.
func consolidating(n *node.Node, s engine.Status, holding bool) string {
	if group := n.Claims(); group != nil {
		for _, claim := range group.Claims() {
			if claim.Name == node.ConsolidationClaim {
				return n.NameOf(claim.Holder)
			}
		}
	}
	if i := slices.IndexFunc(s.Peers, func(p engine.Peer) bool { return p.Holding }); i >= 0 {
		return s.Peers[i].Machine
	}
	if holding {
		return n.Machine
	}
	return ""
}

// StartConsolidation tags the head as a restore point, unless another machine is consolidating.
var StartConsolidation = Define("consolidate-start", node.Writes, startConsolidation)

func startConsolidation(n *node.Node, ctx context.Context, caller undo.Caller) (point undo.Point, err error) {
	elsewhere := func(machine string) error {
		return refusal.New(refusal.Conflict, "a consolidation is open on %s", machine).
			Try("Finish it there, or wait: it lapses after %s without a write.", n.Options().HoldQuiet)
	}
	if group := n.Claims(); group != nil {
		holder, err := group.Claim(ctx, node.ConsolidationClaim, n.Options().HoldQuiet)
		if err == nil && holder != n.Key() {
			return point, elsewhere(n.NameOf(holder))
		}
	}
	err = n.Change(ctx, func(e *engine.Engine) (err error) {
		for _, peer := range e.Status().Peers {
			if peer.Holding {
				return elsewhere(peer.Machine)
			}
		}
		point, err = e.StartConsolidation(caller)
		return err
	})
	if err != nil {
		n.ReleaseConsolidation(ctx)
	}
	return point, err
}

// FinishRequest closes a consolidation.
type FinishRequest struct {
	ID     string      `json:"id"`
	Title  string      `json:"title"`
	Caller undo.Caller `json:"caller"`
}

// Finished is the answer of FinishConsolidation. Squashed means that one commit replaced the session's.
type Finished struct {
	Outcome
	Point    undo.Point `json:"restore_point"`
	Squashed bool       `json:"squashed"`
	Changes  []string   `json:"changes"`
}

// FinishConsolidation makes a consolidation's closing commit.
var FinishConsolidation = Define("consolidate-finish", node.Writes, finishConsolidation)

func finishConsolidation(n *node.Node, ctx context.Context, in FinishRequest) (out Finished, err error) {
	var made engine.Made
	var folded int
	if err := n.Change(ctx, func(e *engine.Engine) (err error) {
		out.Point, made, folded, err = e.FinishConsolidation(in.Caller, in.ID, in.Title)
		return err
	}); err != nil {
		return out, err
	}
	n.ReleaseConsolidation(ctx)
	out.Squashed, out.Changes = folded > 0, []string{}
	if made.Commit != nil {
		out.Changes = made.Commit.Changes
	}
	out.Outcome, err = deliver(n, ctx, made, 0)
	return out, err
}
