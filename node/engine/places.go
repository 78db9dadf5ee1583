package engine

import "cabecao-node/internal/object"

// Place is another machine on this branch, with the newest of its heads whose commits are here.
type Place struct {
	Machine string
	Online  bool
	Head    object.Hash
}

// Places is what Deliveries goes by, for a caller that works them out off the loop.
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
			machines = append(machines, Place{p.machine, p.online, here(p.Head, p.had)})
		}
	}
	return machines, here(e.remote.head)
}
