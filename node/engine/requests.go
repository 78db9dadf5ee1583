package engine

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"cabecao-node/internal/config"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// Requests return an error that wraps repo.ErrBusy, having changed nothing, while Cabeção has the lock.

// Made is what a request did. Commit is nil if there was nothing to change.
type Made struct {
	Commit  *oplog.Commit
	Targets []*oplog.Commit
	Paths   []string
}

// Planner plans on the head, as of the last look.
func (e *Engine) Planner(caller undo.Caller) undo.Planner {
	return undo.Planner{Graph: e.graph, Writer: e.writer, Reconciler: e.history, Head: e.sight.Head, Caller: caller}
}

// Tags lists the restore tags.
func (e *Engine) Tags() []undo.Point { return e.tags() }

// Approve returns how the caller agreed to the question, or the refusal that asks it.
func (e *Engine) Approve(caller undo.Caller, q undo.Question) (string, error) {
	return undo.Tokens{Secret: e.Secret, Now: e.World.Now}.Approve(caller, q)
}

// Make carries out what plan returns, as one operation. Plan runs under the lock, maybe more than once.
func (e *Engine) Make(caller undo.Caller, plan func(undo.Planner) (undo.Plan, error)) (made Made, err error) {
	return e.make(caller, nil, plan)
}

// make is Make for a plan that takes in those changes to files.
func (e *Engine) make(caller undo.Caller, taken []object.Change, plan func(undo.Planner) (undo.Plan, error)) (made Made, err error) {
	if e.graph.Trim(); caller.Yes {
		if err := caller.OnlyPerson("use --yes"); err != nil {
			return made, err
		}
	}
	err = e.withLock(func() error {
		if err := e.standing.schema; err != nil {
			return refusal.New(refusal.Code(problem.SchemaTooNew), "%v", err).Try("%s", problem.Declared[problem.SchemaTooNew].Fix)
		}
		made, err = e.attempt(caller, taken, plan)
		dirty, isDirty := errors.AsType[*worktree.DirtyError](err)
		if !isDirty {
			return err
		}
		// The catalog and the journal never block: what was typed into them is committed first.
		generated := []string{config.Journal, e.Brain().IndexMd}
		if !slices.ContainsFunc(dirty.Paths, func(name string) bool { return !slices.Contains(generated, name) }) {
			if err := e.commitOnly(generated); err != nil {
				return err
			}
			made, err = e.attempt(caller, taken, plan)
		}
		if dirty, isDirty = errors.AsType[*worktree.DirtyError](err); isDirty {
			return refusal.New(refusal.Conflict, "there are uncommitted edits in %s", problem.Some(dirty.Paths)).
				Try("Nothing was changed. Commit them with `cabecao-node sync`, then try again.")
		}
		return err
	})
	return made, err
}

func (e *Engine) commitOnly(paths []string) error {
	list, err := e.listEdits(e.graph.Get(e.sight.Head).Tree)
	if err != nil {
		return err
	}
	taken, err := e.gather(slices.DeleteFunc(list, func(edit worktree.Edit) bool { return !slices.Contains(paths, edit.Path) }), nil)
	if err == nil {
		err = e.commitGathered(taken)
	}
	e.TouchedAll() // the other edits, and their problems, are still there
	return err
}

func (e *Engine) attempt(caller undo.Caller, taken []object.Change, makePlan func(undo.Planner) (undo.Plan, error)) (Made, error) {
	head, planner := e.sight.Head, e.Planner(caller)
	tree := e.graph.Get(head).Tree
	plan, err := makePlan(planner)
	if err != nil {
		return Made{}, err
	}
	made := Made{Targets: plan.Targets}
	if len(plan.Message.Changes) == 0 || plan.Parent == head && len(slices.DeleteFunc(e.graph.Diff(tree, plan.Tree), func(c object.Change) bool {
		return c.Path == e.Brain().IndexMd
	})) == 0 {
		return made, nil
	}
	undoes := strings.HasPrefix(plan.Message.Changes[0], "revert")
	if undoes {
		if err := e.nothingStaged(head); err != nil {
			return Made{}, err
		}
	} else if found := e.scanChanges(tree, e.graph.Diff(tree, plan.Tree)); len(found) > 0 {
		p := secretProblem(found)
		return Made{}, refusal.New(refusal.Secret, "%s", p.Message).Try("Nothing was changed. Take it out, or mark the line with cabecao:allow-secret.")
	}
	if plan.Ask || caller.Token != "" {
		if plan.Message.Approved, err = e.Approve(caller, planner.Question(plan)); err != nil {
			return Made{}, err
		}
		plan.Message.Changes = append(plan.Message.Changes, "confirmado: pelo usuário")
	}
	made.Commit = e.writer.Commit(plan.Parent, plan.Tree, plan.Message)
	to := made.Commit.Hash
	if slices.ContainsFunc(plan.Targets, (*oplog.Commit).IsUndo) {
		to = e.history.Settle(to, head) // another undo may still name what this one brought back
	}
	if plan.Parent != head {
		if _, err := e.Clone.Rescue(head); err != nil {
			return Made{}, err
		}
	}
	files := map[string]object.Entry{}
	for _, change := range taken {
		files[change.Path] = change.To
	}
	made.Paths = object.Paths(e.graph.Diff(tree, e.graph.Get(to).Tree))
	return made, e.move(worktree.Move{From: head, To: to, Files: e.writer.Edit(tree, files), Taken: object.Paths(taken), Reason: plan.Message.Action()})
}

func (e *Engine) nothingStaged(head object.Hash) error {
	staged, err := e.Clone.Staged(head)
	if err == nil && len(staged) > 0 {
		return refusal.New(refusal.Conflict, "there are staged changes in %s", problem.Some(object.Paths(staged))).
			Try("Nothing was changed. Commit them, or unstage them with `git restore --staged .`")
	}
	return err
}

// Record commits what those files, or the files in those folders, hold now, as one operation.
func (e *Engine) Record(caller undo.Caller, paths []string, session string) (made Made, err error) {
	e.graph.Trim()
	err = e.withLock(func() error {
		tree := e.graph.Get(e.sight.Head).Tree
		list, err := e.Clone.Edits(tree)
		if err != nil {
			return err
		}
		under := func(name, given string) bool {
			return given == "." || name == given || strings.HasPrefix(name, given+"/") || note.Fold(name) == note.Fold(given) && !e.graph.Entry(tree, given).Exists()
		}
		for _, given := range paths {
			if !slices.ContainsFunc(list, func(edit worktree.Edit) bool { return under(edit.Path, given) }) && given != "." && !e.graph.Entry(tree, given).Exists() {
				return refusal.New(refusal.NotFound, "%q is not a file that can be committed: it is missing, ignored or temporary", given)
			}
		}
		list = slices.DeleteFunc(list, func(edit worktree.Edit) bool {
			return edit.Path == e.Brain().IndexMd || edit.Path == config.Journal || !slices.ContainsFunc(paths, func(given string) bool { return under(edit.Path, given) })
		})
		changes, err := e.recordable(tree, list)
		if err != nil || len(changes) == 0 {
			return err
		}
		made, err = e.make(caller, changes, func(p undo.Planner) (undo.Plan, error) { return p.Record(changes, session) })
		return err
	})
	return made, err
}

// recordable reads the edits, and refuses them all if a problem would hold any.
func (e *Engine) recordable(tree object.Hash, list []worktree.Edit) ([]object.Change, error) {
	screening, err := e.screen(tree, list, nil)
	if err != nil {
		return nil, err
	}
	if held := screening.problems(); len(held) > 0 {
		return nil, refusal.New(refusal.Code(held[0].Code), "%s", held[0].Message).Try("Nothing was changed. %s", held[0].Fix)
	}
	if len(screening.growing) > 0 {
		return nil, refusal.New(refusal.Busy, "%s is still being written", problem.Some(screening.growing)).Try("Nothing was changed. Try again when it is closed.")
	}
	var changes []object.Change
	for _, c := range screening.cleared {
		if c.Staged.Exists() && c.Staged.Hash != c.entry.Hash {
			return nil, refusal.New(refusal.Conflict, "another version of %s is staged", c.Path).Try("Nothing was changed. Commit or unstage it first.")
		}
		if c.entry != c.Head {
			changes = append(changes, object.Change{Path: c.Path, From: c.Head, To: c.entry})
		}
	}
	return changes, nil
}

// StartConsolidation tags the head, after committing pending edits so that a restore keeps them.
func (e *Engine) StartConsolidation(caller undo.Caller) (point undo.Point, err error) {
	e.graph.Trim()
	err = e.withLock(func() error {
		if err := e.commitEdits(); err != nil {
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
		tags := e.tags()
		i := slices.IndexFunc(tags, func(tag undo.Point) bool { return id != "" && strings.EqualFold(tag.ID, id) })
		if i < 0 {
			return plan, refusal.New(refusal.NotFound, "no consolidation with the id %.80q was started on this machine", id).
				Try("`cabecao-node restore --list` shows them.")
		}
		point = tags[i]
		plan, folded, err = p.Finish(point, title, e.published, e.remote.head, e.sight.Upstream)
		return plan, err
	})
	return point, made, folded, err
}

// Flush commits the edits now and ends any hold. It does nothing while the node is paused or halted.
func (e *Engine) Flush() error {
	if err := e.Look(); err != nil {
		return err
	}
	e.FetchSoon()
	e.retry = backoff{}
	for _, p := range e.peers {
		p.pull = backoff{}
	}
	e.retryStuck(e.World.Now())
	if e.Saved.Paused || e.halted() || e.usable() != nil {
		return nil
	}
	if err := e.commitEdits(); err != nil {
		return fmt.Errorf("committing edits: %w", err)
	}
	if e.outgoing.released = e.sight.Head; e.remote.push.wait == 0 {
		e.remote.push = backoff{}
	}
	return nil
}

// SetPaused stops or resumes everything that goes in or out.
func (e *Engine) SetPaused(paused bool) error {
	e.Saved.Paused = paused
	for _, p := range e.peers {
		p.checked = false
	}
	e.FetchSoon()
	return e.Remember()
}
