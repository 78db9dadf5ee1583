package history

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Query says which operations and edits to list. Every filter that is set must hold.
type Query struct {
	Limit int `json:"limit"`
	// After is the last row of the page before.
	After oplog.ID `json:"after"`
	// Search is words that a row's message must all hold, in any letter case, with or without accents.
	Search  string `json:"search"`
	Machine string `json:"machine"`
	Client  string `json:"client"`
	// Diffs asks for each row's changes.
	Diffs bool `json:"diffs"`
}

// Entries lists a page of the timeline, newest first, and says whether there is more. Versions, if it is
// not nil, keeps the list to one note.
func (r *Reader) Entries(q Query, versions map[object.Hash][]string) (entries []Entry, more bool) {
	rows := r.find(q, versions)
	entries = make([]Entry, min(len(rows), q.Limit))
	for i := range entries {
		entries[i] = r.entry(rows[i])
		entries[i].Paths = versions[rows[i].Hash]
		if q.Diffs {
			entries[i].Files = r.Files(rows[i].Commit, entries[i].Paths)
		}
	}
	return entries, len(rows) > q.Limit
}

// find returns the page that was asked for, and one row more if there is one. Only, if not nil, holds the
// commits that may be listed.
func (r *Reader) find(q Query, only map[object.Hash][]string) []oplog.Row {
	var rows []oplog.Row
	words, skipping, left := strings.Fields(searchable(q.Search)), q.After != "", len(only)
	for row := range r.Graph.Rows(r.Head) {
		if only != nil && left == 0 {
			break
		}
		r.Graph.Trim() // or a search would keep every commit that it passes
		_, listed := only[row.Hash]
		if listed {
			left--
		}
		if skipping {
			skipping = row.ID() != q.After
		} else if (only == nil || listed) && q.fits(row, words) {
			rows = append(rows, row)
			if len(rows) > q.Limit {
				break
			}
		}
	}
	return rows
}

func (q Query) fits(row oplog.Row, words []string) bool {
	if q.Client != "" && !strings.EqualFold(q.Client, clientOf(row)) ||
		q.Machine != "" && !strings.EqualFold(q.Machine, machineOf(row)) {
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
