package repo

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/internal/testbed/plain"
)

func TestGitsVersionIsChecked(t *testing.T) {
	for version, works := range map[string]bool{
		"git version 2.38.5": false, "git version 1.99.0": false, "xcrun: error": false,
		"git version 2.39.5 (Apple Git-154)": true, "git version 2.55.0.windows.1": true, "git version 3.0.0": true,
	} {
		if err := checkVersion(version, nil); refusal.Is(err, refusal.NoGit) == works {
			t.Errorf("%s: %v", version, err)
		}
	}
	if err := checkVersion("", exec.ErrNotFound); !refusal.Is(err, refusal.NoGit) {
		t.Errorf("without git: %v", err)
	}
}

func TestWhatCannotBeABrainIsRefused(t *testing.T) {
	c := plain.New(t)
	c.Save("wiki/a.md", "")
	for dir, want := range map[string]refusal.Code{
		t.TempDir():                                refusal.NotABrain,
		filepath.Join(c.Dir, "wiki"):               refusal.NotABrain,
		plain.New(t, "--object-format=sha256").Dir: refusal.BadRepository,
	} {
		if _, err := Open(t.Context(), dir, nil); !refusal.Is(err, want) {
			t.Errorf("%s: got %v, want %s", dir, err, want)
		}
	}
}

func TestAnIncompleteCloneIsRefusedWithAFixThatWorks(t *testing.T) {
	for _, option := range []string{"--depth=1", "--filter=blob:none", "--filter=tree:0"} {
		origin, dir := plain.New(t), t.TempDir()
		origin.Commit("second")
		origin.Run("config", "uploadpack.allowFilter", "true")
		origin.Run("clone", "--no-local", option, ".", dir)
		_, err := Open(t.Context(), dir, nil)
		if !refusal.Is(err, refusal.BadRepository) {
			t.Fatalf("%s: %v", option, err)
		}
		for command := range strings.SplitSeq(strings.TrimPrefix(refusal.From(err).Hint, "Run: "), " && ") {
			origin.Run(append([]string{"-C", dir}, strings.Fields(command)[1:]...)...)
		}
		_, err = Open(t.Context(), dir, nil)
		expect.NoError(t, err)
		if first := origin.Run("-C", dir, "cat-file", "blob", "HEAD^:note.md"); first != "first" {
			t.Errorf("%s: the first version is %q", option, first)
		}
	}
}

func TestSettingsFollowTheirFiles(t *testing.T) {
	c := newClone(t)
	for _, step := range []struct {
		git            []string
		remote, branch string
		has            bool
	}{
		{[]string{"version"}, "origin", "main", false},
		{[]string{"remote", "add", "origin", "../remote"}, "origin", "main", true},
		{[]string{"config", "branch.main.merge", "refs/heads/notes"}, "origin", "notes", true},
		{[]string{"config", "--file", ".git/more", "branch.main.remote", "host"}, "origin", "notes", true},
		{[]string{"config", "include.path", "more"}, "host", "notes", false},
		{[]string{"config", "--file", ".git/more", "branch.main.remote", "host:brain"}, "host:brain", "notes", true},
	} {
		c.Run(step.git...)
		settings, err := c.Settings()
		expect.NoError(t, err)
		remote, name := settings.Upstream("main")
		if remote != step.remote || name != step.branch || settings.HasRemote(remote) != step.has {
			t.Errorf("after %q: %s %s, configured: %v", step.git, remote, name, settings.HasRemote(remote))
		}
	}
}

func TestHooksFromTheConfigurationDoNotRun(t *testing.T) {
	c := newClone(t)
	for _, name := range []string{"check", "Odd.name=1"} {
		c.Run("config", "hook."+name+".event", "reference-transaction")
		c.Run("config", "hook."+name+".command", "echo >ran")
	}
	pushing := c.Git
	pushing.Hooks = true
	_, err := pushing.Run(t.Context(), "tag", "with-hooks")
	expect.NoError(t, err)
	expect.NoError(t, c.Tag("without", c.hash("HEAD")))
	if c.has("ran") {
		t.Fatal("the node ran a hook")
	}
	c.Run("tag", "by-hand")
	if !c.has("ran") {
		t.Skip("hooks in the configuration need git 2.54")
	}
}

func TestSearchFollowsABranchThatGrowsOrIsRewritten(t *testing.T) {
	c := newClone(t)
	for _, step := range []struct {
		git   []string
		found int
	}{
		{[]string{"-m", "in the text, 01ABC"}, 0},
		{[]string{"-m", "write", "-m", "Cabecao-Op: 01ABC"}, 1},
		{[]string{"-m", "undo", "-m", "Cabecao-Reverts: 01abc"}, 2},
		{[]string{"--amend", "-m", "something else"}, 1},
	} {
		c.Run(append([]string{"commit", "--allow-empty"}, step.git...)...)
		if found, err := c.Search(c.hash("HEAD"), "01aBc"); len(found) != step.found || err != nil {
			t.Errorf("after %q, found %v: %v", step.git, found, err)
		}
	}
}
