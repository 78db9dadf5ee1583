package api

import (
	"slices"
	"strings"

	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// Meant is what people say in place of a Choice.
type Meant struct {
	// ID is an operation's, an edit's or a session's.
	ID string `json:"id,omitempty"`
	// Ops is several operations or edits, newest first, such as a run of typing.
	Ops []string `json:"ops,omitempty"`
	// Redo takes back the newest undo or, with ID, that undo or the one that undid that operation.
	Redo bool `json:"redo,omitempty"`
}

func (m Meant) plan(p undo.Planner, choice undo.Choice) (undo.Plan, error) {
	switch {
	case m.Redo:
		return m.redo(p, choice)
	case len(m.Ops) > 0:
		return p.UndoEach(m.Ops, choice.Anyway)
	case m.ID == "":
		return p.Undo(choice)
	}
	_, noOp := p.Operation(m.ID)
	if !m.maybeSession(noOp) {
		return p.Undo(undo.Choice{Op: m.ID, Anyway: choice.Anyway})
	}
	plan, err := p.Undo(undo.Choice{Session: m.ID, Anyway: choice.Anyway})
	if refusal.Is(err, refusal.NotFound) {
		return plan, refusal.New(refusal.NotFound, "no operation, edit or session has the id %s", m.ID).
			Try("`cabecao-node history` lists them.")
	}
	return plan, err
}

// maybeSession reports whether the id fits no operation, or is too short for one, given the error of looking.
func (m Meant) maybeSession(err error) bool {
	const shortestPrefix = 8
	return refusal.Is(err, refusal.NotFound) || len(m.ID) < shortestPrefix
}

// isSession reports whether the id turned out to be a session's.
func (m Meant) isSession(plan undo.Plan) bool {
	return m.ID != "" && len(plan.Targets) > 0 &&
		strings.HasPrefix(strings.ToUpper(plan.Targets[0].Session), strings.ToUpper(m.ID))
}

func (m Meant) redo(p undo.Planner, choice undo.Choice) (undo.Plan, error) {
	p.Graph.ReadUndos(p.Head)
	find := newestUndo
	if m.ID != "" {
		find = m.namedUndo
	}
	id, ask, err := find(p)
	if err != nil {
		return undo.Plan{}, err
	}
	choice.Op = string(id)
	plan, err := p.Undo(choice)
	if ask {
		plan.Ask, plan.Title = true, "Redo all that this took back.\n"+plan.Title
	}
	return plan, err
}

// newestUndo is the newest undo that stands; for an agent, the newest that an agent made here. The caller is
// asked if it is another machine's, or if something was written after it.
func newestUndo(p undo.Planner) (id oplog.ID, ask bool, err error) {
	state := p.Graph.At(p.Head)
	isRestore := func(id oplog.ID) bool { return state.Undo(id).Restores != "" }
	for row := range p.Graph.Rows(p.Head) {
		own := row.Machine == p.Writer.Machine
		switch {
		case row.UndoneBy != "":
		case !row.TakesBack() || row.Restores != "":
			ask = true
		case state.IsRedo(row.Commit) && !slices.ContainsFunc(row.Reverts, isRestore):
		case p.Caller.IsPerson() || own && row.ByAgent():
			return row.ID(), ask || !own, nil
		}
	}
	return "", false, refusal.New(refusal.NothingToUndo, "there is no undo to redo").
		Try("`cabecao-node history` shows what is undone.")
}

// namedUndo is the undo with the id, or the one that undid it. The caller is asked if that undid more.
func (m Meant) namedUndo(p undo.Planner) (id oplog.ID, ask bool, err error) {
	row, err := p.Operation(m.ID)
	if m.maybeSession(err) {
		session, _ := p.Session(m.ID) // if there is none either, the first error says so
		if i := slices.IndexFunc(session, func(r oplog.Row) bool { return r.UndoneBy != "" }); i >= 0 {
			row, err = session[i], nil
		}
	}
	state := p.Graph.At(p.Head)
	switch {
	case err != nil:
		return "", false, err
	case row.TakesBack() && row.Restores == "" && !state.IsRedo(row.Commit):
		return row.ID(), false, nil
	case row.UndoneBy == "":
		return "", false, refusal.New(refusal.NothingToUndo, "%s is not undone, so there is nothing to redo", row.ID())
	}
	namers := slices.DeleteFunc(state.Namers(row.ID()), func(c *oplog.Commit) bool { return !c.IsUndo() })
	by := state.Undo(row.UndoneBy)
	if by == nil && len(namers) > 0 { // the node's own commits cannot be undone
		by = namers[len(namers)-1]
	} else if by == nil {
		return row.UndoneBy, false, nil
	}
	return by.Op, len(by.Reverts) > 1 || len(m.ID) < len(row.ID()) && !p.Caller.IsPerson(), nil
}
