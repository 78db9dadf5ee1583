package replication

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"cabecao-node/internal/git"
	"cabecao-node/internal/repo"
)

// maxRepairs bounds the repairs for one call, since git names one damaged file at a time.
const maxRepairs = 20

// withRepairs runs a fetch or a push, and again after clearing what it stumbled on here: a stale lock, or a file
// that a power cut left empty or short. One such file fails every fetch, even of a good copy of it.
func (r *Remote) withRepairs(ctx context.Context, run func() error) (err error) {
	for range maxRepairs {
		err = r.Repo.PastLocks(run)
		failed, ok := errors.AsType[*git.Error](err)
		if !ok || !r.repairRef(ctx, failed.Stderr) && !r.repairObject(ctx, failed.Stderr) {
			break
		}
	}
	return err
}

// repairRef removes a ref that git's message names, if it leads nowhere and only records what others have.
func (r *Remote) repairRef(ctx context.Context, message string) bool {
	for _, name := range regexp.MustCompile(`refs/(?:cabecao-node|remotes)/[^\s':]+`).FindAllString(message, 10) {
		h, err := r.Repo.Ref(name)
		broken := errors.Is(err, repo.ErrBrokenRef)
		if err == nil && !h.IsZero() && !strings.HasPrefix(name, string(repo.Published)) {
			_, err = r.Repo.Git.Run(ctx, "cat-file", "-e", h.String())
			broken = git.ExitCode(err) > 0
		}
		// origin/HEAD names another ref, and is not broken for that.
		if broken && !strings.Contains(name, "..") && !strings.HasSuffix(name, "/HEAD") &&
			r.Repo.RemoveBrokenRef(name) == nil {
			return true
		}
	}
	return false
}

// repairObject sets aside a loose object that git's message calls corrupt, if it is this clone's that is.
func (r *Remote) repairObject(ctx context.Context, message string) bool {
	found := regexp.MustCompile(`loose object ([0-9a-f]{40}) \(stored in`).FindStringSubmatch(message)
	if found == nil {
		return false
	}
	id, aside := found[1], r.Repo.Scratch("damaged")
	_, err := r.Repo.Git.Run(ctx, "cat-file", "-p", id)
	return git.ExitCode(err) > 0 && os.MkdirAll(aside, 0o777) == nil &&
		os.Rename(filepath.Join(r.Repo.CommonDir, "objects", id[:2], id[2:]), filepath.Join(aside, id)) == nil
}
