package engine

import (
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/replication/roster"
)

// Place is another machine on this branch, with the newest of its heads whose commits are here.
type Place struct {
	Machine string
	Online  bool
	Head    object.Hash

	exchanging bool
}

// Places lists the other machines on this branch, and gives the remote's head.
func (e *Engine) Places() (machines []Place, remote object.Hash) {
	here := func(heads ...object.Hash) object.Hash {
		for _, head := range heads {
			if _, err := e.graph.Load(head); !head.IsZero() && err == nil {
				return head
			}
		}
		return object.Hash{}
	}
	for _, p := range e.sortedPeers() {
		if p.Branch == e.sight.RemoteBranch {
			machines = append(machines, Place{p.machine, p.online, here(p.Head, p.had), e.exchanging(p)})
		}
	}
	return machines, here(e.remote.head)
}

// Delivery is whether a commit has arrived on one machine.
type Delivery struct {
	Machine string `json:"machine"`
	Applied bool   `json:"applied"`
	Online  bool   `json:"online"`
	// Expected means that it is online and taking commits, so that waiting a moment is worthwhile.
	Expected bool `json:"-"`
}

// Deliveries returns a function that says where a commit has arrived.
func (e *Engine) Deliveries() func(commit object.Hash) (machines []Delivery, remote bool) {
	places, remote := e.Places()
	states := map[object.Hash]*oplog.State{}
	has := func(head, commit object.Hash) bool {
		if states[head] == nil {
			states[head] = e.graph.At(head)
		}
		return !commit.IsZero() && states[head].Has(e.graph.Get(commit))
	}
	return func(commit object.Hash) ([]Delivery, bool) {
		machines := make([]Delivery, len(places))
		for i, place := range places {
			machines[i] = Delivery{place.Machine, has(place.Head, commit), place.Online, place.exchanging && e.WhyKept() == ""}
		}
		return machines, has(remote, commit)
	}
}

// gap is how many commits under published a head lacks.
type gap struct {
	published object.Hash
	commits   int
}

// behind counts the published commits that the head lacks. A machine may be away for months, so only what
// was published since the last count is walked.
func (e *Engine) behind(head object.Hash) int {
	if _, err := e.graph.Load(head); head.IsZero() || err != nil {
		return 0
	}
	last := e.gaps[head]
	if !e.graph.Contains(e.published, last.published) {
		last = gap{}
	}
	now := gap{e.published, last.commits + len(e.graph.Range(e.published, head, last.published))}
	if e.gaps == nil || len(e.gaps) > roster.MaxMembers {
		e.gaps = map[object.Hash]gap{}
	}
	e.gaps[head] = now
	return now.commits
}
