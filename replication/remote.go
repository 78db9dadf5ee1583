package replication

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/git"
	"cabecao-node/internal/hook"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/oplog"
	"cabecao-node/replication/roster"
)

// Remote is the git remote of a branch, reached with the user's own credentials and never with a prompt.
// It is safe for concurrent use.
type Remote struct {
	Repo   *repo.Repo
	Branch string // the local one

	timeouts atomic.Int32 // transfers in a row that ran out of time
	locked   atomic.Int32 // pushes in a row that met a lock file on the remote
}

// DeniedError is a remote that answers and refuses.
type DeniedError struct{ Reason string }

func (e *DeniedError) Error() string { return "the remote refuses: " + e.Reason }

// StoreError is a transfer that failed because this machine's disk would not take it.
type StoreError struct{ Reason string }

func (e *StoreError) Error() string { return "storing what others sent: " + e.Reason }

// ErrMoved means that the remote's branch is not where it was last seen, or that git lost a race for a ref.
var ErrMoved = errors.New("the remote's branch has moved")

const (
	callPatience   = 30 * time.Second
	lockedTooOften = 7
)

// reach returns a runner that never prompts, the remote's name and its branch's.
func (r *Remote) reach() (runner git.Runner, remote, branch string, err error) {
	settings, err := r.Repo.Settings()
	if err != nil {
		return runner, "", "", err
	}
	remote, branch = settings.Upstream(r.Branch)
	runner = r.Repo.Git.With("SSH_ASKPASS_REQUIRE=never")
	if os.Getenv("GIT_SSH") == "" {
		ssh := cmp.Or(os.Getenv("GIT_SSH_COMMAND"), settings["core.sshcommand"], "ssh")
		if program, _, _ := strings.Cut(ssh, " "); strings.HasSuffix(strings.TrimSuffix(program, ".exe"), "ssh") {
			runner = runner.With("GIT_SSH_COMMAND=" + ssh + " -o BatchMode=yes")
		}
	}
	runner.Detached = true
	return runner, remote, branch, nil
}

// Heads asks the remote where its branch and its roster are; one that is not there is the zero Hash.
func (r *Remote) Heads(ctx context.Context) (branch, machines object.Hash, err error) {
	runner, remote, name, err := r.reach()
	if err != nil {
		return branch, machines, err
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	out, err := runner.Run(ctx, "ls-remote", "--heads", "--", remote, "refs/heads/"+name, "refs/heads/"+roster.Branch)
	for line := range strings.Lines(out) {
		id, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		switch h, _ := object.ParseHash(id); ref {
		case "refs/heads/" + name:
			branch = h
		case "refs/heads/" + roster.Branch:
			machines = h
		}
	}
	return branch, machines, classify(err)
}

// Fetch brings the remote's branch, which Heads saw at seen, and returns its head. It starts no process
// if the clone has that already.
func (r *Remote) Fetch(ctx context.Context, seen object.Hash) (object.Hash, error) {
	runner, remote, name, err := r.reach()
	if err != nil || seen.IsZero() {
		return seen, err
	}
	mark, tracking := repo.Fetched.Of(r.Branch), "refs/remotes/"+remote+"/"+name
	fetched, fetchedErr := r.Repo.Ref(mark)
	tracked, trackedErr := r.Repo.Ref(tracking)
	if tracked == seen || fetched == seen && tracked.IsZero() && trackedErr == nil {
		return seen, nil
	}
	for ref, err := range map[string]error{mark: fetchedErr, tracking: trackedErr} {
		if errors.Is(err, repo.ErrBrokenRef) {
			_ = os.Remove(r.Repo.RefFile(ref))
		}
	}
	if err := r.transfer(ctx, runner, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head",
		"--recurse-submodules=no", "--", remote, "+refs/heads/"+name+":"+mark); err != nil {
		return object.Hash{}, err
	}
	return r.Repo.Ref(mark)
}

// Push moves the remote's branch to head, if it is still at lease. Head must contain lease.
func (r *Remote) Push(ctx context.Context, head, lease object.Hash) error {
	runner, remote, name, err := r.reach()
	if err = errors.Join(err, r.Repo.Faults.At(fault.Push)); err != nil {
		return err
	}
	// The user's own pre-push hook runs: Git LFS sends its files from there.
	runner.Hooks = hook.HasOwnPrePush(r.Repo)
	expected, _ := lease.MarshalText()
	return r.transfer(ctx, runner, "-c", "remote."+remote+".mirror=false", "push", "--quiet", "--no-follow-tags", "--no-signed",
		"--recurse-submodules=no", "--force-with-lease=refs/heads/"+name+":"+string(expected), "--", remote, head.String()+":refs/heads/"+name)
}

// transfer doubles its patience each time it runs out, so that a big one over a slow line ends some day.
func (r *Remote) transfer(ctx context.Context, runner git.Runner, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience<<min(r.timeouts.Load(), 7))
	defer cancel()
	err := r.mending(ctx, func() error { _, err := runner.Run(ctx, args...); return err })
	if errors.Is(err, context.DeadlineExceeded) {
		r.timeouts.Add(1)
	} else {
		r.timeouts.Store(0)
	}
	// Another push holds the remote's lock for an instant. One that died there holds it until someone steps in.
	if failed, ok := errors.AsType[*git.Error](err); !ok || !strings.Contains(failed.Stderr, "[remote rejected]") || !strings.Contains(failed.Stderr, "File exists") {
		r.locked.Store(0)
	} else if r.locked.Add(1) >= lockedTooOften {
		return denied(failed)
	}
	return classify(err)
}

// SyncRoster exchanges the book with the remote's roster.
func (r *Remote) SyncRoster(ctx context.Context, book *roster.Store) error {
	runner, remote, _, err := r.reach()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	return classify(r.mending(ctx, func() error { return book.Sync(ctx, runner, remote) }))
}

// What git, SSH and hosts print, in lower case. Anything else counts as being offline.
var (
	raceSigns = []string{"(stale info)", "(fetch first)", "(non-fast-forward)", "cannot lock ref", "failed to update ref",
		"incorrect old value", "reference already exists", "couldn't find remote ref"}
	offlineSigns = []string{"could not resolve", "connection refused", "timed out", "network is unreachable", "no route to host",
		"failed to connect", "connection reset", "returned error: 5"}
	denialSigns = []string{"denied", "authentication failed", "could not read username", "could not read password",
		"returned error: 4", "[remote rejected]", "host key verification failed", "not found", "read only", "read-only",
		"quota", "not allowed", "protected", "forbidden", "unauthorized", "insufficient permission", "dubious ownership",
		"failed to push some refs", "certificate", "no space left", "corrupt", "bad object", "did not send all necessary objects"}
)

// ownDisk is a line in which git itself, not the remote through it, blames a disk.
var ownDisk = regexp.MustCompile(`(?im)^(?:error|fatal): .*(?:no space left|out of diskspace|disk quota exceeded|read-only file system|` +
	`input/output error|insufficient permission for adding|(?:unable to|cannot) (?:create|open|write).*: permission denied).*`)

func classify(err error) error {
	failed, ok := errors.AsType[*git.Error](err)
	if errors.Is(err, repo.ErrBusy) {
		return ErrMoved
	} else if !ok {
		return err
	}
	said := strings.ToLower(failed.Stderr)
	has := func(signs []string) bool {
		return slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(said, sign) })
	}
	switch blame := ownDisk.FindString(failed.Stderr); {
	case blame != "" && !strings.Contains(said, "[remote rejected]"):
		return &StoreError{blame}
	case has(raceSigns):
		return ErrMoved
	case has(offlineSigns) && !strings.Contains(said, "[remote rejected]"), strings.Contains(said, "does not appear to be a git repository"):
		return err
	case has(denialSigns):
		return denied(failed)
	}
	return err
}

func denied(failed *git.Error) error {
	return &DeniedError{strings.Join(strings.Fields(oplog.OneLine(failed.Stderr[:min(len(failed.Stderr), 1000)])), " ")}
}
