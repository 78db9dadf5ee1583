package api

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

// Outcome is what a change did, and where it has arrived. Op and Commit are nil if there was nothing to change.
type Outcome struct {
	Op           *oplog.ID          `json:"op"`
	Commit       *object.Hash       `json:"commit"`
	Undone       []Undone           `json:"undone"`
	ChangedPaths []string           `json:"changed_paths"`
	Delivery     []history.Delivery `json:"delivery"`
	Warnings     []string           `json:"warnings"`
}

// Undone is an operation that an undo took back.
type Undone struct {
	Op      oplog.ID    `json:"op"`
	Commit  object.Hash `json:"commit"`
	Changes []string    `json:"changes"`
	// Wording is Changes in English.
	Wording []string `json:"wording"`
}

func undone(targets []*oplog.Commit) []Undone {
	list := make([]Undone, len(targets))
	for i, target := range targets {
		list[i] = Undone{target.ID(), target.Hash, history.Changes(target), history.Wording(target)}
	}
	return list
}

// planning plans a change. It runs on the loop, maybe more than once.
type planning func(*engine.Engine, undo.Planner) (undo.Plan, error)

// change carries out a plan and sees it delivered.
func change(n *node.Node, ctx context.Context, caller undo.Caller, wait time.Duration, plan planning) (Outcome, error) {
	var made engine.Made
	err := n.Change(ctx, func(e *engine.Engine) (err error) {
		made, err = e.Make(caller, func(p undo.Planner) (undo.Plan, error) { return plan(e, p) })
		return err
	})
	if err != nil {
		return Outcome{}, err
	}
	return deliver(n, ctx, made, wait)
}

// briefWait is how long the machines that are online get to have a change.
const briefWait = time.Second

// deliver waits that long for every machine to have what was made or, with no wait, briefly for those
// that are taking commits.
func deliver(n *node.Node, ctx context.Context, made engine.Made, wait time.Duration) (Outcome, error) {
	out := Outcome{Undone: []Undone{}, ChangedPaths: append([]string{}, made.Paths...),
		Delivery: []history.Delivery{}, Warnings: []string{}}
	if made.Commit == nil {
		return out, nil
	}
	out.Op, out.Commit, out.Undone = &made.Commit.Op, &made.Commit.Hash, undone(made.Targets)
	if n.Live() {
		n.Until(ctx, cmp.Or(wait, briefWait), func(e *engine.Engine) bool {
			machines, _ := e.Places()
			return !slices.ContainsFunc(machines, func(m engine.Place) bool {
				expected := wait > 0 || m.Exchanging && e.WhyKept() == ""
				return expected && !e.Planner(undo.Person).Graph.Contains(m.Head, made.Commit.Hash)
			})
		})
	}
	_ = n.Do(func(e *engine.Engine) error { // the change is made, even if the node is stopping
		out.Delivery, _ = placesOf(e).Of(made.Commit.Hash, e.Planner(undo.Person).Graph.Contains)
		if why := e.WhyKept(); why != "" {
			out.Warnings = append(out.Warnings, why)
		}
		return nil
	})
	if !n.Live() {
		out.Warnings = append(out.Warnings,
			"No node is running, so this stays here until `cabecao-node sync` or `cabecao-node run`.")
	}
	var late []string
	for _, machine := range out.Delivery {
		if !machine.Applied {
			late = append(late, machine.Machine)
		}
	}
	if wait > 0 && len(late) > 0 {
		return out, refusal.New(refusal.NotDelivered, "it is done here, as %s, but after %s it has not reached %s",
			made.Commit.Op, wait, strings.Join(late, ", ")).
			Try("Do not repeat it: it goes there by itself. `cabecao-node status` shows why it has not yet.")
	}
	return out, nil
}

// placesOf is the other machines on this branch, by name, and the remote.
func placesOf(e *engine.Engine) history.Places {
	machines, remote := e.Places()
	places := history.Places{Remote: remote}
	for _, m := range machines {
		places.Machines = append(places.Machines, history.Place{Machine: m.Machine, Online: m.Online, Head: m.Head})
	}
	slices.SortStableFunc(places.Machines, func(a, b history.Place) int { return cmp.Compare(a.Machine, b.Machine) })
	return places
}

// offline names the other machines on this branch that cannot be reached.
func offline(e *engine.Engine) (names []string) {
	for _, machine := range placesOf(e).Machines {
		if !machine.Online {
			names = append(names, machine.Machine)
		}
	}
	return names
}
