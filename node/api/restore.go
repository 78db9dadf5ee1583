package api

import (
	"context"
	"strings"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

// RestoreRequest asks for a restore to a tag, a consolidation's id or a commit.
type RestoreRequest struct {
	Point  string        `json:"point"`
	Caller undo.Caller   `json:"caller"`
	Wait   time.Duration `json:"wait"`
}

// restoreWait is how long a restore waits for what others have.
const restoreWait = 10 * time.Second

// Restore makes the files those of a restore point, on every machine.
var Restore = Define("restore", node.Exchanges, restore)

func restore(n *node.Node, ctx context.Context, in RestoreRequest) (Outcome, error) {
	if err := in.Caller.OnlyPerson("restore"); err != nil {
		return Outcome{}, err
	}
	var point undo.Point
	if err := n.Read(func(e *engine.Engine) (err error) {
		point, err = e.Planner(in.Caller).Point(in.Point, e.Tags())
		return err
	}); err != nil {
		return Outcome{}, err
	}
	if err := exchange(n, ctx, restoreWait); err != nil {
		return Outcome{}, err
	}
	var warnings []string
	out, err := once(n, ctx, in.Caller, in.Wait, func(e *engine.Engine, p undo.Planner) (undo.Plan, error) {
		plan := p.Restore(point)
		warnings = laterWork(e)
		if len(warnings) > 0 {
			plan.Title += "\n" + warnings[0]
		}
		return plan, nil
	})
	out.Warnings = append(out.Warnings, warnings...)
	if err == nil && !n.Running() {
		n.Until(ctx, restoreWait, (*engine.Engine).Quiet)
	}
	return out, err
}

// laterWork warns of the machines whose work a restore cannot take back yet.
func laterWork(e *engine.Engine) []string {
	if names := offline(e); len(names) > 0 {
		return []string{"Offline, and may still bring later work: " + strings.Join(names, ", ") + "."}
	}
	return nil
}

// Points is the answer of RestorePoints.
type Points struct {
	Points []undo.Point `json:"points"`
}

// RestorePoints lists what Restore can go back to. It reads off the loop, since the page asks after every change.
var RestorePoints = Define("points", node.Reads, func(n *node.Node, ctx context.Context, _ None) (Points, error) {
	var head object.Hash
	var tags []undo.Point
	if err := n.Read(func(e *engine.Engine) error {
		head, tags = e.Planner(undo.Person).Head, e.Tags()
		return nil
	}); err != nil || head.IsZero() {
		return Points{[]undo.Point{}}, err
	}
	reader := history.Open(ctx, n.Tree().Repo, n.Contents, head)
	defer reader.Close()
	return Points{planner(reader).Points(tags)}, nil
})
