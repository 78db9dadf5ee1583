package api

import (
	"context"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/replication/roster"
	"cabecao-node/undo"
)

// Machine is one machine of the roster.
type Machine struct {
	engine.Peer
	Self      bool       `json:"self"`
	Version   string     `json:"version"`
	Addresses []string   `json:"addresses"`
	LastSeen  *time.Time `json:"last_seen"`
	// Route is direct, relay or shared while it is online. Failures says why each address was dialled in vain.
	Route     string            `json:"route,omitempty"`
	ClockSkew time.Duration     `json:"clock_skew_ns,omitempty"`
	Failures  map[string]string `json:"failures,omitempty"`
}

// MachineList is the answer of Machines. SharedError is why the server of --nats is not connected.
type MachineList struct {
	Machines    []Machine `json:"machines"`
	SharedError string    `json:"shared_error,omitempty"`
}

// Machines lists the roster, this machine first.
var Machines = Define("machines", node.Reads, listMachines)

func listMachines(n *node.Node, _ context.Context, _ None) (out MachineList, err error) {
	err = n.Read(func(e *engine.Engine) error {
		s := e.Status()
		out.Machines = []Machine{{Self: true, Version: node.Version, Peer: engine.Peer{Key: e.Self,
			Machine: n.Machine, Online: n.Running(),
			Head: s.Head, Problems: s.Problems}}}
		for _, peer := range s.Peers {
			out.Machines = append(out.Machines, Machine{Peer: peer})
		}
		return nil
	})
	links, sharedErr := n.Links()
	if sharedErr != nil {
		out.SharedError = sharedErr.Error()
	}
	known := n.Roster().Roster()
	for i := range out.Machines {
		m := &out.Machines[i]
		member, enrolled := known.Member(m.Key)
		m.Addresses = append([]string{}, member.Addresses...)
		if enrolled {
			m.Version, m.Branch = member.Version, member.Branch
		}
		link := links[m.Key]
		if !link.LastSeen.IsZero() {
			m.LastSeen = &link.LastSeen
		}
		m.Route, m.ClockSkew, m.Failures = link.Route, link.ClockSkew, link.Failures
	}
	return out, err
}

// RemoveRequest names a machine, or gives the start of its key.
type RemoveRequest struct {
	Name   string      `json:"name"`
	Caller undo.Caller `json:"caller"`
}

// Removal is the answer of RemoveMachine. Recorded says whether the remote's roster has it yet.
type Removal struct {
	Machine  string     `json:"machine"`
	Key      roster.Key `json:"key"`
	Recorded bool       `json:"recorded"`
	NextStep string     `json:"next_step"`
}

const rosterWait = 5 * time.Second

// RemoveMachine takes a key off the roster for good.
var RemoveMachine = Define("machines-remove", node.Exchanges, removeMachine)

func removeMachine(n *node.Node, ctx context.Context, in RemoveRequest) (out Removal, err error) {
	if err := in.Caller.OnlyPerson("remove a machine"); err != nil {
		return out, err
	}
	n.Until(ctx, rosterWait, func(*engine.Engine) bool { return n.RosterSyncs() > 0 })
	var matches []roster.Member
	var keys []string
	name := strings.ToLower(in.Name)
	for _, m := range n.Roster().Roster().Members {
		if m.Machine == name || len(name) >= 4 && strings.HasPrefix(string(m.Key), name) {
			matches, keys = append(matches, m), append(keys, m.Key.Short())
		}
	}
	switch {
	case len(matches) == 0:
		return out, refusal.New(refusal.NotFound, "no machine has the name %.80q, or a key that starts so", in.Name).
			Try("`cabecao-node machines` lists them.")
	case len(matches) > 1:
		return out, refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits the keys %s", in.Name,
			problem.Some(keys)).
			Try("Give the start of the key; `cabecao-node machines` shows which is which.")
	}
	out = Removal{Machine: matches[0].Machine, Key: matches[0].Key,
		NextStep: "Revoke its git credentials too (its SSH key or token): " +
			"with them it can still read the brain, and enrol again."}
	var syncs int
	if err := n.Do(func(e *engine.Engine) error {
		if out.Key == e.Self {
			return refusal.New(refusal.InvalidArgument, "%s is this machine", out.Machine).
				Try("Remove it from another one, or just stop its node.")
		}
		err := e.Approve(in.Caller, undo.Question{Binding: "remove " + string(out.Key),
			Summary: "Remove " + out.Machine + " (key " + out.Key.Short() + ") for good. " +
				"No machine will talk to that key again."})
		if err != nil {
			return err
		}
		syncs = n.RosterSyncs()
		return n.Roster().Remove(out.Key)
	}); err != nil {
		return out, err
	}
	n.Until(ctx, rosterWait, func(e *engine.Engine) bool {
		return !n.Roster().Pending() || n.RosterSyncs() > syncs+1 ||
			n.RosterSyncs() > syncs && !e.Status().Remote.Reachable
	})
	out.Recorded = !n.Roster().Pending()
	return out, nil
}

// Joined is the answer of Join. A node that is not running enrols at its next start.
type Joined struct {
	Key     roster.Key `json:"key"`
	Running bool       `json:"running"`
}

// Join gives this machine a new key, and retires the old one.
var Join = Define("machines-join", node.Writes, join)

func join(n *node.Node, _ context.Context, caller undo.Caller) (out Joined, err error) {
	if err := caller.OnlyPerson("enrol a machine"); err != nil {
		return out, err
	}
	err = n.Do(func(e *engine.Engine) error {
		if e.Self != "" && !slices.Contains(n.Roster().Roster().Removed, e.Self) {
			if err := e.Approve(caller, undo.Question{Binding: "join " + string(e.Self),
				Summary: "As far as this machine knows, it was not removed. " +
					"Retire its key and enrol it under a new one."}); err != nil {
				return err
			}
			if err := n.Roster().Remove(e.Self); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return out, err
	}
	key, err := n.NewKey()
	return Joined{key, n.Running()}, err
}
