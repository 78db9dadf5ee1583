package claims

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"

	"cabecao-node/replication/mesh"
	"cabecao-node/replication/roster"
)

func TestTheFirstClaimWinsUntilItIsReleased(t *testing.T) {
	w := newWorld(t, 3)
	for i, first := range w.machines {
		second := w.machines[(i+1)%3]
		if a, b := first.claim("x", time.Hour), second.claim("x", time.Hour); a != first.key || b != first.key {
			t.Fatalf("%s claimed first, but the holders are %s and %s", first.key, a, b)
		}
		second.release("x")
		for _, m := range w.machines {
			m.awaitClaims(fmt.Sprintf("[{x %s}]", first.key))
		}
		first.release("x")
	}
	for _, m := range w.machines {
		<-m.changes
		m.awaitClaims("[]")
	}
}

func TestAClaimExpiresUnlessRenewed(t *testing.T) {
	w := newWorld(t, 2)
	a, b := w.machines[0], w.machines[1]
	a.claim("renewed", 200*time.Millisecond)
	a.claim("renewed", time.Hour)
	a.claim("brief", 200*time.Millisecond)
	until(t, "the claim expires", func() bool { return b.claim("brief", time.Hour) == b.key })
	a.awaitClaims("[{brief m1} {renewed m0}]")

	b.claim("brief", time.Millisecond)
	until(t, "the log records the expiry", func() bool {
		l := a.group().current().ledger
		return len(l.list()) == 1 && len(l.expired()) == 0
	})
}

func TestClaimsOutliveALeaderAndNeedAQuorum(t *testing.T) {
	w := newWorld(t, 3)
	old := awaitLeader(w.machines...)
	old.claim("x", time.Hour)
	old.moveTo(1)
	rest := slices.DeleteFunc(slices.Clone(w.machines), func(m *machine) bool { return m == old })
	if holder := awaitLeader(rest...).claim("x", time.Hour); holder != old.key {
		t.Errorf("the holder is %s", holder)
	}
	if _, found := old.group().Leader(); found {
		t.Error("a machine on its own has a leader")
	}
	if _, err := old.group().Claim(t.Context(), "y", time.Hour); !errors.Is(err, ErrNoQuorum) {
		t.Error(err)
	}
	old.moveTo(0)
	awaitLeader(w.machines...)
}

func TestAMachineIsRemovedWithoutAQuorum(t *testing.T) {
	w := newWorld(t, 2)
	a, lost := w.machines[0], w.machines[1]
	lost.claim("x", time.Hour)
	a.group().SetMembers(keysOf(a))
	if holder := a.claim("x", time.Hour); holder != a.key {
		t.Errorf("the holder is %s", holder)
	}
	if stores, _ := os.ReadDir(a.dir); len(stores) != 1 {
		t.Errorf("stores: %v", stores)
	}
	until(t, "the other has no leader", func() bool {
		_, found := lost.group().Leader()
		return !found
	})
}

func files(dir string) (listing string) {
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			listing += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return nil
	})
	return listing
}

func TestAnIdleGroupStopsWriting(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 2)
	a := w.machines[0]
	a.claim("x", time.Hour)
	for side := range 2 {
		a.moveTo(side)
		last, since := "", time.Now()
		until(t, "the store is left alone for longer than any of Raft's timers", func() bool {
			if now := files(a.dir); now != last {
				last, since = now, time.Now()
			}
			return time.Since(since) > 4*a.group().pace.calm
		})
	}
}

func TestSnapshotsShortenTheLogAndBringAMachineUpToDate(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 3)
	a, b, late := w.machines[0], w.machines[1], w.machines[2]
	late.moveTo(1)
	b.claim("kept", time.Hour)
	for range 200 {
		a.claim("busy", time.Hour)
	}
	for _, m := range []*machine{a, b} {
		until(t, "the log is shortened", func() bool {
			first, _ := m.group().current().store.disk.FirstIndex()
			return first > 64
		})
	}
	late.moveTo(0)
	late.awaitClaims("[{busy m0} {kept m1}]")
	for _, m := range w.machines {
		m.stop()
	}
	for _, m := range w.machines {
		m.start()
	}
	late.claim("new", time.Hour)
	a.awaitClaims("[{busy m0} {kept m1} {new m2}]")
}

func TestADamagedStoreIsRebuilt(t *testing.T) {
	t.Parallel()
	noise := rand.NewChaCha8([32]byte{})
	for name, damage := range map[string]func(db []byte) []byte{
		"junk":           func([]byte) []byte { return []byte("junk") },
		"cut short":      func(db []byte) []byte { return db[:2*os.Getpagesize()] },
		"zeroed pages":   func(db []byte) []byte { clear(db[2*os.Getpagesize():]); return db },
		"random pages":   func(db []byte) []byte { _, _ = noise.Read(db[2*os.Getpagesize():]); return db },
		"a changed name": func(db []byte) []byte { return bytes.ReplaceAll(db, []byte("precious"), []byte("spurious")) },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, 2)
			a := w.machines[0]
			a.claim("precious", time.Hour)
			path := filepath.Join(a.group().current().store.dir, "raft.db")
			a.stop()
			db, err := os.ReadFile(path)
			must(t, errors.Join(err, os.WriteFile(path, damage(db), 0o600)))
			a.start()
			a.claim("after", time.Hour)
			a.awaitClaims("[{after m0} {precious m0}]")
		})
	}
}

func TestAStoreThatFailsInUseIsRebuilt(t *testing.T) {
	a := newWorld(t, 1).machines[0]
	a.claim("x", time.Hour)
	must(t, a.group().current().store.disk.Close())
	if _, err := a.group().Claim(t.Context(), "unwritten", time.Hour); !errors.Is(err, ErrNoQuorum) {
		t.Errorf("a claim that was not stored: %v", err)
	}
	a.claim("y", time.Hour)
	a.awaitClaims("[{y m0}]")
}

func TestBadInputIsRefused(t *testing.T) {
	w := newWorld(t, 2)
	a, b := w.machines[0], w.machines[1]
	awaitLeader(a, b)
	for name, ttl := range map[string]time.Duration{"": time.Hour, strings.Repeat("x", MaxName+1): time.Hour, "x": 0} {
		if _, err := a.group().Claim(t.Context(), name, ttl); err == nil || errors.Is(err, ErrNoQuorum) {
			t.Errorf("%.9q for %v: %v", name, ttl, err)
		}
	}
	id, from := a.group().current().id, raft.RPCHeader{ProtocolVersion: 3, ID: []byte(b.key)}
	for n, data := range [][]byte{
		nil, {2}, {1, 0xc1}, encode(request{Group: id}),
		encode(request{Group: "other", PreVote: &raft.RequestPreVoteRequest{RPCHeader: from}}),
		encode(request{Group: id, Vote: &raft.RequestVoteRequest{RPCHeader: raft.RPCHeader{ID: []byte(a.key)}}}),
		encode(request{Group: id, Command: &command{Verb: expire, Name: "x"}}),
		encode(request{Group: id, Append: &raft.AppendEntriesRequest{RPCHeader: from, PrevLogEntry: 1, Entries: []*raft.Log{{Index: 2, Type: 99}}}}),
		encode(request{Group: id, Install: &raft.InstallSnapshotRequest{RPCHeader: from, Configuration: []byte{0xc1}}}),
	} {
		if _, err := a.group().Handle(b.key, data); err == nil {
			t.Errorf("request %d was accepted", n)
		}
	}
}

func TestAFullLedgerFitsInOneMessage(t *testing.T) {
	l, holder := newLedger(func() {}), roster.NewIdentity().Key()
	for n := range MaxClaims + 1 {
		l.Apply(&raft.Log{Index: 1<<40 + uint64(n), Data: encode(command{Verb: claim, Name: fmt.Sprintf("%0*d", MaxName, n), TTL: time.Hour, Holder: holder})})
	}
	taken, _ := l.Snapshot()
	if size := len(taken.(snapshot)); len(l.list()) != MaxClaims || size > mesh.MaxPayload-32<<10 {
		t.Errorf("%d claims in %d bytes", len(l.list()), size)
	}
}

func TestOverTheRealMesh(t *testing.T) {
	t.Parallel()
	var (
		groups []*Group
		meshes []*mesh.Mesh
		keys   []roster.Key
		all    roster.Roster
	)
	for range 3 {
		id, network := roster.NewIdentity(), new(struct{ Network })
		g := Start(t.Context(), Config{Dir: t.TempDir(), Self: id.Key(), Network: network})
		t.Cleanup(g.Close)
		m, err := mesh.Start(t.Context(), mesh.Config{Identity: id, Brain: "brain", Listen: "127.0.0.1:0",
			OnRequest: func(from roster.Key, _ string, data []byte) ([]byte, error) { return g.Handle(from, data) }})
		must(t, err)
		t.Cleanup(m.Close)
		network.Network = m
		groups, meshes, keys = append(groups, g), append(meshes, m), append(keys, id.Key())
		all.Members = append(all.Members, roster.Member{Key: id.Key(), Addresses: []string{fmt.Sprint("127.0.0.1:", m.Port())}})
	}
	for i := range groups {
		meshes[i].SetRoster(all)
		groups[i].SetMembers(keys)
	}
	heldByFirst := func(g *Group) {
		until(t, "the first machine holds the claim", func() bool {
			holder, _ := g.Claim(t.Context(), "x", time.Hour)
			return holder == keys[0]
		})
	}
	heldByFirst(groups[0])
	leader, _ := groups[0].Leader()
	gone := max(slices.Index(keys, leader), 0)
	meshes[gone].Close()
	heldByFirst(groups[(gone+1)%3])
}
