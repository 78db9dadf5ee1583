package history

import (
	"cmp"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/oplog"
)

// Row is an operation or an edit as it is listed, with Cabeção's fields and where it has arrived.
type Row struct {
	Op      oplog.ID    `json:"op"`
	Commit  object.Hash `json:"commit"`
	Date    time.Time   `json:"date"`
	Action  string      `json:"action"`
	Changes []string    `json:"changes"`
	// Wording is Changes for people: in English, and saying what became of each file of an edit.
	Wording  []string   `json:"wording"`
	Session  *string    `json:"session"`
	Client   *string    `json:"client"`
	Machine  *string    `json:"machine"`
	Reverts  []oplog.ID `json:"reverts"`
	Undone   bool       `json:"undone"`
	UndoneBy *oplog.ID  `json:"undone_by"`
	Delivery []Delivery `json:"delivery"`
	OnRemote bool       `json:"on_remote"`
}

// Row words a row, without where it has arrived.
func (r *Reader) Row(from oplog.Row) Row {
	return newRow(from, r.touched(from.Commit, from.Commit, nil))
}

func newRow(from oplog.Row, touched []Touched) Row {
	row := Row{Op: from.ID(), Commit: from.Hash, Date: from.Author.When, Action: from.Action(),
		Changes: Changes(from.Commit), Wording: wording(from.Commit, touched),
		Session: optional(from.Session), Client: optional(from.Client),
		Machine: optional(from.Machine), Reverts: append([]oplog.ID{}, from.Reverts...),
		Undone: from.UndoneBy != "", UndoneBy: optional(from.UndoneBy)}
	if from.Op == "" {
		row.Action, row.Machine = "edit", optional(from.Writer())
	}
	return row
}

// Changes is the lines that say what a commit did.
func Changes(c *oplog.Commit) []string {
	if c.Op == "" {
		return []string{"edit: " + c.Subject}
	}
	return append([]string{}, c.Changes...)
}

func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// Entry is a row of the timeline, which always names a client and a machine.
type Entry struct {
	Row
	Kind Kind `json:"kind"`
	// Effect is what became of the Notes, or Changed if they differ in that.
	Effect Effect `json:"effect"`
	// Notes is the first of the NoteCount files that it changed, among Paths if there are any.
	Notes     []Touched `json:"notes"`
	NoteCount int       `json:"note_count"`
	// Run is set if the entry stands for several edits. Its other fields are then the newest one's.
	Run *Run `json:"run,omitempty"`
	// Paths is what the note that was asked for is called in this commit (two names, if it was renamed), or the
	// files where the text that was asked for came or went.
	Paths []string     `json:"paths,omitempty"`
	Files []patch.File `json:"files,omitempty"`
}

// Run is edits that one machine made one after another.
type Run struct {
	// Ops come newest first. Since and Began are the oldest one's commit and date.
	Ops   []oplog.ID  `json:"ops"`
	Since object.Hash `json:"since"`
	Began time.Time   `json:"began"`
}

// Kind is what an entry did.
type Kind string

// The kinds.
const (
	Op      Kind = "op"
	Edit    Kind = "edit"
	Undo    Kind = "undo"
	Redo    Kind = "redo"
	Restore Kind = "restore"
)

func (r *Reader) entry(run []listed) Entry {
	const mostNotes = 50
	row, oldest := run[0], run[len(run)-1]
	touched := r.touched(oldest.Commit, row.Commit, row.paths)
	entry := Entry{Row: newRow(row.Row, touched), Kind: kind(row.Commit, row.state), Paths: row.paths,
		Effect: effectOf(touched), Notes: touched[:min(len(touched), mostNotes)], NoteCount: len(touched)}
	entry.Client, entry.Machine = optional(clientOf(row.Row)), optional(machineOf(row.Row))
	if len(run) > 1 {
		entry.Run = &Run{Since: oldest.Hash, Began: oldest.Author.When}
		for _, edit := range run {
			entry.Run.Ops = append(entry.Run.Ops, edit.ID())
		}
	}
	return entry
}

func kind(c *oplog.Commit, state *oplog.State) Kind {
	switch {
	case c.IsEdit():
		return Edit
	case !c.IsUndo():
		return Op
	case c.Restores != "" || !c.TakesBack():
		return Restore
	case state.IsRedo(c): // one whose undo is older than the page passes for an undo, which it also is
		return Redo
	}
	return Undo
}

// plainGit is the client of a commit that was made with plain git.
const plainGit = "git"

func clientOf(row oplog.Row) string {
	if row.Op == "" {
		return plainGit
	}
	return row.Client
}

func machineOf(row oplog.Row) string { return cmp.Or(row.Machine, row.Writer()) }
