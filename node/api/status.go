package api

import (
	"context"
	"strings"

	"cabecao-node/internal/problem"
	"cabecao-node/node"
	"cabecao-node/node/engine"
)

// Report is the answer of Status.
type Report struct {
	Running bool   `json:"running"`
	Brain   string `json:"brain"`
	Version string `json:"version"`
	engine.Status
	// Headline is what to tell the person first: the state, unless that alone would mislead.
	Headline string `json:"headline"`
	// Leader is the machine that leads Raft, and Consolidation the one with a consolidation open.
	Leader        *string         `json:"leader"`
	Consolidation *string         `json:"consolidation"`
	Transfers     []node.Transfer `json:"transfers"`
	// Polling is why edits are polled for and not watched, if they are.
	Polling string `json:"polling,omitempty"`
}

// Status says how the node is doing. A running node answers without waiting for its loop.
var Status = Define("status", node.Reads, func(n *node.Node, ctx context.Context, _ None) (Report, error) {
	status, holding, err := n.Status(ctx)
	report := Report{Running: n.Running(), Brain: n.Root, Version: node.Version, Status: status,
		Headline: headline(status), Transfers: n.Transfers(), Polling: n.Polling()}
	if name := consolidating(n, status, holding); name != "" {
		report.Consolidation = &name
	}
	if group := n.Claims(); group != nil {
		if key, ok := group.Leader(); ok {
			report.Leader = new(n.NameOf(key))
		}
	}
	return report, err
})

// headline never says "synced", which only means that nothing can be exchanged now, while something is amiss.
func headline(s engine.Status) string {
	var amiss []string
	if s.OnlyHere > 0 {
		amiss = append(amiss, problem.Count(s.OnlyHere, "commit")+" only here")
	}
	for _, peer := range s.Peers {
		if peer.Stuck || len(peer.Problems) > 0 {
			amiss = append(amiss, peer.Machine+" is stuck")
		}
	}
	if len(s.Conflicts) > 0 {
		amiss = append(amiss, problem.Count(len(s.Conflicts), "conflict")+" to settle")
	}
	if s.State != engine.Synced || len(amiss) == 0 {
		return string(s.State)
	}
	return strings.Join(amiss, ", ")
}
