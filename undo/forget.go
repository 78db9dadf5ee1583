package undo

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/oklog/ulid/v2"
	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

const longestReason = 500

// Note finds a file by its path, or a note by any spelling of its path's accents or by the ULID in its id field.
func (p Planner) Note(given string) (string, error) {
	if p.Graph.Entry(p.tree(), given).Mode.IsFile() {
		return given, nil
	}
	var names []string
	for _, file := range p.Graph.Diff(object.Hash{}, p.tree()) {
		if _, isCopy := note.CopyOf(file.Path); file.To.Mode.IsFile() && note.IsMarkdown(file.Path) && !isCopy {
			names = append(names, file.Path)
		}
	}
	if id, err := ulid.ParseStrict(strings.TrimSpace(given)); err == nil {
		names = p.withID(names, id.String())
	} else {
		wanted := norm.NFC.String(given)
		names = slices.DeleteFunc(names, func(name string) bool { return norm.NFC.String(name) != wanted })
	}
	switch len(names) {
	case 0:
		return "", refusal.New(refusal.NotFound, "no committed note has the path or id %.200q", given).
			Try("Give its path in the brain. For a note that was just saved, run `cabecao-node sync` first.")
	case 1:
		return names[0], nil
	}
	return "", refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits %s", given, problem.Some(names)).
		Try("Give the note's path.")
}

// withID returns the notes that have that id. It asks for them all before it fails, so that filters that run in
// the background have done them all by the next try.
func (p Planner) withID(names []string, id string) (found []string) {
	var failure error
	brain := p.Writer.Config(p.tree())
	for _, name := range names {
		if !brain.IsNote(name) {
			continue
		}
		text, err := p.content(name)
		if !errors.Is(err, object.ErrFilter) {
			failure = cmp.Or(failure, err)
		}
		// Parsing YAML costs far more than this search.
		if bytes.Contains(bytes.ToUpper(note.FrontMatter(text)), []byte(id)) && strings.EqualFold(note.Parse(text).ID, id) {
			found = append(found, name)
		}
	}
	abort.If(failure)
	return found
}

// content is Graph.Content at the head, for a caller that handles a failure itself.
func (p Planner) content(name string) (text []byte, err error) {
	defer abort.Catch(&err)
	return p.Graph.Content(p.tree(), name), nil
}

// Forget plans moving a note to the archive, and returns its path there.
func (p Planner) Forget(given, reason string) (Plan, string, error) {
	reason = oplog.OneLine(reason)
	if utf8.RuneCountInString(reason) > longestReason {
		return Plan{}, "", refusal.New(refusal.InvalidArgument, "the reason is longer than %d characters", longestReason)
	}
	if err := p.checkSupplied("reason", reason); err != nil {
		return Plan{}, "", err
	}
	name, err := p.Note(given)
	if err != nil {
		return Plan{}, "", err
	}
	target := p.archivePath(name)
	if err := p.checkForgettable(name, target); err != nil {
		return Plan{}, "", err
	}
	text, err := p.content(name)
	if errors.Is(err, object.ErrFilter) {
		return Plan{}, "", refusal.New(refusal.Conflict, "%s cannot be read here: %v", name, err).
			Try("Nothing was changed. Set up its filter, as with `git-crypt unlock`, or forget it on another machine.")
	}
	abort.If(err)
	reason = cmp.Or(reason, p.Writer.Config(p.tree()).Say("sem motivo informado", "no reason given"))
	archived := p.Writer.File(p.tree(), target, note.Forget(text, reason, p.Writer.Now()))
	archived.Mode = p.Graph.Entry(p.tree(), name).Mode
	line := p.lineIn(p.tree(), "archive", name)
	plan := p.plan(p.logged(p.Writer.Edit(p.tree(), map[string]object.Entry{name: {}, target: archived}), line),
		"Forget "+oplog.OneLine(name)+" on every machine. It moves to the archive, and `undo` brings it back.", line)
	plan.Ask = true
	return plan, target, nil
}

// checkForgettable refuses what is not a note, and a move that would take a note out of its filter.
func (p Planner) checkForgettable(name, target string) error {
	brain := p.Writer.Config(p.tree())
	_, isCopy := note.CopyOf(name)
	switch filter := p.filter(p.tree(), name); {
	case strings.HasPrefix(name, note.Archive+"/"):
		return refusal.New(refusal.InvalidArgument, "%s is already in the archive", name)
	case !brain.IsNote(name):
		return refusal.New(refusal.InvalidArgument, "%s is not a note", name).
			Try("A note is a .md file, not hidden and not generated, under: %s", strings.Join(brain.NoteDirs, ", "))
	case isCopy && !p.Caller.IsPerson():
		return refusal.New(refusal.InvalidArgument, "%s is a conflict copy", name).
			Try("Settle it with `cabecao-node conflicts resolve`.")
	case filter != "" && filter != p.filter(p.tree(), target):
		return refusal.New(refusal.InvalidArgument, "%s goes through the filter %q, and in the archive it would not", name, filter).
			Try("Nothing was changed. Add `%s/** filter=%s` to .gitattributes, run `git add --renormalize %[1]s` if "+
				"that folder exists and `cabecao-node sync`, then try again.", note.Archive, filter)
	}
	return nil
}

// archivePath is a name in the archive that is free on every file system.
func (p Planner) archivePath(name string) string {
	taken := map[string]bool{}
	if folder := p.Graph.Entry(p.tree(), note.Archive); folder.Mode == object.Dir {
		for _, entry := range abort.Must(object.ReadTree(p.Graph.Store, folder.Hash)) {
			taken[note.Fold(entry.Name)] = true
		}
	}
	base, ext := path.Base(name), path.Ext(name)
	stem := strings.TrimSuffix(base, ext)
	for n := 2; taken[note.Fold(base)]; n++ {
		base = fmt.Sprintf("%s-%d%s", stem, n, ext)
	}
	return note.Archive + "/" + base
}
