package node

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// UndoRequest asks for an undo. Wait is how long every machine may take to have it; without it, the node
// waits briefly for those that are online.
type UndoRequest struct {
	undo.Choice
	Caller undo.Caller   `json:"caller"`
	Wait   time.Duration `json:"wait"`
}

// RestoreRequest asks for a restore to a tag, a consolidation's id or a commit.
type RestoreRequest struct {
	Point  string        `json:"point"`
	Caller undo.Caller   `json:"caller"`
	Wait   time.Duration `json:"wait"`
}

// Outcome is what a change did, and where it has arrived. Op and Commit are nil if there was nothing to change.
type Outcome struct {
	Op           *oplog.ID         `json:"op"`
	Commit       *object.Hash      `json:"commit"`
	Undone       []Undone          `json:"undone"`
	ChangedPaths []string          `json:"changed_paths"`
	Delivery     []engine.Delivery `json:"delivery"`
	Warnings     []string          `json:"warnings"`
}

// Undone is an operation that an undo took back.
type Undone struct {
	Op      oplog.ID    `json:"op"`
	Commit  object.Hash `json:"commit"`
	Changes []string    `json:"changes"`
}

const (
	briefWait = time.Second
	// claimWait is how long the machine that claimed an undo has to deliver it.
	claimWait = 2 * time.Second
	// restoreWait is how long a restore waits for what others have.
	restoreWait = 10 * time.Second
)

// Undo takes back an operation or a session.
var Undo = method("undo", func(in UndoRequest) need {
	if in.Wait > 0 {
		return exchanges
	}
	return writes
}, func(n *Node, ctx context.Context, in UndoRequest) (Outcome, error) {
	var warnings []string
	out, err := n.once(ctx, in.Caller, in.Wait, func(p undo.Planner) (undo.Plan, error) {
		plan, err := p.Undo(in.Choice)
		if warnings = nil; in.Session != "" {
			for _, machine := range n.offline() {
				if slices.ContainsFunc(plan.Targets, func(c *oplog.Commit) bool { return c.Machine == machine }) {
					warnings = append(warnings, machine+" is offline, and may have more of this session. Undo the session again when it is back.")
				}
			}
		}
		return plan, err
	})
	out.Warnings = append(out.Warnings, warnings...)
	return out, err
})

// offline names the other machines on this branch that cannot be reached. It runs on the loop.
func (n *Node) offline() []string {
	var names []string
	machines, _ := n.engine.Deliveries()(object.Hash{})
	for _, machine := range machines {
		if !machine.Online {
			names = append(names, machine.Machine)
		}
	}
	return names
}

// Restore makes the files those of a restore point, on every machine.
var Restore = method("restore", always[RestoreRequest](exchanges), func(n *Node, ctx context.Context, in RestoreRequest) (Outcome, error) {
	if err := in.Caller.OnlyPerson("restore"); err != nil {
		return Outcome{}, err
	}
	var point undo.Point
	if err := n.read(func(e *engine.Engine) (err error) {
		point, err = e.Planner(in.Caller).Point(in.Point, e.Tags())
		return err
	}); err != nil {
		return Outcome{}, err
	}
	if err := n.exchange(ctx, restoreWait); err != nil {
		return Outcome{}, err
	}
	var warnings []string
	out, err := n.once(ctx, in.Caller, in.Wait, func(p undo.Planner) (undo.Plan, error) {
		plan := p.Restore(point)
		if warnings = nil; len(n.offline()) > 0 {
			warnings = []string{"Offline, and may still bring later work: " + strings.Join(n.offline(), ", ") + "."}
			plan.Title += "\n" + warnings[0]
		}
		return plan, nil
	})
	if out.Warnings = append(out.Warnings, warnings...); err == nil && !n.running {
		n.until(ctx, restoreWait, (*engine.Engine).Quiet)
	}
	return out, err
})

// Points is the answer of RestorePoints.
type Points struct {
	Points []undo.Point `json:"points"`
}

// RestorePoints lists what Restore can go back to. It reads off the loop, since the page asks after every change.
var RestorePoints = method("points", always[None](reads), func(n *Node, ctx context.Context, _ None) (Points, error) {
	var head object.Hash
	var tags []undo.Point
	if err := n.read(func(e *engine.Engine) error { head, tags = e.Planner(undo.Person).Head, e.Tags(); return nil }); err != nil || head.IsZero() {
		return Points{[]undo.Point{}}, err
	}
	p, done, err := n.scroll(ctx, head)
	if err != nil {
		return Points{}, err
	}
	defer done()
	return Points{p.Points(tags)}, nil
})

// once makes an undo or a restore unless another machine, asked for the same at the same time, does.
func (n *Node) once(ctx context.Context, caller undo.Caller, wait time.Duration, plan func(undo.Planner) (undo.Plan, error)) (Outcome, error) {
	group := n.group()
	if group == nil || len(n.book.Roster().Members) < 2 {
		return n.make(ctx, caller, wait, plan)
	} else if _, led := group.Leader(); !led {
		return n.make(ctx, caller, wait, plan)
	}
	var first undo.Plan
	if err := n.read(func(e *engine.Engine) (err error) { first, err = plan(e.Planner(caller)); return err }); err != nil ||
		first.Ask && !caller.Yes && caller.Token == "" {
		return n.make(ctx, caller, wait, plan) // which refuses, or asks
	}
	made := func(p undo.Planner) *oplog.Commit {
		for _, commit := range p.Graph.Range(p.Head, first.Parent) {
			if commit.IsUndo() && commit.Restores == first.Message.Restores && slices.Equal(commit.Reverts, first.Message.Reverts) {
				return commit
			}
		}
		return nil
	}
	name := fmt.Sprintf("undo/%x", sha256.Sum256(fmt.Append(nil, first.Message.Restores, first.Message.Reverts)))
	if holder, err := group.Claim(ctx, name, 2*claimWait); err == nil && holder != n.net.identity.Key() {
		n.until(ctx, claimWait, func(e *engine.Engine) bool { return made(e.Planner(caller)) != nil })
	} else if err == nil {
		defer n.workers.Go(func() { _ = group.Release(n.ctx, name) }) // or else it expires
	}
	return n.make(ctx, caller, wait, func(p undo.Planner) (undo.Plan, error) {
		if commit := made(p); commit != nil {
			return undo.Plan{}, refusal.New(refusal.AlreadyUndone, "%s has just done the same, as %s", commit.Writer(), commit.Op).
				Try("To redo it, run: cabecao-node undo --op %s", commit.Op)
		}
		return plan(p)
	})
}

// make carries out a plan and sees it delivered.
func (n *Node) make(ctx context.Context, caller undo.Caller, wait time.Duration, plan func(undo.Planner) (undo.Plan, error)) (Outcome, error) {
	var made engine.Made
	if err := n.change(ctx, func(e *engine.Engine) (err error) { made, err = e.Make(caller, plan); return err }); err != nil {
		return Outcome{}, err
	}
	return n.deliver(ctx, made, wait)
}

func (n *Node) deliver(ctx context.Context, made engine.Made, wait time.Duration) (Outcome, error) {
	out := Outcome{Undone: []Undone{}, ChangedPaths: append([]string{}, made.Paths...), Delivery: []engine.Delivery{}, Warnings: []string{}}
	if made.Commit == nil {
		return out, nil
	}
	out.Op, out.Commit = &made.Commit.Op, &made.Commit.Hash
	for _, target := range made.Targets {
		out.Undone = append(out.Undone, Undone{target.ID(), target.Hash, append([]string{}, target.Changes...)})
	}
	lacking := func(e *engine.Engine) (names []string) {
		machines, _ := e.Deliveries()(made.Commit.Hash)
		for _, machine := range machines {
			if !machine.Applied && (wait > 0 || machine.Expected) {
				names = append(names, machine.Machine)
			}
		}
		return names
	}
	if n.net != nil {
		n.until(ctx, cmp.Or(wait, briefWait), func(e *engine.Engine) bool { return len(lacking(e)) == 0 })
	}
	var late []string
	_ = n.do(func(e *engine.Engine) error { // the change is made, even if the node is stopping
		out.Delivery, _ = e.Deliveries()(made.Commit.Hash)
		late = lacking(e)
		if why := e.WhyKept(); why != "" {
			out.Warnings = append(out.Warnings, why)
		}
		return nil
	})
	if n.net == nil {
		out.Warnings = append(out.Warnings, "No node is running, so this stays here until `cabecao-node sync` or `cabecao-node run`.")
	}
	if wait > 0 && len(late) > 0 {
		return out, refusal.New(refusal.NotDelivered, "it is done here, as %s, but after %s it has not reached %s", made.Commit.Op, wait, strings.Join(late, ", ")).
			Try("Do not repeat it: it goes there by itself. `cabecao-node status` shows why it has not yet.")
	}
	return out, nil
}
