//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"cabecao-node/internal/testbed"
)

var three = []string{"laptop", "desktop", "server"}

func awaitLeader(w *testbed.World) (leader *testbed.Machine) {
	w.T.Helper()
	w.Until("the machines agree on a leader that runs", func() bool {
		running := w.Running()
		name := running[0].Status().Leader
		i := slices.IndexFunc(running, func(m *testbed.Machine) bool { return m.Name == name })
		if i < 0 || slices.ContainsFunc(running[1:], func(m *testbed.Machine) bool { return m.Status().Leader != name }) {
			return false
		}
		leader = running[i]
		return true
	})
	return leader
}

func TestWorkNeedsNoLeaderAndNoQuorum(t *testing.T) {
	w := newWorld(t)
	w.Cluster(three)
	awaitLeader(w).Kill()
	one, another := w.Running()[0], w.Running()[1]
	op := one.Write(note, wrong)
	another.AwaitText(note, wrong)
	awaitLeader(w)
	another.Stop()
	w.Until("there is no leader", func() bool { return one.Status().Leader == "" })
	one.Person("undo", "--op", op).OK()
	w.Settle()
	log := one.Log()
	w.Stays("being alone is quiet", 2*moment, func() bool { return one.Log() == log })
}

func TestTheSameUndoAskedEverywhereAtOnceStandsOnce(t *testing.T) {
	w := newWorld(t)
	machines := w.Cluster(three)
	awaitLeader(w)
	// A claim is skipped when Raft takes too long, as it may on a busy machine; the merge then cancels the extras.
	w.Until("one machine makes the undo, and the others say so", func() bool {
		op := machines[0].Write(note, wrong)
		w.Converge()
		answers := make(chan string)
		for _, m := range machines {
			go func() {
				out, _ := m.Command(w.Binary, "undo", "--json", "--as", "codex", "--op", op).Output()
				answers <- string(out)
			}()
		}
		all := <-answers + <-answers + <-answers
		w.Settle()
		standing := slices.DeleteFunc(machines[0].History(), func(c testbed.Commit) bool { return c.Undone || !slices.Contains(c.Reverts, op) })
		equal(t, "the undos that stand", len(standing), 1)
		equal(t, "the note", machines[0].Read(note), right)
		return strings.Count(all, `"ok":true`) == 1 && strings.Count(all, `"already_undone"`) == 2
	})
}

var crowd = flag.Int("machines", 5, "how many machines TestManyMachinesConverge runs")

func TestManyMachinesConverge(t *testing.T) {
	w := newWorld(t)
	w.Patience *= time.Duration(1 + *crowd/5)
	var names []string
	for n := range *crowd {
		names = append(names, fmt.Sprint("m", n))
	}
	machines := w.Cluster(names, "--remote-poll", "30s")
	op := machines[0].Write(note, wrong)
	w.Converge()
	machines[1].Undo(op)
	start := time.Now()
	for _, m := range machines {
		m.AwaitText(note, right)
	}
	t.Logf("an undo was on all %d machines after %v", *crowd, time.Since(start))
	w.Converge()

	w.Apart()
	for _, m := range machines {
		m.Write("wiki/"+m.Name+".md", testbed.Note(m.Name))
	}
	w.Network(true, true)
	start = time.Now()
	for _, m := range machines {
		for _, writer := range names {
			m.AwaitText("wiki/"+writer+".md", testbed.Note(writer))
		}
	}
	took := time.Since(start)
	w.Settle()
	merges, err := strconv.Atoi(w.Remote.Git("rev-list", "--merges", "--count", "HEAD"))
	check(t, err)
	if t.Logf("after all wrote apart, all had every note in %v, with %d merges", took, merges); merges > 2**crowd {
		t.Errorf("more than two merges for each machine")
	}
}

func TestAMachineInTheMiddlePassesChangesOnAndPushesForOthers(t *testing.T) {
	w := newWorld(t)
	machines := w.Cluster(three, "--remote-poll", "1h")
	laptop, desktop, middle := machines[0], machines[1], machines[2]
	w.Apart()
	middle.Reachable(true)
	op := laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	middle.ReachRemote(true)
	desktop.Undo(op)
	laptop.AwaitText(note, right)
	w.Until("the remote has the undo", func() bool { return w.Remote.Head() == desktop.Head() })
}

func TestASleepingMachineIsNoticedAndCatchesUp(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Pair("--remote-poll", "1h")
	op := laptop.Write(note, wrong)
	w.Converge()
	laptop.Signal(syscall.SIGSTOP)
	desktop.Undo(op)
	pushFirst(desktop)
	w.Until("the sleeper is seen to be gone", func() bool { return desktop.Status().Online() == 0 })
	laptop.Signal(syscall.SIGCONT)
	laptop.AwaitText(note, right)
	w.AwaitConnected()
	w.Until("the tracking ref is current", func() bool { return laptop.Git("rev-parse", "@{upstream}") == desktop.Head() })
}

func TestARemovedMachineIsShutOutUntilItJoinsAgain(t *testing.T) {
	w := newWorld(t)
	machines := w.Cluster(three)
	laptop, desktop, lost := machines[0], machines[1], machines[2]
	oldKey := lost.Agent("machines").Data().Machines[0].Key
	lost.ReachRemote(false)
	laptop.Person("machines", "remove", "nobody", "--yes").Fails(1, "not_found")
	mentions(t, laptop.Person("machines", "remove", "server", "--yes").OK().Stdout, "git credentials")
	w.Until("the other has dropped it too", func() bool { return len(desktop.Status().Peers) == 1 })
	desktop.Write(note, wrong)
	lost.Write(other, otherEdited)
	laptop.AwaitText(note, wrong)
	w.Stays("nothing crosses", moment, func() bool { return lost.Read(note) == right && desktop.Read(other) == otherText })

	lost.ReachRemote(true)
	mentions(t, lost.AwaitProblem("removed").Fix, "machines join")
	lost.Person("machines", "join", "--yes").OK()
	w.AwaitConnected()
	w.Settle()
	equal(t, "whether the old key is listed", strings.Contains(desktop.Agent("machines").Stdout, oldKey), false)
}

func TestASharedServerCarriesUndosAndReadsNothing(t *testing.T) {
	w := newWorld(t)
	shared, err := server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true})
	check(t, err)
	shared.Start()
	t.Cleanup(shared.Shutdown)
	equal(t, "whether the server started", shared.ReadyForConnections(w.Patience), true)
	tap, err := nats.Connect(shared.ClientURL())
	check(t, err)
	t.Cleanup(tap.Close)
	carried := make(chan *nats.Msg, 100_000)
	_, err = tap.ChanSubscribe(">", carried)
	check(t, err)
	check(t, tap.Flush())

	laptop, desktop := w.Pair("--nats", shared.ClientURL())
	w.Apart()
	op := laptop.Write(note, wrong)
	desktop.AwaitText(note, wrong)
	w.ConvergePeers()
	laptop.Undo(op)
	desktop.AwaitText(note, right)
	var traffic strings.Builder
	w.Until("the server has carried an undo", func() bool {
		for len(carried) > 0 {
			message := <-carried
			traffic.WriteString(message.Subject + " " + string(message.Data))
		}
		return strings.Contains(traffic.String(), ".undo ")
	})
	for _, word := range []string{op, "Nota 1", "engano", laptop.Head()} {
		equal(t, "whether the server saw "+word, strings.Contains(traffic.String(), word), false)
	}
}
