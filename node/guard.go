package node

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"cabecao-node/internal/git"
	"cabecao-node/internal/hook"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// Program is this program's path, by the name on the PATH if that is the same file: package managers keep
// that one, and move what it points to.
func Program() (string, error) {
	program, err := os.Executable()
	if named, missing := exec.LookPath("cabecao-node"); err == nil && missing == nil {
		own, _ := os.Stat(program)
		if other, err := os.Stat(named); err == nil && os.SameFile(own, other) {
			return filepath.Abs(named)
		}
	}
	return program, err
}

func (n *Node) installGuard() error {
	program, err := Program()
	if err != nil {
		return err
	}
	return hook.Install(n.tree.Repo, hook.Guard{Program: program, State: n.State, Branch: n.tree.Synced})
}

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
var Guard = method("guard", always[GuardRequest](writes), func(n *Node, _ context.Context, in GuardRequest) (Guarding, error) {
	return Guarding{in.Install}, n.do(func(e *engine.Engine) (err error) {
		switch {
		case in.Install && n.tree.Synced == "":
			err = refusal.New(refusal.Code(problem.WrongBranch), "HEAD is detached, so there is no branch to guard").Try("Check one out with `git switch`.")
		case in.Install:
			err = n.installGuard()
		default:
			if err = in.Caller.OnlyPerson("remove the guard"); err == nil {
				err = hook.Uninstall(n.tree.Repo)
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
var CheckReset = method("guard-check", always[string](reads), func(n *Node, _ context.Context, name string) (verdict undo.Verdict, err error) {
	err = n.read(func(e *engine.Engine) error {
		point, err := e.Planner(undo.Person).Point(name, e.Tags())
		if err == nil {
			verdict, err = e.Judge(point.Commit)
		}
		return err
	})
	return verdict, err
})

// Hook is the guard at work, inside git's transaction: the branch is about to move to target, and not
// forward. It returns the message of a refusal, having put the index and the files back, or else nothing.
// It never asks a running node, which may be waiting for this very git.
func Hook(ctx context.Context, state, branch string, target object.Hash) (refused string, err error) {
	root, err := git.Runner{}.Run(ctx, "rev-parse", "--show-toplevel")
	if err != nil {
		return "", err
	}
	n, err := openClone(ctx, Brain{Root: root, State: state}, Options{Branch: branch})
	if err != nil {
		return "", err
	}
	defer n.close(false)
	var verdict undo.Verdict
	var head object.Hash
	if err := n.read(func(e *engine.Engine) (err error) {
		head = e.Status().Head
		verdict, err = e.Judge(target)
		return err
	}); err != nil || verdict.Dropped == 0 {
		return "", err
	}
	if verdict.Safe {
		_, err = n.tree.Rescue(head)
		return "", err
	}
	refused = "cabecao-node: refusing to move " + branch + " back. " + verdict.Why() + "\n\n"
	if err := n.tree.PutBack(ctx, target); err != nil {
		return refused + "The branch has not moved, but git has already changed the files. Put them back with: git reset --hard\n", nil
	}
	return refused + "The branch, the index and the files are as they were at " + head.Short() +
		".\nIf this was `git reset --hard`, git discarded any uncommitted edits before the guard could run.\n", nil
}
