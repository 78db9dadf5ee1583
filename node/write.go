package node

import (
	"context"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
	"cabecao-node/replication/claims"
	"cabecao-node/undo"
)

// ForgetRequest names a note by its path in the brain or by its id.
type ForgetRequest struct {
	Note   string      `json:"note"`
	Reason string      `json:"reason"`
	Caller undo.Caller `json:"caller"`
}

// Forgotten is the answer of Forget.
type Forgotten struct {
	Outcome
	ArchivedPath string `json:"archived_path"`
}

// Forget moves a note to the archive.
var Forget = method("forget", always[ForgetRequest](writes), func(n *Node, ctx context.Context, in ForgetRequest) (out Forgotten, err error) {
	out.Outcome, err = n.make(ctx, in.Caller, 0, func(p undo.Planner) (plan undo.Plan, err error) {
		plan, out.ArchivedPath, err = p.Forget(in.Note, in.Reason)
		return plan, err
	})
	return out, err
})

// RecordRequest names files or folders by their paths in the brain.
type RecordRequest struct {
	Paths   []string    `json:"paths"`
	Session string      `json:"session"`
	Caller  undo.Caller `json:"caller"`
}

// Record commits files as one operation.
var Record = method("record", always[RecordRequest](writes), func(n *Node, ctx context.Context, in RecordRequest) (Outcome, error) {
	var made engine.Made
	if err := n.change(ctx, func(e *engine.Engine) (err error) { made, err = e.Record(in.Caller, in.Paths, in.Session); return err }); err != nil {
		return Outcome{}, err
	}
	return n.deliver(ctx, made, 0)
})

// consolidationClaim is held by the machine that has a consolidation open.
const consolidationClaim = "consolidation"

func (n *Node) group() *claims.Group {
	if n.net == nil {
		return nil
	}
	return n.net.claims.Load()
}

// consolidating names the machine that has a consolidation open, if any. Without a quorum, only those
// that have written something are known.
func (n *Node) consolidating(s engine.Status) string {
	if group := n.group(); group != nil {
		for _, claim := range group.Claims() {
			if claim.Name == consolidationClaim {
				return n.nameOf(claim.Holder)
			}
		}
	}
	if i := slices.IndexFunc(s.Peers, func(p engine.Peer) bool { return p.Holding }); i >= 0 {
		return s.Peers[i].Machine
	}
	if id, _ := n.engine.Consolidating(); id != "" {
		return n.Machine
	}
	return ""
}

// StartConsolidation tags the head as a restore point, unless another machine is consolidating.
var StartConsolidation = method("consolidate-start", always[undo.Caller](writes), func(n *Node, ctx context.Context, caller undo.Caller) (point undo.Point, err error) {
	elsewhere := func(machine string) error {
		return refusal.New(refusal.Conflict, "a consolidation is open on %s", machine).
			Try("Finish it there, or wait: it lapses after %s without a write.", n.engine.HoldQuiet)
	}
	if group := n.group(); group != nil {
		if holder, err := group.Claim(ctx, consolidationClaim, n.engine.HoldQuiet); err == nil && holder != n.net.identity.Key() {
			return point, elsewhere(n.nameOf(holder))
		}
	}
	err = n.change(ctx, func(e *engine.Engine) (err error) {
		for _, peer := range e.Status().Peers {
			if peer.Holding {
				return elsewhere(peer.Machine)
			}
		}
		point, err = e.StartConsolidation(caller)
		return err
	})
	if err != nil {
		n.releaseConsolidation(ctx)
	}
	return point, err
})

func (n *Node) releaseConsolidation(ctx context.Context) {
	if group := n.group(); group != nil {
		_ = group.Release(ctx, consolidationClaim) // or else it expires
	}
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
var FinishConsolidation = method("consolidate-finish", always[FinishRequest](writes), func(n *Node, ctx context.Context, in FinishRequest) (out Finished, err error) {
	var made engine.Made
	var folded int
	if err := n.change(ctx, func(e *engine.Engine) (err error) {
		out.Point, made, folded, err = e.FinishConsolidation(in.Caller, in.ID, in.Title)
		return err
	}); err != nil {
		return out, err
	}
	n.releaseConsolidation(ctx)
	if out.Squashed, out.Changes = folded > 0, []string{}; made.Commit != nil {
		out.Changes = made.Commit.Changes
	}
	out.Outcome, err = n.deliver(ctx, made, 0)
	return out, err
})

// claimConsolidations keeps the claim for as long as a consolidation, Cabeção's too, is held here.
func (n *Node) claimConsolidations() {
	const forever = 1000 * time.Hour
	for claimed := (object.Hash{}); n.ctx.Err() == nil; {
		changed := make(chan object.Hash, 1)
		if !n.until(n.ctx, forever, func(e *engine.Engine) bool {
			_, head := e.Consolidating()
			if head != claimed {
				changed <- head
			}
			return head != claimed
		}) {
			continue
		}
		if claimed = <-changed; claimed.IsZero() {
			n.releaseConsolidation(n.ctx)
		} else {
			_, _ = n.group().Claim(n.ctx, consolidationClaim, n.engine.HoldQuiet) // without a quorum, events tell of it
		}
	}
}
