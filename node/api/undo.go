package api

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// UndoRequest asks for an undo. Wait is how long every machine may take to have it; without it, the node
// waits briefly for those that are online.
type UndoRequest struct {
	undo.Choice
	Meant
	Caller undo.Caller   `json:"caller"`
	Wait   time.Duration `json:"wait"`
}

// Undo takes back an operation or a session.
var Undo = Define("undo", node.Writes, undoChoice)

// need takes a node for as long as the undo is waited for.
func (in UndoRequest) need() node.Need {
	if in.Wait > 0 {
		return node.Exchanges
	}
	return node.Writes
}

func undoChoice(n *node.Node, ctx context.Context, in UndoRequest) (Outcome, error) {
	var warnings []string
	out, err := once(n, ctx, in.Caller, in.Wait, func(e *engine.Engine, p undo.Planner) (undo.Plan, error) {
		plan, err := in.plan(p, in.Choice)
		warnings = nil
		if in.Session != "" || in.isSession(plan) {
			for _, machine := range offline(e) {
				if slices.ContainsFunc(plan.Targets, func(c *oplog.Commit) bool { return c.Machine == machine }) {
					warnings = append(warnings, machine+" is offline, and may have more of this session. "+
						"Undo the session again when it is back.")
				}
			}
		}
		return plan, err
	})
	out.Warnings = append(out.Warnings, warnings...)
	return out, err
}

// claimWait is how long the machine that claimed an undo has to deliver it.
const claimWait = 2 * time.Second

// once makes an undo or a restore unless another machine, asked for the same at the same time, does.
func once(n *node.Node, ctx context.Context, caller undo.Caller, wait time.Duration, plan planning) (Outcome, error) {
	group := n.Claims()
	if group == nil || len(n.Roster().Roster().Members) < 2 {
		return change(n, ctx, caller, wait, plan)
	} else if _, led := group.Leader(); !led {
		return change(n, ctx, caller, wait, plan)
	}
	var first undo.Plan
	err := n.Read(func(e *engine.Engine) (err error) { first, err = plan(e, e.Planner(caller)); return err })
	if err != nil || first.Ask && !caller.Yes && caller.Token == "" {
		return change(n, ctx, caller, wait, plan) // which refuses, or asks
	}
	made := func(p undo.Planner) *oplog.Commit {
		for _, commit := range p.Graph.Range(p.Head, first.Parent) {
			if commit.IsUndo() && commit.Restores == first.Message.Restores &&
				slices.Equal(commit.Reverts, first.Message.Reverts) {
				return commit
			}
		}
		return nil
	}
	name := fmt.Sprintf("undo/%x", sha256.Sum256(fmt.Append(nil, first.Message.Restores, first.Message.Reverts)))
	if holder, err := group.Claim(ctx, name, 2*claimWait); err == nil && holder != n.Key() {
		n.Until(ctx, claimWait, func(e *engine.Engine) bool { return made(e.Planner(caller)) != nil })
	} else if err == nil {
		defer n.Go(func(ctx context.Context) { _ = group.Release(ctx, name) }) // or else it expires
	}
	return change(n, ctx, caller, wait, func(e *engine.Engine, p undo.Planner) (undo.Plan, error) {
		if commit := made(p); commit != nil {
			return undo.Plan{}, refusal.New(refusal.AlreadyUndone, "%s has just done the same, as %s",
				commit.Writer(), commit.Op).
				Try("To redo it, run: cabecao-node undo --op %s", commit.Op)
		}
		return plan(e, p)
	})
}
