package node

import (
	"context"
	"net"
	"slices"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/node/engine"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
)

// world is the real engine.World. Its methods run on the loop; whatever takes time gets a goroutine.
type world struct{ *Node }

func (w world) Now() time.Time { return time.Now() }

func (w world) OnANetwork() bool {
	addresses, _ := net.InterfaceAddrs()
	return slices.ContainsFunc(addresses, func(address net.Addr) bool {
		network, ok := address.(*net.IPNet)
		return ok && network.IP.IsGlobalUnicast()
	})
}

func (w world) Tell(event engine.Event) { w.tell(event) }

func (w world) Remember(memory engine.SavedState) error {
	w.saved.SavedState = memory
	return w.Folder().Save(w.saved)
}

func (w world) Drop(drop roster.Drop) error { return w.roster.AddDrop(drop) }

func (w world) Send(to roster.Key, kind string, event replication.Event) {
	event.Roster, event.Removed = w.net.digest, w.net.removed
	// A message that is lost makes the mesh call OnPeer, and then everything is said again.
	_ = w.net.mesh.Send(to, kind, event.Encode())
}

func (w world) Pull(from roster.Key, want object.Hash, haves []object.Hash) {
	w.workers.Go(func() {
		request := func(ctx context.Context, data []byte) ([]byte, error) {
			return w.net.mesh.Request(ctx, from, replication.KindPack, data)
		}
		progress, done := w.track(Receiving, w.NameOf(from))
		err := w.net.packs.Pull(w.ctx, from, request, want, haves, progress)
		done()
		w.post(func() { w.engine.Pulled(from, want, err) })
	})
}

func (w world) Fetch() {
	w.workers.Go(func() {
		_, done := w.track(Fetching, "")
		head, machines, err := w.remote.Heads(w.ctx)
		if err == nil && machines != w.roster.Tip() {
			// A clone from an old backup must hear of commits that were given up before it may push any.
			_ = w.remote.SyncRoster(w.ctx, w.roster) // the exchange below reports any failure
			w.post(func() { w.takeRoster(len(w.net.roster.Members) > 1 || w.net.syncs > 0) })
			w.net.wantRoster()
		}
		if err == nil {
			if w.roster.Pending() {
				w.net.wantRoster()
			}
			head, err = w.remote.Fetch(w.ctx, head)
		}
		done()
		w.post(func() { w.engine.Fetched(head, err) })
	})
}

func (w world) Push(head, lease object.Hash) {
	w.workers.Go(func() {
		_, done := w.track(Pushing, "")
		err := w.remote.Push(w.ctx, head, lease)
		done()
		if err == nil && w.roster.Pending() { // it waits for the brain's branch on a new remote
			w.net.wantRoster()
		}
		w.post(func() { w.engine.Pushed(head, err) })
	})
}
