package node

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// TimelineRequest says which operations and edits to list. Every filter that is set must hold.
type TimelineRequest struct {
	Limit int `json:"limit"`
	// After is the last row of the page before.
	After oplog.ID `json:"after"`
	// Search is words that a row's message must all hold, in any letter case, with or without accents.
	Search  string `json:"search"`
	Machine string `json:"machine"`
	Client  string `json:"client"`
	// Note is a note's path, now or in the past, its id, or its file's name. It is followed across renames.
	Note string `json:"note"`
	// Diffs asks for each row's changes: to the note, if there is one.
	Diffs bool `json:"diffs"`
}

// PlainGit is the client of a commit that was made with plain git.
const PlainGit = "git"

const mostInTimeline = 1000

// Entry is a row of the timeline.
type Entry struct {
	Operation
	// Kind is op, edit, undo, redo or restore.
	Kind string `json:"kind"`
	// Paths is what the note that was asked for is called in this commit: two names, if it was renamed.
	Paths []string     `json:"paths,omitempty"`
	Files []patch.File `json:"files,omitempty"`
}

// Entries is the answer of Timeline. Note is the path of the note that was asked for.
type Entries struct {
	Entries []Entry `json:"entries"`
	More    bool    `json:"more"`
	Note    string  `json:"note,omitempty"`
}

// Timeline lists operations and edits from all machines, newest first. The loop only tells it the heads.
var Timeline = method("timeline", always[TimelineRequest](reads), func(n *Node, ctx context.Context, in TimelineRequest) (out Entries, err error) {
	if out.Entries = []Entry{}; in.Limit < 1 || in.Limit > mostInTimeline {
		return out, refusal.New(refusal.InvalidArgument, "the limit must be from 1 to %d, not %d", mostInTimeline, in.Limit)
	}
	var head, remote object.Hash
	var places []engine.Place
	if err := n.read(func(e *engine.Engine) error {
		head = e.Planner(undo.Person).Head
		places, remote = e.Places()
		return nil
	}); err != nil || head.IsZero() {
		return out, err
	}
	p, done, err := n.scroll(ctx, head)
	if err != nil {
		return out, err
	}
	defer done()

	var names map[object.Hash][]string
	if in.Note != "" {
		if out.Note, names, err = p.follow(ctx, in.Note); err != nil {
			return out, err
		}
	}
	rows := p.rows(in, names)
	out.More, rows = len(rows) > in.Limit, rows[:min(len(rows), in.Limit)]
	for _, row := range rows {
		entry := p.entry(row)
		if entry.Paths = names[row.Hash]; in.Diffs {
			entry.Files = p.files(row.Commit, entry.Paths)
		}
		out.Entries = append(out.Entries, entry)
	}
	slices.SortStableFunc(places, func(a, b engine.Place) int { return cmp.Compare(a.Machine, b.Machine) })
	for _, place := range places {
		has := p.has(ctx, place.Head)
		for i, row := range rows {
			out.Entries[i].Delivery = append(out.Entries[i].Delivery, engine.Delivery{Machine: place.Machine, Applied: has(row.Hash), Online: place.Online})
		}
	}
	has := p.has(ctx, remote)
	for i, row := range rows {
		out.Entries[i].OnRemote = has(row.Hash)
	}
	return out, nil
})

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
var Diff = method("diff", always[DiffRequest](reads), func(n *Node, ctx context.Context, in DiffRequest) (Diffs, error) {
	reader := n.tree.Reader(ctx)
	defer reader.Close()
	p := newPast(n.tree.Repo, reader, in.Commit)
	p.Graph.Known = func(object.Hash) (uint64, bool) { return 1, true } // nothing is walked
	commit, err := p.Graph.Load(in.Commit)
	if err != nil {
		return Diffs{}, refusal.New(refusal.NotFound, "the commit %s cannot be read: %v", in.Commit, err)
	}
	return Diffs{p.files(commit, in.Paths)}, nil
})

// rows finds the page that was asked for, and one row more if there is one. Only, if not nil, holds the
// commits that may be listed.
func (p past) rows(in TimelineRequest, only map[object.Hash][]string) []oplog.Row {
	var rows []oplog.Row
	words, skipping, left := strings.Fields(searchable(in.Search)), in.After != "", len(only)
	for row := range p.Graph.Rows(p.Head) {
		if only != nil && left == 0 {
			break
		}
		p.Graph.Trim() // or a search would keep every commit that it passes
		_, listed := only[row.Hash]
		if listed {
			left--
		}
		if skipping {
			skipping = row.ID() != in.After
		} else if (only == nil || listed) && in.fits(row, words) {
			if rows = append(rows, row); len(rows) > in.Limit {
				break
			}
		}
	}
	return rows
}

func clientOf(row oplog.Row) string {
	if row.Op == "" {
		return PlainGit
	}
	return row.Client
}

func (in TimelineRequest) fits(row oplog.Row, words []string) bool {
	if in.Client != "" && !strings.EqualFold(in.Client, clientOf(row)) || in.Machine != "" && !strings.EqualFold(in.Machine, cmp.Or(row.Machine, row.Writer())) {
		return false
	}
	if len(words) == 0 {
		return true
	}
	parts := []string{string(row.ID()), row.Session, row.Machine, row.Client}
	if row.Op == "" {
		parts = append(parts, row.Text())
	}
	text := searchable(strings.Join(append(parts, row.Changes...), "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}

// searchable is text in lower case, without accents.
func searchable(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
}

func (p past) entry(row oplog.Row) Entry {
	entry := Entry{Kind: "op", Operation: Operation{Op: row.ID(), Commit: row.Hash, Date: row.Author.When, Action: row.Action(),
		Changes: row.Changes, Session: optional(row.Session), Client: optional(clientOf(row)), Machine: optional(cmp.Or(row.Machine, row.Writer())),
		Reverts: append([]oplog.ID{}, row.Reverts...), Undone: row.UndoneBy != "", UndoneBy: optional(row.UndoneBy), Delivery: []engine.Delivery{}}}
	switch {
	case row.IsEdit():
		if entry.Kind, entry.Action = "edit", "edit"; row.Op == "" {
			entry.Changes = []string{"edit: " + row.Subject}
		}
	case row.IsUndo():
		// A redo of an undo that is older than the page passes for an undo, which it also is.
		entry.Kind = undoKind(p.Graph.At(p.Head), row.Commit)
	}
	return entry
}

func undoKind(state *oplog.State, c *oplog.Commit) string {
	switch {
	case c.Restores != "":
		return "restore"
	case state.IsRedo(c):
		return "redo"
	}
	return "undo"
}
