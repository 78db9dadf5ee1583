package node

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"

	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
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
	wanted   wait.Signal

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

func (net *network) wantRoster() { net.wanted.Raise() }

// goLive connects, and lets the engine take steps. Only `run` listens and enrols.
func (n *Node) goLive() error {
	identity, err := n.identity(n.running)
	if err != nil {
		return err
	}
	if err := n.tree.MarkWhatLeft(n.ctx); err != nil {
		return err
	}
	known := n.roster.Roster()
	n.net = &network{identity: identity, wanted: wait.NewSignal(), asked: map[roster.Key]string{}, roster: known,
		packs: replication.Packs{Git: n.tree.Git, Sizer: n.tree, May: n.isPublished}}
	if identity != nil {
		if err := n.Do(func(e *engine.Engine) error { e.Self = identity.Key(); return n.connect() }); err != nil {
			return err
		}
	}
	if n.running {
		n.net.claims.Store(claims.Start(n.ctx, claims.Config{Dir: n.File("raft"), Self: identity.Key(),
			Network: n.net.mesh}))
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
			case <-n.roster.Changed():
				n.post(func() { n.takeRoster(len(known.Members) > 0 || n.net.syncs > 0) })
			}
		}
	})
	return n.Do(func(*engine.Engine) error { n.takeRoster(false); n.live = true; return nil })
}

func (n *Node) isPublished(commit object.Hash) bool {
	var published bool
	_ = n.Do(func(e *engine.Engine) error { published = e.MaySend(commit); return nil })
	return published
}

// connect starts the mesh, on the port that this clone chose once unless it is told where to listen.
func (n *Node) connect() error {
	roots, err := n.tree.RevList("--max-parents=0", n.tree.BranchRef())
	if err != nil || len(roots) == 0 {
		return refusal.New(refusal.NotABrain, "the branch %q has no commit", n.tree.Synced).
			Try("Run `cabecao-node init` first, or name another branch with --branch.")
	}
	config := mesh.Config{Identity: n.net.identity, Brain: roots[len(roots)-1].String()[:16],
		Shared: n.options.Shared, Roster: n.net.roster,
		SeenFile: n.File("seen.json"), Log: n.options.Log, OnMessage: n.heard, OnRequest: n.requested,
		OnStranger: n.net.wantRoster,
		OnPeer:     func(key roster.Key, online bool) { n.post(func() { n.member(key); n.engine.Online(key, online) }) },
		OnFault:    n.fault}
	if n.running {
		config.Listen = cmp.Or(n.options.Listen, ":"+strconv.Itoa(n.saved.Port))
	}
	n.net.mesh, err = mesh.Start(n.ctx, config)
	if errors.Is(err, mesh.ErrPortInUse) && n.options.Listen == "" {
		config.Listen = ":0"
		n.net.mesh, err = mesh.Start(n.ctx, config)
	}
	if errors.Is(err, mesh.ErrPortInUse) {
		return refusal.New(refusal.PortInUse, "cannot listen on %s: the port is in use", config.Listen).
			Try("Stop what uses it, or give --listen another port.")
	} else if err != nil {
		return refusal.New(refusal.InvalidArgument, "%v", err).Try("Check --listen and the --nats options.")
	}
	n.net.listen = config.Listen
	if n.running && n.options.Listen == "" {
		n.saved.Port = n.net.mesh.Port()
		return n.Folder().Save(n.saved)
	}
	return nil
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
			if err := n.roster.Remove(event.Removed...); err != nil {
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

// Links says how each machine is reached, or when it last was, and why the server of --nats is not connected.
func (n *Node) Links() (links map[roster.Key]mesh.Peer, shared error) {
	links = map[roster.Key]mesh.Peer{}
	if !n.running {
		for key, seen := range mesh.LastSeen(n.File("seen.json")) {
			links[key] = mesh.Peer{LastSeen: seen}
		}
		return links, nil
	}
	for _, link := range n.net.mesh.Peers() {
		links[link.Key] = link
	}
	return links, n.net.mesh.SharedError()
}
