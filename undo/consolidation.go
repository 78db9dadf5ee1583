package undo

import (
	"cmp"
	"fmt"
	"slices"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

// Start returns the restore point of a new consolidation, for the caller to tag.
func (p Planner) Start() Point {
	id, now := string(p.Writer.NewID()), p.Writer.Now()
	return Point{ID: id, Commit: p.Head, Date: now,
		Tag: fmt.Sprintf("%s%s-%03d-%s", TagPrefix, now.Format("2006-01-02-150405"), now.Nanosecond()/1e6, id)}
}

// Finish plans a consolidation's closing commit, and returns how many commits that replaces. Only commits
// that none of the published tips contain are ever replaced. One that wrote nothing gives an empty plan.
func (p Planner) Finish(point Point, title string, published ...object.Hash) (plan Plan, folded int, err error) {
	if !p.Graph.Contains(p.Head, point.Commit) {
		return plan, 0, refusal.New(refusal.Conflict, "the branch no longer contains %s, where the consolidation began", point.Name()).
			Try("Its writes stay as they are; `cabecao-node undo --session %s` takes them back.", point.ID)
	}
	since := p.Graph.Range(p.Head, point.Commit)
	own := slices.DeleteFunc(slices.Clone(since), func(c *oplog.Commit) bool { return c.Session != point.ID || !c.IsOperation() })
	if slices.ContainsFunc(own, (*oplog.Commit).Closes) {
		return plan, 0, refusal.New(refusal.InvalidArgument, "the consolidation %s is already finished", point.ID)
	}
	if len(own) == 0 {
		return p.plan(p.tree(), ""), 0, nil
	}
	title = cmp.Or(oplog.OneLine(title), p.Writer.Config(p.tree()).Say("consolidação", "consolidation"))
	if err := p.checkSupplied("title", title); err != nil {
		return plan, 0, err
	}
	lines := []string{"consolidate: " + title}
	// An undo's trailers would be lost in the fold, and the list would no longer agree with the files.
	foldable := len(own) == len(since) && len(p.Graph.Range(p.Head, append(published, point.Commit)...)) == len(since)
	for _, commit := range own {
		foldable = foldable && len(commit.Reverts) == 0
		for _, line := range commit.Changes {
			if !slices.Contains(lines, "- "+line) {
				lines = append(lines, "- "+line)
			}
		}
	}
	plan = p.plan(p.tree(), "", lines...)
	if plan.Message.Session = point.ID; foldable {
		plan.Parent = point.Commit
		return plan, len(own), nil
	}
	plan.Tree = p.logged(plan.Tree, lines[0])
	return plan, 0, nil
}

// Open returns the consolidation, among the tags, that all the commits belong to and that is not closed.
func Open(g *oplog.Graph, commits []*oplog.Commit, tags func() []Point) (Point, bool) {
	if len(commits) == 0 || commits[0].Session == "" ||
		slices.ContainsFunc(commits, func(c *oplog.Commit) bool { return c.Session != commits[0].Session }) {
		return Point{}, false
	}
	for _, tag := range tags() {
		if tag.ID == commits[0].Session {
			return tag, !Closed(g, commits[len(commits)-1].Hash, tag)
		}
	}
	return Point{}, false
}

// Closed reports whether the history under head has the consolidation's closing commit.
func Closed(g *oplog.Graph, head object.Hash, point Point) bool {
	return slices.ContainsFunc(g.Range(head, point.Commit), func(c *oplog.Commit) bool { return c.Session == point.ID && c.Closes() })
}
