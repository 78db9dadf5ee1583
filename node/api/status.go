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
	report.Headline = headline(report.Status)
	return report, err
})

// headline never says "synced", which only means that nothing can be exchanged now, while something is amiss.
func headline(s engine.Status) string {
	var amiss []string
	for _, peer := range s.Peers {
		if len(peer.Problems) > 0 {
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
