package node

import (
	"context"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/replication/roster"
	"cabecao-node/undo"
)

// Report is the answer of Status.
type Report struct {
	Running bool   `json:"running"`
	Brain   string `json:"brain"`
	Version string `json:"version"`
	engine.Status
	// Leader is the machine that leads Raft, and Consolidation the one with a consolidation open.
	Leader        *string    `json:"leader"`
	Consolidation *string    `json:"consolidation"`
	Transfers     []Transfer `json:"transfers"`
	// Polling is why edits are polled for and not watched, if they are.
	Polling string `json:"polling,omitempty"`
}

// Status says how the node is doing.
var Status = method("status", always[None](reads), func(n *Node, _ context.Context, _ None) (Report, error) {
	report := Report{Running: n.running, Brain: n.Root, Version: Version, Transfers: n.longTransfers()}
	err := n.do(func(e *engine.Engine) error {
		// A running node has made a problem of whatever keeps it from looking.
		if err := e.Look(); err != nil && !n.running {
			return err
		}
		if report.Status = e.Status(); !n.running {
			report.State = engine.Stopped
		}
		if name := n.consolidating(report.Status); name != "" {
			report.Consolidation = &name
		}
		return nil
	})
	if group := n.group(); group != nil {
		if key, ok := group.Leader(); ok {
			report.Leader = new(n.nameOf(key))
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	report.Polling = n.polling
	return report, err
})

func (n *Node) nameOf(key roster.Key) string {
	if member, ok := n.book.Roster().Member(key); ok {
		return member.Machine
	}
	return key.Short()
}

// ListRequest says which operations to list.
type ListRequest struct {
	Limit   int    `json:"limit"`
	Session string `json:"session"`
	// Edits adds the edits made outside Cabeção.
	Edits bool `json:"edits"`
}

// The bounds of ListRequest.Limit.
const (
	DefaultLimit = 20
	MostListed   = 200
)

// Operation is a row of the list, with Cabeção's fields and where it has arrived.
type Operation struct {
	Op       oplog.ID          `json:"op"`
	Commit   object.Hash       `json:"commit"`
	Date     time.Time         `json:"date"`
	Action   string            `json:"action"`
	Changes  []string          `json:"changes"`
	Session  *string           `json:"session"`
	Client   *string           `json:"client"`
	Machine  *string           `json:"machine"`
	Reverts  []oplog.ID        `json:"reverts"`
	Undone   bool              `json:"undone"`
	UndoneBy *oplog.ID         `json:"undone_by"`
	Delivery []engine.Delivery `json:"delivery"`
	OnRemote bool              `json:"on_remote"`
}

// Listing is the answer of List.
type Listing struct {
	Operations []Operation `json:"operations"`
}

func optional[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// operations words rows for a listing.
func operations(e *engine.Engine, rows []oplog.Row) []Operation {
	list, arrived := make([]Operation, len(rows)), e.Deliveries()
	for i, row := range rows {
		op := Operation{Op: row.ID(), Commit: row.Hash, Date: row.Author.When, Action: row.Action(), Changes: row.Changes,
			Session: optional(row.Session), Client: optional(row.Client), Machine: optional(row.Machine),
			Reverts: append([]oplog.ID{}, row.Reverts...), Undone: row.UndoneBy != "", UndoneBy: optional(row.UndoneBy)}
		if row.Op == "" {
			op.Action, op.Changes, op.Machine = "edit", []string{"edit: " + row.Subject}, optional(row.Writer())
		}
		op.Delivery, op.OnRemote = arrived(row.Hash)
		list[i] = op
	}
	return list
}

// List lists operations, newest first.
var List = method("list", always[ListRequest](reads), func(n *Node, _ context.Context, in ListRequest) (out Listing, err error) {
	if in.Limit < 1 || in.Limit > MostListed {
		return out, refusal.New(refusal.InvalidArgument, "the limit must be from 1 to %d, not %d", MostListed, in.Limit)
	}
	err = n.read(func(e *engine.Engine) (err error) {
		planner := e.Planner(undo.Person)
		var rows []oplog.Row
		if in.Session != "" {
			if rows, err = planner.Session(in.Session); refusal.Is(err, refusal.NotFound) {
				err = nil
			}
		} else if !planner.Head.IsZero() {
			for row := range planner.Graph.Rows(planner.Head) {
				if row.IsOperation() || in.Edits {
					if rows = append(rows, row); len(rows) == in.Limit {
						break
					}
				}
			}
		}
		out.Operations = operations(e, slices.Clip(rows[:min(len(rows), in.Limit)]))
		return err
	})
	return out, err
})
