package engine

import (
	"errors"
	"fmt"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
	"cabecao-node/replication"
)

// lineage is how the head stands to what is published, worked out once for each pair.
type lineage struct {
	head, published object.Hash
	// rewritten means that the head replaced published commits, and lost that it dropped that many.
	rewritten bool
	lost      int
	// tooNew is set if a newer Cabeção has upgraded the brain.
	tooNew error
}

func (l lineage) whole() bool { return !l.rewritten && l.lost == 0 }

// Look observes the clone, for a caller that is about to ask something.
func (e *Engine) Look() error {
	e.graph.Trim()
	return abort.Try(func() error { e.observe(); return nil })
}

// observe reads the clone, and brings the engine's picture of it up to date. It writes nothing.
func (e *Engine) observe() {
	now := abort.Must(e.Clone.Look(e.files.unlock != nil))
	if !e.marksRead {
		e.readMarks(now)
	}
	before := e.seen
	if now.Locked && !before.Head.IsZero() {
		e.seen.Locked = true
		if now.Head != before.Head && !e.outbox.ready.IsZero() {
			// Nothing of this head counts yet, but scanning it now saves that time once the lock is free.
			_ = abort.Try(func() error { e.scanOutgoing(now.Head); return nil })
		}
		return
	}
	if !now.Head.IsZero() {
		e.noticeChanges(before, now)
	}
	e.seen = now
	if !now.Head.IsZero() {
		e.traceLineage()
	}
}

func (e *Engine) readMarks(now worktree.Snapshot) {
	read := func(mark repo.Mark) object.Hash {
		commit, err := e.Clone.Mark(mark)
		if !errors.Is(err, repo.ErrBrokenRef) { // as a power cut can leave it; it starts again from @{upstream}
			abort.If(err)
		}
		return commit
	}
	marked, trusted := read(repo.Published), read(repo.Remote)
	published := marked
	if published.IsZero() && !now.Head.IsZero() && !now.Upstream.IsZero() {
		if bases := e.graph.Bases([]object.Hash{now.Head}, []object.Hash{now.Upstream}); len(bases) > 0 {
			published = bases[len(bases)-1]
		}
	}
	e.outbox = outbox{marked: published}
	if sending := e.Clone.Sending(); e.has(sending) && e.outlasted(sending, published, now.Head) {
		published = sending
	}
	e.outbox.published, e.outbox.ready = published, published
	e.remote.head, e.remote.marked = trusted, trusted
	if trusted.IsZero() && e.Saved.Rewritten == nil {
		e.remote.head, e.remote.marked = now.Upstream, now.Upstream
	}
	e.marksRead = true
}

// outlasted reports whether a commit that left before its flush is still on the branch, as it was or replayed. If a
// power cut has taken it, it comes back from a peer, and must not be missed as after a rewind.
func (e *Engine) outlasted(sent, published, head object.Hash) bool {
	if !replication.Complete(e.graph, e.Clone, sent, published, head) || !e.graph.Contains(sent, published) {
		return false
	}
	if e.graph.Contains(head, sent) {
		return true
	}
	e.graph.ReadUndos(head)
	return e.reconciler.Replaces(head, sent)
}

// noticeChanges tells each part of the engine what is new to it since the last look.
func (e *Engine) noticeChanges(before, now worktree.Snapshot) {
	if now.Head != before.Head {
		e.checkDrops(before.Head, now.Head)
	}
	if now.Head != before.Head && !before.Head.IsZero() {
		e.Touched(object.Paths(e.graph.Diff(e.treeOf(before.Head), e.treeOf(now.Head)))...)
		e.merges.idle = 0
	}
	if before.Operation != now.Operation || before.CheckedOut != now.CheckedOut || before.Journal != now.Journal {
		e.TouchedAll()
	}
	if now.Remote != before.Remote || now.RemoteBranch != before.RemoteBranch || now.RemoteAddress != before.RemoteAddress {
		e.FetchSoon()
	}
	if now.Upstream != before.Upstream { // `cabecao sync` or the person has fetched or pushed
		e.learnRemote(now.Upstream)
	}
	if !now.Journal {
		delete(e.reported, problem.DeadSync)
	}
}

func (e *Engine) traceLineage() {
	head, o := e.seen.Head, &e.outbox
	if e.lineage.head == head && e.lineage.published == o.published {
		return
	}
	next := lineage{head: head, published: o.published, tooNew: e.schemaError(head)}
	if !e.graph.Contains(head, o.published) {
		e.readUndos()
		next.rewritten = e.reconciler.Replaces(head, o.published)
		if !next.rewritten {
			next.lost = len(e.graph.Range(o.published, head))
		}
	}
	// What nobody else has may be reset, amended, folded or replayed, and leaves no trace.
	if o.ready != o.published && !e.graph.Contains(head, o.ready) {
		o.ready = o.published
		e.Clone.ForgetSearches()
	}
	e.lineage = next
}

// readUndos reads every undo once, which joining and repairing need.
func (e *Engine) readUndos() {
	if !e.undosRead {
		e.graph.ReadUndos(e.seen.Head)
		e.undosRead = true
	}
}

func (e *Engine) schemaError(commit object.Hash) error {
	if err := e.writer.ConfigError(e.treeOf(commit)); errors.Is(err, config.ErrSchemaTooNew) {
		return err
	}
	return nil
}

// usable says why the work tree is not the node's to change, if it is not.
func (e *Engine) usable() error {
	switch s := e.seen; {
	case s.Journal:
		return fmt.Errorf("%w: `cabecao sync` is changing files, or was interrupted doing so", repo.ErrBusy)
	case s.Operation != "":
		return refusal.New(refusal.Conflict, "a git %s is unfinished", s.Operation).
			Try("Finish it or abort it; `git status` says how.")
	case s.CheckedOut != e.Branch || s.Head.IsZero():
		return refusal.New(refusal.Code(problem.WrongBranch), "the synced branch, %s, is not checked out", e.Branch).
			Try("Run: git switch %s", e.Branch)
	}
	return nil
}
