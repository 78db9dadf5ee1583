package reconcile

import (
	"maps"
	"math"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Settle checks the commits that tip has over since, which other programs may have made, and returns tip
// with whatever `sync` commits it takes for the files to agree with the list. Nearly always that is none.
func (r *Reconciler) Settle(tip, since object.Hash) object.Hash {
	given, fresh, foreign := tip, r.Graph.Range(tip, since), false
	for _, commit := range fresh {
		if len(commit.Parents) == 2 && len(commit.Changes) > 0 && !strings.HasSuffix(commit.Changes[0], byNode) {
			tip, foreign = r.restoreOverruled(tip, commit), true
			// What it joined may be old here, and still meet a twin or an undo for the first time.
			fresh = slices.Concat(fresh, r.Graph.Range(commit.Parents[0], commit.Parents[1]), r.Graph.Range(commit.Parents[1], commit.Parents[0]))
		}
	}
	state := r.Graph.At(tip)
	if cancelled := state.Cancellations(r.Graph.Touched(fresh...)); len(cancelled) > 0 {
		commit := r.Writer.Derive([]object.Hash{tip}, r.Graph.Get(tip).Tree,
			oplog.Message{Changes: []string{"sync: o mesmo desfazer feito duas vezes"}, Reverts: cancelled})
		tip, fresh, state = commit.Hash, append(fresh, commit), r.Graph.At(commit.Hash)
	}
	disagreements, stands := append(state.Disagreements(fresh), r.orphaned(tip, fresh)...), map[oplog.ID]bool{}
	for _, d := range disagreements {
		stands[d.Write] = d.Stands
	}
	chained := slices.ContainsFunc(fresh, func(c *oplog.Commit) bool {
		return slices.ContainsFunc(c.Reverts, func(id oplog.ID) bool { return state.Undo(id) != nil })
	})
	// Plain writes and undos in a row cannot go wrong, and must not be kept waiting.
	if tip = r.repair(r.Graph.Get(tip), stands, disagreements); foreign || chained || tip != given {
		tip = r.audit(tip, fresh)
	}
	return r.repeat(tip, fresh)
}

// repair puts the writes into tip's files or takes them out, and confirms the undos that call for it.
func (r *Reconciler) repair(tip *oplog.Commit, stands map[oplog.ID]bool, disagreements []oplog.Disagreement) object.Hash {
	tree := tip.Tree
	var losers []merge.File
	for _, step := range r.steps(tip.Hash, stands) {
		forced, lost := r.force(tree, step.from, step.to)
		tree, losers = forced, append(losers, lost...)
	}
	tree, lines := r.addCopies(tree, r.copiesAt(tip.Hash, losers))
	if len(disagreements) == 0 && tree != tip.Tree {
		return r.Writer.Derive([]object.Hash{tip.Hash}, tree, oplog.Message{Changes: append([]string{reapplied}, lines...)}).Hash
	}
	return r.confirm(tip.Hash, tree, disagreements, lines)
}

const reapplied = "sync: desfazer aplicado de novo"

// confirm says again, on top of tip, the undos that decide the disagreements. Each commit has the id of
// its undo: Cabeção then lists the write as the node does, and one redo still takes the whole undo back.
func (r *Reconciler) confirm(tip, tree object.Hash, disagreements []oplog.Disagreement, lines []string) object.Hash {
	said := map[oplog.ID]bool{}
	for _, d := range disagreements {
		if said[d.Undo.Op] {
			continue
		}
		names := slices.Clone(d.Undo.Reverts)
		for _, other := range disagreements {
			if other.Undo.Op == d.Undo.Op && other.Unnamed && !slices.Contains(names, other.Write) {
				names = append(names, other.Write)
			}
		}
		tip = r.Writer.Derive([]object.Hash{tip}, tree, oplog.Message{Changes: append([]string{reapplied}, lines...), Op: d.Undo.Op, Reverts: names}).Hash
		said[d.Undo.Op], lines = true, nil
	}
	return tip
}

// repeat says again, changing no file, whatever Cabeção would otherwise read too late.
func (r *Reconciler) repeat(tip object.Hash, fresh []*oplog.Commit) object.Hash {
	for _, commit := range r.Graph.At(tip).Unheard(fresh) {
		tip = r.Writer.Derive([]object.Hash{tip}, r.Graph.Get(tip).Tree, oplog.Message{Changes: []string{reapplied}, Op: commit.Op, Reverts: commit.Reverts}).Hash
	}
	return tip
}

// step puts a write in or takes it out: the change that leads from one tree to the other.
type step struct {
	write    *oplog.Commit
	from, to object.Hash
}

// steps orders the taking out of writes, newest first, and then the putting in, oldest first.
func (r *Reconciler) steps(tip object.Hash, stands map[oplog.ID]bool) []step {
	return r.stepsWithin(tip, stands, math.MaxInt)
}

// stepsWithin is steps for the writes that are among that many of the newest commits.
func (r *Reconciler) stepsWithin(tip object.Hash, stands map[oplog.ID]bool, depth int) []step {
	if len(stands) == 0 {
		return nil
	}
	// A replay on top of its own original changes no note, so it only serves until a twin that does is found.
	found, empty := map[oplog.ID]*oplog.Commit{}, map[oplog.ID]bool{}
	for commit := range r.Graph.Log(tip) {
		id := commit.ID()
		if _, wanted := stands[id]; wanted && rewritable(commit) && (found[id] == nil || empty[id]) {
			if found[id], empty[id] = commit, true; len(r.noteChanges(commit)) > 0 || commit.Closes() {
				delete(empty, id)
			}
		}
		if depth--; len(found) == len(stands) {
			depth = min(depth, orphanDepth*len(empty))
		}
		if depth == 0 {
			break
		}
	}
	commits := slices.Collect(maps.Values(found))
	oplog.OldestFirst(commits)
	var out, in []step
	for _, commit := range commits {
		if stands[commit.ID()] {
			in = append(in, step{commit, r.Graph.Before(commit), commit.Tree})
		} else {
			out = append(out, step{commit, commit.Tree, r.Graph.Before(commit)})
		}
	}
	slices.Reverse(out)
	return append(out, in...)
}

// copiesAt makes conflict copies of tip's own versions of the files.
func (r *Reconciler) copiesAt(tip object.Hash, files []merge.File) []conflictCopy {
	var copies []conflictCopy
	for _, file := range files {
		if own := r.Graph.Entry(r.Graph.Get(tip).Tree, file.Path); own.Exists() && own.Mode != object.Dir {
			file.Entry = own
		}
		writer := r.Graph.Get(tip)
		for commit := range r.Graph.Log(tip) {
			if len(commit.Parents) < 2 && r.Graph.Entry(commit.Tree, file.Path) != r.Graph.Entry(r.Graph.Before(commit), file.Path) {
				writer = commit
				break
			}
		}
		copies = append(copies, conflictCopy{file, writer})
	}
	return copies
}

// restoreOverruled applies again the undos that lost a clash in a merge made by `cabecao sync`, for which
// an undo is an edit like any other.
func (r *Reconciler) restoreOverruled(tip object.Hash, joined *oplog.Commit) object.Hash {
	bases := r.Graph.Bases(joined.Parents[:1], joined.Parents[1:])
	if len(bases) == 0 {
		return tip
	}
	state := r.Graph.At(tip)
	changed := func(path string, entry object.Entry) bool {
		return slices.ContainsFunc(bases, func(base object.Hash) bool { return r.Graph.Entry(r.Graph.Get(base).Tree, path) != entry })
	}
	for i, parent := range joined.Parents {
		own, other := r.Graph.Get(parent), r.Graph.Get(joined.Parents[1-i])
		for _, undo := range r.Graph.Range(own.Hash, other.Hash) {
			if !undo.IsUndo() || state.Undone(undo.Op) || state.IsRedo(undo) || !slices.ContainsFunc(undo.Reverts, func(id oplog.ID) bool {
				return !r.Graph.At(other.Hash).Undone(id)
			}) || slices.ContainsFunc(r.Graph.Range(tip, joined.Hash), func(c *oplog.Commit) bool { return c.Op == undo.Op }) {
				continue
			}
			before := map[string]object.Entry{}
			for _, change := range r.noteChanges(undo) {
				ours, theirs := r.Graph.Entry(own.Tree, change.Path), r.Graph.Entry(other.Tree, change.Path)
				if changed(change.Path, ours) && changed(change.Path, theirs) && ours != theirs && r.Graph.Entry(joined.Tree, change.Path) == theirs {
					before[change.Path] = change.From
				}
			}
			if len(before) > 0 {
				tree, losers := r.force(r.Graph.Get(tip).Tree, r.Writer.Edit(undo.Tree, before), undo.Tree)
				tree, lines := r.addCopies(tree, r.copiesAt(tip, losers))
				tip = r.confirm(tip, tree, []oplog.Disagreement{{Undo: undo}}, lines)
			}
		}
	}
	return tip
}

// mendConfig returns theirs, with our configuration put back if they broke or deleted it.
func (r *Reconciler) mendConfig(theirs, ours object.Hash) object.Hash {
	tree := r.Graph.Get(theirs).Tree
	incoming, own := r.Graph.Entry(tree, config.FileName), r.Graph.Entry(r.Graph.Get(ours).Tree, config.FileName)
	if incoming == own || r.ConfigError(tree) == nil || r.ConfigError(r.Graph.Get(ours).Tree) != nil {
		return theirs
	}
	// Going back to the last good one keeps the commit a function of theirs, and our own change mergeable.
	for commit := range r.Graph.Log(theirs) {
		if r.ConfigError(commit.Tree) == nil {
			own = r.Graph.Entry(commit.Tree, config.FileName)
			break
		}
	}
	var broken []merge.File
	if incoming.Exists() && incoming.Mode != object.Dir {
		broken = append(broken, merge.File{Path: config.FileName, Entry: incoming})
	}
	tree, lines := r.addCopies(r.Writer.Edit(tree, map[string]object.Entry{config.FileName: own}), r.copiesAt(theirs, broken))
	return r.Writer.Derive([]object.Hash{theirs}, tree,
		oplog.Message{Changes: append([]string{"conflict: " + config.FileName + " inválido, o último válido foi mantido"}, lines...)}).Hash
}

// ConfigError says what is wrong with the brain's configuration in a tree, if anything.
func (r *Reconciler) ConfigError(tree object.Hash) error {
	data, err := object.ReadFile(r.Graph.Store, tree, config.FileName)
	abort.If(err)
	_, err = config.Parse(data)
	return err
}
