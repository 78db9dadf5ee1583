package mesh

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"cabecao-node/replication/roster"
)

func pair(t testing.TB) (a, b *node) {
	nodes := newNodes(t, 2)
	start(nodes...)
	awaitRoute(nodes[0], nodes[1], RouteDirect)
	return nodes[0], nodes[1]
}

func TestMessagesArriveWholeAndInOrder(t *testing.T) {
	a, b := pair(t)
	var want []string
	for n := range 500 {
		text := fmt.Sprint("secret ", n)
		if n%100 == 50 {
			text = strings.Repeat("x", MaxPayload)
		}
		must(t, a.Send(b.key, "op", []byte(text)))
		want = append(want, fmt.Sprintln(a.key, "op", text))
	}
	b.await(a.key, "op", "secret 499")
	if got := slices.DeleteFunc(b.history(), func(e string) bool { return !strings.Contains(e, " op ") }); !slices.Equal(got, want) {
		t.Errorf("%d messages, or out of order", len(got))
	}
	if a.cable.saw("secret") || b.cable.saw("secret") || a.cable.saw("cabecao") || b.cable.saw("cabecao") {
		t.Error("a direct link is readable")
	}
}

func TestSendRefuses(t *testing.T) {
	a, b := pair(t)
	if err := a.Send(b.key, "op", make([]byte, MaxPayload+1)); !errors.Is(err, ErrTooLarge) {
		t.Errorf("too large: %v", err)
	}
	if a.Send(b.key, "a.b", nil) == nil || a.Send(b.key, "", nil) == nil {
		t.Error("a kind that is no token was sent")
	}
	b.Close()
	a.await(b.key, "online", false)
	for _, to := range []roster.Key{b.key, a.key, "nobody"} {
		if err := a.Send(to, "op", []byte("stale")); !errors.Is(err, ErrOffline) {
			t.Errorf("to %s: %v", to, err)
		}
	}
	start(b)
	awaitTalk(a, b)
	must(t, a.Send(b.key, "op", []byte("fresh")))
	if b.await(a.key, "op", "fresh"); b.count(a.key, "op", "stale") > 0 {
		t.Error("a message was kept for an offline peer")
	}
}

func TestRequests(t *testing.T) {
	nodes := newNodes(t, 2)
	a, b := nodes[0], nodes[1]
	b.config.OnRequest = func(from roster.Key, kind string, data []byte) ([]byte, error) {
		switch kind {
		case "fail":
			return nil, errors.New("no such\x1bobject")
		case "huge":
			return make([]byte, MaxPayload+1), nil
		case "hang":
			b.note("hanging")
			<-t.Context().Done()
		}
		return append([]byte(from), data...), nil
	}
	start(a, b)
	awaitRoute(a, b, RouteDirect)
	if reply, err := a.Request(t.Context(), b.key, "echo", []byte("!")); err != nil || string(reply) != string(a.key)+"!" {
		t.Errorf("%q, %v", reply, err)
	}
	refused := func(kind, want string) {
		if _, err := a.Request(t.Context(), b.key, kind, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", kind, err)
		}
	}
	refused("fail", "no such object")
	refused("huge", "too large")

	ctx, cancel := context.WithCancel(t.Context())
	results := make(chan error)
	for _, ctx := range append(slices.Repeat([]context.Context{t.Context()}, maxServing-1), ctx) {
		go func() {
			_, err := a.Request(ctx, b.key, "hang", nil)
			results <- err
		}()
	}
	until(t, "every handler is busy", func() bool { return b.count("hanging") == maxServing })
	refused("echo", "too many")
	if cancel(); !errors.Is(<-results, context.Canceled) {
		t.Error("a request outlived its context")
	}
	a.cable.cut()
	b.cable.cut()
	for range maxServing - 1 {
		if err := <-results; !errors.Is(err, ErrOffline) && !errors.Is(err, ErrLost) {
			t.Errorf("after a cut: %v", err)
		}
	}
}

func TestOneDirectionIsEnoughAndACutLinkComesBack(t *testing.T) {
	nodes := newNodes(t, 2)
	a, b := nodes[0], nodes[1]
	a.config.Listen = ""
	start(a, b)
	awaitTalk(a, b)
	b.cable.cut()
	awaitRoute(a, b, "")
	until(t, "the failure is known", func() bool { return a.view(b).Failures[b.cable.address] != "" })
	b.plugIn()
	awaitTalk(a, b)
	if view := a.view(b); a.Port() != 0 || len(view.Failures) > 0 || view.LastSeen.IsZero() {
		t.Errorf("%+v", view)
	}
}

func TestASilentPeerGoesOfflineAndComesBack(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	a.cable.silent.Store(true)
	b.cable.silent.Store(true)
	must(t, a.Send(b.key, "op", nil))
	awaitRoute(a, b, "")
	for _, n := range []*node{a, b} {
		n.cable.silent.Store(false)
		n.cable.cut()
		n.plugIn()
	}
	a.Reconnect()
	awaitTalk(a, b)
	until(t, "the return is announced", func() bool { return a.count(b.key, "online", true) > 1 })
}

func TestAFullQueueDropsRatherThanBlocks(t *testing.T) {
	a, b := pair(t)
	b.Mesh.mu.Lock() // b takes in nothing, and neither cable does once its lock is held
	a.cable.mu.Lock()
	b.cable.mu.Lock()
	var err error
	for data := make([]byte, MaxPayload); err == nil; {
		err = a.Send(b.key, "op", data)
	}
	b.cable.mu.Unlock()
	a.cable.mu.Unlock()
	b.Mesh.mu.Unlock()
	if !errors.Is(err, ErrLost) {
		t.Fatal(err)
	}
	until(t, "the loss is announced", func() bool {
		_ = a.Send(b.key, "op", nil)
		return a.count(b.key, "online", true) > 1 && b.count(a.key, "online", true) > 1
	})
}

func TestAMachineInTheMiddleRelays(t *testing.T) {
	nodes := newNodes(t, 3)
	a, b, middle := nodes[0], nodes[1], nodes[2]
	start(nodes...)
	awaitRoute(a, b, RouteDirect)
	a.cable.cut()
	b.cable.cut()
	awaitRoute(a, b, RouteRelay)
	awaitTalk(a, b)
	until(t, "a message is relayed", func() bool {
		return a.Send(b.key, "op", []byte("text")) == nil && b.count(a.key, "op", "text") > 0
	})
	if via := a.view(b).Via; via != middle.key || middle.count(a.key, "op", "text") > 0 {
		t.Errorf("via %s, which saw %q", via, middle.history())
	}

	announced := a.count(b.key, "online", true)
	b.plugIn()
	awaitRoute(a, b, RouteDirect)
	until(t, "the new route is announced", func() bool { return a.count(b.key, "online", true) > announced })
	b.cable.cut()
	awaitRoute(a, b, RouteRelay)
	middle.Close()
	awaitRoute(a, b, "")
}

func TestAStrangerGetsNothingUntilItIsOnTheRoster(t *testing.T) {
	nodes := newNodes(t, 2)
	a, b := nodes[0], nodes[1]
	both := a.config.Roster
	a.config.Roster = roster.Roster{Members: both.Members[:1]}
	start(a, b)
	a.await("stranger")
	until(t, "the stranger is refused", func() bool { return b.view(a).Failures[a.cable.address] != "" })
	if len(b.history()) > 0 || len(a.Peers()) > 0 {
		t.Errorf("%q, %v", b.history(), a.Peers())
	}
	a.SetRoster(both)
	awaitTalk(a, b)
}

func TestAnotherKeyAtAMembersAddressIsRefused(t *testing.T) {
	nodes := newNodes(t, 3)
	a, b, other := nodes[0], nodes[1], nodes[2]
	start(a, other)
	b.cable.target.Store(int64(other.Port()))
	until(t, "the key is refused", func() bool { return strings.Contains(a.view(b).Failures[b.cable.address], "another node") })
}

func TestARemovedKeyIsCutOffEvenThroughTheMiddle(t *testing.T) {
	nodes := newNodes(t, 3)
	a, middle, lost := nodes[0], nodes[1], nodes[2]
	start(nodes...)
	awaitRoute(a, lost, RouteDirect)
	a.SetRoster(roster.Roster{Members: a.config.Roster.Members[:2], Removed: []roster.Key{lost.key}})
	if a.Online(lost.key) || len(a.Peers()) != 1 {
		t.Error("still a peer")
	}
	a.await(lost.key, "online", false)
	until(t, "it is refused", func() bool { return !lost.Online(a.key) && lost.view(a).Failures[a.cable.address] != "" })
	awaitTalk(lost, middle)
	awaitTalk(a, middle)
	if lost.Online(a.key) || a.count("stranger") > 0 {
		t.Errorf("%+v, %q", lost.view(a), a.history())
	}
}

func TestAMembersBadFramesAreFaults(t *testing.T) {
	a, b := pair(t)
	for data, version := range map[string]bool{"\x02short": false, "\x03from the future": true} {
		a.Mesh.mu.Lock()
		a.find(b.key).active.link.send(b.key, "op", []byte(data))
		a.Mesh.mu.Unlock()
		b.await(a.key, "fault", version)
	}
	awaitTalk(a, b)
}

func TestTheServerAdmitsOnlyTicketsAndTheirSubjects(t *testing.T) {
	h, err := listen("127.0.0.1:0")
	must(t, err)
	defer h.shutdown()
	defer h.listener.Close()
	defer h.admit("ticket", "up", "down")()
	conn, err := nats.Connect("", nats.InProcessServer(h.server), nats.Token("ticket"), nats.NoReconnect(),
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}))
	must(t, err)
	defer conn.Close()
	_, err = conn.SubscribeSync("another")
	if must(t, errors.Join(err, conn.Flush())); conn.LastError() == nil {
		t.Error("another link's subject can be read")
	}
	for _, token := range []string{"", "ticket"} {
		pipe, err := h.server.InProcessConn()
		must(t, err)
		lines := bufio.NewScanner(pipe)
		lines.Scan() // INFO
		_, _ = fmt.Fprintf(pipe, "CONNECT {\"auth_token\":%q}\r\nPING\r\n", token)
		if lines.Scan(); !strings.Contains(lines.Text(), "Authorization Violation") {
			t.Errorf("%q: %s", token, lines.Text())
		}
		_ = pipe.Close()
	}
}

func TestAPortInUse(t *testing.T) {
	n := newNodes(t, 1)[0]
	n.config.Listen = n.cable.address
	if _, err := Start(t.Context(), n.config); !errors.Is(err, ErrPortInUse) {
		t.Error(err)
	}
}

func TestASeenAddressIsTriedAfterARestart(t *testing.T) {
	nodes := newNodes(t, 2)
	a, b := nodes[0], nodes[1]
	a.config.Listen, a.config.SeenFile = "", filepath.Join(t.TempDir(), "seen.json")
	must(t, os.WriteFile(a.config.SeenFile, bytes.Repeat([]byte{0}, 9), 0o600))
	start(a, b)
	awaitTalk(a, b)
	a.Close()
	if LastSeen(a.config.SeenFile)[b.key].IsZero() {
		t.Error("the sighting was not kept")
	}
	a.config.Roster = roster.Roster{Members: []roster.Member{{Key: a.key}, {Key: b.key}}}
	start(a)
	awaitTalk(a, b)
}

// They join one by one and only the newcomer dials: under the race detector, on a busy machine, 380
// handshakes at once all time out.
func TestTwentyMachines(t *testing.T) {
	nodes := newNodes(t, 20)
	members := make([]roster.Member, len(nodes))
	for i, n := range nodes {
		members[i].Key = n.key
	}
	for i, a := range nodes {
		a.config.Roster = roster.Roster{Members: slices.Clone(members)}
		start(a)
		members[i].Addresses = []string{fmt.Sprint("127.0.0.1:", a.Port())}
		for _, b := range nodes[:i] {
			awaitRoute(a, b, RouteDirect)
		}
	}
	for i, a := range nodes {
		for _, b := range nodes[:i] {
			awaitTalk(a, b)
		}
	}
}

func BenchmarkSend30KB(b *testing.B) {
	for _, sender := range []string{"dialler", "listener"} {
		b.Run("from the "+sender, func(b *testing.B) {
			nodes, arrived := newNodes(b, 2), make(chan struct{})
			for _, n := range nodes {
				n.config.OnMessage = func(roster.Key, string, []byte) { arrived <- struct{}{} }
			}
			from, to := nodes[0], nodes[1]
			from.config.Listen = ""
			start(to)
			from.config.Roster = roster.Roster{Members: []roster.Member{{Key: to.key, Addresses: []string{fmt.Sprint("127.0.0.1:", to.Port())}}}}
			start(from)
			awaitTalk(from, to)
			if sender == "listener" {
				from, to = to, from
			}
			for data := make([]byte, 30_000); b.Loop(); <-arrived {
				must(b, from.Send(to.key, "op", data))
			}
		})
	}
}

func TestAMessageWithAPartMissingIsDroppedWhole(t *testing.T) {
	a, b := pair(t)
	a.Mesh.mu.Lock()
	p, whole := a.find(b.key), message{verb: tell, kind: "op", data: []byte("start middle end")}.append(nil)
	for n, part := range [][]byte{append([]byte{firstPart}, whole[:18]...), append([]byte{0}, whole[18:25]...),
		append([]byte{lastPart}, whole[25:]...)} {
		if data := a.seal(p, p.active, streamFrame, &p.session.sent, part); n != 1 {
			p.active.link.send(b.key, "op", data)
		}
	}
	a.Mesh.mu.Unlock()
	must(t, a.Send(b.key, "op", []byte("next")))
	b.await(a.key, "op", "next")
	if b.count(a.key, "op", "start end") > 0 || b.count(a.key, "online", true) < 2 {
		t.Errorf("%q", b.history())
	}
}

func TestAMessageThatOutlastsThePingsKeepsItsLink(t *testing.T) {
	t.Parallel()
	nodes := newNodes(t, 2)
	a, b := nodes[0], nodes[1]
	a.config.Listen = ""
	start(a, b)
	awaitTalk(a, b)
	const bytesASecond = 32_000
	b.cable.perByte.Store(int64(time.Second / bytesASecond))
	text := strings.Repeat("x", int((giveUpAfter+2*tick).Seconds())*bytesASecond)
	must(t, a.Send(b.key, "op", []byte(text)))
	b.await(a.key, "op", text)
	if a.count(b.key, "online", false)+b.count(a.key, "online", false) > 0 {
		t.Error("the link was dropped")
	}
}

// Each restart makes handshakes cross on two direct links and a shared server.
func TestEitherMachineMayRestart(t *testing.T) {
	nodes, s := newNodes(t, 2), plainServer(t, 0, nil)
	nodes[0].config.Shared, nodes[1].config.Shared = s, s
	start(nodes...)
	for n := range 10 {
		awaitTalk(nodes[0], nodes[1])
		nodes[n%2].cancel() // with no goodbye
		nodes[n%2].Close()
		start(nodes[n%2])
	}
	awaitTalk(nodes[0], nodes[1])
}
