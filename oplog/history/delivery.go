package history

import (
	"context"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
)

// Place is another machine, with the newest of its heads whose commits are here.
type Place struct {
	Machine string
	Online  bool
	Head    object.Hash
}

// Places is everywhere that a commit can arrive.
type Places struct {
	Machines []Place
	Remote   object.Hash
}

// Delivery is whether a commit has arrived on one machine.
type Delivery struct {
	Machine string `json:"machine"`
	Applied bool   `json:"applied"`
	Online  bool   `json:"online"`
}

// Contains reports whether a commit is under a head.
type Contains func(head, commit object.Hash) bool

// Of says which machines have the commit, and whether the remote does.
func (p Places) Of(commit object.Hash, contains Contains) (machines []Delivery, onRemote bool) {
	has := func(head object.Hash) bool { return !head.IsZero() && contains(head, commit) }
	machines = make([]Delivery, len(p.Machines))
	for i, place := range p.Machines {
		machines[i] = Delivery{place.Machine, has(place.Head), place.Online}
	}
	return machines, has(p.Remote)
}

// Under returns a Contains for the commits under tip. It asks git once for what each head lacks, which
// is quick however old the commits are.
func Under(ctx context.Context, g git.Runner, tip object.Hash) Contains {
	lacking := map[object.Hash]map[string]bool{tip: {}}
	return func(head, commit object.Hash) bool {
		if lacking[head] == nil {
			lacking[head] = map[string]bool{}
			out := abort.Must(g.Run(ctx, "rev-list", "--ignore-missing", tip.String(), "^"+head.String(), "--"))
			for line := range strings.FieldsSeq(out) {
				lacking[head][line] = true
			}
		}
		return !lacking[head][commit.String()]
	}
}
