package undo

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"
	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

const (
	archive       = "memory/_archive"
	longestReason = 500
)

func isMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

func (p Planner) read(entry object.Entry) []byte {
	data, err := object.ReadBlob(p.Graph.Store, entry.Hash)
	abort.If(err)
	return data
}

// line is the body line for a change to one file.
func (p Planner) line(action, name string, entry object.Entry) string {
	if !isMarkdown(name) || !entry.Mode.IsFile() {
		return action + ": " + name
	}
	meta := note.Parse(p.read(entry))
	title := cmp.Or(oplog.OneLine(meta.Title), strings.TrimSuffix(path.Base(name), path.Ext(name)))
	return strings.TrimSpace(action+" "+meta.Type) + ": " + title
}

// Note finds a note by its path, in any spelling of its accents, or by the ULID in its id field.
func (p Planner) Note(given string) (string, error) {
	if p.Graph.Entry(p.tree(), given).Mode.IsFile() {
		return given, nil
	}
	_, notID := ulid.ParseStrict(given)
	var found []string
	for _, file := range p.Graph.Diff(object.Hash{}, p.tree()) {
		if _, isCopy := note.CopyOf(file.Path); !file.To.Mode.IsFile() || !isMarkdown(file.Path) || isCopy {
			continue
		}
		if norm.NFC.String(file.Path) == norm.NFC.String(given) || notID == nil && strings.EqualFold(note.Parse(p.read(file.To)).ID, given) {
			found = append(found, file.Path)
		}
	}
	switch len(found) {
	case 0:
		return "", refusal.New(refusal.NotFound, "no committed note has the path or id %.200q", given).
			Try("Give its path in the brain. For a note that was just saved, run `cabecao-node sync` first.")
	case 1:
		return found[0], nil
	}
	return "", refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits %s", given, problem.Some(found)).Try("Give the note's path.")
}

// Forget plans moving a note to the archive, and returns its path there.
func (p Planner) Forget(given, reason string) (Plan, string, error) {
	if utf8.RuneCountInString(reason) > longestReason {
		return Plan{}, "", refusal.New(refusal.InvalidArgument, "the reason is longer than %d characters", longestReason)
	}
	name, err := p.Note(given)
	if err != nil {
		return Plan{}, "", err
	}
	if strings.HasPrefix(name, archive+"/") {
		return Plan{}, "", refusal.New(refusal.InvalidArgument, "%s is already in the archive", name)
	}
	if !isMarkdown(name) || name == config.Journal || name == p.Writer.Config(p.tree()).IndexMd {
		return Plan{}, "", refusal.New(refusal.InvalidArgument, "%s is not a note", name)
	}
	var neighbours []object.Named
	if folder := p.Graph.Entry(p.tree(), archive); folder.Mode == object.Dir {
		neighbours, err = object.ReadTree(p.Graph.Store, folder.Hash)
		abort.If(err)
	}
	base := path.Base(name)
	for n := 2; slices.ContainsFunc(neighbours, func(e object.Named) bool { return note.Fold(e.Name) == note.Fold(base) }); n++ {
		base = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path.Base(name), path.Ext(name)), n, path.Ext(name))
	}
	entry, target := p.Graph.Entry(p.tree(), name), archive+"/"+base
	line := p.line("archive", name, entry)
	entry.Hash = p.Writer.File(p.tree(), target, note.Forget(p.read(entry), cmp.Or(reason, "sem motivo informado"), p.Writer.Now())).Hash
	plan := p.plan(p.journal(p.Writer.Edit(p.tree(), map[string]object.Entry{name: {}, target: entry}), []string{line}),
		"Forget "+oplog.OneLine(name)+" on every machine. It moves to the archive, and `undo` brings it back.", line)
	plan.Ask = true
	return plan, target, nil
}

// Record plans one operation that holds those changes to files.
func (p Planner) Record(changes []object.Change, session string) (Plan, error) {
	if len(session) > 200 || strings.ContainsFunc(session, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return Plan{}, refusal.New(refusal.InvalidArgument, "%.80q is not a session id: use letters and digits, such as a ULID", session)
	}
	edits := map[string]object.Entry{}
	var lines []string
	for _, change := range changes {
		switch edits[change.Path] = change.To; {
		case !change.From.Exists():
			lines = append(lines, p.line("add", change.Path, change.To))
		case change.To.Exists():
			lines = append(lines, p.line("update", change.Path, change.To))
		default:
			lines = append(lines, p.line("archive", change.Path, change.From))
		}
	}
	plan := p.plan(p.journal(p.Writer.Edit(p.tree(), edits), lines), "", lines...)
	plan.Message.Session = session
	return plan, nil
}
