// Package git runs the git program, on the user's settings and credentials and without ever prompting.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// Runner runs git in one folder.
type Runner struct {
	Dir string
	Env []string // added to the process's environment
	// Hooks lets the repository's hooks run. It is off unless they are known not to be tracked files.
	Hooks bool
	// ConfiguredHooks names the hooks that are set in git's configuration, as they can be since git 2.54. They
	// never run, since any of them may start a tracked file.
	ConfiguredHooks func() []string
	// Detached takes the terminal away from git and all that it starts, so that nothing can ask there.
	Detached bool
}

// Error is a git command that ran and failed.
type Error struct {
	Command string
	Code    int
	Stderr  string // with passwords in URLs removed
}

func (e *Error) Error() string {
	return fmt.Sprintf("git %s: %s (exit %d)", e.Command, e.Stderr, e.Code)
}

// ExitCode is git's exit code if err is an Error, and -1 otherwise.
func ExitCode(err error) int {
	if failed, ok := errors.AsType[*Error](err); ok {
		return failed.Code
	}
	return -1
}

// With returns a runner with more environment variables.
func (r Runner) With(env ...string) Runner {
	r.Env = slices.Concat(r.Env, env)
	return r
}

// Inherited from a hook or a script, these would point git at another repository or index.
var locating = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR",
	"GIT_OBJECT_DIRECTORY", "GIT_NAMESPACE", "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS"}

// Command prepares a git process that ends with ctx.
func (r Runner) Command(ctx context.Context, args ...string) *exec.Cmd {
	options := []string{"-c", "core.fsmonitor=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
		"-c", "core.fsync=objects,reference,index", "-c", "reftable.lockTimeout=1000", "-c", "core.longpaths=true"}
	if !r.Hooks {
		options = append(options, "-c", "core.hooksPath="+os.DevNull)
	}
	if r.ConfiguredHooks != nil {
		for _, name := range r.ConfiguredHooks() { // unlike -c, this option takes a name with "=" in it
			options = append(options, "--config-env=hook."+name+".enabled=HOOK_ENABLED")
		}
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir = r.Dir
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(locating, name)
	})
	cmd.Env = append(cmd.Env, "LC_ALL=C", "GIT_TERMINAL_PROMPT=0", "GCM_INTERACTIVE=never", "GIT_ASKPASS=",
		"GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "GIT_NO_REPLACE_OBJECTS=1", "HOOK_ENABLED=false")
	cmd.Env = append(cmd.Env, r.Env...)
	confine(cmd, r.Detached)
	cmd.WaitDelay = time.Second
	return cmd
}

var password = regexp.MustCompile(`(://)[^/@\s]+@`)

// Pipe runs git with stdin and returns its standard output, also when it fails.
func (r Runner) Pipe(ctx context.Context, stdin []byte, args ...string) ([]byte, error) {
	cmd := r.Command(ctx, args...)
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if stdin != nil {
		cmd.Stdin = bytes.NewReader(stdin)
	}
	err := cmd.Run()
	command := commandIn(cmd.Args)
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay): // an ssh master may outlive git with its pipes
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, fmt.Errorf("git %s: %w", command, ctx.Err())
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		reason := password.ReplaceAllString(strings.TrimSpace(stderr.String()), "$1")
		return stdout.Bytes(), &Error{Command: command, Code: exit.ExitCode(), Stderr: reason}
	}
	return nil, fmt.Errorf("running git %s: %w", command, err)
}

// Run runs git and returns its standard output without the final line break.
func (r Runner) Run(ctx context.Context, args ...string) (string, error) {
	out, err := r.Pipe(ctx, nil, args...)
	return strings.TrimRight(string(out), "\n"), err
}
