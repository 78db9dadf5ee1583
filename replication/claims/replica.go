package claims

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"cabecao-node/replication/roster"
)

// pace is the group's timers.
//
// Raft sends heartbeats at a tenth to a fifth of its timeout, so one timeout cannot be both cheap when
// idle and quick to elect. It is calm, but drops to the lease while a quorum is online without a leader.
type pace struct {
	calm, lease time.Duration
	silence     time.Duration // after which a follower no longer counts on its leader
	tick        time.Duration
	answer      time.Duration // for a claim
	call        time.Duration // for one of Raft's own requests
	retry       time.Duration // after a store could not be made
}

func paceOf(second time.Duration) pace {
	return pace{calm: 11 * second, lease: 3 * second, silence: 4 * second, tick: second,
		answer: second * 9 / 10, call: 3 * second, retry: 60 * second}
}

// replica is this machine in the Raft group of one membership.
type replica struct {
	id      string
	self    roster.Key
	members []roster.Key
	network Network
	pace    pace
	ctx     context.Context
	cancel  context.CancelFunc

	store    *store
	ledger   *ledger
	incoming chan raft.RPC
	raft     *raft.Raft

	// Only tend uses these.
	hurrying  bool
	announced [2]uint64 // the term and the applied index that followers were last brought up to
	swept     time.Time
}

// openReplica deletes a store that it cannot use.
func openReplica(ctx context.Context, g *Group, members []roster.Key) (*replica, error) {
	sum := sha256.Sum256(fmt.Append(nil, formatVersion, members))
	r := &replica{id: fmt.Sprintf("%x", sum[:12]), self: g.config.Self, members: members, network: g.config.Network,
		pace: g.pace, ledger: newLedger(g.poke), incoming: make(chan raft.RPC)}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.store = newStore(g.config.Dir, r.id, func() {
		r.cancel()
		g.poke()
	})
	if !r.store.guard(r.start) {
		r.close()
		return nil, errStore
	}
	r.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if _, ok := o.Data.(raft.LeaderObservation); ok {
			g.poke()
		}
		return false
	}))
	return r, nil
}

func (r *replica) start() error {
	if err := r.store.open(); err != nil {
		return err
	}
	config := raft.DefaultConfig()
	config.LocalID, config.Logger, config.NoLegacyTelemetry = raft.ServerID(r.self), hclog.NewNullLogger(), true
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = r.pace.calm, r.pace.calm, r.pace.lease
	config.CommitTimeout = r.pace.calm / 2
	config.SnapshotInterval, config.SnapshotThreshold, config.TrailingLogs = 2*r.pace.calm, 128, 32

	var voters raft.Configuration
	for _, key := range r.members {
		voters.Servers = append(voters.Servers, raft.Server{ID: raft.ServerID(key), Address: raft.ServerAddress(key)})
	}
	// Every member writes the same first entry, so none has to be the founder.
	err := raft.BootstrapCluster(config, r.store, r.store, r.store.snapshots, transport{r}, voters)
	if err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	if r.raft, err = raft.NewRaft(config, r.ledger, r.store, r.store, r.store.snapshots, transport{r}); err != nil {
		return err
	}
	if !slices.Equal(r.raft.GetConfiguration().Configuration().Servers, voters.Servers) {
		return errStore
	}
	return nil
}

func (r *replica) close() {
	r.cancel()
	if r.raft != nil {
		_ = r.raft.Shutdown().Error()
	}
	r.store.close()
}

func (r *replica) quorumOnline() bool {
	online := 0
	for _, key := range r.members {
		if key == r.self || r.network.Online(key) {
			online++
		}
	}
	return 2*online > len(r.members)
}

// leader goes by the network as well as by Raft, which is slower to notice a loss.
func (r *replica) leader() (roster.Key, bool) {
	_, id := r.raft.LeaderWithID()
	key := roster.Key(id)
	switch {
	case key == "" || r.ctx.Err() != nil:
	case key == r.self && r.quorumOnline(),
		key != r.self && r.network.Online(key) && time.Since(r.raft.LastContact()) < r.pace.silence:
		return key, true
	}
	return "", false
}

// tend does what Raft's timers are too calm for, and returns when to do so again.
func (r *replica) tend() time.Duration {
	leader, found := r.leader()
	if !found && r.quorumOnline() {
		// A follower looks at its leader's silence whenever its timeout is lowered.
		r.setTimeouts(r.pace.lease+1, r.pace.lease+1)
		r.setTimeouts(r.pace.lease, r.pace.lease+1)
		r.hurrying = true
		return r.pace.tick/10 + rand.N(r.pace.tick/3) // at random, so that votes are seldom split
	}
	if r.hurrying {
		r.setTimeouts(r.pace.calm, r.pace.calm)
		r.hurrying = false
	}
	if leader == r.self {
		// Followers learn that an entry is committed from the next one.
		if now := [2]uint64{r.raft.CurrentTerm(), r.ledger.lastApplied()}; now != r.announced {
			r.announced = now
			r.raft.Barrier(r.pace.answer)
		}
		// Unless the log says that a claim has expired, a restart would give it a new life.
		if expired := r.ledger.expired(); len(expired) > 0 && time.Since(r.swept) >= r.pace.tick {
			r.swept = time.Now()
			r.raft.Apply(encode(command{Verb: expire, Expired: expired}), r.pace.answer)
		}
	}
	if found {
		return 2 * r.pace.tick // no election could start sooner than the lease anyway
	}
	return r.pace.tick
}

func (r *replica) setTimeouts(heartbeat, election time.Duration) {
	config := r.raft.ReloadableConfig()
	config.HeartbeatTimeout, config.ElectionTimeout = heartbeat, election
	_ = r.raft.ReloadConfig(config) // valid, since neither is below the lease
}

// submit has the leader carry out this machine's command, and returns who then holds the name.
func (r *replica) submit(ctx context.Context, c command) (holder roster.Key, err error) {
	leader, found := r.leader()
	if !found {
		return "", ErrNoQuorum
	}
	if leader == r.self {
		return r.propose(ctx, r.self, c)
	}
	ctx, cancel := context.WithTimeout(ctx, r.pace.answer)
	defer cancel()
	err = r.request(ctx, leader, request{Command: &c}, &holder)
	return holder, err
}

func (r *replica) propose(ctx context.Context, from roster.Key, c command) (roster.Key, error) {
	if r.raft.State() != raft.Leader {
		return "", ErrNoQuorum
	}
	ctx, cancel := context.WithTimeout(ctx, r.pace.answer)
	defer cancel()
	c.ID, c.Holder, c.Expired = rand.Uint64(), from, r.ledger.expired()
	applied, forget := r.ledger.await(c.ID)
	defer forget()
	r.raft.Apply(encode(c), r.pace.answer)
	select {
	case holder := <-applied:
		if r.ctx.Err() == nil { // or the store may not have taken it
			return holder, nil
		}
	case <-ctx.Done():
	case <-r.ctx.Done():
	}
	return "", ErrNoQuorum
}
