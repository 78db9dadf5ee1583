package api

import (
	"context"

	"cabecao-node/node"
	"cabecao-node/node/engine"
)

// Report is the answer of Status.
type Report struct {
	Running bool   `json:"running"`
	Brain   string `json:"brain"`
	Version string `json:"version"`
	engine.Status
	// Leader is the machine that leads Raft, and Consolidation the one with a consolidation open.
	Leader        *string         `json:"leader"`
	Consolidation *string         `json:"consolidation"`
	Transfers     []node.Transfer `json:"transfers"`
	// Polling is why edits are polled for and not watched, if they are.
	Polling string `json:"polling,omitempty"`
}

// Status says how the node is doing.
var Status = Define("status", node.Reads, func(n *node.Node, _ context.Context, _ None) (Report, error) {
	report := Report{Running: n.Running(), Brain: n.Root, Version: node.Version, Transfers: n.Transfers(),
		Polling: n.Polling()}
	err := n.Do(func(e *engine.Engine) error {
		// A running node has made a problem of whatever keeps it from looking.
		if err := e.Look(); err != nil && !n.Running() {
			return err
		}
		if report.Status = e.Status(); !n.Running() {
			report.State = engine.Stopped
		}
		if name := consolidating(n, e, report.Status); name != "" {
			report.Consolidation = &name
		}
		return nil
	})
	if group := n.Claims(); group != nil {
		if key, ok := group.Leader(); ok {
			report.Leader = new(n.NameOf(key))
		}
	}
	return report, err
})
