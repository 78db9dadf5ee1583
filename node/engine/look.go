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
)

// standing is how the head stands to what is published, worked out once for each pair.
type standing struct {
	head, published object.Hash
	// rewritten means that the head replaced published commits, and lost that it dropped that many.
	rewritten bool
	lost      int
	schema    error
}

// look reads the clone, and raises or clears the problems that show there.
func (e *Engine) look() (err error) {
	defer abort.Catch(&err)
	sight, err := e.Clone.Look(e.locked)
	if err != nil {
		return err
	}
	if !e.started {
		if err := e.readMarks(sight); err != nil {
			return err
		}
	}
	if sight.Locked && !e.sight.Head.IsZero() {
		// Nothing of this head counts yet, but reading it now saves that time once the lock is free.
		if e.sight.Locked = true; sight.Head != e.sight.Head && !e.published.IsZero() && e.graph.Contains(sight.Head, e.published) {
			_ = abort.Try(func() error { return e.vet(sight.Head) })
		}
		e.graph.Trim()
		return nil
	}
	before := e.sight
	if e.sight = sight; sight.Head.IsZero() {
		e.raise(problem.New(problem.WrongBranch, e.Branch+" does not exist"))
		return nil
	}
	if sight.Head != before.Head && !before.Head.IsZero() {
		e.Touched(object.Paths(e.graph.Diff(e.graph.Get(before.Head).Tree, e.graph.Get(sight.Head).Tree))...)
	}
	if before.Operation != sight.Operation || before.CheckedOut != sight.CheckedOut || before.Journal != sight.Journal {
		e.TouchedAll()
	}
	if sight.Remote != before.Remote || sight.RemoteBranch != before.RemoteBranch {
		e.FetchSoon()
	}
	if sight.Upstream != before.Upstream { // `cabecao sync` or the person has fetched or pushed
		if err := e.learnRemote(sight.Upstream); err != nil {
			return err
		}
	}
	e.stand()
	e.report()
	return nil
}

func (e *Engine) readMarks(sight worktree.Snapshot) error {
	for mark, to := range map[repo.Mark]*object.Hash{repo.Published: &e.published, repo.Remote: &e.remote.head} {
		h, err := e.Clone.Mark(mark)
		if err != nil && !errors.Is(err, repo.ErrBrokenRef) {
			return err
		}
		*to = h
	}
	if e.remote.head.IsZero() && e.Saved.Rewritten == nil {
		e.remote.head = sight.Upstream
	}
	if e.published.IsZero() && !sight.Head.IsZero() && !sight.Upstream.IsZero() {
		if bases := e.graph.Bases([]object.Hash{sight.Head}, []object.Hash{sight.Upstream}); len(bases) > 0 {
			e.published = bases[len(bases)-1]
		}
	}
	e.started = true
	return nil
}

func (e *Engine) stand() {
	head := e.sight.Head
	if e.standing.head == head && e.standing.published == e.published {
		return
	}
	s := standing{head: head, published: e.published, schema: e.schemaError(head)}
	if !e.graph.Contains(head, e.published) {
		if s.rewritten = e.history.Replaces(head, e.published); !s.rewritten {
			s.lost = len(e.graph.Range(e.published, head))
		}
	}
	e.standing = s
}

func (e *Engine) schemaError(commit object.Hash) error {
	if err := e.history.ConfigError(e.graph.Get(commit).Tree); errors.Is(err, config.ErrSchemaTooNew) {
		return err
	}
	return nil
}

func (e *Engine) report() {
	s := e.sight
	if s.Locked {
		return
	}
	operation := s.Operation
	if operation == "" && e.edits.unmerged {
		operation = "merge"
	}
	e.set(operation != "", problem.GitOperation, operation)
	where := "HEAD is detached, not on " + e.Branch
	if s.CheckedOut != "" {
		where = fmt.Sprintf("HEAD is on %s, not on %s", s.CheckedOut, e.Branch)
	}
	e.set(s.CheckedOut != e.Branch && s.Operation == "", problem.WrongBranch, where)
	e.set(s.Remote == "", problem.NoRemote, e.Branch)
	e.set(e.standing.lost > 0 && e.usable() == nil && !e.unfinished, problem.Rewound, problem.Count(e.standing.lost, "commit"))
	if rewritten := e.Saved.Rewritten; rewritten == nil {
		e.clear(problem.RemoteRewritten)
	} else if _, raised := e.problems[problem.RemoteRewritten]; !raised {
		e.raise(problem.New(problem.RemoteRewritten, problem.Count(len(e.graph.Range(e.remote.head, *rewritten)), "commit")))
	}
	if !s.Journal {
		e.clear(problem.DeadSync)
	}
}

// usable says why the work tree is not the node's to change, if it is not.
func (e *Engine) usable() error {
	switch s := e.sight; {
	case s.Journal:
		return fmt.Errorf("%w: `cabecao sync` is changing files, or was interrupted doing so", repo.ErrBusy)
	case s.Operation != "":
		return refusal.New(refusal.Conflict, "a git %s is unfinished", s.Operation).Try("Finish it or abort it; `git status` says how.")
	case s.CheckedOut != e.Branch || s.Head.IsZero():
		return refusal.New(refusal.Code(problem.WrongBranch), "the synced branch, %s, is not checked out", e.Branch).Try("Run: git switch %s", e.Branch)
	}
	return nil
}

func (e *Engine) halted() bool {
	return e.standing.lost > 0 || e.has(problem.SchemaTooNew) || e.remote.awaitingDrops()
}

// facts gathers what Decide needs.
func (e *Engine) facts() Facts {
	now := e.World.Now()
	f := Facts{Now: now, Locked: e.sight.Locked, RetryAt: e.retry.at, Unusable: e.usable() != nil, Paused: e.Saved.Paused,
		Unfinished: e.unfinished, Rewritten: e.standing.rewritten, Dropped: e.remote.awaitingDrops() && e.remote.fetchedSinceDrops && e.standing.lost == 0,
		EditsAt: e.edits.scanAt, SweepAt: e.sweep.at, MergerSince: e.mergerSince(), MergedInstead: e.mergedInstead}
	if !f.Unusable {
		f.Sources = e.sources()
		f.Halted = e.halted()
		f.Unpublished, f.HeldUntil = e.unpublished()
	}
	if e.sight.Remote != "" && !e.remote.busy {
		f.PushAt, f.FetchAt = e.pushAt(now), latest(now, e.remote.fetch.at)
	}
	return f
}
