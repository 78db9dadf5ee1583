package api

import (
	"context"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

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

// Listing is the answer of List.
type Listing struct {
	Operations []history.Row `json:"operations"`
}

// List lists operations, newest first.
var List = Define("list", node.Reads, func(n *node.Node, ctx context.Context, in ListRequest) (Listing, error) {
	out := Listing{[]history.Row{}}
	if err := checkLimit(in.Limit, MostListed); err != nil {
		return out, err
	}
	var head object.Hash
	var places history.Places
	var rows []oplog.Row
	err := n.Read(func(e *engine.Engine) (err error) {
		p := e.Planner(undo.Person)
		head, places = p.Head, placesOf(e)
		rows, err = in.rows(p)
		return err
	})
	if err != nil {
		return out, err
	}
	reader := history.OpenCommit(ctx, n.Tree().Repo, n.Contents, head)
	defer reader.Close()
	contains := history.Under(ctx, n.Tree().Git, head)
	for _, listed := range rows[:min(len(rows), in.Limit)] {
		row := reader.Row(listed)
		row.Delivery, row.OnRemote = places.Of(row.Commit, contains)
		out.Operations = append(out.Operations, row)
	}
	return out, nil
})

func (in ListRequest) rows(p undo.Planner) (rows []oplog.Row, err error) {
	if p.Head.IsZero() {
		return nil, nil
	}
	if in.Session != "" {
		rows, err = p.Session(in.Session)
		if refusal.Is(err, refusal.NotFound) {
			return nil, nil
		}
		return rows, err
	}
	for row := range p.Graph.Rows(p.Head) {
		if row.IsOperation() || in.Edits {
			rows = append(rows, row)
		}
		if len(rows) == in.Limit {
			break
		}
	}
	return rows, nil
}

func checkLimit(limit, most int) error {
	if limit < 1 || limit > most {
		return refusal.New(refusal.InvalidArgument, "the limit must be from 1 to %d, not %d", most, limit)
	}
	return nil
}
