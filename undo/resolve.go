package undo

import (
	"path"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

// Keep is which text a note has once its conflict is resolved.
type Keep string

// The ways to resolve a conflict.
const (
	KeepNote Keep = "note"
	KeepCopy Keep = "copy"
	KeepBoth Keep = "both"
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

// Conflict is a conflict copy, and the note that it was made of.
type Conflict struct{ Path, Copy string }

// Sides gives a conflict's three versions: the one that both grew from, or nil if the history does not tell, the
// note's and the copy's. A copy holds the note's blob as it was, so it is read through the note's filter.
func (p Planner) Sides(name, copy string) (base, own, other []byte) {
	if entry := p.Graph.Entry(p.tree(), copy); entry.Mode.IsFile() {
		other = abort.Must(p.Graph.Contents.Read(p.tree(), name, entry.Hash))
	}
	if maker := p.Reconciler.Files().Author(p.Head, copy); len(maker.Parents) == 2 {
		if bases := p.Graph.Bases(maker.Parents[:1], maker.Parents[1:]); len(bases) > 0 {
			base = p.Graph.Content(p.Graph.Get(bases[len(bases)-1]).Tree, name)
		}
	}
	return base, p.Graph.Content(p.tree(), name), other
}

// Joinable is Sides for joining the two. The copy's text then lacks what has been taken out of the note since the
// conflict: the merge had given the note the copy's other changes, and nobody wants a removed one back.
func (p Planner) Joinable(name, copy string) (base, own, other []byte) {
	base, own, other = p.Sides(name, copy)
	if then := p.Graph.Content(p.Reconciler.Files().Author(p.Head, copy).Tree, name); base != nil && then != nil {
		if since, _ := merge.Text(name, then, other, own); since != nil && own != nil {
			other = since
		}
	}
	return base, own, other
}

// Resolve plans the one operation that gives a note the chosen text and removes its conflict copy.
func (p Planner) Resolve(name, copy string, r Resolution) (Plan, error) {
	if r.Seen != "" && r.Seen != p.Versions(name, copy) {
		return Plan{}, refusal.New(refusal.Conflict, "%s or its copy has changed since you looked", name).
			Try("Nothing was changed. Look at them again.")
	}
	return p.resolve([]Conflict{{name, copy}}, r)
}

// ResolveAll plans one operation that resolves all the conflicts in the same way.
func (p Planner) ResolveAll(conflicts []Conflict, keep Keep) (Plan, error) {
	if keep == KeepText {
		return Plan{}, refusal.New(refusal.InvalidArgument, "a text resolves one conflict, not all of them")
	}
	copies := map[string]string{}
	for _, c := range conflicts {
		if other := copies[c.Path]; other != "" && keep == KeepCopy {
			return Plan{}, refusal.New(refusal.InvalidArgument, "%s has several copies: %s and %s", c.Path, other, c.Copy).
				Try("Nothing was changed. Resolve that note first, by the name of the copy to keep.")
		}
		copies[c.Path] = c.Copy
	}
	return p.resolve(conflicts, Resolution{Keep: keep})
}

func (p Planner) resolve(conflicts []Conflict, r Resolution) (Plan, error) {
	how := map[Keep]string{KeepNote: "the note stays as it is", KeepCopy: "the copy's text replaces the note's",
		KeepBoth: "the note gets the text of both", KeepText: "a new text replaces the note's"}[r.Keep]
	if how == "" {
		return Plan{}, refusal.New(refusal.InvalidArgument, "%.40q is not something to keep", r.Keep).
			Try("Keep the note, the copy or both, or give a text.")
	}
	if err := p.checkSupplied("text", r.Text); err != nil || len(conflicts) == 0 {
		return p.plan(p.tree(), ""), err
	}
	tree, brain := p.tree(), p.Writer.Config(p.tree())
	var names, lines, resolved []string
	for _, c := range conflicts {
		kept, err := p.kept(tree, c, r)
		if err == nil && kept != p.Graph.Entry(tree, c.Path) {
			err = p.checkWritable(c.Path, kept)
		}
		if err != nil {
			return Plan{}, err
		}
		edits, line := map[string]object.Entry{c.Copy: {}}, "update: "+c.Copy
		if kept.Exists() && kept.Mode != object.Dir {
			edits[c.Path] = kept
		}
		if tree = p.Writer.Edit(tree, edits); kept.Exists() {
			line = p.lineIn(tree, "update", c.Path)
		}
		names, lines = append(names, c.Path), append(lines, line)
		resolved = append(resolved, brain.Say("- conflito resolvido: ", "- conflict resolved: ")+c.Copy)
	}
	title := "Resolve the conflict in " + oplog.OneLine(problem.Some(names)) + " on every machine: " + how +
		", and the copy is removed. `undo` brings both back."
	plan := p.plan(p.logged(tree, lines...), title, append(lines, resolved...)...)
	plan.Ask = !p.Caller.IsPerson()
	return plan, nil
}

// kept is what the note becomes, from what the tree holds.
func (p Planner) kept(tree object.Hash, c Conflict, r Resolution) (object.Entry, error) {
	current, other, text := p.Graph.Entry(tree, c.Path), p.Graph.Entry(tree, c.Copy), []byte(r.Text)
	switch {
	case r.Keep == KeepNote:
		return current, nil
	case r.Keep == KeepCopy || r.Keep == KeepBoth && !current.Exists():
		if !other.Mode.IsFile() || p.filter(tree, c.Path) == p.filter(tree, c.Copy) {
			return other, nil
		}
		_, _, text = p.Sides(c.Path, c.Copy)
	case r.Keep == KeepBoth:
		base, _, theirs := p.Joinable(c.Path, c.Copy)
		text = merge.Both(c.Path, base, p.Graph.Content(tree, c.Path), theirs)
		if text == nil || !current.Mode.IsFile() || !other.Mode.IsFile() {
			return object.Entry{}, refusal.New(refusal.Conflict, "%s is not text, so it cannot hold both versions", c.Path).
				Try("Nothing was changed. Keep the note or the copy, or rename the copy to keep both files.")
		}
	}
	kept := p.Writer.File(tree, c.Path, text)
	if current.Mode.IsFile() {
		kept.Mode = current.Mode
	}
	return kept, nil
}

// carry gives the entry that a file of some tree has at another path of the head, whose filter may differ.
func (p Planner) carry(tree object.Hash, from string, entry object.Entry, to string) object.Entry {
	if entry.Mode.IsFile() && p.filter(tree, from) != p.filter(p.tree(), to) {
		entry.Hash = p.Writer.File(p.tree(), to, p.Graph.Content(tree, from)).Hash
	}
	return entry
}

// checkWritable refuses a file that would take the place of other files, or break the brain.
func (p Planner) checkWritable(name string, entry object.Entry) error {
	blocked := note.Unsafe(name) || note.IsLocalOnly(name) || p.Graph.Entry(p.tree(), name).Mode == object.Dir
	for dir := path.Dir(name); !blocked && dir != "."; dir = path.Dir(dir) {
		above := p.Graph.Entry(p.tree(), dir)
		blocked = above.Exists() && above.Mode != object.Dir
	}
	if blocked {
		return refusal.New(refusal.Conflict, "%q cannot be a file here", name).
			Try("Nothing was changed. Rename the copy to keep it.")
	}
	if config.IsFile(name) {
		if err := p.Writer.ConfigError(p.Writer.Edit(p.tree(), map[string]object.Entry{name: entry})); err != nil {
			return refusal.New(refusal.BadConfig, "%v", err).
				Try("Nothing was changed. Keep the other version, or mend this one.")
		}
	}
	return nil
}
