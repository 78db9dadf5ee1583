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
	Op       oplog.ID    `json:"op"`
	Commit   object.Hash `json:"commit"`
	Date     time.Time   `json:"date"`
	Action   string      `json:"action"`
	Changes  []string    `json:"changes"`
	Session  *string     `json:"session"`
	Client   *string     `json:"client"`
	Machine  *string     `json:"machine"`
	Reverts  []oplog.ID  `json:"reverts"`
	Undone   bool        `json:"undone"`
	UndoneBy *oplog.ID   `json:"undone_by"`
	Delivery []Delivery  `json:"delivery"`
	OnRemote bool        `json:"on_remote"`
}

// NewRow words a row, without where it has arrived.
func NewRow(from oplog.Row) Row {
	row := Row{Op: from.ID(), Commit: from.Hash, Date: from.Author.When, Action: from.Action(),
		Changes: Changes(from.Commit), Session: optional(from.Session), Client: optional(from.Client),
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
	// Paths is what the note that was asked for is called in this commit: two names, if it was renamed.
	Paths []string     `json:"paths,omitempty"`
	Files []patch.File `json:"files,omitempty"`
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

func (r *Reader) entry(row oplog.Row) Entry {
	entry := Entry{Row: NewRow(row), Kind: r.kind(row.Commit)}
	entry.Client, entry.Machine = optional(clientOf(row)), optional(machineOf(row))
	return entry
}

func (r *Reader) kind(c *oplog.Commit) Kind {
	switch {
	case c.IsEdit():
		return Edit
	case !c.IsUndo():
		return Op
	case c.Restores != "":
		return Restore
	case r.Graph.At(r.Head).IsRedo(c): // one whose undo is older than the page passes for an undo, which it also is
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
