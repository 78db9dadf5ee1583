package node

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"strconv"
	"time"

	"golang.org/x/time/rate"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
	"cabecao-node/replication"
	"cabecao-node/replication/mesh"
	"cabecao-node/replication/roster"
)

// identity returns this node's key, or nil if it has none and none is to be made.
func (n *Node) identity(create bool) (*roster.Identity, error) {
	if _, err := os.Stat(n.File("key")); err != nil && !create {
		return nil, nil
	}
	identity, err := roster.LoadIdentity(n.File("key"))
	if err != nil {
		return nil, refusal.New(refusal.BadState, "%v", err).
			Try("Run `cabecao-node machines join` to enrol this machine under a new key.")
	}
	return identity, nil
}

// Key is the key that a live node talks with, or nothing if it was never enrolled.
func (n *Node) Key() roster.Key {
	if n.net.identity == nil {
		return ""
	}
	return n.net.identity.Key()
}

// NewKey gives this machine a new key. A running node starts again under it.
func (n *Node) NewKey() (roster.Key, error) {
	if err := os.Remove(n.File("key")); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	identity, err := n.identity(true)
	if err != nil {
		return "", err
	}
	if n.running {
		n.stop(errRestart)
	}
	return identity.Key(), nil
}

// NameOf names the machine with that key.
func (n *Node) NameOf(key roster.Key) string {
	if member, ok := n.roster.Roster().Member(key); ok {
		return member.Machine
	}
	return key.Short()
}

// RosterSyncs counts a live node's tries at exchanging the roster with the remote. It is for the loop.
func (n *Node) RosterSyncs() int { return n.net.syncs }

// enrol puts this machine on the roster with its addresses as they are now.
func (n *Node) enrol() error {
	addresses := mesh.Advertised(n.net.listen, n.net.mesh.Port())
	if len(n.options.Advertise) > 0 {
		addresses = nil
	}
	for _, address := range n.options.Advertise {
		if _, _, err := net.SplitHostPort(address); err != nil {
			address = net.JoinHostPort(address, strconv.Itoa(n.net.mesh.Port()))
		}
		if err := roster.CheckAddress(address); err != nil {
			return refusal.New(refusal.InvalidArgument, "--advertise: %v", err).Try("Give HOST or HOST:PORT.")
		}
		addresses = append(addresses, address)
	}
	settings, err := n.tree.Settings()
	if err != nil {
		return err
	}
	_, branch := settings.Upstream(n.tree.Synced)
	return n.roster.Enrol(n.net.identity, roster.Member{Machine: n.Machine, Branch: branch, Version: Version,
		Addresses: addresses})
}

// member makes sure that the engine knows of a key that the mesh does.
func (n *Node) member(key roster.Key) {
	if _, known := n.net.roster.Member(key); !known {
		n.takeRoster(true)
	}
}

func (n *Node) takeRoster(announce bool) {
	net, now := n.net, n.roster.Roster()
	var keys []roster.Key
	for _, member := range now.Members {
		keys = append(keys, member.Key)
		if _, known := net.roster.Member(member.Key); !known && announce && member.Key != n.engine.Self {
			n.tell(engine.Event{Kind: engine.EventEnrolled, Time: time.Now(), Machine: member.Machine,
				Changes: []string{"key " + member.Key.Short()}})
		}
	}
	net.roster, net.digest, net.removed = now, now.Digest(), now.Removed
	n.engine.SetRoster(now)
	n.engine.Resend()
	if net.mesh != nil {
		net.mesh.SetRoster(now)
	}
	if group := net.claims.Load(); group != nil {
		group.SetMembers(keys)
	}
	if n.roster.Pending() {
		net.wantRoster()
	}
}

// exchangeRoster syncs the roster with the remote when asked to, but not so often that a stranger who
// keeps knocking could wear the remote out.
func (n *Node) exchangeRoster() {
	limit := rate.NewLimiter(rate.Every(4*time.Second), 12)
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-n.net.wanted:
		}
		if limit.Wait(n.ctx) != nil {
			return
		}
		err := n.remote.SyncRoster(n.ctx, n.roster)
		if n.roster.Copied() {
			n.options.Log.Warn("this machine is a copy of another, and enrols under a key of its own")
			if _, err := n.NewKey(); err != nil {
				n.stop(err)
			}
			return
		}
		if errors.Is(err, replication.ErrMoved) {
			n.net.wantRoster()
		}
		n.post(func() {
			n.net.syncs++
			reason := ""
			if denied, ok := errors.AsType[*replication.DeniedError](err); ok {
				reason = denied.Reason
			}
			n.engine.RosterDenied(reason)
			if !errors.Is(err, roster.ErrVersion) && !errors.Is(err, roster.ErrTooLarge) {
				err = nil
			}
			n.engine.Report(problem.BadRoster, err)
		})
	}
}
