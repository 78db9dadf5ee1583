//go:build unix

package testbed

import (
	"bytes"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// Repo is a git repository, and the environment of whoever uses it.
type Repo struct {
	t    testing.TB
	Root string
	// Env may be added to: a later entry wins.
	Env []string
}

// Result is how a program ended.
type Result struct {
	t              testing.TB
	args           []string
	Code           int
	Stdout, Stderr string
}

// Command prepares a program to run in the repository.
func (r Repo) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = r.Root, slices.Clone(r.Env)
	return cmd
}

func (r Repo) finish(cmd *exec.Cmd) Result {
	r.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		r.t.Fatalf("%q: %v", cmd.Args, err)
	}
	return Result{r.t, cmd.Args, cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// OK fails the test unless the program succeeded.
func (r Result) OK() Result {
	r.t.Helper()
	if r.Code != 0 {
		r.t.Fatalf("%q exited with %d:\n%.4000s%.4000s", r.args, r.Code, r.Stdout, r.Stderr)
	}
	return r
}

// TryGit runs git, which may fail.
func (r Repo) TryGit(args ...string) Result {
	r.t.Helper()
	return r.finish(r.Command("git", args...))
}

// Git runs git, and returns its output without the last line break.
func (r Repo) Git(args ...string) string {
	r.t.Helper()
	return strings.TrimSuffix(r.TryGit(args...).OK().Stdout, "\n")
}

// GitInput is Git with something on its standard input.
func (r Repo) GitInput(input string, args ...string) string {
	r.t.Helper()
	cmd := r.Command("git", args...)
	cmd.Stdin = strings.NewReader(input)
	return strings.TrimSuffix(r.finish(cmd).OK().Stdout, "\n")
}

// Head is the commit that is checked out.
func (r Repo) Head() string {
	r.t.Helper()
	return r.Git("rev-parse", "HEAD")
}

// Contains reports whether commit is tip or one of its ancestors.
func (r Repo) Contains(tip, commit string) bool {
	r.t.Helper()
	return r.TryGit("merge-base", "--is-ancestor", commit, tip).Code == 0
}

// Files lists the paths in the head commit.
func (r Repo) Files() []string {
	r.t.Helper()
	return nulSeparated(r.Git("ls-tree", "-r", "-z", "--name-only", "HEAD"))
}

// Copies lists the conflict copies in the head commit.
func (r Repo) Copies() []string {
	r.t.Helper()
	return slices.DeleteFunc(r.Files(), func(name string) bool { return !strings.Contains(name, ".conflict-") })
}

// Dirty is `git status`, which is empty when everything is committed.
func (r Repo) Dirty() string {
	r.t.Helper()
	return r.Git("--no-optional-locks", "status", "--porcelain", "--untracked-files=all")
}

func nulSeparated(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}
