package node

import (
	"context"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/repo"
	"cabecao-node/oplog"
	"cabecao-node/oplog/reconcile"
	"cabecao-node/undo"
)

// past reads the history under one head with a graph of its own, off the loop.
type past struct {
	undo.Planner
	repo  *repo.Repo
	store patch.Store
}

func newPast(r *repo.Repo, store patch.Store, head object.Hash) past {
	g := oplog.NewGraph(store)
	w := &oplog.Writer{Graph: g}
	return past{undo.Planner{Graph: g, Writer: w, Reconciler: &reconcile.Reconciler{Graph: g, Writer: w}, Head: head}, r, store}
}

// scroll returns a past for walking down from the head, and what ends it.
func (n *Node) scroll(ctx context.Context, head object.Hash) (p past, done func(), err error) {
	scroll, err := n.tree.CommitStream(ctx, head)
	if err != nil {
		return p, nil, err
	}
	p = newPast(n.tree.Repo, scroll, head)
	p.Graph.Known = scroll.Generation
	return p, scroll.Close, nil
}

// files is what the commit did to the notes or, if there are any paths, to those.
func (p past) files(commit *oplog.Commit, paths []string) []patch.File {
	changes := p.Reconciler.NoteDiff(p.Graph.Before(commit), commit.Tree)
	if len(paths) > 0 {
		changes = slices.DeleteFunc(p.Graph.Changes(commit), func(c object.Change) bool { return !slices.Contains(paths, c.Path) })
	}
	set, err := patch.Load(patch.Source{Store: p.store, Contents: p.Graph.Contents}, p.Graph.Before(commit), commit.Tree, changes)
	abort.If(err)
	return set.Files()
}

// has returns a function that says whether a commit under the head is also under there.
func (p past) has(ctx context.Context, there object.Hash) func(object.Hash) bool {
	lacking := map[string]bool{}
	if !there.IsZero() && there != p.Head {
		out, err := p.repo.Git.Run(ctx, "rev-list", "--ignore-missing", p.Head.String(), "^"+there.String(), "--")
		abort.If(err)
		for line := range strings.FieldsSeq(out) {
			lacking[line] = true
		}
	}
	return func(h object.Hash) bool { return !there.IsZero() && !lacking[h.String()] }
}
