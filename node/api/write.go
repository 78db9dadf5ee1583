package api

import (
	"context"

	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// ForgetRequest names a note by its path in the brain or by its id.
type ForgetRequest struct {
	Note   string      `json:"note"`
	Reason string      `json:"reason"`
	Caller undo.Caller `json:"caller"`
}

// Forgotten is the answer of Forget.
type Forgotten struct {
	Outcome
	ArchivedPath string `json:"archived_path"`
}

// Forget moves a note to the archive.
var Forget = Define("forget", node.Writes, forget)

func forget(n *node.Node, ctx context.Context, in ForgetRequest) (out Forgotten, err error) {
	out.Outcome, err = change(n, ctx, in.Caller, 0, func(_ *engine.Engine, p undo.Planner) (plan undo.Plan, err error) {
		plan, out.ArchivedPath, err = p.Forget(in.Note, in.Reason)
		return plan, err
	})
	return out, err
}

// RecordRequest names files or folders by their paths in the brain.
type RecordRequest struct {
	Paths   []string    `json:"paths"`
	Session string      `json:"session"`
	Caller  undo.Caller `json:"caller"`
}

// Record commits files as one operation.
var Record = Define("record", node.Writes, record)

func record(n *node.Node, ctx context.Context, in RecordRequest) (Outcome, error) {
	var made engine.Made
	if err := n.Change(ctx, func(e *engine.Engine) (err error) {
		made, err = e.Record(in.Caller, in.Paths, in.Session)
		return err
	}); err != nil {
		return Outcome{}, err
	}
	return deliver(n, ctx, made, 0)
}
