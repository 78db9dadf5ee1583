package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// A request returns an error that wraps repo.ErrBusy, having changed nothing, while Cabeção has the lock or a filter
// is running. Its caller tries again.

// Made is what a request did. Commit is nil if there was nothing to change.
type Made struct {
	Commit  *oplog.Commit
	Targets []*oplog.Commit
	Paths   []string
}

// Planner plans on the head, as of the last look.
func (e *Engine) Planner(caller undo.Caller) undo.Planner {
	return undo.Planner{Graph: e.graph, Writer: e.writer, Reconciler: e.reconciler, Head: e.seen.Head, Caller: caller}
}

// Brain is the configuration at the head.
func (e *Engine) Brain() config.Brain { return e.writer.Config(e.tree()) }

// Tags lists the restore tags.
func (e *Engine) Tags() []undo.Point { return undo.Tags(abort.Must(e.Clone.Refs(undo.TagRefs))) }

// Approve returns nil if the caller has agreed to the question, and otherwise the refusal that asks it.
func (e *Engine) Approve(caller undo.Caller, q undo.Question) error {
	return undo.Tokens{Secret: e.Secret, Now: e.World.Now}.Check(caller, q)
}

// request runs work after a fresh look. It may run more than once.
func (e *Engine) request(work func() error) error {
	if err := e.Look(); err != nil {
		return err
	}
	return e.transact(request, work)
}

// Make carries out what plan returns, as one operation. Plan may run more than once.
func (e *Engine) Make(caller undo.Caller, plan func(undo.Planner) (undo.Plan, error)) (made Made, err error) {
	err = e.request(func() (err error) {
		made, err = e.make(caller, nil, plan)
		return err
	})
	return made, err
}

// make is Make for a plan that takes in those edits.
func (e *Engine) make(caller undo.Caller, taken []worktree.Edit, makePlan func(undo.Planner) (undo.Plan, error)) (Made, error) {
	plan, err := e.approvedPlan(caller, makePlan)
	if err != nil || len(plan.Message.Changes) == 0 {
		return Made{Targets: plan.Targets}, err
	}
	if plan.Parent != e.seen.Head {
		abort.Must(e.Clone.Rescue(e.seen.Head))
	}
	files := map[string]object.Entry{}
	for _, edit := range taken {
		files[edit.Path] = edit.Entry
	}
	g := gathered{commit: plan.Parent, files: e.writer.Edit(e.tree(), files), taken: taken}
	made, err := e.commitPlan(plan, g)
	dirty, isDirty := errors.AsType[*worktree.DirtyError](err)
	if isDirty && plan.Parent == e.seen.Head {
		made, err = e.commitBesideTyping(caller, plan, g, dirty)
	}
	if dirty, isDirty = errors.AsType[*worktree.DirtyError](err); isDirty {
		return Made{}, refusal.New(refusal.Conflict, "there are uncommitted edits in %s", problem.Some(dirty.Paths)).
			Try("Nothing was changed. Commit them with `cabecao-node sync`, then try again.")
	}
	return made, err
}

// approvedPlan makes the plan, checks it, and has the caller agree to it. One with no Changes has nothing to do.
func (e *Engine) approvedPlan(caller undo.Caller, makePlan func(undo.Planner) (undo.Plan, error)) (undo.Plan, error) {
	if caller.Yes {
		abort.If(caller.OnlyPerson("use --yes"))
	}
	if err := e.lineage.tooNew; err != nil {
		return undo.Plan{}, refusal.New(refusal.Code(problem.SchemaTooNew), "%v", err).Try("%s", problem.Declared[problem.SchemaTooNew].Fix)
	}
	planner, catalog := e.Planner(caller), e.Brain().IndexMd
	plan, err := makePlan(planner)
	if err != nil {
		return undo.Plan{}, err
	}
	changes := slices.DeleteFunc(e.graph.Diff(e.tree(), plan.Tree), func(c object.Change) bool { return c.Path == catalog })
	if len(plan.Message.Changes) == 0 || plan.Parent == e.seen.Head && len(changes)+len(plan.Message.Reverts) == 0 {
		return undo.Plan{Targets: plan.Targets}, nil
	}
	if errors.Is(e.writer.ConfigError(plan.Tree), config.ErrMissing) && e.writer.ConfigError(e.tree()) == nil {
		return undo.Plan{}, refusal.New(refusal.InvalidArgument, "that would go back to before this folder was a brain").
			Try("Nothing was changed. Choose a later point, or restore one note with --note.")
	}
	if plan.Message.Action() == "revert" {
		err = e.checkNothingStaged()
	} else {
		err = e.checkNoSecret(changes, !caller.IsPerson())
	}
	if err == nil && (plan.Ask || caller.Token != "") {
		err = e.Approve(caller, planner.Question(plan))
		plan.Message = planner.Approved(plan.Message)
	}
	return plan, err
}

func (e *Engine) checkNothingStaged() error {
	if staged := abort.Must(e.Clone.Staged(e.seen.Head)); len(staged) > 0 {
		return refusal.New(refusal.Conflict, "there are staged changes in %s", problem.Some(object.Paths(staged))).
			Try("Nothing was changed. Commit them, or unstage them with `git restore --staged .`")
	}
	return nil
}

func (e *Engine) checkNoSecret(changes []object.Change, byAgent bool) error {
	// What a plan adds beside a removal has been moved there, with the lines that it had.
	var removed object.Entry
	for _, c := range changes {
		if !c.To.Exists() {
			removed = c.From
		}
	}
	var found []hold
	for _, c := range changes {
		found = append(found, e.scanFile(c.Path, c.To, cmp.Or(c.From, removed), byAgent)...)
	}
	if found = abort.Must(e.unknown(found)); len(found) == 0 {
		return nil
	}
	hint := "Nothing was changed. Take it out, or mark the line with cabecao:allow-secret."
	if byAgent {
		hint = "Nothing was changed. Take it out; only the person can let it through."
	}
	return refusal.New(refusal.Secret, "%s", problemsOf(found)[0].Message).Try("%s", hint)
}

// commitPlan commits the plan on top of what was gathered, and moves the files.
func (e *Engine) commitPlan(plan undo.Plan, g gathered) (Made, error) {
	head := e.seen.Head
	made := Made{Targets: plan.Targets, Commit: e.writer.Commit(g.commit, plan.Tree, plan.Message)}
	to := made.Commit.Hash
	if len(plan.Message.Reverts) > 0 { // another undo may still name what this one brought back
		e.readUndos()
		to = e.reconciler.Settle(to, g.commit)
	}
	made.Paths = object.Paths(e.graph.Diff(e.tree(), e.treeOf(to)))
	return made, e.move(worktree.Move{From: head, To: to, Files: g.files, Taken: pathsOf(g.taken), Reason: plan.Message.Action()}, g.taken)
}

// commitBesideTyping commits what was typed into the files in the plan's way, and then the plan, if the two do not
// clash. The catalog and the journal never block anyone; other files do, unless the person is undoing.
func (e *Engine) commitBesideTyping(caller undo.Caller, plan undo.Plan, g gathered, dirty *worktree.DirtyError) (Made, error) {
	brain := e.Brain()
	personUndoes := caller.IsPerson() && plan.Message.Action() == "revert"
	if !personUndoes && slices.ContainsFunc(dirty.Paths, func(name string) bool { return !brain.Generated(name) }) {
		return Made{}, dirty
	}
	inTheWay := setOf(dirty.Paths)
	list := slices.DeleteFunc(e.listEdits(), func(edit worktree.Edit) bool {
		return !inTheWay[edit.Path] || edit.Gone && !brain.Generated(edit.Path) // it may have been renamed
	})
	cleared, kept := e.checkEdits(list, false)
	if kept.running {
		return Made{}, errRunning
	}
	typed := e.commitsOf(cleared)
	tree, clashes := e.reconciler.Apply(e.treeOf(typed.commit), e.tree(), plan.Tree)
	if len(clashes) > 0 {
		return Made{}, &worktree.DirtyError{Paths: clashes}
	}
	files := map[string]object.Entry{}
	for _, edit := range g.taken {
		files[edit.Path] = edit.Entry
	}
	typed.files, typed.taken, plan.Tree = e.writer.Edit(typed.files, files), slices.Concat(typed.taken, g.taken), tree
	return e.commitPlan(plan, typed)
}

// editsUnder lists the edits of those files, or of the files in those folders.
func (e *Engine) editsUnder(paths []string) []worktree.Edit {
	brain := e.Brain()
	return slices.DeleteFunc(e.listEdits(), func(edit worktree.Edit) bool {
		return brain.Generated(edit.Path) || !slices.ContainsFunc(paths, func(given string) bool {
			return edit.Path == given || isUnder(edit.Path, given) && !e.graph.Entry(e.tree(), given).Mode.IsFile()
		})
	})
}

// Record commits what those files, or the files in those folders, hold now, as one operation.
func (e *Engine) Record(caller undo.Caller, paths []string, session string) (made Made, err error) {
	err = e.request(func() error {
		list := e.editsUnder(paths)
		for _, given := range paths {
			listed := slices.ContainsFunc(list, func(edit worktree.Edit) bool { return isUnder(edit.Path, given) })
			if !listed && given != "." && !e.graph.Entry(e.tree(), given).Exists() {
				return refusal.New(refusal.NotFound, "%q is not a file that can be committed: it is missing, ignored or temporary", given)
			}
		}
		taken, changes, err := e.recordable(list, !caller.IsPerson())
		if err != nil || len(changes) == 0 {
			return err
		}
		made, err = e.make(caller, taken, func(p undo.Planner) (undo.Plan, error) { return p.Record(changes, session) })
		return err
	})
	return made, err
}

// recordable reads the edits, and refuses them all if any could not be committed.
func (e *Engine) recordable(list []worktree.Edit, byAgent bool) (taken []worktree.Edit, changes []object.Change, err error) {
	const unchanged = "Nothing was changed. "
	taken, kept := e.checkEdits(list, byAgent)
	switch {
	case len(kept.holds) > 0:
		p := problemsOf(kept.holds)[0]
		return nil, nil, refusal.New(refusal.Code(p.Code), "%s", p.Message).Try(unchanged+"%s", p.Fix)
	case kept.running:
		return nil, nil, errRunning
	case len(kept.later) > 0:
		return nil, nil, refusal.New(refusal.Busy, "%s is still being written", problem.Some(kept.later)).Try(unchanged + "Try again when it is closed.")
	}
	for _, edit := range taken {
		switch {
		case hasOtherStaged(edit):
			return nil, nil, refusal.New(refusal.Conflict, "another version of %s is staged", edit.Path).Try(unchanged + "Commit or unstage it first.")
		case edit.Behind:
			return nil, nil, refusal.New(refusal.Conflict, "a change to %s has yet to be written here", edit.Path).Try(unchanged + "Run `cabecao-node sync` to merge the two.")
		case edit.Entry != edit.Head:
			changes = append(changes, object.Change{Path: edit.Path, From: edit.Head, To: edit.Entry})
		}
	}
	return taken, changes, nil
}

// CommitEdits commits now, as the person's, the pending edits of those files. What a problem holds stays.
func (e *Engine) CommitEdits(paths []string) error {
	return e.request(func() error {
		if e.Clone.Unchanged(e.tree(), paths) {
			return nil
		}
		cleared, kept := e.checkEdits(e.editsUnder(paths), false)
		if kept.running {
			return errRunning
		}
		return e.change("edits", e.commitsOf(cleared), func(base object.Hash) (to, publish object.Hash) { return base, object.Hash{} })
	})
}

// StartConsolidation tags the head, after committing pending edits so that a restore keeps them.
func (e *Engine) StartConsolidation(caller undo.Caller) (point undo.Point, err error) {
	err = e.request(func() error {
		if err := e.commitEdits(e.listEdits()); err != nil {
			return err
		}
		point = e.Planner(caller).Start()
		return e.Clone.Tag(point.Tag, point.Commit)
	})
	return point, err
}

// FinishConsolidation makes the closing commit, and says how many commits it replaced.
func (e *Engine) FinishConsolidation(caller undo.Caller, id, title string) (point undo.Point, made Made, folded int, err error) {
	made, err = e.Make(caller, func(p undo.Planner) (plan undo.Plan, err error) {
		tags := e.Tags()
		i := slices.IndexFunc(tags, func(tag undo.Point) bool { return id != "" && strings.EqualFold(tag.ID, id) })
		if i < 0 {
			return plan, refusal.New(refusal.NotFound, "no consolidation with the id %.80q was started on this machine", id).
				Try("`cabecao-node restore --list` shows them.")
		}
		point = tags[i]
		plan, folded, err = p.Finish(point, title, e.outbox.published, e.remote.head, e.seen.Upstream)
		return plan, err
	})
	return point, made, folded, err
}

// SendNow commits the edits, and has what may leave pushed at once, as before a stop or a sleep. An open
// consolidation stays held. It does nothing while the node is paused or halted.
func (e *Engine) SendNow() error {
	if err := e.Look(); err != nil || e.Saved.Paused || e.usable() != nil || e.halted() {
		return err
	}
	if !e.Clone.Composing() {
		e.edits.hurry(e.World.Now())
		if err := e.transact(request, func() error { return e.commitEdits(e.listEdits()) }); err != nil {
			return fmt.Errorf("committing edits: %w", err)
		}
	}
	r, now := &e.remote, e.World.Now()
	r.urgent, r.wantedAt = e.seen.Head, now
	if !r.reachable && r.fetchErr != nil && e.seen.Head != r.head {
		e.FetchSoon()
	}
	return nil
}

// Flush is SendNow that also ends any hold, and tries again whatever has failed.
func (e *Engine) Flush() error {
	if err := e.Look(); err != nil {
		return err
	}
	e.FetchSoon()
	clear(e.failures)
	e.files.deferred, e.merges.idle = backoff{}, 0
	for _, p := range e.peers.all {
		p.pull = backoff{}
	}
	err := e.SendNow()
	if err == nil && !e.Saved.Paused {
		e.outbox.unheld = e.seen.Head
	}
	return err
}

// SetPaused stops or resumes everything that goes in or out.
func (e *Engine) SetPaused(paused bool) error {
	e.Saved.Paused = paused
	e.peers.recheck()
	e.FetchSoon()
	return e.Remember()
}
