package engine

import (
	"cmp"
	"maps"
	"slices"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/replication/roster"
	"cabecao-node/undo"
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
}

// Peer is another machine, as last heard.
type Peer struct {
	Key     roster.Key  `json:"key"`
	Machine string      `json:"machine"`
	Online  bool        `json:"online"`
	Head    object.Hash `json:"head"`
	Branch  string      `json:"branch"`
	// Behind is how many of the commits published here it lacks, if that can be told.
	Behind   int               `json:"behind"`
	Holding  bool              `json:"holding"`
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

// copies is the conflict copies of one tree, by their own path.
type copies struct {
	tree  object.Hash
	paths map[string]string
}

// Look reads the clone, for a caller that is about to ask something.
func (e *Engine) Look() error {
	e.graph.Trim()
	return e.look()
}

// Status reports, as of the last look.
func (e *Engine) Status() Status {
	s := Status{Machine: e.Machine, Branch: e.Branch, Head: e.sight.Head, State: e.State(), Paused: e.Saved.Paused, Problems: e.allProblems(),
		Peers: []Peer{}, Conflicts: e.Conflicts(),
		Remote: Remote{Name: e.sight.Remote, Reachable: e.remote.reachable, Head: e.remote.head, Behind: e.behind(e.remote.head)}}
	if e.Saved.Rewritten != nil {
		s.Remote.Head = *e.Saved.Rewritten
	}
	for _, p := range e.sortedPeers() {
		row := Peer{Key: p.key, Machine: p.machine, Online: p.online, Head: p.Head, Branch: p.Branch, Behind: e.behind(p.Head),
			Holding: p.Holding, Problems: []problem.Problem{}}
		for _, reported := range p.Problems {
			if reported.Paths = append([]string{}, reported.Paths...); p.online {
				row.Problems = append(row.Problems, reported)
			}
		}
		s.Peers = append(s.Peers, row)
	}
	slices.SortStableFunc(s.Peers, func(a, b Peer) int { return cmp.Compare(a.Machine, b.Machine) })
	return s
}

// State is the node in one word.
func (e *Engine) State() State {
	switch {
	case e.Saved.Paused:
		return Paused
	case len(e.problems) > 0:
		return Blocked
	case e.holding():
		return Held
	case !e.Quiet() || e.edits.waiting:
		return Syncing
	}
	return Synced
}

// Quiet reports whether there is nothing more to exchange with anyone who can be reached and is willing.
func (e *Engine) Quiet() bool {
	r := &e.remote
	if e.Saved.Paused || e.has(problem.GitOperation, problem.WrongBranch, problem.DeadSync, problem.Rewound, problem.SchemaTooNew,
		problem.DiskFull, problem.LocalError, problem.NoIdentity, problem.LocalFile, problem.UnrelatedHistory) {
		return true
	}
	if e.sight.Journal || e.unfinished || e.standing.rewritten || r.awaitingDrops() && r.reachable {
		return false
	}
	if unpublished, _ := e.unpublished(); unpublished {
		return false
	}
	if e.sight.Remote != "" && (!r.fresh || r.reachable && r.head != e.published && r.source.refused == nil &&
		e.Saved.Rewritten == nil && (r.source.relation != Contained || r.pushDenied == "" && r.fetchDenied == "")) {
		return false
	}
	return !slices.ContainsFunc(e.sortedPeers(), func(p *peer) bool {
		return e.exchanging(p) && p.source.refused == nil && p.fault == nil && (!p.heard || p.Head != e.published)
	})
}

// Conflicts lists the conflict copies at the head.
func (e *Engine) Conflicts() []Conflict {
	conflicts := []Conflict{}
	if e.sight.Head.IsZero() {
		return conflicts
	}
	tree, paths := e.graph.Get(e.sight.Head).Tree, map[string]string{}
	maps.Copy(paths, e.copies.paths)
	for _, change := range e.graph.Diff(e.copies.tree, tree) {
		if original, isCopy := note.CopyOf(change.Path); isCopy && change.To.Exists() {
			paths[change.Path] = original
		} else {
			delete(paths, change.Path)
		}
	}
	e.copies = copies{tree, paths}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		conflicts = append(conflicts, Conflict{Path: paths[name], Copy: name})
	}
	return conflicts
}

// WhyKept says why new commits are not leaving this machine, if they are not.
func (e *Engine) WhyKept() string {
	switch {
	case e.Saved.Paused:
		return "The node is paused, so this stays here until `cabecao-node resume`."
	case e.halted() || len(e.outgoing.found) > 0:
		return "A problem keeps this here; `cabecao-node status` shows it."
	case e.holding():
		return "The consolidation is open, so this stays here until it is finished."
	}
	return ""
}

// Judge gives the guard's verdict on moving the branch to target.
func (e *Engine) Judge(target object.Hash) (undo.Verdict, error) {
	remote := "the remote"
	if e.sight.Remote != "" {
		remote += " (" + e.sight.Remote + ")"
	}
	var places []undo.Place
	for _, p := range e.sortedPeers() {
		places = append(places, undo.Place{Name: p.machine, Head: p.Head})
	}
	places = append(places, undo.Place{Name: remote, Head: e.sight.Upstream}, undo.Place{Name: remote, Head: e.remote.head}, undo.Place{Head: e.published})
	return undo.Judge(e.graph, e.sight.Head, target, e.tags(), places), nil
}

// Consolidating returns the consolidation whose commits are being held here, if any.
func (e *Engine) Consolidating() (id string, head object.Hash) {
	if !e.holding() {
		return "", object.Hash{}
	}
	return e.outgoing.open.ID, e.outgoing.head
}

// MaySend reports whether the commit is published, and things may go out.
func (e *Engine) MaySend(commit object.Hash) bool {
	_, err := e.graph.Load(commit)
	return err == nil && !e.Saved.Paused && !e.published.IsZero() && e.graph.Contains(e.published, commit)
}

// Journal reports whether a `cabecao sync` is changing files, or died doing so.
func (e *Engine) Journal() bool { return e.sight.Journal }

// Withholding reports whether anything is being kept here that a `cabecao sync` would send.
func (e *Engine) Withholding() bool {
	return e.Saved.Paused || e.holding() || e.halted() || e.Saved.Rewritten != nil || e.has(editProblems...)
}

// Exchanged reports whether the node is quiet, having asked the remote since it was last told to.
func (e *Engine) Exchanged() bool {
	return e.Saved.Paused || e.Quiet() && (e.sight.Remote == "" || e.remote.fresh && !e.remote.busy)
}
