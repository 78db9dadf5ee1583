//go:build unix

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

var aToken = "ghp_" + strings.Repeat("k3J9x7Qm2Lw8", 3)

func TestAHeldNoteStopsNothingElseAndIsMergedOnceItIsFree(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	op, mistake := desktop.Write(note, wrong), desktop.Write(other, otherEdited)
	w.Converge()
	laptop.Save(note, testbed.WithLine(testbed.WithLine(wrong, 10, aToken), 15, "Digitado."))
	laptop.AwaitProblem("secret")
	desktop.Undo(op)
	desktop.Undo(mistake)
	laptop.AwaitText(other, otherText)
	equal(t, "the paths", fmt.Sprint(laptop.AwaitProblem("local_file").Paths), "["+note+"]")
	laptop.Stop()
	laptop.Start()
	// The file still has the undone line, which must not come back with the edit.
	laptop.Save(note, testbed.WithLine(wrong, 15, "Digitado."))
	desktop.AwaitText(note, testbed.WithLine(right, 15, "Digitado."))
	w.Settle()
	equal(t, "whether the secret left", w.Leaked(laptop, aToken), false)
}

func TestAValueThatWasLetThroughIsAskedAboutNowhereAgain(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	laptop.Save("raw/a.txt", "key "+aToken+"\n")
	laptop.AwaitProblem("secret")
	laptop.Person("accept", "secret", "--yes").OK()
	desktop.AwaitText("raw/a.txt", "key "+aToken+"\n")
	desktop.Remove("raw/a.txt")
	laptop.AwaitGone("raw/a.txt")
	desktop.Save("raw/b.txt", "now in another line and file: "+aToken+"\n")
	desktop.Commit("By hand", "raw/b.txt")
	laptop.AwaitText("raw/b.txt", desktop.Read("raw/b.txt"))
	laptop.Save("raw/b.txt", strings.Replace(aToken, "k3", "z9", 1)+"\n")
	laptop.AwaitProblem("secret")
}

func TestWhatIsOnlyOutOfSightStaysOnTheOtherMachines(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		hide    func(m *testbed.Machine)
		problem string
	}{
		"untracked and ignored": {hide: func(m *testbed.Machine) {
			m.Save(".gitignore", m.Read(".gitignore")+"wiki/d000/\n")
			m.Git("rm", "-rq", "--cached", "wiki/d000")
		}},
		"behind a link": {problem: "out_of_sight", hide: func(m *testbed.Machine) {
			check(m.World.T, os.Rename(m.Path("wiki/d000"), m.Path("../outside")))
			check(m.World.T, os.Symlink(m.Path("../outside"), m.Path("wiki/d000")))
		}},
		"in the cloud": {hide: func(m *testbed.Machine) {
			check(m.World.T, os.Rename(m.Path(note), m.Path("wiki/d000/."+filepath.Base(note)+".icloud")))
		}},
		"renamed to a name that is held": {problem: "secret", hide: func(m *testbed.Machine) {
			m.Save("wiki/Nova.md", right+aToken+"\n")
			m.Remove(note)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, testbed.Options{Notes: 25})
			laptop, desktop := w.Pair(neverQuiet...)
			c.hide(laptop)
			laptop.Save("raw/later.txt", "later\n")
			laptop.Person("sync")
			desktop.AwaitText("raw/later.txt", "later\n")
			equal(t, "the note", desktop.Read(note), right)
			if problems := laptop.Status().Problems; c.problem == "" {
				equal(t, "the number of problems", len(problems), 0)
			} else {
				laptop.AwaitProblem(c.problem)
			}
		})
	}
}

func TestEmptyingOrTrashingManyNotesIsAQuestionThatCanBeAnsweredInParts(t *testing.T) {
	w := newWorld(t, testbed.Options{Notes: 24})
	laptop, desktop := w.Pair(neverQuiet...)
	for n := range 24 {
		name, text := testbed.Seeded(n)
		if laptop.Save(name, ""); n%2 == 0 {
			laptop.Save(".trash/"+filepath.Base(name), text)
			laptop.Remove(name)
		}
	}
	laptop.Person("sync")
	equal(t, "the number of paths", len(laptop.AwaitProblem("mass_delete").Paths), 24)
	accepted := []string{"accept", "mass_delete", "--yes"}
	for n := 10; n < 20; n++ {
		name, _ := testbed.Seeded(n)
		accepted = append(accepted, name)
	}
	laptop.Person(accepted...).OK()
	desktop.AwaitGone(accepted[3])
	laptop.Person("sync")
	equal(t, "the number of paths left", len(laptop.AwaitProblem("mass_delete").Paths), 14)
	laptop.Person("reject", "mass_delete", "--yes").OK()
	w.Settle()
	equal(t, "the note that was emptied", desktop.Read(note), right)
	equal(t, "the note that was trashed", desktop.Read(other), otherText)
	equal(t, "whether it is still in the trash", laptop.Exists(".trash/"+filepath.Base(other)), false)
}

func TestAReplacedFileKeepsItsPermissionsAndANewSubmoduleGetsItsFolder(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	check(t, os.Chmod(desktop.Path(note), 0o600))
	laptop.Locked(func() {
		check(t, os.MkdirAll(laptop.Path("raw/turma"), 0o777))
		laptop.Git("update-index", "--add", "--cacheinfo", "160000,"+laptop.Head()+",raw/turma")
		laptop.Git("commit", "-qm", "A submodule")
	})
	laptop.Write(note, wrong)
	w.Converge()
	info, err := os.Stat(desktop.Path(note))
	check(t, err)
	equal(t, "the permissions", info.Mode().Perm(), 0o600)
}

func TestWhatReachedNobodyIsNotPublished(t *testing.T) {
	t.Parallel()
	for name, cutOff := range map[string]func(*testbed.World){
		"offline": (*testbed.World).Apart,
		"refused": func(w *testbed.World) { w.WriteScript(w.Remote.Path("hooks/pre-receive"), "exit 1") },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			laptop := solo(w)
			w.Settle()
			before := laptop.Head()
			cutOff(w)
			laptop.Write(note, wrong)
			laptop.Person("sync")
			laptop.Stop() // between two tries, and so with no push under way
			laptop.Git("reset", "-q", "--hard", before)
			check(t, os.RemoveAll(w.Remote.Path("hooks/pre-receive")))
			laptop.Start()
			w.Settle()
			equal(t, "the remote's head", w.Remote.Head(), before)
		})
	}
}

func TestALargeFileInACommitIsHeldUntilItIsTakenOut(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	laptop.Locked(func() {
		laptop.Save("video.mp4", strings.Repeat("\x00", 50_000_001))
		laptop.Git("add", "video.mp4")
		laptop.Git("commit", "-qm", "A video")
	})
	laptop.Write(note, wrong)
	mentions(t, laptop.AwaitProblem("large_file").Message, "video.mp4", "in commit")
	laptop.Person("reject", "large_file", "--yes").OK()
	desktop.AwaitText(note, wrong)
	equal(t, "whether the file is still here", laptop.Exists("video.mp4"), true)
	equal(t, "its commits elsewhere", desktop.Git("log", "--format=%H", "--", "video.mp4"), "")
}

func TestACommitThatTheRemoteRefusesIsRebuiltOnEveryMachine(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	sleeper := w.Machine("sleeper")
	sleeper.Start()
	w.WriteScript(w.Remote.Path("hooks/pre-receive"), `read -r _ new _
git rev-list --objects $new --not --all | grep -q aula.mp4 || exit 0
echo "error: File raw/aula.mp4 is 120.00 MB; this exceeds GitHub's file size limit of 100.00 MB"
echo "error: GH001: Large files detected."; exit 1`)
	laptop.Save("raw/aula.mp4", "\x00a video")
	laptop.Commit("A video", "raw/aula.mp4")
	op := laptop.Write(note, wrong)
	sleeper.AwaitText(note, wrong)
	sleeper.Stop()
	desktop.AwaitText(note, wrong)
	equal(t, "the paths", fmt.Sprint(laptop.AwaitProblem("refused_commit").Paths), "[raw/aula.mp4]")
	laptop.Person("accept", "refused_commit", "--yes").OK()
	w.Converge()
	desktop.Person("undo", "--op", op).OK()
	sleeper.Start()
	w.Settle()
	for _, m := range w.Machines {
		equal(t, "the note", m.Read(note), right)
		equal(t, "the file on "+m.Name, m.Read("raw/aula.mp4"), "\x00a video")
	}
	equal(t, "its commits", w.Remote.Git("log", "--format=%H", "--", "raw/aula.mp4"), "")
}

func TestAGitCommitMayTakeItsTimeOverItsMessage(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	laptop.Person("pause").OK()
	laptop.Save(note, wrong)
	laptop.Git("add", note)
	commit := laptop.Command("git", "-c", `core.editor=touch ../open; until [ -e ../done ]; do sleep 0.05; done; echo Thought over >`, "commit", "-q")
	check(t, commit.Start())
	w.Until("the editor is open", func() bool { return laptop.Exists("../open") })
	before := laptop.Head()
	laptop.Person("resume").OK()
	desktop.Write(other, otherEdited)
	w.Stays("the branch stays where git found it", 2*moment, func() bool { return laptop.Head() == before })
	laptop.Save("../done", "")
	check(t, commit.Wait())
	w.Settle()
	equal(t, "the message", desktop.Git("log", "-1", "--format=%s", "--", note), "Thought over")
}

func TestACloneFromABackupDoesNotBringBackWhatWasPurged(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	before := laptop.Head()
	laptop.Write("wiki/Cofre.md", testbed.Note("Cofre"))
	w.Converge()
	desktop.Stop()
	check(t, os.CopyFS(desktop.Path("../backup"), os.DirFS(desktop.Root)))
	desktop.Start()
	w.Remote.Git("update-ref", "refs/heads/"+testbed.Branch, before)
	w.Remote.Git("reflog", "expire", "--expire=all", "--all")
	laptop.AwaitProblem("remote_rewritten")
	laptop.Person("accept", "remote_rewritten", "--yes").OK()
	desktop.AwaitGone("wiki/Cofre.md")
	w.Settle()
	desktop.Stop()
	backup := desktop.Path("../backup")
	check(t, os.RemoveAll(desktop.Root))
	check(t, os.Rename(backup, desktop.Root))
	desktop.Start()
	w.Settle()
	equal(t, "the remote's head", w.Remote.Head(), before)
}

func TestTypingElsewhereInTheNoteDoesNotBlockThePersonsUndo(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w, neverQuiet...)
	op := laptop.Write(note, wrong)
	head := laptop.Head()
	clashing := testbed.WithLine(wrong, 3, "Um engano meu.")
	laptop.Save(note, clashing)
	laptop.Person("undo", "--op", op).Fails(1, "conflict")
	equal(t, "the note and the head", laptop.Read(note)+laptop.Head(), clashing+head)
	laptop.Save(note, testbed.WithLine(wrong, 15, "Digitado."))
	laptop.Agent("undo", "--op", op).Fails(1, "conflict")
	laptop.Person("undo", "--op", op).OK()
	equal(t, "the note", laptop.Read(note), testbed.WithLine(right, 15, "Digitado."))
	equal(t, "what is uncommitted", laptop.Dirty(), "")
}

func TestWritesShareAPushAndAnUndoDoesNotWaitForOne(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair("--push-every", "1h")
	laptop.Write(other, otherEdited)
	w.Converge()
	pushed := laptop.Head()
	op := laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	w.Stays("neither machine pushes again", 2*moment, func() bool { return w.Remote.Head() == pushed })
	desktop.Undo(op)
	w.Converge()
}

func TestMovingToANewEmptyRemoteAsksNothing(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	laptop.Write(note, wrong)
	w.Settle()
	fresh := laptop.Path("../fresh.git")
	laptop.Git("init", "-q", "--bare", fresh)
	laptop.Git("remote", "set-url", "origin", fresh)
	w.Until("the new remote has the brain and the roster", func() bool {
		return strings.Count(laptop.Git("ls-remote", "--heads", "origin"), "refs/heads/") == 2
	})
	laptop.AwaitState("synced")
}

func TestStampsThatGoBackAndForthDieOut(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	stamped := func(day int) string { return fmt.Sprintf("---\nupdated: 2027-01-%02d\n---\nTexto.\n", day) }
	laptop.Save("raw/a.md", stamped(1))
	desktop.AwaitText("raw/a.md", stamped(1))
	desktop.Save("raw/a.md", stamped(2))
	laptop.AwaitText("raw/a.md", stamped(2))
	laptop.Save("raw/a.md", stamped(3))
	laptop.Save(note, wrong)
	desktop.AwaitText(note, wrong)
	equal(t, "the note whose stamp only echoed", desktop.Read("raw/a.md"), stamped(2))
	laptop.Save("raw/a.md", stamped(4)+"Mais.\n")
	desktop.AwaitText("raw/a.md", stamped(4)+"Mais.\n")
}
