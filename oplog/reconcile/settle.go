package reconcile

import (
	"slices"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/oplog/replay"
)

// Settle checks the commits that tip has over since, which other programs may have made. It returns tip, or a
// `sync` commit on it that makes the files and the list follow what stands.
func (r *Reconciler) Settle(tip, since object.Hash) object.Hash {
	// Whatever is under one of the node's merges was settled to make it. A repair may have been made for less.
	settled := []object.Hash{since}
	for _, commit := range r.Graph.Range(tip, since) {
		if commit.ByNode() && len(commit.Parents) > 1 {
			settled = append(settled, commit.Hash)
		}
	}
	fresh := r.Graph.Range(tip, settled...)
	joins := false
	for _, commit := range fresh {
		// What another program's merge joins may be old here, and still meet a twin or an undo for the first time.
		if len(commit.Parents) > 1 {
			joins = true
			a, b := commit.Parents[0], commit.Parents[1]
			fresh = slices.Concat(fresh, r.Graph.Range(a, b), r.Graph.Range(b, a))
		}
	}
	oplog.OldestFirst(fresh)
	fresh = slices.CompactFunc(fresh, func(a, b *oplog.Commit) bool { return a.Hash == b.Hash })
	if !joins {
		return r.repair(tip, r.doubtful(fresh, tip), nil)
	}
	return r.repair(tip, r.doubtful(fresh, tip), fresh)
}

// inPlace reports whether a repair is on the parent that it was made for, which its id tells.
func (r *Reconciler) inPlace(repair *oplog.Commit) bool {
	message := oplog.Message{Changes: repair.Changes, Reverts: repair.Reverts}
	return r.Writer.Derive(repair.Parents, repair.Tree, message).Op == repair.Op
}

// doubtful keeps the commits whose own change may not be what they mean for the files: undos, twins, and the
// commits of a folded session. The node's own commits are not among them, so no repair calls for another.
func (r *Reconciler) doubtful(commits []*oplog.Commit, tips ...object.Hash) []*oplog.Commit {
	history, twins, folded := r.Graph.At(tips...), r.Files().Twins(commits), r.Files().Folds(commits)
	return slices.DeleteFunc(slices.Clone(commits), func(c *oplog.Commit) bool {
		if c.TakesBack() {
			return r.Files().Plain(c, tips...) && !history.HasTwin(c)
		}
		repeats := c.IsWrite() && (len(twins[c.Hash])+len(folded[c.Hash]) > 0 || len(history.Related(c)) > 0)
		return !repeats && (len(c.Parents) > 1 || !c.ByNode() || r.inPlace(c))
	})
}

// repair returns tip, with a commit on it if the notes or the list that the doubted commits bear on are wrong.
// Joined is what merges that have not been checked bring together.
func (r *Reconciler) repair(tip object.Hash, doubted, joined []*oplog.Commit) object.Hash {
	unchecked := slices.Concat(doubted, r.Graph.ShownLate(joined, tip))
	if len(unchecked) == 0 {
		return tip
	}
	span, before := r.Graph.Span(unchecked, tip), r.Graph.Get(tip).Tree
	names := corrections(r.Graph, span, bearOn(span, doubted))
	// A restore's files are its point's, unless it has been replayed or joined with other work.
	doubted = slices.DeleteFunc(doubted, func(c *oplog.Commit) bool {
		return c.Restores != "" && !c.Replayed() && len(joined) == 0
	})
	p := r.Files().Replay(span, doubted, tip)
	tree, lines := r.Files().AddCopies(p.Keep(before, p.Notes(), nil))
	if tree == before && len(names) == 0 {
		return tip
	}
	if tree != before {
		for _, commit := range doubted {
			lines = append(lines, oplog.RepairLine(commit))
		}
		slices.Sort(lines)
	}
	title := r.Writer.Config(tree).Say("sync: desfazer aplicado de novo", "sync: undo applied again")
	message := oplog.Message{Changes: append([]string{title + oplog.ByNode}, slices.Compact(lines)...), Reverts: names}
	return r.Writer.Derive([]object.Hash{tip}, r.Writer.WithCatalog(tree), message).Hash
}

// bearOn lists the writes whose standing the commits bear on.
func bearOn(span *oplog.Span, commits []*oplog.Commit) (writes []oplog.ID) {
	seen := map[oplog.ID]bool{}
	for queue := slices.Clone(commits); len(queue) > 0; queue = queue[1:] {
		commit := queue[0]
		if seen[commit.ID()] {
			continue
		}
		seen[commit.ID()] = true
		if commit.IsWrite() {
			writes = append(writes, commit.ID())
		}
		for _, id := range slices.Concat(span.Writes(commit.Op), commit.Reverts) {
			queue = append(queue, span.Made(id)...)
		}
	}
	return writes
}

// mendConfig returns theirs, with the last good configuration put back if they broke or deleted it.
func (r *Reconciler) mendConfig(theirs, ours object.Hash) object.Hash {
	tree, own, files := r.Graph.Get(theirs).Tree, r.Graph.Get(ours).Tree, r.Files()
	name := config.FileName
	if !files.File(tree, name).Exists() && !files.File(own, name).Exists() {
		name = config.PlainFileName
	}
	good := func(t object.Hash) bool { return files.File(t, name).Exists() && r.Writer.ConfigError(t) == nil }
	if files.File(tree, name) == files.File(own, name) || good(tree) || r.Writer.ConfigError(own) != nil {
		return theirs
	}
	// Going back in their history keeps the commit a function of theirs, and our own change mergeable.
	last := files.File(own, name)
	for commit := range r.Graph.Log(theirs) {
		if r.Writer.ConfigError(commit.Tree) == nil && (good(commit.Tree) || !last.Exists()) {
			last = files.File(commit.Tree, name)
			break
		}
	}
	var copies []replay.Copy
	if broken := files.File(tree, name); broken.Exists() {
		copies = append(copies, replay.Copy{File: broken, By: files.Author(theirs, name)})
	}
	tree, lines := r.Files().AddCopies(r.Writer.Edit(tree, map[string]object.Entry{name: last.Entry}), copies)
	title := "conflict: " + name +
		r.Writer.Config(tree).Say(" inválido, o último válido foi mantido", " is not valid, and the last valid one stays")
	return r.Writer.Derive([]object.Hash{theirs}, tree, oplog.Message{Changes: append([]string{title}, lines...)}).Hash
}
