//go:build unix

package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

func TestAnyOneRouteIsEnough(t *testing.T) {
	t.Parallel()
	for name, cut := range map[string]func(*testbed.World){
		"peers":  func(w *testbed.World) { w.Network(true, false) },
		"remote": func(w *testbed.World) { w.Network(false, true) },
		"one direction": func(w *testbed.World) {
			w.Apart()
			w.Machines[0].Reachable(true)
		},
		"peers that restarted with the remote down": func(w *testbed.World) {
			w.Network(true, false)
			for _, m := range w.Machines {
				m.Stop()
				m.Start()
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			laptop, desktop := w.Pair()
			cut(w)
			op := laptop.Write(note, wrong)
			desktop.AwaitText(note, wrong)
			desktop.Undo(op)
			laptop.AwaitText(note, right)
			equal(t, "the number of problems", len(laptop.Status().Problems), 0)
			w.Settle()
		})
	}
}

func TestMachinesThatAreNeverAwakeTogether(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	op := laptop.Write(note, wrong)
	laptop.Save(other, otherEdited)
	equal(t, "a sync with no node", laptop.Person("sync").Data().Status, "ok")
	desktop.Start()
	desktop.AwaitText(other, otherEdited)
	desktop.Undo(op)
	pushFirst(desktop)
	desktop.Stop()
	laptop.ReachRemote(false)
	equal(t, "a sync with nobody there", laptop.Person("sync").Data().Status, "offline")
	laptop.ReachRemote(true)
	equal(t, "the next sync", laptop.Person("sync").Data().Status, "ok")
	equal(t, "the note", laptop.Read(note), right)
	equal(t, "the head", laptop.Head(), desktop.Head())
}

func TestABigAttachmentCrossesWhileTheRemoteIsDown(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	w.Network(true, false)
	video := make([]byte, 40_000_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(video)
	copy(video, "%PDF-1.7\n\x00")
	laptop.Save("raw/pdfs/livro.pdf", string(video))
	w.Until("it arrives", func() bool { return desktop.Exists("raw/pdfs/livro.pdf") })
	equal(t, "whether it arrived whole", desktop.Read("raw/pdfs/livro.pdf") == string(video), true)
	laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
}

func TestARemoteThatHangsDelaysNothing(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	hang := filepath.Join(w.Dir, "hang")
	check(t, os.WriteFile(hang, nil, 0o644))
	for _, m := range w.Machines {
		slow := m.Script("slow", `touch "$HOME/hanging"; while [ -e '`+hang+`' ]; do sleep 0.3; done; exec "$@"`)
		m.Git("config", "remote.origin.uploadpack", slow+" git-upload-pack")
		m.Git("config", "remote.origin.receivepack", slow+" git-receive-pack")
		w.Until("a call hangs", func() bool { return m.Exists("../hanging") })
	}
	op := laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	desktop.Person("undo", "--op", op, "--wait", "2m").OK()
	equal(t, "the remote's commits", w.Remote.Git("rev-list", "--count", "HEAD"), "1")
	desktop.Stop()
	check(t, os.Remove(hang))
	w.Settle()
}

func TestARemoteThatRefusesIsAProblemThatQuotesIt(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	w.Converge()
	w.WriteScript(w.Remote.Path("hooks/pre-receive"), "echo 'This branch is under review.' >&2; exit 1")
	laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	mentions(t, laptop.AwaitProblem("remote_denied").Message, "This branch is under review.")
	equal(t, "sync's answer", laptop.Person("sync").Data().Status, "blocked")
	check(t, os.Remove(w.Remote.Path("hooks/pre-receive")))
	w.Settle()
}

func TestALockLeftOnTheRemoteIsAProblem(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w)
	lock := w.Remote.Path("refs/heads/" + testbed.Branch + ".lock")
	check(t, os.WriteFile(lock, nil, 0o644))
	laptop.Write(note, wrong)
	mentions(t, laptop.AwaitProblem("remote_denied").Message, testbed.Branch+".lock")
	check(t, os.Remove(lock))
	w.Settle()
}

func TestAKeyThatMayOnlyReadStillReceives(t *testing.T) {
	w := newWorld(t)
	laptop, reader := solo(w), w.Machine("reader")
	reader.Git("config", "remote.origin.receivepack", reader.Script("refuse", "echo 'ERROR: The key is marked as read only.' >&2; exit 1"))
	reader.Start()
	mentions(t, reader.AwaitProblem("remote_denied").Message, "read only")
	reader.Write(other, otherEdited)
	op := laptop.Write(note, wrong)
	reader.AwaitText(note, wrong)
	laptop.Undo(op)
	reader.AwaitText(note, right)
	// It could not enrol, so it is a stranger to the laptop.
	equal(t, "the laptop's peers", len(laptop.Status().Peers), 0)
	equal(t, "the reader's note on the laptop", laptop.Read(other), otherText)
}

func TestACloneThatIsNotOnTheRosterGetsNothing(t *testing.T) {
	w := newWorld(t)
	laptop, stranger := solo(w), w.Machine("stranger")
	w.Until("the laptop has enrolled", func() bool { return w.Remote.Git("branch", "--list", "cabecao/node-roster") != "" })
	fork := filepath.Join(w.Dir, "fork.git")
	stranger.Git("clone", "-q", "--no-local", "--mirror", w.Remote.Root, fork)
	stranger.Git("remote", "set-url", "origin", fork)
	stranger.Start()
	w.Until("the stranger knows where the laptop is", func() bool { return len(stranger.Status().Peers) == 1 })
	laptop.Write(note, wrong)
	stranger.Write(other, otherEdited)
	w.Stays("nothing crosses", 2*moment, func() bool { return stranger.Read(note) == right && laptop.Read(other) == otherText })
	equal(t, "the stranger's peers online", stranger.Status().Online(), 0)
}

func TestARemoteWithAnotherBrainIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	laptop := w.Machine("laptop")
	elsewhere := testbed.New(t).Remote
	theirs := elsewhere.Head()
	laptop.Git("remote", "set-url", "origin", elsewhere.Root)
	laptop.Git("update-ref", "-d", "refs/remotes/origin/"+testbed.Branch)
	head := laptop.Head()
	laptop.Start()
	laptop.AwaitProblem("unrelated_history")
	equal(t, "the head", laptop.Head(), head)
	equal(t, "the other brain's head", elsewhere.Head(), theirs)
}

func TestPauseOutlastsARestart(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair()
	laptop.Agent("pause").Fails(3, "")
	laptop.Person("pause").OK()
	laptop.Stop()
	laptop.Start()
	laptop.AwaitState("paused")
	laptop.Write(note, wrong)
	desktop.Write(other, otherEdited)
	w.Stays("nothing crosses", moment, func() bool { return desktop.Read(note) == right && laptop.Read(other) == otherText })
	laptop.Person("resume").OK()
	w.Settle()
}

func TestAnInterruptedSyncIsHandedToCabecao(t *testing.T) {
	w := newWorld(t)
	laptop := w.Machine("laptop")
	laptop.Save(".cabecao/sync/journal.json", "{}")
	laptop.Save(note, right[:40])
	laptop.Start()
	laptop.AwaitProblem("dead_sync")
	laptop.Script("cabecao", `echo "$@" >"$HOME/ran"; git restore . && rm .cabecao/sync/journal.json`)
	laptop.AwaitGone(".cabecao/sync/journal.json")
	w.Settle()
	equal(t, "whether it ran a sync", strings.HasPrefix(laptop.Read("../ran"), "sync "), true)
	equal(t, "the number of commits", laptop.Git("rev-list", "--count", "HEAD"), "1")
}
