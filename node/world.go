package node

import (
	"context"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/node/engine"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
)

// world is the real engine.World. Its methods run on the loop; whatever takes time gets a goroutine.
type world struct{ *Node }

func (w world) Now() time.Time { return time.Now() }

func (w world) Tell(event engine.Event) { w.tell(event) }

func (w world) Remember(memory engine.SavedState) error {
	w.saved.SavedState = memory
	return w.Folder().Save(w.saved)
}

func (w world) Drop(drop roster.Drop) error { return w.roster.AddDrop(drop) }

func (w world) Send(to roster.Key, kind string, event replication.Event) {
	event.Roster, event.Removed = w.net.digest, w.net.removed
	// A message that is lost makes the mesh call OnPeer, and then everything is said again.
	if err := w.net.mesh.Send(to, kind, event.Encode()); err != nil && len(event.Objects) > 0 {
		event.Objects = nil // a shared server may take less than an event can hold
		_ = w.net.mesh.Send(to, kind, event.Encode())
	}
}

func (w world) Pull(from roster.Key, want object.Hash, haves []object.Hash) {
	w.workers.Go(func() {
		request := func(ctx context.Context, data []byte) ([]byte, error) {
			return w.net.mesh.Request(ctx, from, replication.KindPack, data)
		}
		progress, done := w.track(Receiving, w.NameOf(from))
		err := replication.Pull(w.ctx, w.tree.Git, request, want, haves, progress)
		done()
		w.post(func() { w.engine.Pulled(from, want, err) })
	})
}

func (w world) Fetch() {
	w.workers.Go(func() {
		_, done := w.track(Fetching, "")
		head, machines, err := w.remote.Heads(w.ctx)
		if err == nil {
			if machines != w.roster.Tip() || w.roster.Pending() {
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
		w.post(func() { w.engine.Pushed(head, err) })
	})
}
