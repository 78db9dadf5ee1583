// Package setup is `init`: it makes a folder a brain, or a clone of one. It commits only the brain's own two files
// and pushes nothing. The notes are left for the engine, which checks them as it does any edit.
package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cabecao-node/internal/config"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/git"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
)

// Request is what to set up. Remote is a URL or a path, and Machine a new name for this one; both may be empty.
type Request struct{ Folder, Remote, Machine string }

// Result is the brain that was set up. Remote is empty if it has none, and never holds a password.
type Result struct {
	Brain   string `json:"brain"`
	Machine string `json:"machine"`
	Branch  string `json:"branch"`
	Remote  string `json:"remote"`
}

// step is one thing to do, and how it is put to the person. One with no words is part of the one before.
type step struct {
	words string
	do    func() error
}

type setup struct {
	Result
	git   git.Runner
	repo  *repo.Repo
	steps []step
	// committed means that the branch has commits, and isBrain that it has, or is about to get, a brain's.
	committed, isBrain bool
}

func (s *setup) add(do func() error, format string, args ...any) {
	s.steps = append(s.steps, step{fmt.Sprintf(format, args...), do})
}

// tell adds words for what another step, or the engine, does.
func (s *setup) tell(format string, args ...any) { s.add(func() error { return nil }, format, args...) }

func (s *setup) run(ctx context.Context, args ...string) error {
	_, err := s.git.Run(ctx, args...)
	return err
}

// list runs a git command that prints paths, with -z.
func (s *setup) list(ctx context.Context, args ...string) ([]string, error) {
	out, err := s.git.Pipe(ctx, nil, args...)
	return strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 }), err
}

// Run works out what is needed and shows it to agree. Unless that returns nil, the folder is left as it was.
// A run that was cut short can be repeated.
func Run(ctx context.Context, in Request, agree func(summary string) error) (Result, error) {
	s := &setup{}
	takeBack, err := s.open(ctx, in.Folder)
	if err == nil {
		err = s.plan(ctx, in)
	}
	if err == nil && len(s.steps) > 0 {
		err = agree(s.summary())
	}
	if err != nil {
		takeBack()
		return Result{}, err
	}
	for _, step := range s.steps {
		if err := step.do(); err != nil {
			return Result{}, refusal.New(refusal.Failed, "%v", err).
				Try("No note is lost. Mend that, and run `cabecao-node init` again.")
		}
	}
	return s.Result, nil
}

func (s *setup) summary() string {
	lines := []string{fmt.Sprintf("In %s, as the machine %q, this will:", s.Brain, s.Machine)}
	for _, step := range s.steps {
		if step.words != "" {
			lines = append(lines, "  - "+step.words)
		}
	}
	if s.Remote != "" {
		lines = append(lines, "  - send every file that is not ignored, and all its history, to "+s.Remote,
			"Whoever can read that remote can read the notes, so it should be private.")
	}
	return strings.Join(lines, "\n")
}

// open finds or makes the repository. A new one is made before the question, since git needs it to tell which of
// the person's settings hold in this folder. takeBack removes what was made.
func (s *setup) open(ctx context.Context, folder string) (takeBack func(), err error) {
	var newFolders []string
	var newRepository bool
	takeBack = func() {
		if newRepository {
			_ = os.RemoveAll(filepath.Join(s.Brain, ".git"))
		}
		for _, dir := range newFolders {
			_ = os.Remove(dir)
		}
	}
	for dir := folder; !exists(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		newFolders = append(newFolders, dir)
	}
	if err = os.MkdirAll(folder, 0o777); err == nil {
		s.Brain, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return takeBack, refusal.New(refusal.InvalidArgument, "the folder cannot be opened: %v", err)
	}
	s.git = git.Runner{Dir: s.Brain, Detached: true}
	if err := s.checkPlace(ctx); err != nil {
		return takeBack, err
	}
	newRepository = !exists(filepath.Join(s.Brain, ".git"))
	var notMade error
	if newRepository {
		branch, _ := s.git.Run(ctx, "config", "--default", "main", "init.defaultBranch")
		notMade = s.run(ctx, "init", "--quiet", "--object-format=sha1", "--initial-branch="+branch)
		s.tell("make a git repository")
	}
	s.repo, err = repo.Open(ctx, s.Brain, nil)
	if notMade != nil && !refusal.Is(err, refusal.NoGit) {
		return takeBack, notMade
	}
	return takeBack, err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// checkPlace refuses a folder that holds much more than notes, or whose files another repository tracks.
func (s *setup) checkPlace(ctx context.Context) error {
	home, _ := os.UserHomeDir()
	home, _ = filepath.EvalSymlinks(home)
	below, err := filepath.Rel(s.Brain, home)
	if err == nil && filepath.IsLocal(below) || s.Brain == filepath.Dir(s.Brain) {
		return refusal.New(refusal.InvalidArgument,
			"%s holds your whole home folder, and all of it would be sent", s.Brain).
			Try("Name the folder of notes: cabecao-node init FOLDER")
	}
	if exists(filepath.Join(s.Brain, ".git")) {
		return nil
	}
	outer, _ := s.git.Run(ctx, "rev-parse", "--absolute-git-dir")
	if outer == "" {
		return nil
	}
	if _, err := s.git.With("GIT_LITERAL_PATHSPECS=0").Run(ctx, "check-ignore", "--quiet", "."); err == nil {
		return nil
	}
	return refusal.New(refusal.BadRepository, "%s is inside the git repository %s", s.Brain, outer).
		Try("Run this at the top of that repository, or move the notes out of it, or have it ignore their folder.")
}

func (s *setup) plan(ctx context.Context, in Request) (err error) {
	if err := s.planName(in.Machine); err != nil {
		return err
	}
	if _, err := s.repo.Identity(); err != nil {
		return err
	}
	s.Branch, err = s.repo.Branch()
	if err != nil {
		return err
	}
	if s.Branch == "" || s.run(ctx, "rev-parse", "--quiet", "--verify", "MERGE_HEAD") == nil {
		return refusal.New(refusal.Code(problem.GitOperation), "HEAD is detached, or a merge or rebase is unfinished").
			Try("`git status` says how to finish it. Then check out the branch to sync, and run this again.")
	}
	_, err = config.FromFolder(s.Brain)
	unmarked := errors.Is(err, config.ErrMissing)
	if err != nil && !unmarked {
		return refusal.New(refusal.BadConfig, "%v", err).Try("Mend that file, and run this again.")
	}
	files, err := s.list(ctx, "ls-tree", "-z", "--name-only", "HEAD")
	s.committed, s.isBrain = err == nil, slices.ContainsFunc(files, config.IsFile)
	if s.isBrain && unmarked {
		name := files[slices.IndexFunc(files, config.IsFile)]
		s.add(func() error { return s.run(ctx, "checkout", "HEAD", "--", name) }, "bring back %s", name)
	}
	if err := s.planRemote(ctx, in.Remote); err != nil {
		return err
	}
	if !s.isBrain {
		s.add(func() error { return s.mark(ctx) }, "mark it as a brain with %s, and have %s skip temporary files",
			s.marker(), ignoreFile)
		notes, _ := s.list(ctx, "ls-files", "-z", "--others", "--modified", "--exclude-standard")
		if len(notes) > 0 {
			s.tell("commit its new and changed files (%d), but none with a secret or over 50 MB", len(notes))
		}
		nested := slices.DeleteFunc(notes, func(name string) bool { return !strings.HasSuffix(name, "/") })
		if len(nested) > 0 {
			s.tell("leave out the repositories inside it: %s", problem.Some(nested))
		}
	}
	return nil
}

func (s *setup) planName(name string) error {
	machine, err := config.LoadMachine()
	if err != nil {
		return refusal.New(refusal.BadConfig, "%v", err).Try("Mend that file, or delete it to use the host's name.")
	}
	s.Machine = machine.Name
	if name == "" || name == machine.Name {
		return nil
	}
	if name != config.Slug(name) {
		return refusal.New(refusal.InvalidArgument,
			"%.80q is not a machine's name: use up to 32 of a-z, 0-9 and hyphens", name).
			Try("Try --machine %s", config.Slug(name))
	}
	s.Machine = name
	s.add(func() error { return config.NameMachine(name) }, "call this machine %q in all its brains, in place of %q",
		name, machine.Name)
	return nil
}

const ignoreFile = ".gitignore"

// ignored keeps git, and git apps on a phone, from adding what the node never would.
const ignored = ".cabecao/\n.cabecao-*.tmp\n.obsidian/workspace*.json\n.DS_Store\nThumbs.db\ndesktop.ini\n"

// marker is the file that makes this folder a brain.
func (s *setup) marker() string {
	if exists(filepath.Join(s.Brain, config.FileName)) {
		return config.FileName
	}
	return config.PlainFileName
}

// mark commits the marker and the ignore file, and nothing else that is staged.
func (s *setup) mark(ctx context.Context) error {
	files := []string{s.marker()}
	if marker := filepath.Join(s.Brain, s.marker()); !exists(marker) {
		if err := durable.Create(marker, []byte(config.PlainFile), 0o666); err != nil {
			return err
		}
	}
	ignore := filepath.Join(s.Brain, ignoreFile)
	if _, notALink := os.Readlink(ignore); notALink != nil { // git reads none through a link
		if err := addLines(ignore, ignored); err != nil {
			return err
		}
		files = append(files, ignoreFile)
	}
	if err := s.run(ctx, append([]string{"add", "--force", "--"}, files...)...); err != nil {
		return err
	}
	// A brain is known by its first commit, so no two may be the same.
	message := "Start syncing with cabecao-node\n\nBrain " + rand.Text()
	commit := []string{"commit", "--quiet", "--no-gpg-sign", "-m", message, "--only", "--"}
	return s.run(ctx, append(commit, files...)...)
}

// addLines adds to a file those of the lines that it lacks, with the file's own line ends.
func addLines(path, lines string) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	split := func(text string) []string {
		text = strings.TrimPrefix(text, "\ufeff")
		return strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })
	}
	text, end := string(data), "\n"
	if strings.Contains(text, "\r\n") {
		end = "\r\n"
	}
	has := split(text)
	missing := slices.DeleteFunc(split(lines), func(line string) bool { return slices.Contains(has, line) })
	if len(missing) == 0 {
		return nil
	}
	if len(has) > 0 && !strings.HasSuffix(text, "\n") {
		text += end
	}
	return durable.Rewrite(path, []byte(text+strings.Join(missing, end)+end), 0o644)
}
