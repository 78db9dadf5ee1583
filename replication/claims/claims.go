// Package claims settles which machine acts when several are asked the same thing. The machines of the
// roster are one Raft group, whose log holds named claims that expire.
//
// Each version of the membership is a new group with an empty log, so a lost machine can be removed
// without a quorum. Claims do not carry over: a holder that still wants one claims it again.
package claims

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"cabecao-node/replication/roster"
)

// Kind is the kind of every request that a Group makes, and of those to pass to Handle.
const Kind = "raft"

// These limits keep a snapshot within one message.
const (
	MaxName   = 512 // bytes
	MaxClaims = 1024
)

// ErrNoQuorum means that the group gave no answer. The change may still be made.
var ErrNoQuorum = errors.New("no quorum")

// Network reaches the other members. A *mesh.Mesh is one.
type Network interface {
	// Request returns what the member's Group.Handle does. It fails at once for one that is offline.
	Request(ctx context.Context, to roster.Key, kind string, data []byte) ([]byte, error)
	Online(key roster.Key) bool
}

// Config describes a Group.
type Config struct {
	Dir     string // the group's own: it deletes the stores of other memberships there
	Self    roster.Key
	Network Network
	// OnChange, if set, is called when Leader or Claims has a new answer. It must not block or call Close.
	OnChange func()
}

// Claim is a name that a machine holds.
type Claim struct {
	Name   string
	Holder roster.Key
}

// Group is this machine's part in Raft. It is safe for concurrent use.
type Group struct {
	config Config
	pace   pace
	cancel context.CancelFunc
	done   chan struct{}
	wake   chan struct{}

	mu      sync.Mutex
	members []roster.Key
	replica *replica // nil while there is none for members
}

// Start returns a group with no members. It runs until Close or the end of ctx.
func Start(ctx context.Context, config Config) *Group { return start(ctx, config, paceOf(time.Second)) }

func start(ctx context.Context, config Config, pace pace) *Group {
	g := &Group{config: config, pace: pace, done: make(chan struct{}), wake: make(chan struct{}, 1)}
	ctx, g.cancel = context.WithCancel(ctx)
	go g.run(ctx)
	return g
}

// Close stops the group and waits for it.
func (g *Group) Close() {
	g.cancel()
	<-g.done
}

// SetMembers names every machine, this one included; without it there is no group. It does not block.
func (g *Group) SetMembers(keys []roster.Key) {
	keys = slices.Compact(slices.Sorted(slices.Values(keys)))
	g.mu.Lock()
	defer g.mu.Unlock()
	if !slices.Equal(keys, g.members) {
		g.members, g.replica = keys, nil
		g.poke()
	}
}

func (g *Group) poke() {
	select {
	case g.wake <- struct{}{}:
	default:
	}
}

func (g *Group) current() *replica {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.replica
}

// Handle answers a request of Kind from an authenticated member. It may block for a few seconds.
func (g *Group) Handle(from roster.Key, data []byte) ([]byte, error) {
	r := g.current()
	if r == nil {
		return nil, errOtherGroup
	}
	return r.handle(from, data)
}

// Leader returns the leader, if there is one within reach.
func (g *Group) Leader() (roster.Key, bool) {
	if r := g.current(); r != nil {
		return r.leader()
	}
	return "", false
}

// Claim takes the name for ttl unless another machine holds it, and returns the holder. The holder
// claiming again renews it. It answers within a second, if only with ErrNoQuorum.
func (g *Group) Claim(ctx context.Context, name string, ttl time.Duration) (holder roster.Key, err error) {
	return g.submit(ctx, command{Verb: claim, Name: name, TTL: ttl})
}

// Release gives the name up, if this machine holds it.
func (g *Group) Release(ctx context.Context, name string) error {
	_, err := g.submit(ctx, command{Verb: release, Name: name})
	return err
}

func (g *Group) submit(ctx context.Context, c command) (roster.Key, error) {
	if err := errors.Join(c.check(), ctx.Err()); err != nil {
		return "", err
	}
	r := g.current()
	if r == nil {
		return "", ErrNoQuorum
	}
	holder, err := r.submit(ctx, c)
	switch {
	case err != nil && ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil:
		return "", ErrNoQuorum
	case holder == "" && c.Verb == claim:
		return "", fmt.Errorf("%d names are already claimed", MaxClaims)
	}
	return holder, nil
}

// Claims lists the unexpired claims as known here, by name.
func (g *Group) Claims() []Claim {
	if r := g.current(); r != nil {
		return r.ledger.list()
	}
	return nil
}

// run owns the replica: it replaces it when the membership changes or its store fails, and tends it.
func (g *Group) run(ctx context.Context) {
	defer close(g.done)
	var (
		r      *replica
		leader roster.Key
		claims []Claim
	)
	for {
		if r != nil && (ctx.Err() != nil || r != g.current() || r.store.failed()) {
			g.mu.Lock()
			g.replica = nil
			g.mu.Unlock()
			r.close()
			r = nil
		}
		if ctx.Err() != nil {
			return
		}
		pause := g.pace.retry
		if r == nil {
			r = g.open(ctx)
		}
		if r != nil {
			pause = r.tend()
		}

		nowLeader, _ := g.Leader()
		if nowClaims := g.Claims(); nowLeader != leader || !slices.Equal(nowClaims, claims) {
			if leader, claims = nowLeader, nowClaims; g.config.OnChange != nil {
				g.config.OnChange()
			}
		}
		select {
		case <-ctx.Done():
		case <-g.wake:
		case <-time.After(pause):
		}
	}
}

// open returns nil if this machine is not a member, or if the disk takes no store. Either is no quorum.
func (g *Group) open(ctx context.Context) *replica {
	g.mu.Lock()
	members := g.members
	g.mu.Unlock()
	if !slices.Contains(members, g.config.Self) {
		return nil
	}
	r, err := openReplica(ctx, g, members)
	if err != nil {
		// The first attempt has deleted a damaged store.
		if r, err = openReplica(ctx, g, members); err != nil {
			return nil
		}
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if slices.Equal(members, g.members) {
		g.replica = r
	}
	return r
}
