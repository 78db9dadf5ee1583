package api

import (
	"context"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

// PreviewRequest names an undo as UndoRequest does or, with Point, At or Note, a restore as RestoreRequest does.
type PreviewRequest struct {
	undo.Choice
	Meant
	Point  string      `json:"point"`
	At     time.Time   `json:"at,omitzero"`
	Note   string      `json:"note"`
	Caller undo.Caller `json:"caller"`
}

// Previewed is what an undo or a restore would do. With Token, it goes ahead only if it still does that.
type Previewed struct {
	Kind     history.Kind `json:"kind"`
	Title    string       `json:"title"`
	Undone   []Undone     `json:"undone"`
	Files    []patch.File `json:"files"`
	Warnings []string     `json:"warnings"`
	Token    string       `json:"confirm_token"`
}

// Preview plans an undo or a restore, and changes nothing.
var Preview = Define("preview", node.Reads, preview)

func preview(n *node.Node, ctx context.Context, in PreviewRequest) (Previewed, error) {
	out := Previewed{Undone: []Undone{}, Warnings: []string{}}
	// The token's key is kept there, and no node may have run yet.
	if err := n.Folder().Make(); err != nil {
		return out, err
	}
	restore := RestoreRequest{Point: in.Point, At: in.At, Note: in.Note}
	restores := restore != RestoreRequest{}
	restore, err := restore.settled(n, ctx)
	if err != nil {
		return out, err
	}
	var set patch.Set
	err = n.Read(func(e *engine.Engine) (err error) {
		p := e.Planner(in.Caller)
		var plan undo.Plan
		var warnings []string
		switch {
		case restores:
			plan, warnings, err = restore.plan(e, p)
			out.Kind = history.Restore
		case p.Head.IsZero():
			err = refusal.New(refusal.NothingToUndo, "the brain has no commit yet")
		default:
			plan, err = in.plan(p, in.Choice)
			out.Kind = undoKind(p, plan)
		}
		if err != nil {
			return err
		}
		out.Title, out.Warnings = plan.Title, append(out.Warnings, warnings...)
		out.Undone = undone(plan.Targets)
		// What the plan merged is a draft, which lasts only as long as this turn of the loop.
		changes := p.Notes(plan)
		source := patch.Source{Store: n.Tree(), Contents: p.Graph.Contents}
		set = abort.Must(patch.Load(source, p.Graph.Get(p.Head).Tree, plan.Tree, changes))
		out.Warnings = append(out.Warnings, uncommitted(n, p, changes)...)
		if restores && n.Live() {
			out.Warnings = append(out.Warnings, laterWork(e)...)
		}
		err = e.Approve(undo.Caller{Client: in.Caller.Client}, p.Question(plan))
		if refusal.Is(err, refusal.NeedsConfirming) {
			out.Token, err = refusal.From(err).Question.Token, nil
		}
		return err
	})
	out.Files = set.Files()
	return out, err
}

func undoKind(p undo.Planner, plan undo.Plan) history.Kind {
	state := p.Graph.At(p.Head)
	for _, target := range plan.Targets {
		if !target.IsUndo() || state.IsRedo(target) {
			return history.Undo
		}
	}
	return history.Redo
}

// uncommitted warns of edits that could make the real thing differ from its preview. It runs on the loop.
func uncommitted(n *node.Node, p undo.Planner, changes []object.Change) (warnings []string) {
	const mostChecked = 200
	tree, paths := p.Graph.Get(p.Head).Tree, object.Paths(changes[:min(len(changes), mostChecked)])
	if !n.Tree().Unchanged(tree, paths) {
		// Line endings or a filter can also make a file differ, so git has the last word.
		edits, _ := n.Tree().Edits(tree)
		changing := map[string]bool{}
		for _, change := range changes {
			changing[change.Path] = true
		}
		var dirty []string
		for _, edit := range edits {
			if changing[edit.Path] {
				dirty = append(dirty, oplog.OneLine(edit.Path))
			}
		}
		if len(dirty) > 0 {
			warnings = append(warnings, "There are uncommitted edits in "+problem.Some(dirty)+
				", which this does not show. `cabecao-node sync` commits them.")
		}
	}
	return warnings
}
