package api

import (
	"context"
	"fmt"
	"strings"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

// RestoreRequest asks for a restore of the brain or, with Note, of one note.
type RestoreRequest struct {
	// Point is a restore tag, a commit, or the id of a session, an operation or an edit. At stands in its place.
	// With neither, a note that is deleted comes back as it last was.
	Point string    `json:"point"`
	At    time.Time `json:"at,omitzero"`
	// Note is named as in TimelineRequest.
	Note   string        `json:"note"`
	Caller undo.Caller   `json:"caller"`
	Wait   time.Duration `json:"wait"`
}

// settled returns the request with the note's path, and with a point or a time. It reads off the loop.
func (in RestoreRequest) settled(n *node.Node, ctx context.Context) (RestoreRequest, error) {
	switch timed := !in.At.IsZero(); {
	case timed && in.Point != "":
		return in, refusal.New(refusal.Usage, "give an id or a time, not both")
	case in.At.After(time.Now()):
		return in, refusal.New(refusal.InvalidArgument, "the time %s is in the future", in.At.Local().Format(time.DateTime))
	case in.Note == "":
		return in, nil
	}
	reader, err := readPast(n, ctx)
	if err != nil {
		return in, err
	}
	defer reader.Close()
	in.Note, err = findNote(reader, in.Note)
	if err != nil || in.Point != "" || !in.At.IsZero() {
		return in, err
	}
	for gone := range reader.Deleted(in.Note) {
		in.Point = gone.Point.String()
		return in, nil
	}
	return in, refusal.New(refusal.Usage, "%s is not deleted, so say which version: give an id, or --at", in.Note).
		Try("`cabecao-node history %q` lists its versions.", in.Note)
}

// plan plans a settled request, for Restore and for Preview.
func (in RestoreRequest) plan(e *engine.Engine, p undo.Planner) (plan undo.Plan, warnings []string, err error) {
	point, err := in.point(e, p)
	if err != nil {
		return plan, nil, err
	}
	if in.Note == "" {
		plan = p.Restore(point)
		if !in.At.IsZero() {
			plan.Title += "\nThat is the brain as it was at " + in.At.Local().Format(time.DateTime) + "."
		}
		return plan, nil, nil
	}
	plan, err = p.RestoreNote(point, in.Note)
	if refusal.Is(err, refusal.NotFound) { // the note is known, so it was gone then as it is now
		return undo.Plan{Parent: p.Head, Tree: p.Graph.Get(p.Head).Tree}, []string{fmt.Sprintf(
			"%s was not there at that point either. To bring it back as it last was: cabecao-node restore --note %[1]q",
			in.Note)}, nil
	}
	if plan.Title != "" {
		plan.Title += "\nThat is the version of " + point.Date.Local().Format(time.DateTime) + "."
	}
	return plan, nil, err
}

func (in RestoreRequest) point(e *engine.Engine, p undo.Planner) (undo.Point, error) {
	switch {
	case p.Head.IsZero():
		return undo.Point{}, refusal.New(refusal.NothingToUndo, "the brain has no commit yet")
	case in.At.IsZero():
		return p.Point(in.Point, e.Tags())
	}
	return p.PointAt(in.At)
}

// restoreWait is how long a restore waits for what others have.
const restoreWait = 10 * time.Second

// Restore makes the files, or one note, as they were, on every machine.
var Restore = Define("restore", node.Exchanges, restore)

func restore(n *node.Node, ctx context.Context, in RestoreRequest) (Outcome, error) {
	if err := in.Caller.OnlyPerson("restore"); err != nil {
		return Outcome{}, err
	}
	if in.Point != "" { // a wrong id is refused before the wait
		if err := n.Read(func(e *engine.Engine) error {
			_, err := e.Planner(in.Caller).Point(in.Point, e.Tags())
			return err
		}); err != nil {
			return Outcome{}, err
		}
	}
	if err := exchange(n, ctx, restoreWait); err != nil {
		return Outcome{}, err
	}
	in, err := in.settled(n, ctx)
	if err != nil {
		return Outcome{}, err
	}
	carryOut := once
	if in.Note != "" { // it is a write like any other, and the same one made twice merges
		carryOut = change
	}
	var warnings []string
	out, err := carryOut(n, ctx, in.Caller, in.Wait, func(e *engine.Engine, p undo.Planner) (plan undo.Plan, err error) {
		plan, warnings, err = in.plan(e, p)
		for _, warning := range laterWork(e) {
			plan.Title, warnings = plan.Title+"\n"+warning, append(warnings, warning)
		}
		return plan, err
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
