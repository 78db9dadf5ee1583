//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

// secret has the shape of a GitHub token, and is built so that no scanner finds it in this file.
var secret = "ghp" + "_" + strings.Repeat("a7Kq2", 8)

func TestASecretInAnEditIsHeldUntilItIsTakenOutOrAccepted(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	laptop.Save(note, testbed.WithLine(right, 7, secret))
	laptop.Save(other, otherEdited)
	equal(t, "the paths", fmt.Sprint(laptop.AwaitProblem("secret").Paths), "["+note+"]")
	desktop.AwaitText(other, otherEdited)
	laptop.Agent("record", note).Fails(1, "secret")
	w.Until("the other machine shows the problem", func() bool { return len(desktop.Status().Peers[0].Problems) == 1 })
	shown := laptop.Agent("status").Stdout + desktop.Agent("status").Stdout + laptop.Log() + desktop.Log()
	laptop.Save(note, wrong)
	w.Settle()
	equal(t, "whether the value got out", w.Leaked(laptop, secret) || strings.Contains(shown, secret), false)

	laptop.Save(note, testbed.WithLine(right, 7, secret))
	laptop.AwaitProblem("secret")
	laptop.Person("accept", "secret").Fails(1, "declined")
	laptop.Person("accept", "secret", "--yes").OK()
	w.Settle()
	mentions(t, desktop.Read(note), secret)
}

func TestASecretInAnyOutgoingCommitKeepsItHereUntilRejected(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	var op string
	laptop.Locked(func() {
		laptop.Save("raw/chave.txt", secret)
		laptop.Commit("Chave")
		laptop.Save("raw/chave.txt", "já não\n")
		laptop.Commit("Sem chave")
		op = laptop.Write(note, wrong)
	})
	laptop.AwaitProblem("secret")
	desktop.Write(other, otherEdited)
	laptop.AwaitText(other, otherEdited)
	equal(t, "sync's answer", laptop.Person("sync").Data().Status, "blocked")
	equal(t, "the later operation on the other machine", desktop.Read(note), right)
	laptop.Person("reject", "secret", "--yes").OK()
	w.Settle()
	equal(t, "the rows of the later operation", fmt.Sprint(listedAsUndone(desktop, op)), "[false]")
	equal(t, "the file", desktop.Read("raw/chave.txt"), "já não\n")
	equal(t, "whether the value got out", w.Leaked(laptop, secret), false)
}

func TestAMassDeleteIsAQuestion(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	for _, answer := range []string{"reject", "accept"} {
		laptop.Locked(func() { laptop.Remove("wiki") })
		equal(t, "the number of paths", len(laptop.AwaitProblem("mass_delete").Paths), 40)
		equal(t, "the note on the other machine", desktop.Read(note), right)
		laptop.Person(answer, "mass_delete", "--yes").OK()
		w.Settle()
		equal(t, "whether the note is there after "+answer, desktop.Exists(note) && laptop.Exists(note), answer == "reject")
	}
}

func TestALargeFileIsAQuestionAndTheNotesFlow(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	laptop.Save("raw/vídeo.png", "\x89PNG\r\n\x1a\n")
	check(t, os.Truncate(laptop.Path("raw/vídeo.png"), 50_000_001))
	equal(t, "the paths", fmt.Sprint(laptop.AwaitProblem("large_file").Paths), "[raw/vídeo.png]")
	laptop.Write(note, wrong)
	pushFirst(laptop)
	laptop.Person("reject", "large_file", "--yes").Fails(1, "invalid_argument")
	laptop.Person("accept", "large_file", "--yes").OK()
	w.Converge()
	equal(t, "its size on the remote", w.Remote.Git("cat-file", "-s", "HEAD:raw/vídeo.png"), "50000001")
}

func TestBrokenSettingsAreNotCommitted(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	good := laptop.Read(".cabecao.json")
	laptop.Save(".cabecao.json", good[:20])
	laptop.Save(note, wrong)
	laptop.AwaitProblem("bad_config")
	w.Until("the note is committed", func() bool { return laptop.Dirty() == " M .cabecao.json" })
	laptop.Save(".cabecao.json", good)
	w.Settle()
}

func TestAResetThatGotPastTheHookIsAQuestion(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{"accept": right, "reject": wrong} {
		t.Run(answer, func(t *testing.T) {
			w := newWorld(t)
			laptop, desktop := w.Pair()
			op := laptop.Write(note, wrong)
			w.Converge()
			published := laptop.Head()
			laptop.Locked(func() { laptop.Git("-c", "core.hooksPath=/dev/null", "reset", "-q", "--hard", "HEAD^") })
			laptop.AwaitProblem("rewound")
			laptop.Write(other, otherEdited)
			w.Stays("nothing is decided unasked", moment, func() bool { return laptop.Read(note) == right && desktop.Head() == published })
			laptop.Person(answer, "rewound", "--yes").OK()
			w.Settle()
			equal(t, "the notes", desktop.Read(note)+desktop.Read(other), want+otherEdited)
			equal(t, "whether the operation is undone", desktop.Undone(op), answer == "accept")
		})
	}
}

func TestAForcePushIsAQuestionEvenForAMachineThatSleeps(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{"accept": right, "reject": wrong} {
		t.Run(answer, func(t *testing.T) {
			w := newWorld(t)
			laptop, sleeper := w.Pair()
			first := laptop.Head()
			laptop.Write(note, wrong)
			w.Converge()
			dropped := laptop.Head()
			sleeper.Stop()
			sleeper.Write(other, otherEdited)
			w.Remote.Git("update-ref", "refs/heads/"+testbed.Branch, first)
			w.Remote.Git("reflog", "expire", "--expire=all", "--all")
			laptop.AwaitProblem("remote_rewritten")
			w.Stays("nothing is pushed back unasked", moment, func() bool { return w.Remote.Head() == first })
			laptop.Person(answer, "remote_rewritten", "--yes").OK()
			w.Settle()
			sleeper.Start()
			w.Settle()
			equal(t, "the notes", sleeper.Read(note)+laptop.Read(other), want+otherEdited)
			equal(t, "whether the remote has the commit", w.Remote.Contains("HEAD", dropped), answer == "reject")
			equal(t, "whether a rescue ref has it", sleeper.Git("for-each-ref", "--contains", dropped, "refs/cabecao-node/rescue") != "", answer == "accept")
		})
	}
}
