package node

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
	"cabecao-node/replication"
	"cabecao-node/replication/claims"
	"cabecao-node/replication/mesh"
	"cabecao-node/replication/roster"
)

// network is a live node's connections. A machine that was never enrolled has no mesh, and one that only
// runs a command has no Raft.
type network struct {
	identity *roster.Identity
	mesh     *mesh.Mesh
	claims   atomic.Pointer[claims.Group]
	packs    replication.Packs
	listen   string
	wanted   chan struct{}

	// These belong to the loop.
	roster  roster.Roster
	digest  string
	removed []roster.Key
	asked   map[roster.Key]string // each peer's digest that the remote was last asked about
	syncs   int
}

func (net *network) close() {
	if group := net.claims.Load(); group != nil {
		group.Close()
	}
	if net.mesh != nil {
		net.mesh.Close()
	}
}

func (net *network) wantRoster() {
	select {
	case net.wanted <- struct{}{}:
	default:
	}
}

// identity returns this node's key, or nil if it has none and none is to be made.
func (n *Node) identity(create bool) (*roster.Identity, error) {
	if _, err := os.Stat(n.file("key")); err != nil && !create {
		return nil, nil
	}
	identity, err := roster.LoadIdentity(n.file("key"))
	if err != nil {
		return nil, refusal.New(refusal.BadState, "%v", err).Try("Run `cabecao-node machines join` to enrol this machine under a new key.")
	}
	return identity, nil
}

// goLive connects, and lets the engine take steps. Only `run` listens and enrols.
func (n *Node) goLive() error {
	identity, err := n.identity(n.running)
	if err != nil {
		return err
	}
	if err := n.tree.MarkWhatLeft(n.ctx); err != nil {
		return err
	}
	known := n.book.Roster()
	n.net = &network{identity: identity, wanted: make(chan struct{}, 1), asked: map[roster.Key]string{}, roster: known,
		packs: replication.Packs{Git: n.tree.Git, Sizer: n.tree, May: n.isPublished}}
	if identity != nil {
		if err := n.do(func(e *engine.Engine) error { e.Self = identity.Key(); return n.connect() }); err != nil {
			return err
		}
	}
	if n.running {
		n.net.claims.Store(claims.Start(n.ctx, claims.Config{Dir: n.file("raft"), Self: identity.Key(), Network: n.net.mesh}))
		if err := n.enrol(); err != nil {
			return err
		}
	}
	n.net.wantRoster()
	n.workers.Go(n.exchangeRoster)
	n.workers.Go(func() {
		for {
			select {
			case <-n.ctx.Done():
				return
			case <-n.book.Changed():
				n.post(func() { n.takeRoster(len(known.Members) > 0 || n.net.syncs > 0) })
			}
		}
	})
	return n.do(func(*engine.Engine) error { n.takeRoster(false); n.live = true; return nil })
}

func (n *Node) isPublished(commit object.Hash) bool {
	var published bool
	_ = n.do(func(e *engine.Engine) error { published = e.MaySend(commit); return nil })
	return published
}

// connect starts the mesh, on the port that this clone chose once unless it is told where to listen.
func (n *Node) connect() error {
	roots, err := n.tree.RevList("--max-parents=0", n.tree.BranchRef())
	if err != nil || len(roots) == 0 {
		return refusal.New(refusal.NotABrain, "the branch %q has no commit", n.tree.Synced).Try("Commit .cabecao.json first, or name another branch with --branch.")
	}
	config := mesh.Config{Identity: n.net.identity, Brain: roots[len(roots)-1].String()[:16], Shared: n.options.Shared, Roster: n.net.roster,
		SeenFile: n.file("seen.json"), Log: n.options.Log, OnMessage: n.heard, OnRequest: n.requested, OnStranger: n.net.wantRoster,
		OnPeer:  func(key roster.Key, online bool) { n.post(func() { n.member(key); n.engine.Online(key, online) }) },
		OnFault: n.fault}
	if n.running {
		config.Listen = cmp.Or(n.options.Listen, ":"+strconv.Itoa(n.saved.Port))
	}
	n.net.mesh, err = mesh.Start(n.ctx, config)
	if errors.Is(err, mesh.ErrPortInUse) && n.options.Listen == "" {
		config.Listen = ":0"
		n.net.mesh, err = mesh.Start(n.ctx, config)
	}
	if errors.Is(err, mesh.ErrPortInUse) {
		return refusal.New(refusal.PortInUse, "cannot listen on %s: the port is in use", config.Listen).Try("Stop what uses it, or give --listen another port.")
	} else if err != nil {
		return refusal.New(refusal.InvalidArgument, "%v", err).Try("Check --listen and the --nats options.")
	}
	if n.net.listen = config.Listen; n.running && n.options.Listen == "" {
		n.saved.Port = n.net.mesh.Port()
		return n.save(n.saved)
	}
	return nil
}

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
	return n.book.Enrol(n.net.identity, roster.Member{Machine: n.Machine, Branch: branch, Version: Version, Addresses: addresses})
}

// member makes sure that the engine knows of a key that the mesh does.
func (n *Node) member(key roster.Key) {
	if _, known := n.net.roster.Member(key); !known {
		n.takeRoster(true)
	}
}

func (n *Node) takeRoster(announce bool) {
	net, now := n.net, n.book.Roster()
	var keys []roster.Key
	for _, member := range now.Members {
		keys = append(keys, member.Key)
		if _, known := net.roster.Member(member.Key); !known && announce && member.Key != n.engine.Self {
			n.tell(engine.Event{Kind: engine.EventEnrolled, Time: time.Now(), Machine: member.Machine, Changes: []string{"key " + member.Key.Short()}})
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
	if n.book.Pending() {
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
		err := n.remote.SyncRoster(n.ctx, n.book)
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

func (n *Node) heard(from roster.Key, kind string, data []byte) {
	if !slices.Contains([]string{replication.KindOp, replication.KindUndo, replication.KindState}, kind) {
		return // a kind from a later release, which says in its events all that matters
	}
	event, err := replication.DecodeEvent(data)
	if err != nil {
		n.fault(from, err)
		return
	}
	n.post(func() {
		n.member(from)
		if _, member := n.net.roster.Member(from); !member {
			return
		}
		if event.Roster != n.net.digest && event.Roster != n.net.asked[from] {
			// Only the remote adds machines, but a removal is believed from anyone who is trusted.
			if err := n.book.Remove(event.Removed...); err != nil {
				n.engine.Fault(from, err)
			}
			n.net.asked[from] = event.Roster
			n.net.wantRoster()
		}
		n.engine.Heard(from, event)
	})
}

func (n *Node) fault(from roster.Key, err error) {
	if errors.Is(err, mesh.ErrVersion) {
		err = replication.ErrVersion
	}
	n.post(func() { n.engine.Fault(from, err) })
}

func (n *Node) requested(from roster.Key, kind string, data []byte) ([]byte, error) {
	if kind == replication.KindPack {
		return n.net.packs.Serve(n.ctx, from, data)
	}
	if group := n.net.claims.Load(); group != nil && kind == claims.Kind {
		return group.Handle(from, data)
	}
	return nil, fmt.Errorf("no answer to requests of kind %.20q", kind)
}
