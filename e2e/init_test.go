//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
	"cabecao-node/internal/testbed/expect"
)

// emptyWorld has a remote with no branch.
func emptyWorld(t *testing.T) *testbed.World {
	w := testbed.New(t, testbed.Options{Notes: 1})
	w.Remote.Git("update-ref", "-d", "refs/heads/"+testbed.Branch)
	return w
}

// folderOfNotes is a machine with those files, in a folder that has never met git.
func folderOfNotes(w *testbed.World, name string, files map[string]string) *testbed.Machine {
	m := w.Machine(name)
	expect.NoError(w.T, os.RemoveAll(m.Root))
	expect.NoError(w.T, os.Mkdir(m.Root, 0o755))
	for name, text := range files {
		m.Save(name, text)
	}
	return m
}

func initialise(m *testbed.Machine, flags ...string) testbed.Result {
	return m.Person(append([]string{"init", "--remote", m.RemoteURL(), "--yes"}, flags...)...)
}

func published(w *testbed.World) string {
	return strings.Join(strings.Fields(w.Remote.Git("ls-tree", "-r", "--name-only", testbed.Branch)), " ")
}

func TestInitSendsTheNotesAndNothingElse(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	laptop := folderOfNotes(w, "laptop", map[string]string{"index.md": "mine\n", "log.md": "mine\n", "wiki/a.md": "a\n",
		".gitignore": "private/\r\n.DS_Store", "private/b.md": "b\n", ".obsidian/workspace.json": "{}", "a.md.swp": "",
		"key.md": "AKIA" + "Q7R2M4X9K1B5N8TZ\n", "video": "", "nested/c.md": "c\n"})
	expect.NoError(t, os.Truncate(laptop.Path("video"), 51<<20))
	laptop.Git("init", "-q", "nested")
	initialise(laptop, "--machine", "work-laptop").OK()
	if got := published(w); got != ".cabecao-node.json .gitignore index.md log.md wiki/a.md" {
		t.Errorf("the remote has %s", got)
	}
	if ignore := laptop.Read(".gitignore"); !strings.HasPrefix(ignore, "private/\r\n.DS_Store\r\n.cabecao/\r\n") {
		t.Errorf("the ignore file is %q", ignore)
	}
	head := laptop.Head()
	initialise(laptop).OK()
	if laptop.Head() != head || laptop.History()[0].Machine != "work-laptop" {
		t.Errorf("after a second init, the newest commit is %+v", laptop.History()[0])
	}

	// Cabeção's default brain is another one.
	laptop.Save("../config/config.json", `{"defaultBrain": "/nowhere"}`)
	status := laptop.Command(w.Binary, "status")
	status.Dir = laptop.Path("wiki")
	if out, err := status.CombinedOutput(); err != nil || !strings.Contains(string(out), "key.md") {
		t.Errorf("status in a subfolder: %v: %s", err, out)
	}

	desktop := folderOfNotes(w, "desktop", nil)
	initialise(desktop).OK()
	if desktop.Head() != head || desktop.Read("index.md") != "mine\n" || desktop.Dirty() != "" {
		t.Errorf("the clone is at %s, with the edits %q", desktop.Head(), desktop.Dirty())
	}
}

func TestInitJoinsACopyOfTheNotesAndRefusesAnotherBrain(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	initialise(folderOfNotes(w, "laptop", map[string]string{"a.md": "a\n", "b.md": "new\n", "c.md": "c\n"})).OK()

	other := folderOfNotes(w, "other", map[string]string{"diary.md": "d\n"})
	initialise(other).Fails(1, "unrelated_history")
	desktop := folderOfNotes(w, "desktop", map[string]string{"a.md": "a\n", "b.md": "old\n", "d.md": "d\n",
		".gitignore": "private.md\n", "private.md": "p\n"})
	initialise(desktop).OK()
	copies := desktop.Copies()
	if len(copies) != 1 || desktop.Read(copies[0]) != "old\n" || desktop.Read("b.md") != "new\n" || other.Exists(".git") {
		t.Fatalf("the copies are %q, and b.md is %q", copies, desktop.Read("b.md"))
	}
	if got := published(w); got != ".cabecao-node.json .gitignore a.md "+copies[0]+" b.md c.md d.md" {
		t.Errorf("the remote has %s", got)
	}
}

func TestInitBuildsOnAReadmeButNotOnCode(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	host := folderOfNotes(w, "host", map[string]string{"README.md": "notes\n", "main.go": ""})
	host.Git("init", "-q")
	push := func(file string) {
		host.Git("add", file)
		host.Git("commit", "-qm", "first", "--allow-empty")
		host.Git("push", "-qf", host.RemoteURL(), "HEAD:refs/heads/"+testbed.Branch)
	}
	laptop := folderOfNotes(w, "laptop", map[string]string{"a.md": "a\n"})
	push(".")
	initialise(laptop).Fails(1, "not_a_brain")
	host.Remove("main.go")
	push(".")
	initialise(laptop).OK()
	if got := published(w); got != ".cabecao-node.json .gitignore README.md a.md" {
		t.Errorf("the remote has %s", got)
	}
}

func TestInitDoesNotSendASecretInARepositorysHistory(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	const key = "AKIA" + "Q7R2M4X9K1B5N8TZ"
	laptop := folderOfNotes(w, "laptop", map[string]string{"a.md": key + "\n"})
	laptop.Git("init", "-q", "-b", testbed.Branch)
	laptop.Commit("first", "a.md")
	laptop.Save("a.md", "gone\n")
	laptop.Commit("second", "a.md")
	if status := initialise(laptop).Data().Status; status != "blocked" || w.Leaked(laptop, key) {
		t.Errorf("the status is %s, or the key left", status)
	}
}

func TestAnInitThatIsRefusedLeavesNothing(t *testing.T) {
	t.Parallel()
	laptop := folderOfNotes(emptyWorld(t), "laptop", map[string]string{"a.md": "a\n"})
	for _, command := range []string{"sync", "status"} {
		if hint := laptop.Person(command).Fails(1, "not_a_brain").Envelope().Error.Hint; !strings.Contains(hint, "cabecao-node init") {
			t.Errorf("the hint of %s is %q", command, hint)
		}
	}
	laptop.Agent("init").Fails(4, "human_only")
	laptop.Person("init", "--remote", laptop.RemoteURL()).Fails(1, "declined")
	laptop.Person("init", "new/folder").Fails(1, "declined")
	initialise(laptop, "--machine", "My Mac").Fails(1, "invalid_argument")
	initialise(laptop, laptop.Home).Fails(1, "invalid_argument")
	initialise(laptop, "--remote", laptop.Path("missing.git")).Fails(1, "remote_unreachable")
	laptop.Git("config", "--global", "url./nowhere.pushInsteadOf", laptop.RemoteURL())
	initialise(laptop).Fails(1, "remote_denied")
	laptop.Save("../.gitconfig", "[user]\nuseConfigOnly = true\n")
	initialise(laptop).Fails(1, "no_identity")
	laptop.Git("init", "-q", laptop.Home)
	initialise(laptop).Fails(1, "bad_repository")
	if left, _ := filepath.Glob(laptop.Path("*")); !slices.Equal(left, []string{laptop.Path("a.md")}) {
		t.Errorf("the folder holds %q", left)
	}
}

func TestAPhoneJoinsWithPlainGit(t *testing.T) {
	t.Parallel()
	w := emptyWorld(t)
	laptop := folderOfNotes(w, "laptop", map[string]string{"a.md": "a\n"})
	initialise(laptop).OK()
	phone := w.Machine("phone")
	phone.Save("a.md", phone.Read("a.md")+"from the phone\n")
	edit := phone.Commit("phone", "a.md")
	phone.Git("push", "-q")
	laptop.Person("sync").OK()
	laptop.AwaitText("a.md", "a\nfrom the phone\n")
	laptop.Person("undo", "--op", edit, "--yes").OK()
	laptop.Person("sync").OK()
	phone.Git("pull", "-q")
	phone.AwaitText("a.md", "a\n")
}

func TestOnlyANoteGoesBackToBeforeInit(t *testing.T) {
	t.Parallel()
	laptop := folderOfNotes(emptyWorld(t), "laptop", map[string]string{"a.md": "first\n"})
	laptop.Git("init", "-q", "-b", testbed.Branch)
	laptop.Commit("first", "a.md")
	laptop.Save("a.md", "second\n")
	before := laptop.Commit("second", "a.md")
	laptop.Save("a.md", "third\n")
	initialise(laptop).OK()
	laptop.Person("restore", before, "--yes").Fails(1, "invalid_argument")
	laptop.Person("undo", "--op", laptop.Git("rev-parse", "HEAD~"), "--yes").Fails(1, "invalid_argument")
	laptop.Person("restore", before, "--note", "a.md", "--yes").OK()
	if laptop.Read("a.md") != "second\n" || !laptop.Exists(".cabecao-node.json") {
		t.Errorf("the note is %q, among %q", laptop.Read("a.md"), laptop.Files())
	}
}
