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
