package undo

import (
	"cmp"
	"path"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/secrets"
	"cabecao-node/oplog"
)

func (p Planner) filter(tree object.Hash, name string) string {
	return abort.Must(p.Graph.Contents.Filter(tree, name))
}

// lineIn is the body line for a change to a file that the tree holds. No filter encrypts a commit's message,
// so it tells nothing of what a filtered note says.
func (p Planner) lineIn(tree object.Hash, action, name string) string {
	if !note.IsMarkdown(name) || !p.Graph.Entry(tree, name).Mode.IsFile() {
		return action + ": " + name
	}
	var meta note.Meta
	if p.filter(tree, name) == "" {
		meta = note.Parse(p.Graph.Content(tree, name))
	}
	title := cmp.Or(oplog.OneLine(meta.Title), strings.TrimSuffix(path.Base(name), path.Ext(name)))
	return strings.TrimSpace(action+" "+meta.Type) + ": " + title
}

// logged returns the tree with those lines in the journal, if the brain has one.
func (p Planner) logged(tree object.Hash, lines ...string) object.Hash {
	if p.Writer.Config(tree).Plain {
		return tree
	}
	return p.journal(tree, lines)
}

// checkSupplied refuses an agent's text that holds a secret, whatever marker the agent puts beside it.
func (p Planner) checkSupplied(what, text string) error {
	found := secrets.ScanUnmarked("", []byte(text), nil)
	if p.Caller.IsPerson() || len(found) == 0 {
		return nil
	}
	return refusal.New(refusal.Secret, "the %s holds what looks like a secret (%s)", what, found[0].Rule).
		Try("Nothing was changed. Take it out: in an agent's text, cabecao:allow-secret counts for nothing.")
}

// Record plans one operation that holds those changes to files.
func (p Planner) Record(changes []object.Change, session string) (Plan, error) {
	if len(session) > 200 || strings.ContainsFunc(session, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Plan{}, refusal.New(refusal.InvalidArgument,
			"%.80q is not a session id: use letters and digits, such as a ULID", session)
	}
	edits := map[string]object.Entry{}
	for _, change := range changes {
		edits[change.Path] = change.To
	}
	tree := p.Writer.Edit(p.tree(), edits)
	var lines []string
	for _, change := range changes {
		switch {
		case !change.From.Exists():
			lines = append(lines, p.lineIn(tree, "add", change.Path))
		case change.To.Exists():
			lines = append(lines, p.lineIn(tree, "update", change.Path))
		default:
			lines = append(lines, p.lineIn(p.tree(), "archive", change.Path))
		}
	}
	plan := p.plan(p.logged(tree, lines...), "", lines...)
	plan.Message.Session = session
	return plan, nil
}
