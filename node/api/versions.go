package api

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

// whereabouts asks the loop for the head, which is zero in a brain with no commit, and for who has what.
func whereabouts(n *node.Node) (head object.Hash, places history.Places, err error) {
	err = n.Read(func(e *engine.Engine) error {
		head, places = e.Planner(undo.Person).Head, placesOf(e)
		return nil
	})
	return head, places, err
}

// openIndexed returns a reader for a note's past, to be closed.
func openIndexed(n *node.Node, ctx context.Context, head object.Hash) *history.Reader {
	_ = n.Folder().Make() // without it, the index is made anew each time
	return history.OpenIndexed(ctx, n.Tree().Repo, n.Contents, head, string(n.Folder()))
}

// readPast is openIndexed at the head, for a request that makes no sense in a brain with no commit.
func readPast(n *node.Node, ctx context.Context) (*history.Reader, error) {
	head, _, err := whereabouts(n)
	if err != nil {
		return nil, err
	} else if head.IsZero() {
		return nil, refusal.New(refusal.NotFound, "the brain has no commit yet")
	}
	return openIndexed(n, ctx, head), nil
}

// findNote gives the path of the note that has that path, id or file name or, failing that, once had it.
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
	past := r.PastPaths()
	found := named(object.Paths(r.Graph.Diff(object.Hash{}, tree)), given)
	switch {
	case slices.Contains(past, given) && (len(found) == 0 || strings.Contains(given, "/")):
		return given, nil
	case len(found) == 0:
		found = named(past, given)
	}
	switch len(found) {
	case 0:
		return "", noSuchNote(given)
	case 1:
		return found[0], nil
	}
	return "", refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits %s", given, problem.Some(found)).
		Try("Give the note's path.")
}

// named keeps the paths that are the given one or end in that file name, whatever the letter case and accents.
func named(paths []string, given string) (found []string) {
	stem := func(name string) string { return strings.TrimSuffix(history.Searchable(name), ".md") }
	wanted := stem(given)
	for _, name := range paths {
		if whole := stem(name); whole == wanted || path.Base(whole) == wanted {
			found = append(found, name)
		}
	}
	return found
}

func noSuchNote(given string) error {
	return refusal.New(refusal.NotFound, "no note has or had the path, name or id %.200q", given).
		Try("Give its path in the brain. For a note that was just saved, run `cabecao-node sync` first.")
}

// VersionRequest names a note, as TimelineRequest does, and anything that a restore takes as its point.
type VersionRequest struct {
	Note  string `json:"note"`
	Point string `json:"point"`
}

// Versioned is a note as it was. Path is what it was called then.
type Versioned struct {
	Path    string        `json:"path"`
	Commit  object.Hash   `json:"commit"`
	Date    time.Time     `json:"date"`
	Version patch.Version `json:"version"`
}

// Version reads a note as it was after an operation or an edit.
var Version = Define("note-version", node.Reads, version)

func version(n *node.Node, ctx context.Context, in VersionRequest) (out Versioned, err error) {
	reader, err := readPast(n, ctx)
	if err != nil {
		return out, err
	}
	defer reader.Close()
	name, err := findNote(reader, in.Note)
	if err != nil {
		return out, err
	}
	out.Commit, err = object.ParseHash(in.Point)
	if err != nil || !reader.Has(out.Commit) {
		err = n.Read(func(e *engine.Engine) error {
			point, err := e.Planner(undo.Person).Point(in.Point, e.Tags())
			out.Commit = point.Commit
			return err
		})
	}
	if err != nil {
		return out, err
	} else if !reader.Has(out.Commit) {
		return out, refusal.New(refusal.NotFound, "%.120q is not in the history of this branch", in.Point)
	}
	commit := reader.Graph.Get(out.Commit)
	out.Date = commit.Author.When
	out.Path, out.Version = reader.VersionAt(commit, name)
	return out, nil
}

// DeletedRequest says how many deleted notes to list.
type DeletedRequest struct {
	Limit int `json:"limit"`
}

// DeletedNotes is the answer of Deleted.
type DeletedNotes struct {
	Notes []history.Deleted `json:"notes"`
	More  bool              `json:"more"`
}

// Deleted lists the notes that were deleted and are not back, the last deleted first.
var Deleted = Define("deleted", node.Reads, deleted)

func deleted(n *node.Node, ctx context.Context, in DeletedRequest) (DeletedNotes, error) {
	out := DeletedNotes{Notes: []history.Deleted{}}
	if err := checkLimit(in.Limit, mostInTimeline); err != nil {
		return out, err
	}
	head, places, err := whereabouts(n)
	if err != nil || head.IsZero() {
		return out, err
	}
	reader := openIndexed(n, ctx, head)
	defer reader.Close()
	contains := history.Under(ctx, n.Tree().Git, head)
	for gone := range reader.Deleted("") {
		if len(out.Notes) == in.Limit {
			out.More = true
			break
		}
		gone.DeletedBy.Delivery, gone.DeletedBy.OnRemote = places.Of(gone.DeletedBy.Commit, contains)
		out.Notes = append(out.Notes, gone)
	}
	return out, nil
}

// NamesRequest is part of a note's name or path, in any letter case, with or without accents.
type NamesRequest struct {
	Part  string `json:"part"`
	Limit int    `json:"limit"`
}

// Names is the answer of NoteNames.
type Names struct {
	Notes []string `json:"notes"`
}

// NoteNames lists the paths that hold every word of the part. Notes whose name starts with it come first.
var NoteNames = Define("note-names", node.Reads, noteNames)

func noteNames(n *node.Node, ctx context.Context, in NamesRequest) (Names, error) {
	out := Names{[]string{}}
	if err := checkLimit(in.Limit, MostListed); err != nil {
		return out, err
	}
	head, _, err := whereabouts(n)
	if err != nil || head.IsZero() {
		return out, err
	}
	reader := history.OpenCommit(ctx, n.Tree().Repo, n.Contents, head)
	defer reader.Close()
	tree, part := reader.Graph.Get(head).Tree, strings.TrimSpace(history.Searchable(in.Part))
	brain, words, rank := reader.Writer.Config(tree), strings.Fields(part), map[string]int{}
	for _, name := range object.Paths(reader.Graph.Diff(object.Hash{}, tree)) {
		folded := history.Searchable(name)
		lacks := func(word string) bool { return !strings.Contains(folded, word) }
		if note.IsMarkdown(name) && !brain.Generated(name) && !slices.ContainsFunc(words, lacks) {
			out.Notes = append(out.Notes, name)
			rank[name] = strings.Index(path.Base(folded)+part, part)
		}
	}
	slices.SortStableFunc(out.Notes, func(a, b string) int {
		return cmp.Or(cmp.Compare(rank[a], rank[b]), cmp.Compare(len(path.Base(a)), len(path.Base(b))))
	})
	out.Notes = out.Notes[:min(len(out.Notes), in.Limit)]
	return out, nil
}
