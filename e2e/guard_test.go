//go:build unix

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

const synthesis = "wiki/Síntese.md"

// consolidate begins a consolidation that changes one note and adds another.
func consolidate(m *testbed.Machine) (session, tag string) {
	session, tag = m.StartConsolidation()
	m.WriteAs(testbed.AgentClient, session, note, wrong)
	m.WriteAs(testbed.AgentClient, session, synthesis, testbed.Note("Síntese"))
	return session, tag
}

func consolidateAndPublish(t *testing.T, m *testbed.Machine) (session, tag string) {
	t.Helper()
	session, tag = consolidate(m)
	_, folded := m.FinishConsolidation(session, tag)
	equal(t, "whether the consolidation could be folded", folded, true)
	m.World.Converge()
	return session, tag
}

// refused runs a git command that the guard must stop, and returns the message.
func refused(t *testing.T, m *testbed.Machine, args ...string) string {
	t.Helper()
	head, result := m.Head(), m.TryGit(args...)
	equal(t, fmt.Sprint("whether ", args, " failed"), result.Code != 0, true)
	mentions(t, result.Stderr, "cabecao-node restore")
	equal(t, fmt.Sprint("the brain after ", args), m.Head()+m.Dirty()+m.Read(note), head+wrong)
	return result.Stderr
}

func TestEveryWayOfResettingPublishedCommitsIsRefused(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w, neverQuiet...)
	_, tag := consolidateAndPublish(t, laptop)
	for _, command := range []string{"reset --hard", "reset --mixed", "reset --soft", "reset --keep", "reset --merge", "update-ref HEAD", "checkout -B " + testbed.Branch} {
		mentions(t, refused(t, laptop, append(strings.Fields(command), tag)...), "the remote")
	}
	mentions(t, laptop.Agent("guard", "check", tag).OK().Stdout, `"safe":false`)
	w.Settle()
	laptop.Stop()
	refused(t, laptop, "reset", "--hard", tag)

	laptop.Save(note, "rascunho\n")
	for _, command := range []string{"stash", "stash drop", "reset --hard", "branch velho", "branch -f velho " + tag, "branch -D velho", "pack-refs --all",
		"gc -q", "fetch", "switch --detach " + tag, "switch " + testbed.Branch} {
		laptop.Git(strings.Fields(command)...)
	}
	refused(t, laptop, "reset", "--hard", tag)
}

func TestAResetThatIsSlowToBeRefusedIsNotTakenForAnEdit(t *testing.T) {
	w := newWorld(t)
	laptop := w.Machine("laptop")
	w.WriteScript(laptop.Path(".git/hooks/reference-transaction"), `[ -n "$SLOW" ] && sleep 1; exit 0`)
	// The node lists the files while git holds its lock, and goes on only once git is done.
	git, err := exec.LookPath("git")
	check(t, err)
	laptop.Script("git", `'`+git+`' "$@"; code=$?
case "$*" in *porcelain=v2*) while [ -e .git/refs/heads/trunk.lock ]; do sleep 0.1; done ;; esac; exit $code`)
	laptop.Start()
	_, tag := consolidateAndPublish(t, laptop)
	head := laptop.Head()
	laptop.Env = append(laptop.Env, "SLOW=yes")
	refused(t, laptop, "reset", "--hard", tag)
	laptop.Person("sync").OK()
	equal(t, "the head", laptop.Head(), head)
}

func TestAResetIsRefusedWhoeverDidTheSending(t *testing.T) {
	t.Parallel()
	t.Run("the node, to a peer", func(t *testing.T) {
		w := newWorld(t)
		laptop, desktop := w.Pair()
		w.Network(true, false)
		session, tag := consolidate(laptop)
		laptop.FinishConsolidation(session, tag)
		desktop.AwaitText(note, wrong)
		w.ConvergePeers()
		laptop.Stop()
		mentions(t, refused(t, laptop, "reset", "--hard", tag), "desktop")
	})
	t.Run("cabecao sync", func(t *testing.T) {
		laptop := newWorld(t).Machine("laptop")
		laptop.Agent("guard", "install").OK()
		_, tag := consolidate(laptop)
		laptop.CabecaoSync()
		refused(t, laptop, "reset", "--hard", tag)
	})
}

func TestAnOpenConsolidationIsHeldAndCanBeReset(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair(neverQuiet...)
	expired := fmt.Sprint("refs/cabecao-node/rescue/", time.Now().AddDate(0, 0, -91).Unix(), "-old")
	laptop.Git("update-ref", expired, "HEAD")
	_, tag := consolidate(laptop)
	dropped := laptop.Head()
	laptop.AwaitState("held")
	w.Until("the other machine shows it", func() bool { return desktop.Status().Consolidation == "laptop" })
	desktop.Person("consolidate", "start").Fails(1, "")
	mentions(t, laptop.Agent("guard", "check", tag).OK().Stdout, `"safe":true`)
	laptop.Git("reset", "-q", "--hard", tag)
	w.Settle()
	equal(t, "whether any of it left", w.Leaked(laptop, "engano"), false)
	w.Until("the old rescue ref expires", func() bool { return laptop.Git("for-each-ref", expired) == "" })
	mentions(t, laptop.Git("for-each-ref", "refs/cabecao-node/rescue"), dropped)
}

func TestAHoldEndsWithAnIncomingUndo(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op := desktop.Write(other, otherEdited)
	w.Converge()
	consolidate(laptop)
	laptop.AwaitState("held")
	desktop.Undo(op)
	laptop.AwaitText(other, otherText)
	desktop.AwaitText(note, wrong)
}

func TestAConsolidationFoldedAfterAPeerGotItIsStillOne(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair("--hold-quiet", "500ms")
	w.Network(true, false)
	session, tag := consolidate(laptop)
	w.ConvergePeers()
	laptop.Stop()
	laptop.WriteAs(testbed.AgentClient, session, note, testbed.WithLine(right, 3, "De novo."))
	_, folded := laptop.FinishConsolidation(session, tag)
	equal(t, "whether it was folded", folded, true)
	laptop.Start()
	w.Settle()
	equal(t, "the note", desktop.Read(note), testbed.WithLine(right, 3, "De novo."))
	desktop.Person("undo", "--session", session).OK()
	w.Settle()
	equal(t, "the notes", laptop.Read(note)+laptop.Read(synthesis), right)
	copiesHold(laptop)
}

func TestARestoreSpreadsFromWhereTheTagNeverWasAndCanBeUndone(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair(neverQuiet...)
	early := laptop.Write("wiki/Antiga.md", testbed.Note("Antiga"))
	w.Converge()
	session, tag := consolidateAndPublish(t, laptop)
	late := laptop.Write("wiki/Depois.md", testbed.Note("Depois"))
	laptop.Undo(early)
	w.Converge()
	desktop.Save(other, otherEdited)
	equal(t, "the restore point", desktop.Person("restore", "--list").Data().Points[0].ID, session)
	result, shown := desktop.Run(testbed.Call{Args: []string{"restore", session, "--json"}, Person: true, Typed: "y\n"})
	mentions(t, shown, "Depois.md", "laptop")
	restore := result.Data().Op
	w.Settle()
	equal(t, "what differs from the tag", laptop.Git("diff", "--name-only", tag, "HEAD", "--", ":!"+testbed.Journal), "")
	equal(t, "what is undone", fmt.Sprint(laptop.Undone(late), laptop.Undone(early)), "true false")
	laptop.Undo(restore)
	w.Settle()
	equal(t, "the notes", desktop.Read(note)+desktop.Read(other), wrong+otherEdited)
	equal(t, "what is undone", fmt.Sprint(desktop.Undone(late), desktop.Undone(early)), "false true")
}

func TestTheWholeCycleWorksWithoutCabecao(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair(neverQuiet...)
	started := laptop.Agent("consolidate", "start").Data()
	for name, text := range map[string]string{note: wrong, synthesis: testbed.Note("Síntese")} {
		laptop.Save(name, text)
		laptop.Agent("record", name, "--session", started.ID, "--as", "codex").OK()
	}
	laptop.Agent("consolidate", "finish", started.ID, "--title", "Arrumar\n\nCabecao-Client: manual").OK()
	w.Settle()
	history := desktop.History()
	equal(t, "the commits", fmt.Sprint(len(history), " ", history[0].Client, " ", history[0].Session), "2 cli-agent "+started.ID)
	desktop.Undo(started.ID)
	laptop.AwaitText(note, right)
}

func TestTheGuardKeepsTheUsersHooksWhereverTheyAre(t *testing.T) {
	t.Parallel()
	for where, dir := range map[string]string{"the clone's own": ".git/hooks", "shared": "../hooks", "tracked": ".githooks"} {
		t.Run(where, func(t *testing.T) {
			w := newWorld(t)
			laptop, neighbour := w.Machine("laptop"), w.Machine("neighbour")
			const script = `echo "${0##*/}" >>"$HOME/ran"; cat >/dev/null`
			hooks := []string{"reference-transaction", "post-commit", "pre-push"}
			for _, hook := range hooks {
				w.WriteScript(laptop.Path(filepath.Join(dir, hook)), script)
			}
			switch where {
			case "shared":
				laptop.Git("config", "--global", "core.hooksPath", laptop.Path(dir))
			case "tracked":
				laptop.Git("config", "core.hooksPath", dir)
				laptop.Commit("Hooks")
			}
			listing := func() string {
				out, err := laptop.Command("sh", "-c", `ls "$0"; cat "$0"/reference-transaction .git/config`, dir).Output()
				check(t, err)
				return string(out)
			}
			before := listing()
			laptop.Remove("../ran")
			laptop.Start()
			laptop.Save(other, otherEdited)
			w.Converge()
			// Git LFS needs its pre-push hook, but no commit may choose what the node runs.
			equal(t, "whether the node ran the hooks", laptop.Exists("../ran"), where != "tracked")
			laptop.Remove("../ran")
			_, tag := consolidateAndPublish(t, laptop)
			mentions(t, laptop.Read("../ran"), "reference-transaction", "post-commit")
			refused(t, laptop, "reset", "--hard", tag)

			neighbour.Env = laptop.Env
			neighbour.Git("pull", "-q")
			neighbour.Git("reset", "-q", "--hard", "HEAD^")

			laptop.Person("guard", "uninstall").OK()
			equal(t, "the hooks and settings", listing(), before)
			laptop.Stop()
			laptop.Start()
			refused(t, laptop, "reset", "--hard", tag)
		})
	}
}

func TestGitWorksOnceTheProgramIsGone(t *testing.T) {
	w := newWorld(t)
	program, err := os.ReadFile(w.Binary)
	check(t, err)
	w.Binary = filepath.Join(w.Dir, "cabecao-node")
	w.WriteProgram(w.Binary, program)
	laptop := solo(w)
	_, tag := consolidateAndPublish(t, laptop)
	laptop.Stop()
	check(t, os.Remove(w.Binary))
	laptop.Write(other, otherEdited)
	laptop.Git("reset", "-q", "--hard", tag)
	equal(t, "the note", laptop.Read(note), right)
}
