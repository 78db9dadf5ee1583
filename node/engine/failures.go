package engine

import (
	"errors"
	"slices"
	"strings"
	"syscall"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/oplog"
	"cabecao-node/replication"
)

// failed makes a failure a problem, unless it only calls for patience, and puts off the next local step.
func (e *Engine) failed(err error) {
	if errors.Is(err, repo.ErrBusy) {
		e.retry.later(e.World.Now(), time.Millisecond, 250*time.Millisecond)
		return
	}
	e.raise(problemOf(err))
	e.retry.later(e.World.Now(), 250*time.Millisecond, 10*time.Second)
}

func problemOf(err error) problem.Problem {
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || slices.ContainsFunc([]string{"space left", "of diskspace", "quota exceeded"}, says):
		return problem.New(problem.DiskFull, oplog.OneLine(err.Error()))
	case refusal.Is(err, refusal.NoIdentity):
		return problem.New(problem.NoIdentity, refusal.From(err).Message)
	}
	return problem.New(problem.LocalError, oplog.OneLine(err.Error()))
}

// unstored reports whether a transfer failed on this machine's disk, and makes that a problem.
func (e *Engine) unstored(err error) bool {
	_, is := errors.AsType[*replication.StoreError](err)
	if is {
		e.raise(problemOf(err))
	}
	return is
}

// recovered follows a step that worked. That says nothing of the disk while a transfer still fails on it.
func (e *Engine) recovered() {
	e.retry = backoff{}
	e.clear(problem.NoIdentity)
	if e.has(problem.DiskFull, problem.LocalError) && !e.remote.unstored &&
		!slices.ContainsFunc(e.sortedPeers(), func(p *peer) bool { return p.unstored && p.online && !p.complete }) {
		e.clear(problem.DiskFull, problem.LocalError)
	}
}
