package replication

import (
	"bytes"
	"errors"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Delta is an object as the start and the end of its earlier version, with new bytes between. That is all
// it takes for a folder, the catalog and the journal to cost the same in a brain of any size.
type Delta struct {
	Kind object.Kind `json:"kind"`
	Base object.Hash `json:"base,omitzero"`
	Head int         `json:"head,omitempty"`
	Tail int         `json:"tail,omitempty"`
	Size int         `json:"size"`

	middle []byte
}

// Past these limits objects go in a pack, which the receiver asks for.
const (
	MaxCommits = 64
	maxObjects = 1000
	// maxNewBytes is small, since a pack can resume and lets other events pass.
	maxNewBytes = 128 << 10
	maxObject   = 16 << 20
	maxUnpacked = 64 << 20
)

// Sizer tells whether a store has an object, and how big it is.
type Sizer interface {
	Size(object.Hash) (int64, error)
}

// Brought lists the objects that a commit adds to its parents', each with its earlier version.
func Brought(g *oplog.Graph, c *oplog.Commit) []object.Change {
	return append(g.Added(c),
		object.Change{From: object.Entry{Hash: g.Before(c)}, To: object.Entry{Hash: c.Tree}},
		object.Change{To: object.Entry{Hash: c.Hash}})
}

// Bundle gives the objects of the commits, which are oldest first, or nil if they do not fit an event.
func Bundle(g *oplog.Graph, sizes Sizer, commits []*oplog.Commit) []Delta {
	if len(commits) > MaxCommits {
		return nil
	}
	var deltas []Delta
	sent, whole := 0, 0
	for _, commit := range commits {
		brought := Brought(g, commit)
		if len(deltas)+len(brought) > maxObjects {
			return nil
		}
		for _, change := range brought {
			if size, err := sizes.Size(change.To.Hash); err != nil || size > maxObject {
				return nil
			}
			kind, data, err := g.Store.Read(change.To.Hash)
			if err != nil {
				return nil
			}
			delta := Delta{Kind: kind}
			if len(data) > 512 && !change.From.Hash.IsZero() {
				if size, err := sizes.Size(change.From.Hash); err == nil && size <= maxObject {
					_, base, _ := g.Store.Read(change.From.Hash)
					delta.Base = change.From.Hash
					delta.Head, delta.Tail = common(base, data)
				}
			}
			delta.middle = data[delta.Head : len(data)-delta.Tail]
			delta.Size = len(delta.middle)
			if sent, whole = sent+delta.Size, whole+len(data); sent > maxNewBytes || whole > maxUnpacked {
				return nil
			}
			deltas = append(deltas, delta)
		}
	}
	return deltas
}

// common measures, in whole blocks, the start and the end that two versions share.
func common(a, b []byte) (head, tail int) {
	const block = 64
	limit := min(len(a), len(b))
	for head+block <= limit && bytes.Equal(a[head:head+block], b[head:head+block]) {
		head += block
	}
	for head+tail+block <= limit && bytes.Equal(a[len(a)-tail-block:len(a)-tail], b[len(b)-tail-block:len(b)-tail]) {
		tail += block
	}
	return head, tail
}

// Unbundle writes an event's objects to the store. It fails with object.ErrMissing if it lacks a base.
func Unbundle(s object.Store, deltas []Delta) error {
	whole := 0
	for _, delta := range deltas {
		data := delta.middle
		if !delta.Base.IsZero() {
			_, base, err := s.Read(delta.Base)
			if err != nil {
				return err
			}
			if delta.Head > len(base) || delta.Tail > len(base)-delta.Head {
				return errors.New("an object that is longer than its earlier version allows")
			}
			data = slices.Concat(base[:delta.Head], delta.middle, base[len(base)-delta.Tail:])
		}
		if whole += len(data); whole > maxUnpacked {
			return errors.New("objects that unpack to more than 64 MiB")
		}
		if _, err := s.Write(delta.Kind, data); err != nil {
			return err
		}
	}
	return nil
}

// Complete reports whether the store has every object under tip, given that it has those under known.
// A killed fetch leaves commits without their files. Past a few commits it says no: a pack is quicker.
func Complete(g *oplog.Graph, sizes Sizer, tip object.Hash, known ...object.Hash) bool {
	return abort.Try(func() error {
		abort.Must(sizes.Size(tip))
		commits := g.Range(tip, known...)
		if len(commits) > MaxCommits {
			return object.ErrMissing
		}
		for _, commit := range commits {
			for _, change := range Brought(g, commit) {
				abort.Must(sizes.Size(change.To.Hash))
			}
		}
		return nil
	}) == nil
}
