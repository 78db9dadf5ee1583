package engine

import (
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/replication/roster"
)

// drops is the published commits that the person has given up, by accepting a force push or a refused commit.
// The roster keeps them for good, for machines that are asleep and for clones that come back from a backup.
type drops struct {
	all []roster.Drop
	// pending holds those that this branch has yet to follow. Nothing goes in or out until it has.
	pending []roster.Drop
	// fetchedSince means that the remote has been asked since the last of those was learned of.
	fetchedSince bool
}

// refusedBlob reports whether the file version is one that the history was rebuilt without.
func (d *drops) refusedBlob(blob object.Hash) bool {
	return slices.ContainsFunc(d.all, func(drop roster.Drop) bool { return slices.Contains(drop.Files, blob) })
}

func (e *Engine) dropsDigest() string {
	if len(e.Saved.Adopted) == 0 {
		return ""
	}
	return object.Sum(object.KindBlob, []byte(strings.Join(e.Saved.Adopted, "\n"))).Short()
}

func (e *Engine) setDrops(all []roster.Drop) {
	e.drops.all = all
	for _, drop := range all {
		if !slices.Contains(e.Saved.Adopted, drop.ID) {
			e.awaitDrop(drop)
		}
	}
}

func (e *Engine) awaitDrop(drop roster.Drop) {
	d := &e.drops
	if !slices.ContainsFunc(d.pending, func(other roster.Drop) bool { return other.ID == drop.ID }) {
		d.pending, d.fetchedSince = append(d.pending, drop), false
		e.FetchSoon()
	}
}

// checkDrops notices a head that has dropped commits again. The saved state is no proof that it has none: it is
// kept apart from the clone.
func (e *Engine) checkDrops(before, head object.Hash) {
	if len(e.drops.all) == 0 || before == head {
		return
	}
	isBack := func(commit object.Hash) bool { return e.has(commit) && e.graph.Contains(head, commit) }
	if !before.IsZero() {
		fresh := map[object.Hash]bool{}
		for _, commit := range e.graph.Range(head, before, e.remote.head) {
			fresh[commit.Hash] = true
		}
		isBack = func(commit object.Hash) bool { return fresh[commit] }
	}
	for _, drop := range e.drops.all {
		if slices.ContainsFunc(drop.Commits, isBack) {
			e.awaitDrop(drop)
		}
	}
}

// adopt follows the first of the pending drops.
func (e *Engine) adopt() error {
	if len(e.drops.pending) == 0 {
		return nil
	}
	drop := e.drops.pending[0]
	follow := e.adoptRemote
	if len(drop.Files) > 0 {
		follow = e.rebuildWithout
	}
	if err := follow(drop); err != nil {
		return err
	}
	e.drops.pending = e.drops.pending[1:]
	e.Saved.Adopted = slices.Compact(slices.Sorted(slices.Values(append(e.Saved.Adopted, drop.ID))))
	e.Clone.ForgetSearches()
	for _, p := range e.peers.all {
		p.sent, p.had, p.asked = object.Hash{}, object.Hash{}, object.Hash{}
	}
	return e.Remember()
}

// adoptRemote leaves behind the commits of force pushes, and replays on the remote's head the work that it never had.
func (e *Engine) adoptRemote(roster.Drop) error {
	r := &e.remote
	onto, dropped := r.head, map[object.Hash]bool{}
	if e.Saved.Rewritten != nil {
		onto = *e.Saved.Rewritten
	}
	for _, drop := range e.drops.pending {
		for _, commit := range drop.Commits {
			dropped[commit] = dropped[commit] || len(drop.Files) == 0
		}
	}
	// A later force push, which nobody has accepted, stays a question.
	lost := e.graph.Range(r.head, onto)
	explained := len(lost) == 0 || dropped[lost[0].Hash]
	if !explained {
		onto, lost = r.head, nil
	}
	for _, commit := range lost {
		dropped[commit.Hash] = true
	}
	moved := false
	if err := e.change("adopt", e.noEdits(), func(base object.Hash) (to, publish object.Hash) {
		if !slices.ContainsFunc(e.graph.Range(base, onto), func(c *oplog.Commit) bool { return dropped[c.Hash] }) {
			return base, object.Hash{}
		}
		abort.Must(e.Clone.Rescue(base))
		moved = true
		return e.reconciler.Transplant(base, onto, dropped), onto
	}); err != nil {
		return err
	}
	if moved {
		e.outbox.ready = e.outbox.published
	}
	if explained {
		abort.If(e.Clone.SetMark(repo.Remote, onto))
		e.trustRemote(onto)
		e.Saved.Rewritten, r.hint, r.began, r.marked = nil, object.Hash{}, onto, onto
	}
	return nil
}

// rebuildWithout rebuilds what the remote lacks without the file versions that it refused. Every machine makes the
// same commits of those that they share. The files stay on the disk.
func (e *Engine) rebuildWithout(drop roster.Drop) error {
	head, o := e.seen.Head, &e.outbox
	bad := map[object.Hash]bool{}
	for _, blob := range drop.Files {
		bad[blob] = true
	}
	to, files := e.without(head, bad, nil, e.remote.head)
	if to == head {
		return nil
	}
	var untracked []string
	for _, change := range e.graph.Diff(e.tree(), e.treeOf(to)) {
		if bad[change.From.Hash] && !change.To.Exists() {
			untracked = append(untracked, change.Path)
		}
	}
	published, _ := e.without(o.published, bad, nil, e.remote.head)
	abort.If(e.Clone.Exclude(untracked))
	abort.Must(e.Clone.Rescue(head))
	e.TouchedAll()
	if err := e.move(worktree.Move{From: head, To: to, Files: files, Publish: published, Missing: true, Reason: "adopt"}, nil); err != nil {
		return err
	}
	o.ready, e.remote.pushErr, e.remote.push, e.remote.urgent = o.published, nil, backoff{}, to
	return nil
}

// without rebuilds the commits that tip has over the others, without the bad file versions and with each message as
// reword gives it. Files is the tree to move from so that no file changes but the catalog.
func (e *Engine) without(tip object.Hash, bad map[object.Hash]bool, reword func(*oplog.Commit) string, others ...object.Hash) (to, files object.Hash) {
	commits := e.graph.Range(tip, others...)
	if len(commits) == 0 {
		return tip, e.treeOf(tip)
	}
	if reword == nil {
		reword = (*oplog.Commit).Text
	}
	to = e.reconciler.Expunge(commits, func(c object.Change) bool { return bad[c.To.Hash] }, reword)
	files = e.treeOf(to)
	if catalog := e.writer.Config(files).IndexMd; catalog != "" {
		files = e.writer.Edit(files, map[string]object.Entry{catalog: e.graph.Entry(e.treeOf(tip), catalog)})
	}
	return to, files
}
