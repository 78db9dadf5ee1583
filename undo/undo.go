package undo

import (
	"cmp"
	"fmt"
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
	rows, ask, err := p.choose(choice)
	if err != nil {
		return Plan{}, err
	}
	return p.undo(choice, rows, ask)
}

// UndoEach is Undo for one or more operations or edits, given newest first, such as a run of typing. It leaves
// out those that are undone, unless all are.
func (p Planner) UndoEach(ids []string, anyway bool) (Plan, error) {
	var rows []oplog.Row
	var ask bool
	var undone error
	for _, id := range ids {
		one, asks, err := p.choose(Choice{Op: id})
		switch {
		case refusal.Is(err, refusal.AlreadyUndone):
			undone = err
		case err != nil:
			return Plan{}, err
		case !slices.ContainsFunc(rows, func(row oplog.Row) bool { return row.ID() == one[0].ID() }):
			rows, ask = append(rows, one[0]), ask || asks
		}
	}
	if len(rows) == 0 {
		return Plan{}, undone
	}
	return p.undo(Choice{Op: string(rows[0].ID()), Anyway: anyway}, rows, ask)
}

func (p Planner) undo(choice Choice, rows []oplog.Row, ask bool) (Plan, error) {
	plan := p.plan(p.tree(), "Undo "+problem.Count(len(rows), "operation")+":")
	for _, row := range rows {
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
	}
	if len(plan.Message.Changes) == 0 {
		plan.Message.Changes = []string{"revert: edit"}
	}
	undoing := p.Reconciler.Files().TakeBack(p.Head, plan.Targets)
	if rows[0].UndoneBy != "" && !undoing.Flips {
		return Plan{}, p.alreadyUndone(choice, rows[0])
	}
	if plan.Tree, plan.Ask = undoing.Tree, ask; choice.Op+choice.Session == "" && p.Caller.IsPerson() {
		if edit := p.newestChange(); edit.IsEdit() {
			plan.Ask = true
			plan.Title = fmt.Sprintf("The newest change is an edit, %s. It stays; `cabecao-node undo --op %s` takes it back.\n%s",
				Describe(edit), edit.ID(), plan.Title)
		}
	}
	if len(undoing.Clashes) == 0 {
		return plan, nil
	}
	later := make([]string, len(undoing.Blockers))
	for i, commit := range undoing.Blockers {
		later[i] = string(commit.ID()) + " " + Describe(commit)
	}
	if !choice.Anyway {
		return Plan{}, refusal.New(refusal.Conflict, "%s cannot be undone: later changes to %s are in the way%s",
			cmp.Or(choice.Session, string(rows[0].ID())), problem.Some(undoing.Clashes), Indented(later)).
			Try("Nothing was changed. Undo those first, or add --anyway to put what clashes back as it was before.")
	}
	plan.Ask, plan.Preview = true, undoing.Clashes
	plan.Title = "These later changes lose what clashes, until you redo:" + Indented(later) + "\n" + plan.Title
	return plan, nil
}

// newestChange is the newest operation or edit that stands. It is nil in a brain that has none.
func (p Planner) newestChange() (commit *oplog.Commit) {
	for row := range p.Graph.Rows(p.Head) {
		if commit = row.Commit; row.UndoneBy == "" {
			break
		}
	}
	return commit
}

// choose finds the operations that were meant, newest first, and whether the caller must agree to that.
func (p Planner) choose(choice Choice) (rows []oplog.Row, ask bool, err error) {
	person, exact := p.Caller.IsPerson(), false
	switch {
	case choice.Op != "" && choice.Session != "":
		return nil, false, refusal.New(refusal.Usage, "give an operation or a session, not both")
	case choice.Op != "":
		rows, exact, err = p.matching("operation", choice.Op, idOf)
	case choice.Session != "":
		rows, exact, err = p.matching("session", choice.Session, sessionOf)
	default:
		for row := range p.Graph.Rows(p.Head) {
			own := row.Machine == p.Writer.Machine
			if row.IsOperation() && row.UndoneBy == "" && (person || row.ByAgent() && own) {
				return []oplog.Row{row}, !own && row.Machine != "", nil
			}
		}
		nothing := refusal.New(refusal.NothingToUndo, "there is no operation to undo")
		if edit := p.newestChange(); edit != nil && edit.IsEdit() && person {
			return nil, false, nothing.Try("The newest change is an edit, %s. To take it back: cabecao-node undo %s",
				Describe(edit), edit.ID())
		}
		return nil, false, nothing.Try("`cabecao-node history` lists the edits too, and `undo ID` takes one back.")
	}
	if err != nil {
		return nil, false, err
	}
	byPerson := func(row oplog.Row) bool { return !row.ByAgent() }
	if choice.Session != "" && exact && !person {
		if rows = slices.DeleteFunc(rows, byPerson); len(rows) == 0 {
			return nil, false, refusal.New(refusal.NothingToUndo, "no agent made an operation in the session %s", choice.Session).
				Try("The person's operations are undone one by one, with --op and their agreement.")
		}
	}
	// An undo that the node counted as one with its double can still be redone by its own id.
	newest := rows[0]
	if by := p.Graph.At(p.Head).UndoneBy(newest.ID()); choice.Op == "" || !newest.IsUndo() || by == nil || by.IsUndo() {
		rows = slices.DeleteFunc(rows, func(row oplog.Row) bool { return row.UndoneBy != "" })
	}
	if len(rows) == 0 {
		return nil, false, p.alreadyUndone(choice, newest)
	}
	return rows, !person && (!exact || slices.ContainsFunc(rows, byPerson)), nil
}

func (p Planner) alreadyUndone(choice Choice, row oplog.Row) error {
	list, by := p.Graph.At(p.Head), row.UndoneBy
	for _, namer := range list.Namers(row.ID()) {
		if namer.IsUndo() && list.Undo(row.UndoneBy) == nil { // the node's own commits cannot be undone
			by = namer.Op
		}
	}
	refused := refusal.New(refusal.AlreadyUndone, "%s is already undone, by %s", choice.Op+choice.Session, by)
	if list.Undo(by) == nil {
		return refused.Try(seeList)
	}
	return refused.Try("To redo it, run: cabecao-node undo --op %s", by)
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
	notAnID := refusal.New(refusal.InvalidArgument, "%.80q is not an id, or the first %d or more characters of one",
		given, shortestPrefix).Try(seeList)
	short := len(given) < shortestPrefix // whoever records a session names it, so a whole one may be this short
	if given == "" || short && what != "session" || len(given) > 200 ||
		strings.ContainsFunc(given, func(r rune) bool { return r <= ' ' }) {
		return nil, false, notAnID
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
	if short {
		return nil, false, notAnID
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
