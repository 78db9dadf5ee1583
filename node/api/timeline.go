package api

import (
	"cmp"
	"context"
	"strings"

	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/oplog"
	"cabecao-node/oplog/history"
	"cabecao-node/oplog/reconcile"
	"cabecao-node/undo"
)

// TimelineRequest says which operations and edits to list.
type TimelineRequest struct {
	history.Query
	// Note is a note's path, now or in the past, its id, or its file's name. It is followed across renames.
	Note string `json:"note"`
	// Text keeps the rows that added that text to a note or removed it, in any letter case, with or without accents.
	Text string `json:"text"`
}

const mostInTimeline = 1000

// Entries is the answer of Timeline. Note is the path of the note that was asked for.
type Entries struct {
	Entries []history.Entry `json:"entries"`
	More    bool            `json:"more"`
	Note    string          `json:"note,omitempty"`
	// Original is set on the last page, if the brain's first commit has the note or the text.
	Original *history.Original `json:"original,omitempty"`
	Warnings []string          `json:"warnings"`
}

// Timeline lists operations and edits from all machines, newest first. The loop only tells it the heads.
var Timeline = Define("timeline", node.Reads, timeline)

func timeline(n *node.Node, ctx context.Context, in TimelineRequest) (Entries, error) {
	out := Entries{Entries: []history.Entry{}, Warnings: []string{}}
	if err := checkLimit(in.Limit, mostInTimeline); err != nil {
		return out, err
	}
	if in.Text != "" && strings.TrimSpace(history.Searchable(in.Text)) == "" {
		return out, refusal.New(refusal.InvalidArgument, "the text to look for is blank")
	}
	head, places, err := whereabouts(n)
	if err != nil || head.IsZero() {
		return out, err
	}
	if in.Note == "" && in.Text == "" {
		reader := history.Open(ctx, n.Tree().Repo, n.Contents, head)
		defer reader.Close()
		out.Entries, out.More = reader.Entries(in.Query, nil)
	} else {
		reader := openIndexed(n, ctx, head)
		defer reader.Close()
		if err := in.narrowed(ctx, reader, &out); err != nil {
			return out, err
		}
	}
	contains := history.Under(ctx, n.Tree().Git, head)
	for i, entry := range out.Entries {
		out.Entries[i].Delivery, out.Entries[i].OnRemote = places.Of(entry.Commit, contains)
	}
	return out, nil
}

// narrowed lists the rows of one note, of some text, or of that text in that note.
func (in TimelineRequest) narrowed(ctx context.Context, reader *history.Reader, out *Entries) (err error) {
	var versions history.Versions
	if in.Note != "" {
		if out.Note, err = findNote(reader, in.Note); err != nil {
			return err
		}
		versions = reader.Versions(out.Note)
	}
	if in.Text == "" {
		out.Entries, out.More = reader.Entries(in.Query, reader.Select(versions))
		if !out.More {
			out.Original = reader.Original(versions)
		}
		return nil
	}
	search := reader.SearchText(ctx, in.Text, versions)
	defer search.Close()
	in.Runs = false // edits that lie between two matches would pass for part of their run
	out.Entries, out.More = reader.Entries(in.Query, search.Commits)
	out.Original = search.Original()
	if unread := search.Unread(); len(unread) > 0 {
		out.Warnings = append(out.Warnings,
			"Not searched, since their filter cannot be run here: "+problem.Some(unread)+".")
	}
	return nil
}

// planner looks things up in the reader's history. It cannot write.
func planner(r *history.Reader) undo.Planner {
	return undo.Planner{Graph: r.Graph, Writer: r.Writer, Head: r.Head,
		Reconciler: &reconcile.Reconciler{Graph: r.Graph, Writer: r.Writer}}
}

// DiffRequest names a commit and, if not all of it is wanted, some of its paths.
type DiffRequest struct {
	Commit object.Hash `json:"commit"`
	// Since is the oldest commit of a run that ends with Commit.
	Since object.Hash `json:"since"`
	Paths []string    `json:"paths"`
}

// Diffs is the answer of Diff.
type Diffs struct {
	Files []patch.File `json:"files"`
}

// Diff shows what a commit did to the notes.
var Diff = Define("diff", node.Reads, func(n *node.Node, ctx context.Context, in DiffRequest) (Diffs, error) {
	reader := history.OpenCommit(ctx, n.Tree().Repo, n.Contents, in.Commit)
	defer reader.Close()
	var ends [2]*oplog.Commit
	for i, h := range [2]object.Hash{cmp.Or(in.Since, in.Commit), in.Commit} {
		commit, err := reader.Graph.Load(h)
		if err != nil {
			return Diffs{}, refusal.New(refusal.NotFound, "the commit %s cannot be read: %v", h, err)
		}
		ends[i] = commit
	}
	return Diffs{reader.Files(ends[0], ends[1], in.Paths)}, nil
})
