package reconcile

import (
	"slices"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/oplog/replay"
)

// Transplant replays on onto the work under tip that is neither there nor dropped. Each commit keeps its
// author, dates and message, so every machine makes the same ones. Clashes leave conflict copies.
func (r *Reconciler) Transplant(tip, onto object.Hash, dropped map[object.Hash]bool) object.Hash {
	there := map[string]bool{}
	for _, commit := range r.Graph.Range(onto, tip) {
		there[replay.Birth(commit)+commit.Text()] = true
	}
	for _, commit := range r.Graph.Range(tip, onto) {
		if dropped[commit.Hash] || !rewritable(commit) || there[replay.Birth(commit)+commit.Text()] {
			continue
		}
		there[replay.Birth(commit)+commit.Text()] = commit.Op != ""
		base := r.Graph.Get(onto).Tree
		sides := [2][]*oplog.Commit{r.Graph.Range(onto, commit.Parents[0]), {commit}}
		result := replay.KeepOurs(r.Files().Trees(r.Graph.Before(commit), base, commit.Tree, sides))
		var copies []replay.Copy
		for _, clash := range result.Clashes {
			if clash.Theirs.Exists() {
				copies = append(copies, replay.Copy{File: clash.Theirs, By: commit})
			}
		}
		tree, displaced := replay.Write(result)
		for _, file := range displaced {
			copies = append(copies, replay.Copy{File: file, By: commit})
		}
		if tree, _ = r.Files().AddCopies(tree, copies); tree != base {
			replayed := commit.Commit
			replayed.Tree, replayed.Parents = r.Writer.WithCatalog(tree), []object.Hash{onto}
			onto = r.Writer.Put(replayed).Hash
		}
	}
	return onto
}

// Expunge rebuilds the commits, which are given oldest first, without the file versions that bad picks out
// and with each message as clean returns it. It returns what the last one became, and is a function of its arguments.
func (r *Reconciler) Expunge(commits []*oplog.Commit, bad func(object.Change) bool,
	clean func(*oplog.Commit) string) object.Hash {
	became := map[object.Hash]object.Hash{}
	var tip object.Hash
	for _, commit := range commits {
		rebuilt := commit.Commit
		rebuilt.Parents = nil
		for _, parent := range commit.Parents {
			if replacement, ok := became[parent]; ok {
				parent = replacement
			}
			if !slices.Contains(rebuilt.Parents, parent) {
				rebuilt.Parents = append(rebuilt.Parents, parent)
			}
		}
		if len(rebuilt.Parents) == 2 && r.Graph.Contains(rebuilt.Parents[0], rebuilt.Parents[1]) {
			rebuilt.Parents = rebuilt.Parents[:1]
		} else if len(rebuilt.Parents) == 2 && r.Graph.Contains(rebuilt.Parents[1], rebuilt.Parents[0]) {
			rebuilt.Parents = rebuilt.Parents[1:]
		}
		var before object.Hash
		if len(rebuilt.Parents) > 0 {
			before = r.Graph.Get(rebuilt.Parents[0]).Tree
		}
		edits := map[string]object.Entry{}
		for _, change := range r.Graph.Diff(before, commit.Tree) {
			if !bad(change) {
				continue
			}
			// The path stays as a parent has it: the first, unless only the second changed it.
			edits[change.Path] = change.From
			if p := rebuilt.Parents; len(p) == 2 && r.Graph.Entry(r.Files().Base(p[0], p[1]), change.Path) == change.From {
				edits[change.Path] = r.Graph.Entry(r.Graph.Get(p[1]).Tree, change.Path)
			}
		}
		rebuilt.Tree, rebuilt.Message = r.Writer.Edit(commit.Tree, edits), clean(commit)
		if len(edits) > 0 {
			rebuilt.Tree = r.Writer.WithCatalog(rebuilt.Tree)
		}
		switch {
		case slices.Equal(rebuilt.Parents, commit.Parents) && rebuilt.Tree == commit.Tree && rebuilt.Message == commit.Text():
			tip = commit.Hash
		case len(rebuilt.Parents) == 1 && rebuilt.Tree == before && len(commit.Reverts) == 0:
			tip = rebuilt.Parents[0]
		default:
			tip = r.Writer.Put(rebuilt).Hash
		}
		became[commit.Hash] = tip
	}
	return tip
}

// Overlay joins a restore with a head that went back to the same point and has grown since. The files are
// the head's: the restore has nothing to add to them.
func (r *Reconciler) Overlay(restore, head object.Hash) object.Hash {
	if r.Graph.Contains(restore, head) {
		return restore
	}
	tree := r.Graph.Get(head).Tree
	title := r.Writer.Config(tree).Say("sync: restauração aceita", "sync: restore accepted") + oplog.ByNode
	return r.Writer.Derive([]object.Hash{head, restore}, tree, oplog.Message{Changes: []string{title}}).Hash
}
