package claims

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"cabecao-node/internal/testbed/expect"
	"cabecao-node/replication/roster"
)

func TestMain(m *testing.M) { expect.NoLeaks(m) }

var must, until = expect.NoError, expect.Until

// world is machines that reach those on their own side of a partition.
type world struct {
	t        *testing.T
	machines []*machine

	mu      sync.Mutex
	running map[roster.Key]*Group
	side    map[roster.Key]int
	unaware bool // machines on the other side still seem online
}

type machine struct {
	*world
	key     roster.Key
	dir     string
	changes chan struct{}
}

// storeDir is removed as far as it can be: on Windows a damaged store stays until the process ends.
func storeDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "claims-") //nolint:usetesting // t.TempDir fails the test if a file stays.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func newWorld(t *testing.T, count int) *world {
	w := &world{t: t, running: map[roster.Key]*Group{}, side: map[roster.Key]int{}}
	for n := range count {
		w.machines = append(w.machines, &machine{w, roster.Key(fmt.Sprint("m", n)), storeDir(t), make(chan struct{}, 1)})
	}
	for _, m := range w.machines {
		m.start()
	}
	return w
}

func keysOf(machines ...*machine) (keys []roster.Key) {
	for _, m := range machines {
		keys = append(keys, m.key)
	}
	return keys
}

func (m *machine) start() {
	quick := paceOf(100 * time.Millisecond)
	quick.answer = 500 * time.Millisecond
	g := start(m.t.Context(), Config{Dir: m.dir, Self: m.key, Network: m, OnChange: func() {
		select {
		case m.changes <- struct{}{}:
		default:
		}
	}}, quick)
	m.t.Cleanup(g.Close)
	m.mu.Lock()
	m.running[m.key] = g
	m.mu.Unlock()
	g.SetMembers(keysOf(m.machines...))
}

func (m *machine) group() *Group {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.running[m.key]
}

func (m *machine) stop() { m.group().Close() }

func (m *machine) moveTo(side int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.side[m.key] = side
}

func (m *machine) reach(key roster.Key) *Group {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.side[key] != m.side[m.key] {
		return nil
	}
	return m.running[key]
}

func (m *machine) Online(key roster.Key) bool {
	reachable := m.reach(key) != nil
	m.mu.Lock()
	defer m.mu.Unlock()
	return reachable || m.unaware
}

func (m *machine) Request(_ context.Context, to roster.Key, _ string, data []byte) ([]byte, error) {
	if g := m.reach(to); g != nil {
		if reply, err := g.Handle(m.key, data); m.reach(to) != nil {
			return reply, err
		}
	}
	return nil, errors.New("offline")
}

// awaitLeader returns the one of these machines that all of them follow.
func awaitLeader(machines ...*machine) (leader *machine) {
	machines[0].t.Helper()
	until(machines[0].t, "a leader is agreed", func() bool {
		first, _ := machines[0].group().Leader()
		leader = nil
		for _, m := range machines {
			if key, _ := m.group().Leader(); key != first {
				return false
			}
			if m.key == first {
				leader = m
			}
		}
		return leader != nil
	})
	return leader
}

// claim asks until there is an answer.
func (m *machine) claim(name string, ttl time.Duration) (holder roster.Key) {
	m.t.Helper()
	until(m.t, "a claim is answered", func() bool {
		var err error
		holder, err = m.group().Claim(m.t.Context(), name, ttl)
		return err == nil
	})
	return holder
}

func (m *machine) release(name string) {
	m.t.Helper()
	until(m.t, "a release is answered", func() bool { return m.group().Release(m.t.Context(), name) == nil })
}

func (m *machine) awaitClaims(want string) {
	m.t.Helper()
	until(m.t, fmt.Sprint(m.key, " lists ", want), func() bool { return fmt.Sprint(m.group().Claims()) == want })
}
