// Package repo owns one clone's .git folder: its settings, refs and objects. It reads them in process
// where an undo's path needs the speed, and through the git program everywhere else.
package repo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/git"
	"cabecao-node/internal/refusal"
)

// Repo is a clone with a work tree. It is safe for concurrent use.
type Repo struct {
	Root      string // the work tree
	GitDir    string
	CommonDir string // differs from GitDir in a linked work tree
	Git       git.Runner
	Faults    fault.Hook
	*Objects

	settings settingsCache
	refs     refStore
	ids      idIndex
	// sentMessage is the stamp of a commit message that no `git commit` has open.
	sentMessage atomic.Value
}

// Open checks that root is the top of a work tree that the node can work with.
func Open(ctx context.Context, root string, faults fault.Hook) (*Repo, error) {
	r := &Repo{Root: root, Git: git.Runner{Dir: root}, Faults: faults}
	var version, layout string
	var versionErr error
	var group errgroup.Group
	group.Go(func() error { version, versionErr = r.Git.Run(ctx, "version"); return nil })
	group.Go(func() (err error) {
		layout, err = r.Git.Run(ctx, "rev-parse", "--is-shallow-repository", "--show-prefix",
			"--path-format=absolute", "--git-dir", "--git-common-dir")
		return err
	})
	err := group.Wait()
	if err := checkVersion(version, versionErr); err != nil {
		return nil, err
	}
	fields := strings.Split(layout, "\n")
	if err != nil || len(fields) != 4 {
		return nil, refusal.New(refusal.NotABrain, "%s is not a git repository that git can open: %v", root, err).
			Try("Run `cabecao-node init` to sync this folder, or name the brain with --brain.")
	}
	if fields[1] != "" {
		return nil, refusal.New(refusal.NotABrain,
			"%s is a folder inside a git repository, and a brain must be the top of one", root).
			Try("Name the brain with --brain.")
	}
	if fields[0] == "true" {
		return nil, refusal.New(refusal.BadRepository, "%s is a shallow clone, and undo needs the whole history", root).
			Try("Run: git fetch --unshallow")
	}
	r.GitDir, r.CommonDir = filepath.Clean(fields[2]), filepath.Clean(fields[3])
	r.Git.ConfiguredHooks = r.configuredHooks
	r.Objects = newObjects(r)
	settings, err := r.Settings()
	if err != nil {
		return nil, err
	}
	if err := checkFormat(root, settings); err != nil {
		return nil, err
	}
	r.refs = &fileRefs{repo: r}
	if settings["extensions.refstorage"] == "reftable" {
		r.refs = &tableRefs{repo: r}
	}
	return r, nil
}

func checkFormat(root string, settings Settings) error {
	if settings["extensions.objectformat"] == "sha256" {
		return refusal.New(refusal.BadRepository, "%s names its objects with SHA-256, and the node reads only SHA-1",
			root).
			Try("Keep syncing this brain with `cabecao sync`.")
	}
	var fetches, unsets []string
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		remote, promised := subsection(key, "remote", "promisor")
		_, filtered := subsection(key, "remote", "partialclonefilter")
		promised = promised && settings.Bool(key, false)
		if key == "extensions.partialclone" {
			remote, promised = settings[key], true
		}
		if promised {
			fetches = append(fetches, "git fetch --refetch --no-filter "+shellWord(remote))
		}
		if promised || filtered {
			unsets = append(unsets, "git config --unset "+shellWord(key))
		}
	}
	if len(fetches) == 0 {
		return nil
	}
	return refusal.New(refusal.BadRepository, "%s is a partial clone, and undo needs every version of each note", root).
		Try("Run: %s", strings.Join(append(fetches, unsets...), " && "))
}

// shellWord quotes a name for a command that the person will paste, if it needs that.
func shellWord(name string) string {
	if regexp.MustCompile(`^[\w./-]+$`).MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}

func checkVersion(version string, err error) error {
	const fix = "Install git 2.39 or newer, and put it on the PATH."
	if errors.Is(err, exec.ErrNotFound) {
		return refusal.New(refusal.NoGit, "git was not found on the PATH").Try(fix)
	}
	var major, minor int
	if _, scanErr := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil || scanErr != nil {
		return refusal.New(refusal.NoGit, "git does not run: %v", errors.Join(err, scanErr)).Try(fix)
	}
	if major < 2 || major == 2 && minor < 39 {
		return refusal.New(refusal.NoGit, "%s is too old: the node needs git 2.39 or newer", version).Try(fix)
	}
	return nil
}

// Scratch is the folder in .git for the node's files in flight.
func (r *Repo) Scratch(names ...string) string {
	return filepath.Join(append([]string{r.GitDir, "cabecao-node"}, names...)...)
}

// Maintain packs what has piled up, and keeps git's record of generations current.
func (r *Repo) Maintain(ctx context.Context) error {
	settings, err := r.Settings()
	if err != nil || settings["gc.auto"] == "0" {
		return err
	}
	r.Close() // Windows would not let git delete the packs that are open
	_, err = r.Git.Run(ctx, "-c", "gc.auto=1000", "-c", "gc.autoDetach=false", "-c", "pack.threads=1",
		"-c", "core.bigFileThreshold=8m", "-c", "core.packedGitWindowSize=4m", "-c", "core.packedGitLimit=64m",
		"gc", "--auto", "--quiet")
	return errors.Join(err, r.WriteGenerations(ctx))
}
