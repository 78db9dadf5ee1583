package engine

import (
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/oplog"
)

// EventKind is what kind of thing happened.
type EventKind string

// The kinds of event.
const (
	EventOp       EventKind = "op"
	EventUndo     EventKind = "undo"
	EventEdit     EventKind = "edit"
	EventMerge    EventKind = "merge"
	EventConflict EventKind = "conflict"
	EventPushed   EventKind = "pushed"
	EventProblem  EventKind = "problem"
	EventCleared  EventKind = "cleared"
	EventOnline   EventKind = "online"
	EventOffline  EventKind = "offline"
	EventEnrolled EventKind = "enrolled"
)

// Event is one thing that happened, for people and their tools.
type Event struct {
	Kind    EventKind   `json:"kind"`
	Time    time.Time   `json:"time"`
	Op      oplog.ID    `json:"op,omitempty"`
	Commit  object.Hash `json:"commit,omitzero"`
	Machine string      `json:"machine,omitempty"`
	Client  string      `json:"client,omitempty"`
	Changes []string    `json:"changes,omitempty"`
	Reverts []oplog.ID  `json:"reverts"`
	// Paths is a new conflict copy and its original.
	Paths   []string         `json:"paths,omitempty"`
	Problem *problem.Problem `json:"problem,omitempty"`
}

// Text is the event on one line, without its kind and time.
func (e Event) Text() string {
	words := []string{e.Machine, string(e.Op)}
	if e.Op == "" && !e.Commit.IsZero() {
		words = append(words, e.Commit.Short())
	}
	if len(e.Changes) > 0 {
		words = append(words, e.Changes[0])
	}
	if len(e.Paths) > 0 {
		words = append(words, e.Paths[0])
	}
	if e.Problem != nil {
		if words = append(words, string(e.Problem.Code)); e.Kind == EventProblem {
			words = append(words, "-", e.Problem.Message, e.Problem.Fix)
		}
	}
	return oplog.OneLine(strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " "))
}

func (e *Engine) tell(event Event) {
	event.Time, event.Reverts = e.World.Now(), append([]oplog.ID{}, event.Reverts...)
	e.World.Tell(event)
}

// remembered is how many ids are kept so that an operation's twin is not told of again.
const remembered = 256

// tellCommits tells of the commits that lead from one head to another.
func (e *Engine) tellCommits(commits []*oplog.Commit, from, to object.Hash) {
	for _, commit := range commits {
		event := Event{Kind: EventMerge, Op: commit.Op, Commit: commit.Hash, Machine: commit.Writer(), Client: commit.Client,
			Changes: commit.Changes, Reverts: commit.Reverts}
		switch {
		case commit.IsUndo():
			event.Kind = EventUndo
		case commit.IsOperation():
			event.Kind = EventOp
		case commit.IsEdit():
			event.Kind = EventEdit
		}
		if !slices.Contains(e.told, commit.ID()) {
			e.told = append(e.told[max(0, len(e.told)-remembered):], commit.ID())
			e.tell(event)
		}
	}
	for _, change := range e.graph.Diff(e.graph.Get(from).Tree, e.graph.Get(to).Tree) {
		if _, isCopy := note.CopyOf(change.Path); isCopy && !change.From.Exists() {
			original := abort.Must(note.Original(e.Clone, e.treeOf(to), change.Path))
			e.tell(Event{Kind: EventConflict, Paths: []string{change.Path, original}})
		}
	}
}

// tellPeerProblems tells of the problems that a peer has and did not have before.
func (e *Engine) tellPeerProblems(p *peer, now []problem.Problem) {
	e.tellDifference(EventProblem, p.machine, now, p.Problems)
}

// tellProblems tells of this machine's problems that have come and gone since the last time.
func (e *Engine) tellProblems() {
	now := e.problems()
	e.tellDifference(EventCleared, e.Machine, e.raised, now)
	e.tellDifference(EventProblem, e.Machine, now, e.raised)
	e.raised = now
}

// tellDifference tells of each of the problems whose code is not among the others.
func (e *Engine) tellDifference(kind EventKind, machine string, problems, others []problem.Problem) {
	for _, p := range problems {
		if !slices.ContainsFunc(others, func(other problem.Problem) bool { return other.Code == p.Code }) {
			e.tell(Event{Kind: kind, Machine: machine, Problem: &p})
		}
	}
}
