package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"cabecao-node/internal/problem"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
)

const prefix = "cabecao_node_"

// gauges is a collector that reads the status at each scrape.
type gauges func() (api.Report, error)

// Describe announces nothing, since the series come and go with the machines.
func (gauges) Describe(chan<- *prometheus.Desc) {}

func (status gauges) Collect(metrics chan<- prometheus.Metric) {
	r, err := status()
	if err != nil {
		metrics <- prometheus.NewInvalidMetric(prometheus.NewInvalidDesc(err), err)
		return
	}
	gauge := func(name, help string, value int, labels prometheus.Labels) {
		desc := prometheus.NewDesc(prefix+name, help, nil, labels)
		metric, err := prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(value))
		if err != nil {
			metric = prometheus.NewInvalidMetric(desc, err)
		}
		metrics <- metric
	}
	gauge("info", "This node's machine and release.", 1, prometheus.Labels{"machine": r.Machine, "version": r.Version})
	for _, state := range []engine.State{engine.Synced, engine.Syncing, engine.Held, engine.Paused, engine.Blocked} {
		gauge("state", "1 for the state that the node is in.", one(r.State == state), prometheus.Labels{"state": string(state)})
	}
	for code := range problem.Declared {
		has := slices.ContainsFunc(r.Problems, func(p problem.Problem) bool { return p.Code == code })
		gauge("problem", "1 while this machine has the problem.", one(has), prometheus.Labels{"code": string(code)})
	}
	for _, peer := range r.Peers {
		labels := prometheus.Labels{"machine": peer.Machine, "key": peer.Key.Short()} // two machines can have one name
		gauge("peer_online", "1 while the machine is connected.", one(peer.Online), labels)
		gauge("peer_behind_commits", "Commits published here that the machine lacks.", peer.Behind, labels)
		gauge("peer_problems", "Problems that the machine reports.", len(peer.Problems), labels)
	}
	gauge("remote_reachable", "1 if the git remote answered last time.", one(r.Remote.Reachable), nil)
	gauge("remote_behind_commits", "Commits published here that the git remote lacks.", r.Remote.Behind, nil)
	gauge("conflict_copies", "Conflict copies in the brain.", len(r.Conflicts), nil)
	gauge("raft_has_leader", "1 while the machines have a quorum.", one(r.Leader != nil), nil)
}

func one(is bool) int {
	if is {
		return 1
	}
	return 0
}
