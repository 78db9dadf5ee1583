package engine

import (
	"fmt"
	"slices"
	"strings"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/replication/roster"
	"cabecao-node/undo"
)

// Answer accepts or rejects a problem that is a question, for the person only, and says what was done.
func (e *Engine) Answer(caller undo.Caller, code problem.Code, accept bool) (done string, err error) {
	declared, known := problem.Declared[code]
	verb, act := "reject", map[problem.Code]func() error{problem.Secret: e.takeSecretsOut, problem.MassDelete: e.bringFilesBack,
		problem.Rewound: e.bringCommitsBack, problem.RemoteRewritten: e.pushCommitsBack}[code]
	if done = declared.Reject; accept {
		verb, done = "accept", declared.Accept
		act = map[problem.Code]func() error{problem.Secret: e.sendSecrets, problem.Rewound: func() error { return e.spreadRewind(caller) },
			problem.LargeFile: func() error { return e.commitEdits(code) }, problem.MassDelete: func() error { return e.commitEdits(code) },
			problem.RemoteRewritten: e.dropCommits}[code]
	}
	if err := caller.OnlyPerson(verb + " a problem"); err != nil {
		return "", err
	}
	if !known {
		return "", refusal.New(refusal.InvalidArgument, "%.40q is not a problem's code", code).Try("`cabecao-node status` shows the problems.")
	} else if act == nil {
		return "", refusal.New(refusal.InvalidArgument, "%s cannot be answered with %s", code, verb).Try("%s", declared.Fix)
	}
	e.graph.Trim()
	return done, e.withLock(func() error {
		if err := e.recheck(); err != nil {
			return err
		}
		p, raised := e.problems[code]
		if !raised {
			return refusal.New(refusal.NotFound, "there is no %s problem on this machine", code).Try("`cabecao-node status` shows the problems.")
		}
		if code == problem.Secret && !accept && len(e.outgoing.found) == 0 {
			return refusal.New(refusal.InvalidArgument, "the secret is in no commit, only in a file").Try("Take it out of the file.")
		}
		question := undo.Question{Summary: p.Message + undo.Indented(quoted(p.Paths)) + "\n" + done,
			Binding: fmt.Sprint(verb, p, e.allSecrets())}
		if _, err := e.Approve(caller, question); err != nil {
			return err
		}
		if err := act(); err != nil {
			return err
		}
		if err := e.look(); err != nil {
			return err
		}
		return e.recheck()
	})
}

func quoted(paths []string) []string {
	lines := make([]string, len(paths))
	for i, name := range paths {
		lines[i] = oplog.OneLine(name)
	}
	return lines
}

// recheck brings the problems of edits and unpublished commits up to date, changing nothing.
func (e *Engine) recheck() error {
	if e.sight.Head != e.published && e.graph.Contains(e.sight.Head, e.published) {
		if err := e.vet(e.sight.Head); err != nil {
			return err
		}
	}
	e.unpublished()
	tree := e.graph.Get(e.sight.Head).Tree
	list, err := e.listEdits(tree)
	if err == nil {
		_, err = e.screenAll(tree, list, nil)
	}
	return err
}

func (e *Engine) sendSecrets() error {
	for _, s := range e.allSecrets() {
		e.Saved.Accepted = append(e.Saved.Accepted, s.object)
	}
	e.outgoing = outgoing{}
	if err := e.Remember(); err != nil {
		return err
	}
	return e.commitEdits()
}

// takeSecretsOut rebuilds the unpublished commits without the secrets. No file that has one changes.
func (e *Engine) takeSecretsOut() error {
	found, head := e.outgoing.found, e.sight.Head
	commits := e.graph.Range(head, e.published, e.remote.head)
	if len(commits[0].Parents) == 0 {
		return refusal.New(refusal.Conflict, "nothing of this brain is published, so there is no commit to rebuild on").
			Try("Take the secret out of the files and start the history again, or run `cabecao-node accept secret`.")
	}
	bad := map[object.Hash]bool{}
	for _, s := range found {
		bad[s.object] = true
	}
	to := e.history.Expunge(commits, func(c object.Change) bool { return bad[c.To.Hash] }, func(c *oplog.Commit) string {
		lines := strings.Split(c.Text(), "\n")
		for _, s := range found {
			if s.object == c.Hash && s.Line <= len(lines) {
				// The action stays, so that the commit is still an operation.
				lines[s.Line-1] = strings.TrimPrefix(c.Action()+": [removido]", ": ")
			}
		}
		return strings.Join(lines, "\n")
	})
	// Versions that only those commits held stay on this machine, under a ref that is never sent.
	if _, err := e.Clone.Rescue(head); err != nil {
		return err
	}
	catalog, target := e.Brain().IndexMd, e.graph.Get(to).Tree
	files := e.writer.Edit(target, map[string]object.Entry{catalog: e.graph.Entry(e.graph.Get(head).Tree, catalog)})
	e.TouchedAll()
	return e.move(worktree.Move{From: head, To: to, Files: files, Missing: true, Reason: "reject secret"})
}

func (e *Engine) bringFilesBack() error {
	head, gone := e.sight.Head, map[string]object.Entry{}
	for _, name := range e.edits.held.removed {
		gone[name] = object.Entry{}
	}
	e.TouchedAll()
	return e.move(worktree.Move{From: head, To: head, Files: e.writer.Edit(e.graph.Get(head).Tree, gone), Taken: e.edits.held.removed})
}

func (e *Engine) bringCommitsBack() error {
	return e.change("reject rewound", func(base object.Hash) (to, publish object.Hash) {
		return e.history.Integrate(base, e.published, e.remote.head), object.Hash{}
	})
}

// spreadRewind restores the published history to where the branch went back to, and joins what was
// written since.
func (e *Engine) spreadRewind(caller undo.Caller) error {
	bases := e.graph.Bases([]object.Hash{e.sight.Head}, []object.Hash{e.published})
	if len(bases) == 0 {
		return refusal.New(refusal.Conflict, "the branch shares no commit with what was published").Try("Run: git reset --keep %s", e.published)
	}
	planner := e.Planner(caller)
	planner.Head = e.published
	plan := planner.Restore(undo.Point{Commit: bases[len(bases)-1]})
	kept := e.graph.Range(e.sight.Head, e.published)
	plan.Message.Reverts = slices.DeleteFunc(plan.Message.Reverts, func(id oplog.ID) bool {
		return slices.ContainsFunc(kept, func(c *oplog.Commit) bool { return c.Op == id })
	})
	plan.Message.Approved = "user"
	restore := e.writer.Commit(e.published, plan.Tree, plan.Message)
	return e.change("accept rewound", func(base object.Hash) (to, publish object.Hash) {
		return e.history.Overlay(restore.Hash, base), object.Hash{}
	})
}

func (e *Engine) pushCommitsBack() error {
	if err := e.trustRemote(*e.Saved.Rewritten); err != nil {
		return err
	}
	e.Saved.Rewritten, e.remote.hint, e.remote.push = nil, object.Hash{}, backoff{}
	e.remote.began = e.remote.head
	return e.Remember()
}

func (e *Engine) dropCommits() error {
	onto := *e.Saved.Rewritten
	if onto.IsZero() {
		return refusal.New(refusal.Conflict, "the remote no longer has the branch, so there is no history to adopt").
			Try("Push it back with `cabecao-node reject remote_rewritten`.")
	}
	drop := roster.Drop{ID: string(e.writer.NewID())}
	for _, commit := range e.graph.Range(e.remote.head, onto) {
		drop.Commits = append(drop.Commits, commit.Hash)
	}
	if err := e.World.Drop(drop); err != nil {
		return err
	}
	e.remote.drops = append(e.remote.drops, drop)
	return e.adopt()
}
