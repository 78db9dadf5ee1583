package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/replication"
)

// How long a file may wait for its filter, and a `git commit` for its message, before that is a problem.
const (
	quietFiltering = time.Minute
	quietComposing = 10 * time.Minute
)

// problems works out what needs the person now, one for each code. Nothing raises or clears a problem: it is there
// for as long as its cause is.
func (e *Engine) problems() []problem.Problem {
	scan, _ := e.outbox.scanned(e.seen.Head)
	found := slices.Concat(e.branchProblems(), e.deferredProblems(), problemsOf(scan.holds, e.edits.kept.holds),
		e.failures.problems(), e.peers.problems(), e.remote.problems())
	for _, s := range e.known {
		found = append(found, s.refused)
	}
	if len(e.reported) == 0 && !slices.ContainsFunc(found, func(p *problem.Problem) bool { return p != nil }) {
		return []problem.Problem{}
	}
	byCode := maps.Clone(e.reported)
	for _, p := range slices.Backward(found) {
		if p != nil {
			byCode[p.Code] = *p
		}
	}
	problems := slices.AppendSeq([]problem.Problem{}, maps.Values(byCode))
	slices.SortFunc(problems, func(a, b problem.Problem) int { return cmp.Compare(a.Code, b.Code) })
	return problems
}

func (e *Engine) branchProblems() (problems []*problem.Problem) {
	add := func(code problem.Code, detail string) { problems = append(problems, new(problem.New(code, detail))) }
	s := e.seen
	switch {
	case !e.marksRead:
		return nil
	case s.Head.IsZero():
		add(problem.WrongBranch, e.Branch+" does not exist")
	case s.Operation != "":
		add(problem.GitOperation, s.Operation)
	case s.CheckedOut == "":
		add(problem.WrongBranch, "HEAD is detached, not on "+e.Branch)
	case s.CheckedOut != e.Branch:
		add(problem.WrongBranch, fmt.Sprintf("HEAD is on %s, not on %s", s.CheckedOut, e.Branch))
	case e.edits.unmerged:
		add(problem.GitOperation, "merge")
	case e.lineage.lost > 0 && !s.Journal && !e.files.unfinished:
		add(problem.Rewound, problem.Count(e.lineage.lost, "commit"))
	}
	if s.Remote == "" {
		add(problem.NoRemote, e.Branch)
	}
	if e.lineage.tooNew != nil {
		add(problem.SchemaTooNew, e.lineage.tooNew.Error())
	}
	if rewritten := e.Saved.Rewritten; rewritten != nil {
		lost := "commits"
		_ = abort.Try(func() error {
			lost = problem.Count(len(e.graph.Range(e.remote.head, *rewritten)), "commit")
			return nil
		})
		add(problem.RemoteRewritten, lost)
	}
	if e.peers.removed {
		add(problem.Removed, e.Machine)
	}
	if e.merges.idle > mostIdleMerges {
		add(problem.EndlessRepair, problem.Count(e.merges.idle, "commit"))
	}
	if since := e.edits.composingSince; !since.IsZero() && e.World.Now().Sub(since) > quietComposing {
		add(problem.CommitOpen, "over "+quietComposing.String())
	}
	return problems
}

func (e *Engine) deferredProblems() (problems []*problem.Problem) {
	paths := map[problem.Code][]string{}
	for _, d := range e.Clone.Mover().Deferred() {
		switch held := e.edits.keeps(d.Obstacle) && !slices.Contains(e.edits.kept.later, d.Obstacle); {
		case d.Why == worktree.Unsupported:
			paths[problem.BadPath] = append(paths[problem.BadPath], d.Path)
		case d.Why == worktree.Ignored || d.Why == worktree.Held && (held || d.Obstacle != d.Path):
			paths[problem.LocalFile] = append(paths[problem.LocalFile], d.Obstacle)
		case d.Why == worktree.Filtering && e.World.Now().Sub(d.Since) > quietFiltering:
			paths[problem.FileNotFetched] = append(paths[problem.FileNotFetched], d.Path)
		}
	}
	for code, names := range paths {
		problems = append(problems, new(problem.New(code, "", slices.Compact(names)...)))
	}
	return problems
}

// Report raises a problem that was found outside the engine or, with no error, clears it.
func (e *Engine) Report(code problem.Code, err error) {
	delete(e.reported, code)
	if err != nil {
		e.reported[code] = problem.New(code, err.Error())
	}
}

// brief is the problems as peers are told them, small enough for any event.
func brief(problems []problem.Problem) []problem.Problem {
	problems = slices.Clone(problems)
	for i, p := range problems {
		problems[i].Message, problems[i].Paths = p.Message[:min(len(p.Message), 2000)], p.Paths[:min(len(p.Paths), 3)]
	}
	return problems
}

// failures holds the last failure of each kind of step. One kind that keeps failing delays no other.
type failures map[Kind]failure

type failure struct {
	retry backoff
	// problem is nil for a failure that only calls for patience.
	problem *problem.Problem
}

func (fs failures) note(kind Kind, err error, now time.Time) {
	f := fs[kind]
	switch {
	case err == nil:
		delete(fs, kind)
		return
	case errors.Is(err, repo.ErrBusy):
		f.retry.later(now, time.Millisecond, 250*time.Millisecond)
	default:
		f.retry.later(now, 250*time.Millisecond, 10*time.Second)
		f.problem = problemOf(err)
	}
	fs[kind] = f
}

// forgetUnwanted forgets the failures of the steps that could be tried again by now, when none is wanted.
func (fs failures) forgetUnwanted(now time.Time) {
	maps.DeleteFunc(fs, func(_ Kind, f failure) bool { return !f.retry.at.After(now) })
}

func (fs failures) retries() (retries map[Kind]time.Time) {
	if len(fs) > 0 {
		retries = map[Kind]time.Time{}
	}
	for kind, f := range fs {
		retries[kind] = f.retry.at
	}
	return retries
}

func (fs failures) problems() (problems []*problem.Problem) {
	for _, kind := range slices.Sorted(maps.Keys(fs)) {
		problems = append(problems, fs[kind].problem)
	}
	return problems
}

func problemOf(err error) *problem.Problem {
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), says("space left"), says("of diskspace"), says("quota exceeded"):
		return new(problem.New(problem.DiskFull, oplog.OneLine(err.Error())))
	case refusal.Is(err, refusal.NoIdentity):
		return new(problem.New(problem.NoIdentity, refusal.From(err).Message))
	}
	return new(problem.New(problem.LocalError, oplog.OneLine(err.Error())))
}

// storeProblem is the problem of a transfer that failed on this machine's disk, or nil for any other outcome.
func storeProblem(err error) *problem.Problem {
	if _, is := errors.AsType[*replication.StoreError](err); is {
		return problemOf(err)
	}
	return nil
}
