package claims

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"cabecao-node/replication/roster"
)

type verb uint8

const (
	claim verb = iota + 1
	release
	expire
)

// command is one entry of the log.
type command struct {
	Verb verb
	Name string
	TTL  time.Duration

	// The leader fills these in.
	ID      uint64
	Holder  roster.Key
	Expired []uint64 // grants that have run out on its stopwatch, by Index
}

func (c command) check() error {
	switch {
	case c.Name == "" || len(c.Name) > MaxName:
		return fmt.Errorf("a claim's name has 1 to %d bytes", MaxName)
	case c.Verb != release && (c.Verb != claim || c.TTL <= 0):
		return fmt.Errorf("the claim %q needs a time to live", c.Name)
	}
	return nil
}

// grant is a claim in force.
type grant struct {
	Holder roster.Key
	TTL    time.Duration
	Index  uint64 // of the entry that made or last renewed it

	// Each machine times a grant from when it learnt of it, which can only make it last longer.
	learnt time.Time
}

func (g grant) expired() bool { return time.Since(g.learnt) >= g.TTL }

// ledger is Raft's state machine. No clock decides what an entry does: a grant ends when an entry says so.
type ledger struct {
	changed func()

	mu      sync.Mutex
	grants  map[string]grant
	applied uint64
	waiting map[uint64]chan roster.Key // by command ID
}

func newLedger(changed func()) *ledger {
	return &ledger{changed: changed, grants: map[string]grant{}, waiting: map[uint64]chan roster.Key{}}
}

// Apply implements raft.FSM.
func (l *ledger) Apply(entry *raft.Log) any {
	var c command
	if decode(entry.Data, &c) != nil {
		return nil
	}
	defer l.changed()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.applied = entry.Index
	maps.DeleteFunc(l.grants, func(_ string, g grant) bool { return slices.Contains(c.Expired, g.Index) })
	held, taken := l.grants[c.Name]
	ours := taken && held.Holder == c.Holder
	switch {
	case c.Verb == claim && (ours || !taken && len(l.grants) < MaxClaims):
		l.grants[c.Name] = grant{Holder: c.Holder, TTL: c.TTL, Index: entry.Index, learnt: time.Now()}
	case c.Verb == release && ours:
		delete(l.grants, c.Name)
	}
	select {
	case l.waiting[c.ID] <- l.grants[c.Name].Holder:
	default:
	}
	return nil
}

// await yields who holds the command's name once it is applied. Raft's own futures cannot be given up
// on, and some never end when it shuts down.
func (l *ledger) await(id uint64) (holder <-chan roster.Key, forget func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.waiting[id] = make(chan roster.Key, 1)
	return l.waiting[id], func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.waiting, id)
	}
}

func (l *ledger) lastApplied() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.applied
}

func (l *ledger) expired() (indexes []uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, g := range l.grants {
		if g.expired() {
			indexes = append(indexes, g.Index)
		}
	}
	return indexes
}

func (l *ledger) list() (claims []Claim) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, g := range l.grants {
		if !g.expired() {
			claims = append(claims, Claim{name, g.Holder})
		}
	}
	slices.SortFunc(claims, func(a, b Claim) int { return cmp.Compare(a.Name, b.Name) })
	return claims
}

// Snapshot implements raft.FSM.
func (l *ledger) Snapshot() (raft.FSMSnapshot, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return snapshot(encode(l.grants)), nil
}

// Restore implements raft.FSM.
func (l *ledger) Restore(from io.ReadCloser) error {
	data, err := io.ReadAll(from)
	if err != nil {
		return err
	}
	var stored map[string]grant
	if err := decode(data, &stored); err != nil {
		return err
	}
	defer l.changed()
	l.mu.Lock()
	defer l.mu.Unlock()
	clear(l.grants)
	for name, g := range stored {
		g.learnt = time.Now()
		l.grants[name] = g
	}
	return nil
}

type snapshot []byte

// Persist implements raft.FSMSnapshot. Raft closes the sink, or cancels it after an error.
func (s snapshot) Persist(sink raft.SnapshotSink) error {
	_, err := sink.Write(s)
	return err
}

// Release implements raft.FSMSnapshot.
func (snapshot) Release() {}
