package api

import (
	"context"

	"cabecao-node/internal/git"
	"cabecao-node/internal/hook"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// GuardRequest installs or removes the guard.
type GuardRequest struct {
	Install bool        `json:"install"`
	Caller  undo.Caller `json:"caller"`
}

// Guarding is the answer of Guard.
type Guarding struct {
	Installed bool `json:"installed"`
}

// Guard installs the hook or, for the person only, removes it until the next `run`.
var Guard = Define("guard", node.Writes, func(n *node.Node, _ context.Context, in GuardRequest) (Guarding, error) {
	return Guarding{in.Install}, n.Do(func(e *engine.Engine) (err error) {
		switch {
		case in.Install && n.Tree().Synced == "":
			err = refusal.New(refusal.Code(problem.WrongBranch), "HEAD is detached, so there is no branch to guard").
				Try("Check one out with `git switch`.")
		case in.Install:
			err = n.InstallGuard()
		default:
			if err = in.Caller.OnlyPerson("remove the guard"); err == nil {
				err = hook.Uninstall(n.Tree().Repo)
			}
		}
		if err != nil {
			return err
		}
		e.Report(problem.NoGuard, nil)
		return nil
	})
})

// CheckReset says whether resetting the branch to a restore point would be safe.
var CheckReset = Define("guard-check", node.Reads, checkReset)

func checkReset(n *node.Node, _ context.Context, name string) (verdict undo.Verdict, err error) {
	err = n.Read(func(e *engine.Engine) error {
		point, err := e.Planner(undo.Person).Point(name, e.Tags())
		if err == nil {
			verdict, err = e.Judge(point.Commit)
		}
		return err
	})
	return verdict, err
}

// Hook is the guard at work, inside git's transaction: the branch is about to move to target, and not
// forward. It returns the message of a refusal, having put the index and the files back, or else nothing.
// It never asks a running node, which may be waiting for this very git.
func Hook(ctx context.Context, state, branch string, target object.Hash) (refused string, err error) {
	root, err := git.Runner{}.Run(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", err
	}
	n, err := node.Peek(ctx, node.Brain{Root: root, State: state}, node.Options{Branch: branch})
	if err != nil {
		return "", err
	}
	defer n.Close()
	var verdict undo.Verdict
	var head object.Hash
	if err := n.Read(func(e *engine.Engine) (err error) {
		head = e.Status().Head
		verdict, err = e.Judge(target)
		return err
	}); err != nil || verdict.Dropped == 0 {
		return "", err
	}
	if verdict.Safe {
		err = n.Tree().RescueInHook(head)
		return "", err
	}
	refused = "cabecao-node: refusing to move " + branch + " back. " + verdict.Why() + "\n\n"
	if err := n.Tree().PutBack(ctx, target); err != nil {
		return refused + "The branch has not moved, but git has already changed the files. " +
			"Put them back with: git reset --hard\n", nil
	}
	return refused + "The branch, the index and the files are as they were at " + head.Short() +
		".\nIf this was `git reset --hard`, git discarded any uncommitted edits before the guard could run.\n", nil
}
