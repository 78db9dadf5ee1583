package setup

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/config"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
)

var (
	login = regexp.MustCompile(`(https?://)[^/@\s]+@|(://[^/@\s:]+):[^/@\s]*(@)`)
	// starter matches the files that a host offers to put in a new repository.
	starter = regexp.MustCompile(`(?i)^((readme|license|licence|copying)(\.\w+)?|\.gitignore|\.gitattributes)$`)
)

// planRemote checks that the remote can be used, and works out how its history and this folder are joined.
func (s *setup) planRemote(ctx context.Context, url string) error {
	settings, err := s.repo.Settings()
	if err != nil {
		return err
	}
	name, branch := settings.Upstream(s.Branch)
	known := settings["remote."+name+".url"]
	if known == "" && settings.HasRemote(name) {
		known = name
	}
	if url != "" && url != known && !strings.Contains(url, ":") { // a path, as typed in the current folder
		url, _ = filepath.Abs(url)
	}
	url = cmp.Or(url, known)
	s.Remote = login.ReplaceAllString(url, "$1$2$3")
	switch {
	case url == "":
		return nil
	case known == "":
		s.add(func() error { return s.run(ctx, "remote", "add", "--", name, url) }, "add the remote %s", s.Remote)
	case url != known:
		return refusal.New(refusal.Conflict, "this repository already has the remote %s",
			login.ReplaceAllString(known, "$1$2$3")).
			Try("Leave out --remote to use that one, or change it first: git remote set-url %s URL", name)
	default:
		url = name // so that its own settings hold
	}
	heads, main, err := s.probe(ctx, url)
	if err != nil {
		return err
	}
	tracked := settings["branch."+s.Branch+".merge"] != ""
	switch {
	case s.isBrain && known != "" && tracked:
		return nil
	case len(heads) == 0 && !s.committed:
		branch = cmp.Or(s.awaitedBranch(ctx, cmp.Or(known, url)), branch)
	case len(heads) == 0:
	case heads[main] != "" && (!s.committed || heads[branch] == ""):
		branch = main
	case heads[branch] == "":
		branch = slices.Min(slices.Collect(maps.Keys(heads)))
	}
	if !s.committed {
		s.Branch = branch
		s.add(func() error { return s.run(ctx, "symbolic-ref", "HEAD", "refs/heads/"+branch) }, "")
	}
	s.add(func() error {
		return cmp.Or(s.run(ctx, "config", "branch."+s.Branch+".remote", name),
			s.run(ctx, "config", "branch."+s.Branch+".merge", "refs/heads/"+branch))
	}, "sync the branch %s with the remote's %s", s.Branch, branch)
	if len(heads) == 0 {
		return nil
	}
	return s.planHistory(ctx, url, branch, heads[branch])
}

// probe checks that the remote may be read and pushed to. It returns the branches that could hold notes, and the
// name of the default one.
func (s *setup) probe(ctx context.Context, url string) (heads map[string]string, main string, err error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	out, err := s.git.Run(ctx, "ls-remote", "--symref", "--", url, "HEAD", "refs/heads/*")
	if err != nil {
		fix := "Make an empty private repository there, if there is none. `git ls-remote` with that address " +
			"must work without a prompt, through an SSH key or a credential helper."
		if filepath.IsAbs(url) {
			fix = "To make a remote in that folder, run `git init --bare` with its path."
		}
		return nil, "", refusal.New(refusal.Code(problem.RemoteUnreachable), "%s cannot be read: %v", s.Remote, err).
			Try("Nothing was changed. %s", fix)
	}
	err = s.run(ctx, "push", "--dry-run", "--no-verify", "--", url, ":refs/heads/cabecao/node-probe")
	if err != nil {
		return nil, "", refusal.New(refusal.Code(problem.RemoteDenied), "%s cannot be pushed to: %v", s.Remote, err).
			Try("Nothing was changed. Give this machine's key or token write access, and run this again.")
	}
	heads = map[string]string{}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		target, symbolic := strings.CutPrefix(value, "ref: refs/heads/")
		branch, isBranch := strings.CutPrefix(ref, "refs/heads/")
		if symbolic && ref == "HEAD" {
			main = target
		} else if !symbolic && isBranch && !strings.HasPrefix(branch, "cabecao/") {
			heads[branch] = value
		}
	}
	return heads, main, nil
}

// awaitedBranch is the default branch of an empty remote, which `git clone` would look for. Only a clone is told.
func (s *setup) awaitedBranch(ctx context.Context, url string) string {
	clone := filepath.Join(s.repo.GitDir, "empty-clone")
	defer os.RemoveAll(clone)
	_ = s.run(ctx, "-c", "init.defaultBranch="+s.Branch, "clone", "--quiet", "--bare", "--", url, clone)
	branch, _ := s.git.Run(ctx, "--git-dir", clone, "symbolic-ref", "--short", "HEAD") // any name will do without it
	if strings.HasPrefix(branch, "cabecao/") {
		return ""
	}
	return branch
}

// planHistory deals with a remote whose branch already has commits, up to tip.
func (s *setup) planHistory(ctx context.Context, url, branch, tip string) error {
	err := s.run(ctx, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", url, "refs/heads/"+branch)
	if err != nil {
		return refusal.New(refusal.Code(problem.RemoteUnreachable), "%s cannot be fetched: %v", s.Remote, err).
			Try("Nothing was changed. Try again.")
	}
	files, err := s.list(ctx, "ls-tree", "-z", "--name-only", tip)
	if err != nil {
		return err
	}
	holdsBrain := slices.ContainsFunc(files, config.IsFile)
	isNew := !slices.ContainsFunc(files, func(name string) bool { return !starter.MatchString(name) })
	unrelated := refusal.New(refusal.Code(problem.UnrelatedHistory),
		"%s already holds other files, with a history of their own", s.Remote)
	switch {
	case !s.committed && (holdsBrain || isNew):
		s.isBrain = holdsBrain
		return s.planJoin(ctx, tip)
	case !s.committed:
		return refusal.New(refusal.NotABrain, "%s holds a repository that is not a brain", s.Remote).
			Try("Give an empty remote. If those are your notes, `git clone` it and run `cabecao-node init` there.")
	case s.run(ctx, "merge-base", "HEAD", tip) == nil:
		if branch != s.Branch && s.run(ctx, "rev-parse", "--quiet", "--verify", "refs/heads/"+branch) == nil {
			return refusal.New(refusal.Code(problem.WrongBranch),
				"the branch %s is checked out, and the remote's is %s", s.Branch, branch).
				Try("Switch to that one with `git switch`, and run this again.")
		}
		return nil
	case isNew:
		return unrelated.Try("Give an empty remote, or take its files in first: "+
			"git pull --no-rebase --allow-unrelated-histories %s %s", s.Remote, branch)
	}
	return unrelated.Try(otherBrain)
}

const otherBrain = "Give these notes an empty remote of their own. To add them to what is there, " +
	"run `cabecao-node init --remote URL` in an empty folder, and move them into it."
