package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/replication/roster"
	"cabecao-node/undo"
)

// answer is the person's word on a problem, for all its paths or for some.
type answer struct {
	caller undo.Caller
	// holds is those of the problem's holds that are meant, and others the rest of them.
	holds, others []hold
}

// The problems that are questions, and what each answer does.
var (
	accepting = map[problem.Code]func(*Engine, answer) error{
		problem.Secret:          (*Engine).letThrough,
		problem.LargeFile:       (*Engine).letThrough,
		problem.MassDelete:      (*Engine).letThrough,
		problem.OutOfSight:      (*Engine).letThrough,
		problem.Rewound:         (*Engine).spreadRewind,
		problem.RemoteRewritten: (*Engine).dropCommits,
		problem.RefusedCommit:   (*Engine).dropFiles,
	}
	rejecting = map[problem.Code]func(*Engine, answer) error{
		problem.Secret:          (*Engine).takeOut,
		problem.LargeFile:       (*Engine).takeOut,
		problem.NoFilter:        (*Engine).takeOut,
		problem.RefusedFile:     (*Engine).takeOut,
		problem.MassDelete:      (*Engine).bringFilesBack,
		problem.Rewound:         (*Engine).bringCommitsBack,
		problem.RemoteRewritten: (*Engine).pushCommitsBack,
	}
)

const seeStatus = "`cabecao-node status` shows the problems."

// Answer accepts or rejects a problem that is a question, for the person only, and says what was done. It is for
// those paths and the files under them or, with none, for all.
func (e *Engine) Answer(caller undo.Caller, code problem.Code, accept bool, paths ...string) (done string, err error) {
	declared, known := problem.Declared[code]
	verb, act, done := "reject", rejecting[code], declared.Reject
	if accept {
		verb, act, done = "accept", accepting[code], declared.Accept
	}
	switch err := caller.OnlyPerson(verb + " a problem"); {
	case err != nil:
		return "", err
	case !known:
		return "", refusal.New(refusal.InvalidArgument, "%.40q is not a problem's code", code).Try(seeStatus)
	case act == nil:
		return "", refusal.New(refusal.InvalidArgument, "%s cannot be answered with %s", code, verb).Try("%s", declared.Fix)
	}
	return done, e.request(func() error {
		e.readUndos()
		e.inspect()
		p, a, err := e.meant(code, paths)
		if err != nil {
			return err
		}
		if !accept && len(a.holds) > 0 && code != problem.MassDelete && !slices.ContainsFunc(a.holds, inCommit) {
			return refusal.New(refusal.InvalidArgument, "it is in no commit, only in a file").Try("%s", declared.Fix)
		}
		a.caller = caller
		question := undo.Question{Summary: p.Message + undo.Indented(quoted(p.Paths)) + "\n" + done, Binding: fmt.Sprint(verb, p, a.holds)}
		if err := e.Approve(caller, question); err != nil {
			return err
		}
		if err := act(e, a); err != nil {
			return err
		}
		// It is done, whatever comes of looking again.
		_ = abort.Try(func() error { e.observe(); e.inspect(); return nil })
		return nil
	})
}

func inCommit(h hold) bool { return !h.commit.IsZero() }

// Inspect finds what is held, as a running node does by itself. It changes nothing.
func (e *Engine) Inspect() error {
	e.graph.Trim()
	return abort.Try(func() error {
		e.observe()
		if e.usable() == nil && !e.seen.Locked {
			e.inspect()
		}
		return nil
	})
}

func (e *Engine) inspect() {
	if e.lineage.whole() {
		e.scanOutgoing(e.seen.Head)
	}
	_, e.edits.kept = e.checkEdits(e.listEdits(), false)
	if e.edits.kept.running {
		abort.If(errRunning)
	}
}

// meant gives the problem as far as it is about those paths.
func (e *Engine) meant(code problem.Code, paths []string) (problem.Problem, answer, error) {
	problems := e.problems()
	i := slices.IndexFunc(problems, func(p problem.Problem) bool { return p.Code == code })
	if i < 0 {
		return problem.Problem{}, answer{}, refusal.New(refusal.NotFound, "there is no %s problem on this machine", code).Try(seeStatus)
	}
	p := problems[i]
	for _, given := range paths {
		if !slices.ContainsFunc(p.Paths, func(name string) bool { return isUnder(name, given) }) {
			return p, answer{}, refusal.New(refusal.NotFound, "the %s problem is not about %.200q", code, given).Try(seeStatus)
		}
	}
	scan, _ := e.outbox.scanned(e.seen.Head)
	var a answer
	for _, h := range slices.Concat(scan.holds, e.edits.kept.holds) {
		switch {
		case h.code != code:
		case len(paths) == 0 || slices.ContainsFunc(paths, func(given string) bool { return isUnder(h.path, given) }):
			a.holds = append(a.holds, h)
		default:
			a.others = append(a.others, h)
		}
	}
	if len(a.holds) > 0 {
		p = *problemsOf(a.holds)[0]
	}
	return p, a, nil
}

// isUnder reports whether the path is the given one, in any spelling, or inside it.
func isUnder(name, given string) bool {
	name, given = note.Fold(name), note.Fold(given)
	return given == "." || name == given || strings.HasPrefix(name, given+"/")
}

// noteUndecided keeps the rest of a mass_delete a question, however few its files are now.
func (e *Engine) noteUndecided(a answer) error {
	if a.holds[0].code == problem.MassDelete {
		e.Saved.Undecided = nil
		for _, h := range a.others {
			e.Saved.Undecided = append(e.Saved.Undecided, h.path)
		}
	}
	return e.Remember()
}

func (e *Engine) letThrough(a answer) error {
	if e.edits.accepted == nil {
		e.edits.accepted = map[string]problem.Code{}
	}
	for _, h := range a.holds {
		if !h.blob.IsZero() {
			e.Saved.Accepted = append(e.Saved.Accepted, h.acceptance())
		}
		if !inCommit(h) {
			e.edits.accepted[h.path] = h.code
		}
	}
	e.outbox.scan = scan{}
	if err := e.noteUndecided(a); err != nil {
		return err
	}
	e.edits.hurry(e.World.Now())
	return nil
}

// CommitAccepted commits the edits that Answer has let through. Unlike Answer, it can be asked for again.
func (e *Engine) CommitAccepted() error {
	if len(e.edits.accepted) == 0 {
		return nil
	}
	return e.request(func() error { return e.commitEdits(e.listEdits()) })
}

// takeOut rebuilds the unpublished commits without what is held. No file that has it changes.
func (e *Engine) takeOut(a answer) error {
	head := e.seen.Head
	if e.outbox.ready.IsZero() && e.remote.head.IsZero() {
		return refusal.New(refusal.Conflict, "nothing of this brain is published, so there is no commit to rebuild on").
			Try("Take it out of the files and start the history again.")
	}
	bad := map[object.Hash]bool{}
	for _, h := range a.holds {
		bad[h.blob] = bad[h.blob] || inCommit(h)
	}
	to, files := e.without(head, bad, func(c *oplog.Commit) string { return reword(c, a.holds) }, e.vouching()...)
	// Versions that only those commits held stay on this machine, under a ref that is never sent.
	abort.Must(e.Clone.Rescue(head))
	e.TouchedAll()
	return e.move(worktree.Move{From: head, To: to, Files: files, Missing: true, Reason: "reject"}, nil)
}

func (e *Engine) bringFilesBack(a answer) error {
	meant, inTrash := map[string]bool{}, map[object.Hash]bool{}
	for _, h := range a.holds {
		meant[h.path] = true
	}
	files := map[string]object.Entry{}
	var taken []worktree.Edit
	for _, edit := range e.edits.kept.lost { // those in the trash come last
		if meant[edit.Path] || !edit.Head.Exists() && inTrash[edit.Entry.Hash] {
			files[edit.Path], inTrash[edit.Head.Hash], taken = edit.Entry, true, append(taken, edit)
		}
	}
	e.TouchedAll()
	head := e.seen.Head
	if err := e.move(worktree.Move{From: head, To: head, Files: e.writer.Edit(e.tree(), files), Taken: pathsOf(taken)}, taken); err != nil {
		return err
	}
	return e.noteUndecided(a)
}

func (e *Engine) bringCommitsBack(answer) error {
	return e.change("reject rewound", e.noEdits(), func(base object.Hash) (to, publish object.Hash) {
		return e.reconciler.Integrate(base, e.outbox.published, e.remote.head), object.Hash{}
	})
}

// spreadRewind restores the published history to where the branch went back to, and joins what was
// written since.
func (e *Engine) spreadRewind(a answer) error {
	published := e.outbox.published
	bases := e.graph.Bases([]object.Hash{e.seen.Head}, []object.Hash{published})
	if len(bases) == 0 {
		return refusal.New(refusal.Conflict, "the branch shares no commit with what was published").Try("Run: git reset --keep %s", published)
	}
	planner := e.Planner(a.caller)
	planner.Head = published
	plan := planner.Restore(undo.Point{Commit: bases[len(bases)-1]})
	kept := e.graph.Range(e.seen.Head, published)
	plan.Message.Reverts = slices.DeleteFunc(plan.Message.Reverts, func(id oplog.ID) bool {
		return slices.ContainsFunc(kept, func(c *oplog.Commit) bool { return c.Op == id })
	})
	restore := e.writer.Commit(published, plan.Tree, plan.Message)
	return e.change("accept rewound", e.noEdits(), func(base object.Hash) (to, publish object.Hash) {
		return e.reconciler.Overlay(restore.Hash, base), object.Hash{}
	})
}

func (e *Engine) pushCommitsBack(answer) error {
	r := &e.remote
	e.trustRemote(*e.Saved.Rewritten)
	abort.If(e.saveMarks())
	e.Saved.Rewritten, r.hint, r.began, r.push, r.urgent = nil, object.Hash{}, r.head, backoff{}, e.seen.Head
	return e.Remember()
}

func (e *Engine) dropCommits(answer) error {
	onto := *e.Saved.Rewritten
	if onto.IsZero() {
		return refusal.New(refusal.Conflict, "the remote no longer has the branch, so there is no history to adopt").
			Try("Push it back with `cabecao-node reject remote_rewritten`.")
	}
	return e.drop(e.graph.Range(e.remote.head, onto), nil)
}

func (e *Engine) dropFiles(answer) error {
	blobs, bad := e.remote.refused().Blobs, map[object.Hash]bool{}
	for _, blob := range blobs {
		bad[blob] = true
	}
	rebuilt, _ := e.without(e.seen.Head, bad, nil, e.remote.head)
	return e.drop(e.graph.Range(e.seen.Head, rebuilt), blobs)
}

// drop gives up the commits, here and then on every machine.
func (e *Engine) drop(commits []*oplog.Commit, files []object.Hash) error {
	drop := roster.Drop{ID: string(e.writer.NewID()), Files: files}
	for _, commit := range commits {
		drop.Commits = append(drop.Commits, commit.Hash)
	}
	if err := e.World.Drop(drop); err != nil {
		return err
	}
	e.drops.all, e.drops.pending = append(e.drops.all, drop), slices.Insert(e.drops.pending, 0, drop)
	e.drops.fetchedSince = true
	if err := e.adopt(); !errors.Is(err, repo.ErrBusy) { // otherwise the loop sees to it
		return err
	}
	return nil
}
