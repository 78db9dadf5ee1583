package replication

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/replication/roster"
)

// Remote is the git remote of a branch, reached with the user's own credentials and never with a prompt.
// It is safe for concurrent use.
type Remote struct {
	Repo   *repo.Repo
	Branch string // the local one

	fetching, pushing, uploading patience

	mu          sync.Mutex
	lockedTimes int       // pushes in a row that met a lock file on the remote
	badLogin    error     // the last refusal of the credentials, until they work
	badLoginAt  time.Time // when that was
	unreadable  bool      // it was Heads that they were refused for
}

const (
	callPatience = 30 * time.Second
	// loginPause is how long the roster keeps away from a remote that refused the credentials.
	loginPause = 5 * time.Minute
)

// Heads asks the remote where its branch and its roster are; one that is not there is the zero Hash.
func (r *Remote) Heads(ctx context.Context) (branch, machines object.Hash, err error) {
	t, err := r.target()
	if err != nil {
		return branch, machines, err
	}
	heads, err := r.heads(ctx, t)
	return heads[t.branch], heads[roster.Branch], err
}

// heads lists the remote's branches.
func (r *Remote) heads(ctx context.Context, t target) (map[string]object.Hash, error) {
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	out, err := t.git.Run(ctx, "ls-remote", "--heads", "--", t.remote)
	err = t.classify(err)
	r.noteLogin(err, false)
	if err != nil {
		return nil, err
	}
	heads := map[string]object.Hash{}
	for line := range strings.Lines(out) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), "\trefs/heads/")
		heads[name], _ = object.ParseHash(id)
	}
	return heads, nil
}

// noteLogin keeps track of whether the credentials work. A remote may let anyone read, so a read says
// nothing of credentials that were refused for writing.
func (r *Remote) noteLogin(err error, writing bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if denied, ok := errors.AsType[*DeniedError](err); ok && denied.Login {
		r.badLogin, r.badLoginAt = denied, time.Now()
		r.unreadable = r.unreadable || !writing
	} else if err == nil && (writing || r.unreadable) {
		r.badLogin, r.unreadable = nil, false
	}
}

func (r *Remote) recentBadLogin() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if time.Since(r.badLoginAt) > loginPause {
		return nil
	}
	return r.badLogin
}

// Fetch brings the remote's branch, which Heads saw at seen, and returns its head. It starts no process
// if the clone has that already.
func (r *Remote) Fetch(ctx context.Context, seen object.Hash) (object.Hash, error) {
	t, err := r.target()
	if err != nil || seen.IsZero() {
		return seen, err
	}
	mark, tracking := repo.Fetched.Of(r.Branch), "refs/remotes/"+t.remote+"/"+t.branch
	fetched, fetchedErr := r.Repo.Ref(mark)
	tracked, trackedErr := r.Repo.Ref(tracking)
	if tracked == seen || fetched == seen && tracked.IsZero() && trackedErr == nil {
		return seen, nil
	}
	for ref, err := range map[string]error{mark: fetchedErr, tracking: trackedErr} {
		if errors.Is(err, repo.ErrBrokenRef) {
			_ = r.Repo.RemoveBrokenRef(ref)
		}
	}
	// What comes stays in a pack: git maps the whole of a loose object to read it.
	args := slices.Concat([]string{"-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-prune",
		"--no-write-fetch-head", "--recurse-submodules=no"}, t.farEnd("upload"))
	err = r.transfer(ctx, &r.fetching, t.git, append(args, "--", t.remote, "+refs/heads/"+t.branch+":"+mark)...)
	if err != nil {
		return object.Hash{}, t.classify(err)
	}
	return r.Repo.Ref(mark)
}

// patience counts the transfers of one kind that ran out of time in a row.
type patience = atomic.Int32

// transfer doubles its patience each time it runs out, so that a big one over a slow line ends some day.
func (r *Remote) transfer(ctx context.Context, timeouts *patience, runner git.Runner, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, callPatience<<min(timeouts.Load(), 7))
	defer cancel()
	err := r.withRepairs(ctx, func() error {
		_, err := runner.Run(ctx, inLittleMemory(args...)...)
		return err
	})
	if errors.Is(err, context.DeadlineExceeded) {
		timeouts.Add(1)
	} else if err == nil {
		timeouts.Store(0)
	}
	return err
}

// SyncRoster exchanges the store with the remote's roster. It leaves an empty remote alone, since hosts make
// the first branch that they get the default one: the store stays pending, to be synced after the first push.
func (r *Remote) SyncRoster(ctx context.Context, store *roster.Store) error {
	t, err := r.target()
	if err != nil {
		return err
	}
	var heads map[string]object.Hash
	if err = r.recentBadLogin(); err == nil {
		heads, err = r.heads(ctx, t)
	}
	if err != nil && !store.Pending() {
		// This is no DeniedError: polling the branch reports the same, and also learns when it is over.
		return errors.New("reading the roster: " + err.Error())
	}
	if len(heads) == 0 || heads[roster.Branch] == store.Tip() && !store.Pending() {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, callPatience)
	defer cancel()
	err = t.classify(r.withRepairs(ctx, func() error { return store.Sync(ctx, t.git, t.remote) }))
	r.noteLogin(err, true)
	return err
}
