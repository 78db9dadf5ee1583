package engine

import (
	"cmp"
	"maps"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/replication/roster"
)

// State is the node in one word.
type State string

// The states.
const (
	Synced  State = "synced"
	Syncing State = "syncing"
	Held    State = "held"
	Paused  State = "paused"
	Blocked State = "blocked"
	Stopped State = "stopped"
)

// Status is what the engine knows.
type Status struct {
	Machine   string            `json:"machine"`
	Branch    string            `json:"branch"`
	Head      object.Hash       `json:"head"`
	State     State             `json:"state"`
	Paused    bool              `json:"paused"`
	Problems  []problem.Problem `json:"problems"`
	Peers     []Peer            `json:"peers"`
	Remote    Remote            `json:"remote"`
	Conflicts []Conflict        `json:"conflicts"`
	// OnlyHere counts the commits that no peer and no remote is known to have.
	OnlyHere int `json:"only_here"`
}

// Peer is another machine, as last heard.
type Peer struct {
	Key     roster.Key  `json:"key"`
	Machine string      `json:"machine"`
	Online  bool        `json:"online"`
	Head    object.Hash `json:"head"`
	Branch  string      `json:"branch"`
	// Behind is how many of the commits that may leave here it lacks, if that can be told.
	Behind  int  `json:"behind"`
	Holding bool `json:"holding"`
	// Stuck means that it is online, and is paused or has a problem that keeps commits from going in.
	Stuck    bool              `json:"stuck"`
	Problems []problem.Problem `json:"problems"`
}

// Remote is the git remote, as last seen.
type Remote struct {
	Name      string      `json:"name"`
	Reachable bool        `json:"reachable"`
	Head      object.Hash `json:"head"`
	Behind    int         `json:"behind"`
}

// Conflict is a conflict copy in the branch, and the path that it lost.
type Conflict struct {
	Path string `json:"path"`
	Copy string `json:"copy"`
}

// Snapshot is the status at the end of the last Step, or nil before the first. Any goroutine may ask for it.
func (e *Engine) Snapshot() *Status { return e.snapshot.Load() }

// Status reports, as of the last look.
func (e *Engine) Status() Status {
	s := Status{Machine: e.Machine, Branch: e.Branch, Head: e.seen.Head, Paused: e.Saved.Paused, Problems: e.problems(),
		Peers: []Peer{}, Conflicts: []Conflict{}, Remote: Remote{Name: e.seen.Remote, Reachable: e.remote.reachable, Head: e.remote.head}}
	if e.Saved.Rewritten != nil {
		s.Remote.Head = *e.Saved.Rewritten
	}
	for _, p := range e.peers.all {
		row := Peer{Key: p.key, Machine: p.machine, Online: p.online, Head: p.Head, Branch: p.Branch, Holding: p.Holding,
			Stuck: p.online && p.Branch == e.seen.RemoteBranch && (p.Halted || p.Stuck), Problems: []problem.Problem{}}
		for _, reported := range p.Problems {
			if p.online {
				reported.Paths = append([]string{}, reported.Paths...)
				row.Problems = append(row.Problems, reported)
			}
		}
		s.Peers = append(s.Peers, row)
	}
	switch {
	case s.Paused:
		s.State = Paused
	case len(s.Problems) > 0:
		s.State = Blocked
	case e.holding():
		s.State = Held
	case !e.Quiet() || e.edits.waiting || len(e.Clone.Mover().Deferred()) > 0:
		s.State = Syncing
	default:
		s.State = Synced
	}
	// History that cannot be read is a problem already, and must not hide it.
	_ = abort.Try(func() error { e.count(&s); return nil })
	slices.SortStableFunc(s.Peers, func(a, b Peer) int { return cmp.Compare(a.Machine, b.Machine) })
	return s
}

// tallies keeps counts from one status to the next. A machine may be away for months, so only what is new since the
// last count is walked.
type tallies struct {
	// lacking is by the commits that something is missing from.
	lacking map[string]tally
	// copies holds the conflict copies in tree.
	tree   object.Hash
	copies map[string]bool
}

type tally struct {
	tip     object.Hash
	commits int
}

func (e *Engine) count(s *Status) {
	earlier := e.tallies.lacking
	e.tallies.lacking = map[string]tally{}
	// lacking counts the commits under tip that none of the others has.
	lacking := func(key string, tip object.Hash, others ...object.Hash) int {
		for _, other := range others {
			key += string(other[:])
		}
		last := earlier[key]
		if !e.graph.Contains(tip, last.tip) {
			last = tally{}
		}
		now := tally{tip, last.commits + len(e.graph.Range(tip, append(others, last.tip)...))}
		e.tallies.lacking[key] = now
		return now.commits
	}
	elsewhere := []object.Hash{e.remote.head}
	if e.Saved.Rewritten != nil {
		elsewhere[0] = *e.Saved.Rewritten
	}
	if !e.remote.head.IsZero() {
		s.Remote.Behind = lacking("behind", e.outbox.ready, e.remote.head)
	}
	for i, p := range e.peers.all {
		if e.has(p.Head) {
			s.Peers[i].Behind = lacking("behind", e.outbox.ready, p.Head)
		}
		elsewhere = append(elsewhere, e.headHere(p))
	}
	s.OnlyHere, s.Conflicts = lacking("only here", e.seen.Head, elsewhere...), e.Conflicts()
}

// Conflicts lists the conflict copies at the head.
func (e *Engine) Conflicts() []Conflict {
	t, tree := &e.tallies, e.tree()
	changes := e.graph.Diff(t.tree, tree)
	if t.copies == nil {
		t.copies = map[string]bool{}
	}
	for _, change := range changes {
		if _, isCopy := note.CopyOf(change.Path); isCopy && change.To.Exists() {
			t.copies[change.Path] = true
		} else {
			delete(t.copies, change.Path)
		}
	}
	t.tree = tree
	conflicts := []Conflict{}
	for _, name := range slices.Sorted(maps.Keys(t.copies)) {
		conflicts = append(conflicts, Conflict{Path: abort.Must(note.Original(e.Clone, tree, name)), Copy: name})
	}
	return conflicts
}
