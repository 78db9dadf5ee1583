package undo

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/problem"
	"cabecao-node/oplog"
	"cabecao-node/oplog/history"
	"cabecao-node/oplog/reconcile"
)

// Planner plans changes on top of one head, for one caller. It fails as its graph does.
type Planner struct {
	Graph      *oplog.Graph
	Writer     *oplog.Writer
	Reconciler *reconcile.Reconciler
	Head       object.Hash
	Caller     Caller
}

// Plan is one commit to make.
type Plan struct {
	// Parent is the head, unless the commit folds a consolidation.
	Parent  object.Hash
	Tree    object.Hash
	Message oplog.Message
	// Targets are the operations that it undoes.
	Targets []*oplog.Commit
	// Title says what it does, to the person; Ask means that they must agree first.
	Title string
	Ask   bool
	// Preview lists the notes whose changes are shown with the question.
	Preview []string
}

func (p Planner) plan(tree object.Hash, title string, changes ...string) Plan {
	return Plan{Parent: p.Head, Tree: tree, Title: title, Message: oplog.Message{Changes: changes, Client: p.Caller.Client}}
}

func (p Planner) tree() object.Hash { return p.Graph.Get(p.Head).Tree }

// Notes lists what the plan changes, without the catalog and the journal.
func (p Planner) Notes(plan Plan) []object.Change { return p.Reconciler.NoteDiff(p.tree(), plan.Tree) }

// Question is what the caller is asked before the plan is carried out.
func (p Planner) Question(plan Plan) Question {
	var summary, binding strings.Builder
	summary.WriteString(plan.Title)
	fmt.Fprintln(&binding, plan.Message.Changes, plan.Message.Reverts, plan.Message.Restores)
	rows := make([]string, len(plan.Targets))
	for i, target := range plan.Targets {
		rows[i] = Describe(target)
	}
	summary.WriteString(Indented(rows))
	notes := p.Notes(plan)
	rows = make([]string, len(notes))
	for i, change := range notes {
		rows[i] = verb(change) + " " + oplog.OneLine(change.Path)
		fmt.Fprintln(&binding, change)
	}
	summary.WriteString("\nThat changes " + problem.Count(len(notes), "file") + "." + Indented(rows))
	for _, change := range notes {
		if slices.Contains(plan.Preview, change.Path) {
			summary.WriteString(p.preview(change, plan.Tree))
		}
	}
	return Question{summary.String(), binding.String()}
}

// preview is a change to a note as a unified diff, without what a terminal would act on.
func (p Planner) preview(change object.Change, tree object.Hash) string {
	const longest = 200
	version := func(tree object.Hash, entry object.Entry) patch.Version {
		return patch.Version{Exists: entry.Exists(), Text: string(p.Graph.Comparable(tree, change.Path, entry))}
	}
	before, after := version(p.tree(), change.From), version(tree, change.To)
	if text := before.Text + after.Text; len(text) > 1<<20 || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return ""
	}
	diff := patch.Compare(change.Path, change.Path, before, after).Diff
	var lines []string
	for line := range strings.Lines(diff) {
		lines = append(lines, line[:1]+oplog.OneLine(line[1:]))
	}
	if len(lines) > longest {
		lines = append(lines[:longest], fmt.Sprintf("and %d more lines", len(lines)-longest))
	}
	return "\n\n" + strings.Join(lines, "\n")
}

func verb(c object.Change) string {
	switch {
	case !c.From.Exists():
		return "add   "
	case !c.To.Exists():
		return "remove"
	}
	return "change"
}

// Indented puts each of the first rows on a line of its own, and counts the rest.
func Indented(rows []string) string {
	const shown = 20
	if len(rows) > shown {
		rows = append(slices.Clone(rows[:shown]), fmt.Sprintf("and %d more", len(rows)-shown))
	}
	if len(rows) == 0 {
		return ""
	}
	return "\n  " + strings.Join(rows, "\n  ")
}

// Describe is a commit on one line.
func Describe(c *oplog.Commit) string {
	what := c.Subject
	if len(c.Changes) > 0 {
		what = history.English(c.Changes[0])
	}
	return oplog.OneLine(fmt.Sprintf("%s (%s, %s)", what, c.Writer(), c.Author.When.Local().Format("2006-01-02 15:04")))
}

// journal returns the tree with a line in the journal for each change.
func (p Planner) journal(tree object.Hash, changes []string) object.Hash {
	text := p.Graph.Content(tree, config.Journal)
	ending := "\n"
	if strings.HasSuffix(string(text[max(0, len(text)-2):]), "\r\n") {
		ending = "\r\n"
	}
	text = slices.Clip(text)
	if len(text) == 0 {
		text = []byte("# Diário\n\n")
	} else if text[len(text)-1] != '\n' {
		text = append(text, ending...)
	}
	for _, change := range changes {
		text = fmt.Appendf(text, "- %s · %s%s", p.Writer.Now().Format("2006-01-02"), oplog.OneLine(change), ending)
	}
	return p.Writer.Edit(tree, map[string]object.Entry{config.Journal: p.Writer.File(tree, config.Journal, text)})
}
