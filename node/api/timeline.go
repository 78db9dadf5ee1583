package api

import (
	"context"
	"path"
	"strings"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog/history"
	"cabecao-node/oplog/reconcile"
	"cabecao-node/undo"
)

// TimelineRequest says which operations and edits to list.
type TimelineRequest struct {
	history.Query
	// Note is a note's path, now or in the past, its id, or its file's name. It is followed across renames.
	Note string `json:"note"`
}

const mostInTimeline = 1000

// Entries is the answer of Timeline. Note is the path of the note that was asked for.
type Entries struct {
	Entries []history.Entry `json:"entries"`
	More    bool            `json:"more"`
	Note    string          `json:"note,omitempty"`
}

// Timeline lists operations and edits from all machines, newest first. The loop only tells it the heads.
var Timeline = Define("timeline", node.Reads, timeline)

func timeline(n *node.Node, ctx context.Context, in TimelineRequest) (Entries, error) {
	out := Entries{Entries: []history.Entry{}}
	if err := checkLimit(in.Limit, mostInTimeline); err != nil {
		return out, err
	}
	var head object.Hash
	var places history.Places
	err := n.Read(func(e *engine.Engine) error {
		head, places = e.Planner(undo.Person).Head, placesOf(e)
		return nil
	})
	if err != nil || head.IsZero() {
		return out, err
	}
	reader := history.Open(ctx, n.Tree().Repo, n.Contents, head)
	defer reader.Close()

	var versions map[object.Hash][]string
	if in.Note != "" {
		if out.Note, err = findNote(reader, in.Note); err != nil {
			return out, err
		}
		versions = reader.Versions(ctx, out.Note)
		if len(versions) == 0 && !reader.Graph.Entry(reader.Graph.Get(head).Tree, out.Note).Exists() {
			return out, noSuchNote(in.Note)
		}
	}
	out.Entries, out.More = reader.Entries(in.Query, versions)
	contains := history.Under(ctx, n.Tree().Git, head)
	for i, entry := range out.Entries {
		out.Entries[i].Delivery, out.Entries[i].OnRemote = places.Of(entry.Commit, contains)
	}
	return out, nil
}

// planner looks things up in the reader's history. It cannot write.
func planner(r *history.Reader) undo.Planner {
	return undo.Planner{Graph: r.Graph, Writer: r.Writer, Head: r.Head,
		Reconciler: &reconcile.Reconciler{Graph: r.Graph, Writer: r.Writer}}
}

// findNote gives the path of the note with that path, id or file name. Anything else may be a past path.
func findNote(r *history.Reader, given string) (string, error) {
	if note.Unsafe(given) {
		return "", noSuchNote(given)
	}
	tree := r.Graph.Get(r.Head).Tree
	if r.Graph.Entry(tree, given).Mode == object.Dir {
		return "", refusal.New(refusal.InvalidArgument, "%s is a folder", given).Try("Give a note's path.")
	}
	if name, err := planner(r).Note(given); !refusal.Is(err, refusal.NotFound) {
		return name, err
	}
	var found []string
	wanted := strings.TrimSuffix(note.Fold(given), ".md")
	for _, file := range r.Graph.Diff(object.Hash{}, tree) {
		if strings.TrimSuffix(note.Fold(path.Base(file.Path)), ".md") == wanted {
			found = append(found, file.Path)
		}
	}
	if len(found) > 1 {
		return "", refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits %s", given, problem.Some(found)).
			Try("Give the note's path.")
	}
	return append(found, given)[0], nil
}

func noSuchNote(given string) error {
	return refusal.New(refusal.NotFound, "no note has or had the path, name or id %.200q", given).
		Try("Give its path in the brain. For a note that was just saved, run `cabecao-node sync` first.")
}

// DiffRequest names a commit and, if not all of it is wanted, some of its paths.
type DiffRequest struct {
	Commit object.Hash `json:"commit"`
	Paths  []string    `json:"paths"`
}

// Diffs is the answer of Diff.
type Diffs struct {
	Files []patch.File `json:"files"`
}

// Diff shows what a commit did to the notes.
var Diff = Define("diff", node.Reads, func(n *node.Node, ctx context.Context, in DiffRequest) (Diffs, error) {
	reader := history.OpenCommit(ctx, n.Tree().Repo, n.Contents, in.Commit)
	defer reader.Close()
	commit, err := reader.Graph.Load(in.Commit)
	if err != nil {
		return Diffs{}, refusal.New(refusal.NotFound, "the commit %s cannot be read: %v", in.Commit, err)
	}
	return Diffs{reader.Files(commit, in.Paths)}, nil
})
