package undo

import (
	"path"

	"cabecao-node/internal/config"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

// Keep is which text a note has once its conflict is resolved.
type Keep string

// The ways to resolve a conflict.
const (
	KeepNote Keep = "note"
	KeepCopy Keep = "copy"
	KeepText Keep = "text"
)

// Resolution settles one conflict copy.
type Resolution struct {
	Keep Keep `json:"keep"`
	// Text is the note's new content, with KeepText.
	Text string `json:"text"`
	// Seen, if set, is the Versions that the choice was made on.
	Seen string `json:"seen"`
}

// Versions names the contents that a note and its copy have now.
func (p Planner) Versions(name, copy string) string {
	return p.Graph.Entry(p.tree(), name).Hash.String() + "-" + p.Graph.Entry(p.tree(), copy).Hash.String()
}

// Resolve plans the one operation that gives a note the chosen text and removes its conflict copy.
func (p Planner) Resolve(name, copy string, r Resolution) (Plan, error) {
	if r.Seen != "" && r.Seen != p.Versions(name, copy) {
		return Plan{}, refusal.New(refusal.Conflict, "%s or its copy has changed since you looked", name).Try("Nothing was changed. Look at them again.")
	}
	current, other := p.Graph.Entry(p.tree(), name), p.Graph.Entry(p.tree(), copy)
	kept, how := current, "the note stays as it is"
	switch r.Keep {
	case KeepNote:
	case KeepCopy:
		kept, how = other, "the copy's text replaces the note's"
	case KeepText:
		if kept, how = p.Writer.File(p.tree(), name, []byte(r.Text)), "a new text replaces the note's"; current.Mode.IsFile() {
			kept.Mode = current.Mode
		}
	default:
		return Plan{}, refusal.New(refusal.InvalidArgument, "%.40q is not something to keep", r.Keep).Try("Keep the note or the copy, or give a text.")
	}
	edits, line := map[string]object.Entry{copy: {}}, "update: "+copy
	if kept != current {
		if err := p.checkWritable(name, kept); err != nil {
			return Plan{}, err
		}
		edits[name] = kept
	}
	if kept.Exists() {
		line = p.line("update", name, kept)
	}
	plan := p.plan(p.journal(p.Writer.Edit(p.tree(), edits), []string{line}),
		"Resolve the conflict in "+oplog.OneLine(name)+" on every machine: "+how+", and the copy is removed. `undo` brings both back.",
		line, "- conflito resolvido: "+copy)
	plan.Ask = !p.Caller.IsPerson()
	return plan, nil
}

// checkWritable refuses a file that would take the place of other files, or break the brain.
func (p Planner) checkWritable(name string, entry object.Entry) error {
	blocked := note.Unsafe(name) || note.IsLocalOnly(name) || p.Graph.Entry(p.tree(), name).Mode == object.Dir
	for dir := path.Dir(name); !blocked && dir != "."; dir = path.Dir(dir) {
		above := p.Graph.Entry(p.tree(), dir)
		blocked = above.Exists() && above.Mode != object.Dir
	}
	if blocked {
		return refusal.New(refusal.Conflict, "%q cannot be a file here", name).Try("Nothing was changed. Rename the copy to keep it.")
	}
	if name == config.FileName {
		if _, err := config.Parse(p.read(entry)); err != nil {
			return refusal.New(refusal.BadConfig, "%v", err).Try("Nothing was changed. Keep the other version, or mend this one.")
		}
	}
	return nil
}
