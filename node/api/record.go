package api

import (
	"context"
	"errors"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// RecordRequest names files or folders by their paths in the brain.
type RecordRequest struct {
	Paths   []string    `json:"paths"`
	Session string      `json:"session"`
	Caller  undo.Caller `json:"caller"`
}

// Record commits files as one operation. It fails if the node has already committed them all as an edit.
var Record = Define("record", node.Writes, record)

func record(n *node.Node, ctx context.Context, in RecordRequest) (Outcome, error) {
	var made engine.Made
	var late *refusal.Error
	err := n.Change(ctx, func(e *engine.Engine) (err error) {
		made, err = e.Record(in.Caller, in.Paths, in.Session)
		if err == nil || refusal.Is(err, refusal.NotFound) { // a deletion may have been committed
			late = tooLate(e, in.Paths)
		}
		return err
	})
	if late != nil && made.Commit == nil {
		return Outcome{}, late
	} else if err != nil {
		return Outcome{}, err
	}
	out, err := deliver(n, ctx, made, 0)
	if late != nil {
		out.Warnings = append(out.Warnings, late.Message+". "+late.Hint)
	}
	return out, err
}

// tooLate names a recent edit of this machine's that is the last change to one of the paths, if there is one.
func tooLate(e *engine.Engine, paths []string) *refusal.Error {
	const recent, mostCommits = 24 * time.Hour, 200
	p, seen := e.Planner(undo.Person), 0
	paths = slices.Clone(paths)
	for commit := range p.Graph.Log(p.Head) {
		seen++
		if len(paths) == 0 || seen > mostCommits || time.Since(commit.Committer.When) > recent {
			break
		}
		if len(commit.Parents) != 1 {
			continue
		}
		var changed string
		paths = slices.DeleteFunc(paths, func(given string) bool {
			differs := entryAt(p, commit.Tree, given) != entryAt(p, p.Graph.Before(commit), given)
			if differs {
				changed = given
			}
			return differs
		})
		if changed != "" && commit.IsEdit() && commit.Machine == e.Machine {
			return refusal.New(refusal.TooLate,
				"the last change to %s is already committed, as the edit %s", changed, commit.ID()).
				Try("It is in no session. To take it back: cabecao-node undo --op %s", commit.ID())
		}
	}
	return nil
}

func entryAt(p undo.Planner, tree object.Hash, path string) object.Entry {
	if path == "." {
		return object.Entry{Mode: object.Dir, Hash: tree}
	}
	return p.Graph.Entry(tree, path)
}

// BeforeTool commits, as the person's, the pending edits of files that an agent is about to write.
var BeforeTool = Define("before-tool", node.Writes, beforeTool)

func beforeTool(n *node.Node, ctx context.Context, paths []string) (None, error) {
	return None{}, n.Change(ctx, func(e *engine.Engine) error { return e.CommitEdits(paths) })
}

// AfterTool is Record for a hook. It waits for no other machine, and one file does not stop the rest.
var AfterTool = Define("after-tool", node.Writes, afterTool)

func afterTool(n *node.Node, ctx context.Context, in RecordRequest) (None, error) {
	try := func(paths ...string) error {
		return n.Change(ctx, func(e *engine.Engine) error {
			_, err := e.Record(in.Caller, paths, in.Session)
			return err
		})
	}
	err := try(in.Paths...)
	if err == nil || len(in.Paths) == 1 {
		return None{}, err
	}
	var failures []error
	for _, path := range in.Paths {
		failures = append(failures, try(path))
	}
	return None{}, errors.Join(failures...)
}
