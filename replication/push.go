package replication

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/git"
	"cabecao-node/internal/hook"
	"cabecao-node/internal/object"
)

const (
	lockedTooOften = 7
	bigPush        = 8 << 20
)

// pushArgs is a push of one ref and of nothing else, whatever the user's settings add to their own.
func (t target) pushArgs(option, refspec string, farSettings ...string) []string {
	args := []string{"-c", "remote." + t.remote + ".mirror=false", "push", "--quiet", "--no-follow-tags", "--no-signed",
		"--recurse-submodules=no", option}
	return slices.Concat(args, t.farEnd("receive", farSettings...), []string{"--", t.remote, refspec})
}

// Push moves the remote's branch to head, if it is still at lease. Head must contain lease. The LFS objects
// of the new commits go first.
func (r *Remote) Push(ctx context.Context, head, lease object.Hash) error {
	t, err := r.target()
	if err = errors.Join(err, r.Repo.Faults.At(fault.Push)); err != nil {
		return err
	}
	err = r.uploadLFS(ctx, t, head, lease)
	if err == nil {
		err = r.pushCommits(ctx, t, head, lease)
	}
	r.noteLogin(err, true)
	return err
}

func (r *Remote) pushCommits(ctx context.Context, t target, head, lease object.Hash) error {
	// The user's own pre-push hook runs, but git-lfs has nothing left to do in it.
	runner := t.git.With("GIT_LFS_SKIP_PUSH=1")
	runner.Hooks = hook.HasOwnPrePush(r.Repo)
	ref := "refs/heads/" + t.branch
	expected, _ := lease.MarshalText()
	var farSettings []string
	if t.folder != "" && r.isBig(ctx, head, lease) {
		// Unpacked, a big file would be compressed again by every fetch, and mapped whole.
		farSettings = []string{"-c", "receive.unpackLimit=1"}
	}
	args := t.pushArgs("--force-with-lease="+ref+":"+string(expected), head.String()+":"+ref, farSettings...)
	err := r.transfer(ctx, &r.pushing, runner, args...)

	var said string
	if failed, ok := errors.AsType[*git.Error](err); ok {
		said = failed.Stderr
	}
	if r.lockedForGood(said) {
		return &DeniedError{Reason: reason(said)}
	}
	if refused := r.refusal(ctx, said, head, lease); refused != nil {
		return refused
	}
	err = t.classify(err)
	_, denied := errors.AsType[*DeniedError](err)
	switch {
	case err == nil, errors.Is(err, ErrMoved):
		return err
	case !unchanged.MatchString(said):
		return fmt.Errorf("%w (%w)", err, ErrUnconfirmed)
	case denied && strings.Contains(said, "[remote rejected]"):
		// Each host has its own words for a push that lost a race, so the branch is asked.
		if heads, err := r.heads(ctx, t); err == nil && heads[t.branch] != lease {
			return ErrMoved
		}
	}
	return err
}

func (r *Remote) isBig(ctx context.Context, head, lease object.Hash) bool {
	out, _ := r.Repo.Git.Run(ctx, "rev-list", "--objects", "--disk-usage", commits(head, lease), "--")
	size, _ := strconv.ParseInt(out, 10, 64)
	return size > bigPush
}

// lockedForGood tells the lock file of a push that died on the remote, which stays until someone steps in,
// from that of a push under way.
func (r *Remote) lockedForGood(said string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lockedTimes++
	if !strings.Contains(said, "[remote rejected]") || !strings.Contains(said, "File exists") {
		r.lockedTimes = 0
	}
	return r.lockedTimes >= lockedTooOften
}

// Probe asks the remote whether this process may read and push, and changes nothing there.
func (r *Remote) Probe(ctx context.Context) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	if _, err := r.heads(ctx, t); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	// A branch that does not exist, so that being behind is not taken for a refusal.
	_, err = t.git.Run(ctx, t.pushArgs("--dry-run", "refs/heads/"+r.Branch+":refs/heads/cabecao/node-probe")...)
	return t.classify(err)
}

// commits is git's name for the commits that a push adds.
func commits(head, lease object.Hash) string {
	if lease.IsZero() {
		return head.String()
	}
	return lease.String() + ".." + head.String()
}

// listBlobs returns the blobs of a `rev-list --objects`, each with one of its paths. A line break in a path
// cuts it short.
func (r *Remote) listBlobs(ctx context.Context, stdin string, options ...string) (map[object.Hash]string, error) {
	args := []string{"rev-list", "--objects", "--filter=object:type=blob", "--filter-provided-objects", "--stdin"}
	out, err := r.Repo.Git.Pipe(ctx, []byte(stdin+"\n"), slices.Insert(args, 1, options...)...)
	blobs := map[object.Hash]string{}
	for line := range strings.Lines(string(out)) {
		id, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		if blob, err := object.ParseHash(id); err == nil && path != "" {
			blobs[blob] = path
		}
	}
	return blobs, err
}
