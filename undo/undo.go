package undo

import (
	"slices"
	"strings"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

// Choice says what to undo: an operation, a session, or with neither the newest operation.
type Choice struct {
	Op      string `json:"op,omitempty"`
	Session string `json:"session,omitempty"`
	// Anyway makes an undo that clashes with later changes: what clashes goes back to how it was before.
	Anyway bool `json:"anyway,omitempty"`
}

const (
	shortestPrefix = 8
	idLength       = 26
	seeList        = "`cabecao-node undo --list` shows the operations."
)

// Undo plans the one commit that takes back what was chosen.
func (p Planner) Undo(choice Choice) (Plan, error) {
	rows, exact, err := p.choose(choice)
	if err != nil {
		return Plan{}, err
	}
	plan := p.plan(p.tree(), "Undo "+problem.Count(len(rows), "operation")+":")
	for _, row := range rows {
		var clashes []string
		if plan.Tree, clashes = p.Reconciler.Apply(plan.Tree, row.Tree, p.Graph.Before(row.Commit)); len(clashes) > 0 {
			return Plan{}, refusal.New(refusal.Conflict, "%s cannot be undone: a later change touches the same lines of %s", row.ID(), problem.Some(clashes)).
				Try("Nothing was changed. Undo the later change first (`cabecao-node history NOTE` lists them), or edit the note.")
		}
		lines := row.RevertLines()
		if row.IsEdit() {
			lines = nil
			for _, change := range p.Reconciler.NoteDiff(p.Graph.Before(row.Commit), row.Tree) {
				lines = append(lines, "revert: edit: "+change.Path)
			}
		}
		plan.Targets = append(plan.Targets, row.Commit)
		plan.Message.Changes = append(plan.Message.Changes, lines...)
		plan.Message.Reverts = append(plan.Message.Reverts, row.ID())
		if p.Caller.IsPerson() {
			plan.Ask = choice == Choice{} && row.Machine != "" && row.Machine != p.Writer.Machine
		} else {
			plan.Ask = plan.Ask || !exact || !row.ByAgent()
		}
	}
	if len(plan.Message.Changes) == 0 {
		plan.Message.Changes = []string{"revert: edit"}
	}
	if slices.ContainsFunc(plan.Targets, (*oplog.Commit).IsUndo) {
		p.Graph.ReadChain(p.Head, plan.Targets)
	}
	return plan, nil
}

// choose finds the standing operations that were meant, newest first, and whether they were named in full.
func (p Planner) choose(choice Choice) (rows []oplog.Row, exact bool, err error) {
	switch {
	case choice.Op != "" && choice.Session != "":
		return nil, false, refusal.New(refusal.Usage, "give an operation or a session, not both")
	case choice.Op != "":
		rows, exact, err = p.matching("operation", choice.Op, idOf)
	case choice.Session != "":
		rows, exact, err = p.matching("session", choice.Session, sessionOf)
	default:
		for row := range p.Graph.Rows(p.Head) {
			if row.IsOperation() && row.UndoneBy == "" && (p.Caller.IsPerson() || row.ByAgent() && row.Machine == p.Writer.Machine) {
				return []oplog.Row{row}, true, nil
			}
		}
		return nil, false, refusal.New(refusal.NothingToUndo, "there is no operation to undo").
			Try("Edits made outside Cabeção are listed by `cabecao-node undo --list --edits`.")
	}
	if err != nil {
		return nil, false, err
	}
	newest := rows[0]
	if rows = slices.DeleteFunc(rows, func(row oplog.Row) bool { return row.UndoneBy != "" }); len(rows) == 0 {
		return nil, false, refusal.New(refusal.AlreadyUndone, "%s is already undone, by %s", choice.Op+choice.Session, newest.UndoneBy).
			Try("To redo it, run: cabecao-node undo --op %s", newest.UndoneBy)
	}
	return rows, exact, nil
}

func isHex(text string) bool { return strings.Trim(strings.ToLower(text), "0123456789abcdef") == "" }

func idOf(row oplog.Row) string { return string(row.ID()) }

func sessionOf(row oplog.Row) string {
	if !row.IsOperation() {
		return ""
	}
	return row.Session
}

// matching lists the rows whose key is the given id, or is the only one that starts with it.
func (p Planner) matching(what, given string, key func(oplog.Row) string) (rows []oplog.Row, exact bool, err error) {
	if len(given) < shortestPrefix || len(given) > 200 || strings.ContainsFunc(given, func(r rune) bool { return r <= ' ' }) {
		return nil, false, refusal.New(refusal.InvalidArgument, "%.80q is not an id, or the first %d or more characters of one", given, shortestPrefix).Try(seeList)
	}
	candidates := p.Graph.Mentioning(p.Head, given, what == "operation" && len(given) >= idLength)
	if isHex(given) && what == "operation" {
		candidates = p.Graph.Rows(p.Head) // a commit made with plain git is named by its hash, which no message holds
	}
	var keys []string
	for row := range candidates {
		k := key(row)
		if len(k) < len(given) || !strings.EqualFold(k[:len(given)], given) {
			continue
		}
		if rows = append(rows, row); !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
		if what == "operation" && len(k) == len(given) {
			break
		}
	}
	if i := slices.IndexFunc(keys, func(k string) bool { return len(k) == len(given) }); i >= 0 {
		return slices.DeleteFunc(rows, func(row oplog.Row) bool { return key(row) != keys[i] }), true, nil
	}
	switch len(keys) {
	case 0:
		return nil, false, refusal.New(refusal.NotFound, "no %s has the id %s", what, given).Try(seeList)
	case 1:
		return rows, false, nil
	}
	return nil, false, refusal.New(refusal.InvalidArgument, "%s is ambiguous: it is the start of %s", given, problem.Some(keys)).Try("Give more of the id.")
}

// Session lists all the operations of one session, newest first.
func (p Planner) Session(given string) ([]oplog.Row, error) {
	rows, _, err := p.matching("session", given, sessionOf)
	return rows, err
}

// Operation finds one operation or edit.
func (p Planner) Operation(given string) (oplog.Row, error) {
	rows, _, err := p.matching("operation", given, idOf)
	if err != nil {
		return oplog.Row{}, err
	}
	return rows[0], nil
}
