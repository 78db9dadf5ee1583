package doctor

import (
	"context"
	"errors"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"cabecao-node/node/api"
)

const (
	longAbsent = 30 * 24 * time.Hour
	// mostSkew is how far clocks may differ before Cabeção's order by commit date suffers.
	mostSkew = 10 * time.Second
	// answers stands in Failures for an address at which something listens.
	answers = "answers"
)

// tryAddresses tries each address in place of a node that is stopped. It only connects: a handshake would need
// the node's key.
func tryAddresses(ctx context.Context, machines []api.Machine) {
	var all sync.WaitGroup
	var mu sync.Mutex
	for i := range machines {
		results := map[string]string{}
		machines[i].Failures = results
		for _, address := range machines[i].Addresses {
			all.Go(func() {
				result := answers
				conn, err := (&net.Dialer{Timeout: 3 * time.Second}).DialContext(ctx, "tcp", address)
				if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Timeout() {
					result = "no answer"
				} else if ok {
					result = strings.TrimPrefix(failure.Err.Error(), "connect: ")
				} else if err == nil {
					_ = conn.Close()
				}
				mu.Lock()
				defer mu.Unlock()
				results[address] = result
			})
		}
	}
	all.Wait()
}

func peers(list api.MachineList, now time.Time) (findings []Finding) {
	if list.SharedError != "" {
		findings = append(findings, found("nats", Warning, "The server of --nats is not connected: %s.",
			list.SharedError).
			fix("Check that it runs, and the node's --nats, --nats-creds and --nats-ca."))
	}
	self, others := list.Machines[0], list.Machines[1:]
	if len(others) == 0 {
		findings = append(findings, found("peer", OK, "No other machine is known yet."))
	}
	for _, m := range others {
		findings = append(findings, reachability(m))
		if m.Branch != "" && self.Branch != "" && m.Branch != self.Branch {
			findings = append(findings, found("peer", Warning, "%s syncs the branch %s and this machine %s, "+
				"so they exchange nothing.", m.Machine, m.Branch, self.Branch).
				fix("If that is a mistake, check out the same branch on both, and start the node with --branch NAME."))
		}
		for _, p := range m.Problems {
			findings = append(findings, found("peer", Warning, "On %s: %s", m.Machine, p.Message).
				fix("On %s: %s", m.Machine, p.Fix))
		}
		if !m.Online && m.LastSeen != nil && now.Sub(*m.LastSeen) > longAbsent {
			findings = append(findings, found("absent", Warning,
				"%s was last seen %d days ago. It is still trusted, and counts towards Raft's quorum.",
				m.Machine, int(now.Sub(*m.LastSeen).Hours()/24)).
				fix("If it is gone for good, run `cabecao-node machines remove %s`.", m.Key.Short()))
		}
	}
	return findings
}

func reachability(m api.Machine) Finding {
	results := map[string]string{}
	for _, address := range m.Addresses {
		results[address] = "no failure"
	}
	maps.Copy(results, m.Failures)
	var list []string
	for _, address := range slices.Sorted(maps.Keys(results)) {
		list = append(list, address+" ("+results[address]+")")
	}
	addresses, reasons := "It advertises no address.", strings.Join(slices.Collect(maps.Values(results)), "\n")
	if len(list) > 0 {
		addresses = "Addresses: " + strings.Join(list, ", ") + "."
	}
	if m.Online {
		return found("peer", OK, "%s is online (%s). %s", m.Machine, m.Route, addresses)
	} else if slices.Contains(slices.Collect(maps.Values(results)), answers) {
		return found("peer", OK, "%s can be reached. %s", m.Machine, addresses)
	}
	offline := found("peer", Warning, "%s is offline, so changes go through the remote. %s", m.Machine, addresses)
	switch {
	case len(list) == 0:
		return offline.fix("Start its node with --advertise HOST, or give both nodes the same --nats URL.")
	case strings.Contains(reasons, "roster"):
		return offline.fix("Run `cabecao-node sync` on both, so that it learns of this machine. " +
			"If this one was removed, run `cabecao-node machines join`.")
	case strings.Contains(reasons, "another node"):
		return offline.fix("Start its node, which records its new address. If it was set up anew, "+
			"run `cabecao-node machines remove %s`.", m.Key.Short())
	case strings.Contains(reasons, "refused"):
		return offline.fix("Start its node: run `cabecao-node service install` there.")
	}
	return offline.fix("If it is awake, open that port in its firewall. If it is on another network, " +
		"use a VPN or give both nodes the same --nats URL.")
}

func clocks(others []api.Machine, newestCommit, now time.Time) (findings []Finding) {
	const fix = "Turn on automatic time on the machine that is wrong: on Linux, `timedatectl set-ntp true`. " +
		"Cabeção orders operations by date."
	compared := 0
	for _, m := range others {
		if !m.Online {
			continue
		}
		compared++
		if m.ClockSkew.Abs() > mostSkew {
			side := map[bool]string{true: "ahead of", false: "behind"}[m.ClockSkew > 0]
			findings = append(findings, found("clock", Warning, "The clock of %s is %v %s this one.", m.Machine,
				m.ClockSkew.Abs().Round(time.Second), side).fix(fix))
		}
	}
	if ahead := newestCommit.Sub(now); ahead > time.Minute {
		findings = append(findings, found("clock", Warning, "A recent commit is dated %v from now.",
			ahead.Round(time.Minute)).fix(fix))
	}
	switch {
	case len(findings) > 0:
		return findings
	case compared == 0:
		return []Finding{found("clock", OK,
			"No recent commit is dated in the future. No machine is connected to compare with.")}
	}
	return []Finding{found("clock", OK, "The machines online agree with this clock, within %v.", mostSkew)}
}
