package history

import (
	"iter"
	"slices"
	"strings"
	"time"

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
	// Runs makes one row of each run of typing.
	Runs bool `json:"runs"`
}

// listed is a row, with the state that knows its undos and the paths that it was chosen for.
type listed struct {
	oplog.Row
	state *oplog.State
	paths []string
}

// Entries lists a page of the timeline, newest first, and says whether there is more. Only, if it is not nil,
// keeps the list to those commits.
func (r *Reader) Entries(q Query, only Selection) (entries []Entry, more bool) {
	entries = []Entry{}
	words, skipping := strings.Fields(Searchable(q.Search)), q.After != ""
	for run := range runs(r.rows(only), q.Runs && len(words) == 0) {
		switch {
		case skipping:
			skipping = !slices.ContainsFunc(run, func(row listed) bool { return row.ID() == q.After })
		case !q.fits(run[0].Row, words):
		case len(entries) == q.Limit:
			return entries, true
		default:
			entry := r.entry(run)
			if q.Diffs {
				entry.Files = r.Files(run[len(run)-1].Commit, run[0].Commit, entry.Paths)
			}
			entries = append(entries, entry)
		}
	}
	return entries, false
}

func (r *Reader) rows(only Selection) iter.Seq[listed] {
	return func(yield func(listed) bool) {
		if only == nil {
			state := r.Graph.At(r.Head)
			for row := range r.Graph.Rows(r.Head) {
				r.Graph.Trim() // or a search would keep every commit that it passes
				if !yield(listed{row, state, nil}) {
					return
				}
			}
			return
		}
		seen := map[oplog.ID]bool{} // twins give one row
		for h, paths := range only {
			row, state, isRow := r.row(h)
			if !isRow || seen[row.ID()] {
				continue
			}
			seen[row.ID()] = true
			if !yield(listed{row, state, paths}) {
				return
			}
		}
	}
}

// row gives a commit as Graph.Rows would, and whether that would list it, with no walk down to it: the index
// knows the undos that bear on it, and what closed its session.
func (r *Reader) row(h object.Hash) (row oplog.Row, state *oplog.State, isRow bool) {
	row.Commit = r.Graph.Get(h)
	related := []object.Hash{h}
	for i := 0; i < len(related); i++ {
		for _, namer := range r.index.naming[string(r.Graph.Get(related[i]).ID())] {
			if !slices.Contains(related, namer) {
				related = append(related, namer)
			}
		}
	}
	if row.IsUndo() { // whether it is a redo depends on the undos before it
		related = append(related, r.undosNamedBy(row.Commit)...)
	}
	state = r.Graph.At(related...)
	if by := state.UndoneBy(row.ID()); by != nil {
		row.UndoneBy = by.Op
	}
	folded := slices.ContainsFunc(r.index.naming[row.Session], func(closing object.Hash) bool {
		return r.Graph.Folds(r.Graph.Get(closing), row.Commit)
	})
	return row, state, !folded && (row.IsOperation() || row.IsEdit())
}

// undosNamedBy finds the undos that a commit names, those that they name, and so on.
func (r *Reader) undosNamedBy(c *oplog.Commit) (found []object.Hash) {
	if c.Restores != "" {
		return nil
	}
	for _, id := range c.Reverts {
		if h, isUndo := r.index.undos[id]; isUndo && r.index.place[h] < r.index.place[c.Hash] {
			found = append(append(found, h), r.undosNamedBy(r.Graph.Get(h))...)
		}
	}
	return found
}

// A run of typing ends at a pause, or when it is too long to undo at once.
const (
	longestPause = 30 * time.Minute
	longestRun   = 200
)

// runs yields each row alone or, with join, each run of typing together.
func runs(rows iter.Seq[listed], join bool) iter.Seq[[]listed] {
	return func(yield func([]listed) bool) {
		var run []listed
		for row := range rows {
			if len(run) > 0 && (len(run) == longestRun || !typedAfter(run[len(run)-1], row)) {
				if !yield(run) {
					return
				}
				run = nil
			}
			run = append(run, row)
			if join && isTyping(row) {
				continue
			}
			if !yield(run) {
				return
			}
			run = nil
		}
		if len(run) > 0 {
			yield(run)
		}
	}
}

// isTyping reports whether a node or Cabeção gathered the edit. A commit made with git has a message of its own.
func isTyping(row listed) bool { return row.IsEdit() && row.Op != "" }

// typedAfter reports whether the later edit goes on from the earlier one, with nothing else between them.
func typedAfter(later, earlier listed) bool {
	adjacent := later.Parents[0] == earlier.Hash
	if later.paths != nil {
		adjacent = slices.Equal(later.paths, earlier.paths)
	}
	return adjacent && isTyping(earlier) && later.Machine == earlier.Machine && later.UndoneBy == earlier.UndoneBy &&
		later.Author.When.Sub(earlier.Author.When) <= longestPause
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
	text := Searchable(strings.Join(append(parts, row.Changes...), "\n"))
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) })
}
