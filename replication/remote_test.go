package replication

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/internal/testbed/plain"
	"cabecao-node/replication/roster"
)

// clone has one commit, and a remote that is an empty folder at first.
type clone struct {
	plain.Clone
	*Remote
	t       *testing.T
	bare    string
	pushed  object.Hash
	failure error // of the last push
}

func newClone(t *testing.T) *clone {
	c := &clone{Clone: plain.New(t), t: t, bare: filepath.Join(t.TempDir(), "brain.git")}
	c.Run("init", "-q", "--bare", "-b", "main", c.bare)
	c.Run("remote", "add", "origin", c.bare)
	opened, err := repo.Open(t.Context(), c.Dir, nil)
	expect.NoError(t, err)
	t.Cleanup(opened.Close)
	c.Remote = &Remote{Repo: opened, Branch: "main"}
	return c
}

// need returns a program's path. Without it the test is skipped, except in CI.
func need(t *testing.T, program string) string {
	path, err := exec.LookPath(program)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + program)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("install " + program)
	}
	expect.NoError(t, err)
	return path
}

func (c *clone) hash(revision string) object.Hash {
	h, err := object.ParseHash(c.Run("rev-parse", revision))
	expect.NoError(c.t, err)
	return h
}

// add commits files, given as path and content in turn.
func (c *clone) add(files ...string) {
	for file := range slices.Chunk(files, 2) {
		c.Save(file[0], file[1])
		c.Run("add", "--", file[0])
	}
	c.Run("commit", "-q", "-m", "files")
}

func (c *clone) branches() string {
	return c.Run("--git-dir", c.bare, "for-each-ref", "--format=%(refname:short) %(objectname)")
}

// push checks the outcome of pushing HEAD, and that the remote is where that outcome says.
func (c *clone) push(want string) {
	c.t.Helper()
	head, before := c.hash("HEAD"), c.branches()
	err := c.Push(c.t.Context(), head, c.pushed)
	switch after := c.branches(); {
	case kindOf(err) != want:
		c.t.Fatalf("the push is %s, want %s: %v", kindOf(err), want, err)
	case err == nil && !strings.Contains(after, "main "+head.String()), err != nil && (!Unsent(err) || after != before):
		c.t.Fatalf("the remote went from %q to %q: %v", before, after, err)
	case err == nil:
		c.pushed = head
	}
	c.failure = err
}

func (c *clone) hook(name, script string) {
	expect.NoError(c.t, os.MkdirAll(filepath.Join(c.bare, "hooks"), 0o777))
	expect.NoError(c.t, os.WriteFile(filepath.Join(c.bare, "hooks", name), []byte("#!/bin/sh\n"+script+"\n"), 0o777))
}

func (c *clone) enrolled() *roster.Store {
	store, err := roster.Open(filepath.Join(c.t.TempDir(), "roster.json"))
	expect.NoError(c.t, err)
	expect.NoError(c.t, store.Enrol(roster.NewIdentity(), roster.Member{Machine: "laptop", Branch: "main"}))
	return store
}

func TestTheRosterFollowsTheBranchToAnEmptyRemote(t *testing.T) {
	c := newClone(t)
	store := c.enrolled()
	for _, name := range []string{"first.git", "second.git"} {
		c.bare, c.pushed = filepath.Join(t.TempDir(), name), object.Hash{}
		c.Run("init", "-q", "--bare", c.bare)
		c.Run("remote", "set-url", "origin", c.bare)
		expect.NoError(t, c.SyncRoster(t.Context(), store))
		if c.branches() != "" {
			t.Fatalf("%s got %q first", name, c.branches())
		}
		c.push("fine")
		expect.NoError(t, c.SyncRoster(t.Context(), store))
		if !strings.Contains(c.branches(), roster.Branch) || store.Pending() {
			t.Fatalf("%s has %q", name, c.branches())
		}
	}
}

func TestAFolderThatIsNotThereIsOffline(t *testing.T) {
	c := newClone(t)
	for folder, want := range map[string]string{
		filepath.Join(t.TempDir(), "gone"): "offline", t.TempDir(): "offline", filepath.Dir(c.bare): "denied",
	} {
		c.Run("remote", "set-url", "origin", folder)
		c.push(want)
	}
	wasAway := &git.Error{Stderr: "fatal: 'brain.git' does not appear to be a git repository"}
	if err := (target{folder: c.bare}).classify(wasAway); kindOf(err) != "offline" {
		t.Errorf("a folder that is back: %v", err)
	}
}

func TestARefusalOfTheRosterStandsOnlyWhileThereIsSomethingToSend(t *testing.T) {
	c := newClone(t)
	c.push("fine")
	synced := c.enrolled()
	expect.NoError(t, c.SyncRoster(t.Context(), synced))
	c.Run("remote", "set-url", "origin", filepath.Dir(c.bare))
	for store, want := range map[*roster.Store]string{synced: "unknown", c.enrolled(): "denied"} {
		if err := c.SyncRoster(t.Context(), store); kindOf(err) != want {
			t.Errorf("pending %v: %v, want %s", store.Pending(), err, want)
		}
	}
}

func TestABigFileStaysInAPackAtBothEnds(t *testing.T) {
	c := newClone(t)
	c.Run("config", "core.compression", "0")
	c.add("video.mp4", strings.Repeat("v", bigPush))
	c.push("fine")
	other := newClone(t)
	other.Run("remote", "set-url", "origin", c.bare)
	_, err := other.Fetch(t.Context(), c.pushed)
	expect.NoError(t, err)
	video := c.hash("HEAD:video.mp4").String()
	for _, dir := range []string{c.bare, filepath.Join(other.Dir, ".git")} {
		c.Run("--git-dir", dir, "cat-file", "-e", video)
		if _, err := os.Stat(filepath.Join(dir, "objects", video[:2], video[2:])); err == nil {
			t.Errorf("it is a loose object in %s", dir)
		}
	}
}

func TestAPushThatLosesARaceIsNoRefusal(t *testing.T) {
	c := newClone(t)
	c.push("fine")
	first := c.pushed
	c.Commit("second")
	c.push("fine")
	c.Commit("third")
	second := c.pushed
	c.pushed = first
	c.push("moved")

	c.hook("update", "git update-ref refs/heads/main "+first.String()+"; echo in words of its own; exit 1")
	if err := c.Push(t.Context(), c.hash("HEAD"), second); !errors.Is(err, ErrMoved) {
		t.Errorf("a branch that moved during the push: %v", err)
	}
	c.push("denied")
}

func TestARefusedCommitNamesItsFiles(t *testing.T) {
	c := newClone(t)
	c.add("old.bin", strings.Repeat("0", 90_000))
	c.push("fine")
	c.add("raw/aula 1.mp4", strings.Repeat("v", 50_000), "1.mp4", "short", "wiki/Ação.md", "key")
	video := c.hash("HEAD:raw/aula 1.mp4")
	c.Run("mv", "raw/aula 1.mp4", "raw/moved.mp4")
	c.Run("mv", "old.bin", "older.bin")
	c.add("wiki/Other.md", "text")
	const videos, note = "raw/aula 1.mp4,raw/moved.mp4", "wiki/Ação.md"
	for said, want := range map[string]string{
		"warning: File 1.mp4 is 55 MB; this is larger than GitHub's recommended maximum file size of 50 MB\n" +
			"error: File raw/aula 1.mp4 is 122 MB; this exceeds GitHub's file size limit of 100 MB\nerror: GH001: Large": videos,
		"error: GH013: Repository rule violations\n- Push cannot contain secrets\n  path: wiki/Ação.md:34":    note,
		"PUSH BLOCKED: Secrets detected in code changes\n-- wiki/Ação.md:2 GitLab Personal Access Token":      note,
		`GitLab: File "1.mp4" is larger than the allowed size of 1 MB. Use Git LFS to manage this file.`:      "1.mp4",
		"GitLab: one or more files which exceed the 100MiB limit:\n- " + c.hash("HEAD:1.mp4").String() + " (": "1.mp4",
		"error: File old.bin is 122 MB; this exceeds GitHub's file size limit of 100 MB":                      videos,
		"fatal: pack exceeds maximum allowed size (2.00 GiB)":                                                 videos,
		"error: GH013: Repository rule violations\n- Changes must be made through a pull request.":            "",
		"error: GH013: Push cannot contain secrets\n path: not/in/the/push.md:1":                              "",
		"Forgejo: Quota exceeded":                          "",
		"Push rejected for repository size exceeds limit.": "",
	} {
		c.hook("pre-receive", "cat <<'END'\n"+said+"\nEND\nexit 1")
		if want == "" {
			c.push("denied")
			continue
		}
		c.push("refused")
		refused, _ := errors.AsType[*RefusedError](c.failure)
		if strings.Join(refused.Paths, ",") != want || len(refused.Blobs) != 1 || want == videos && refused.Blobs[0] != video {
			t.Errorf("%q names %q, %v", said, refused.Paths, refused.Blobs)
		}
	}
	c.hook("pre-receive", "")
	c.Run("--git-dir", c.bare, "config", "receive.maxInputSize", "100")
	c.push("refused")
}
