package roster

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/object"
)

// Store is this machine's copy of the roster. It is safe for concurrent use.
//
// A change takes effect even if the cache cannot be written: the method returns the error, and the next
// change or Sync writes it again.
type Store struct {
	path    string
	changed chan struct{}
	syncing chan struct{} // holds a token while Sync runs

	mu       sync.Mutex
	held     document
	unsaved  bool
	id       *Identity // with own, what Enrol was last given
	own      Member
	onRemote content // as last seen
	copied   bool
}

// Open reads the cache at path. One that is missing or damaged is empty, and the next Sync fills it.
func Open(path string) (*Store, error) {
	b := &Store{path: path, changed: make(chan struct{}, 1), syncing: make(chan struct{}, 1)}
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("reading the cached roster: %w", err)
	}
	if cached, err := parse(data); err == nil {
		b.held = cached
		if !cached.Pending {
			b.onRemote = cached.content
		}
	} else if errors.Is(err, ErrVersion) {
		return nil, fmt.Errorf("reading the cached roster %s: %w", path, err)
	}
	return b, nil
}

// Roster returns a copy of the roster.
func (b *Store) Roster() Roster { return b.current().roster() }

// Pending reports whether we hold something that the remote's roster, as last seen, lacks.
func (b *Store) Pending() bool { return b.current().Pending }

// Tip is the commit of the roster's branch that was last read or pushed; zero if there was none.
func (b *Store) Tip() object.Hash { return b.current().Tip }

// Changed yields after the roster has changed. It is for one consumer.
func (b *Store) Changed() <-chan struct{} { return b.changed }

func (b *Store) current() document {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}

// Enrol sets this machine's entry, unless it already says that or the key was removed. m.Key is ignored.
func (b *Store) Enrol(id *Identity, m Member) error {
	m.Key, m.Addresses = id.Key(), slices.Clone(m.Addresses)
	if err := m.check(); err != nil {
		return fmt.Errorf("enrolling this machine: %w", err)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.id, b.own = id, m
	return b.add(b.ownEntry(b.held.content, 1))
}

// ownEntry is what must be added to c for it to describe this machine as Enrol did.
func (b *Store) ownEntry(c content, step uint64) content {
	if b.id == nil || b.copied {
		return content{}
	}
	last := c.entryOf(b.own.Key)
	if last.equal(b.own) {
		return content{}
	}
	own := entry{Member: b.own, Serial: last.Serial + step}
	own.Signature = b.id.Sign(entryPurpose, own.signed())
	return content{Members: []entry{own}}
}

// contest is what a machine adds to its serial, in place of 1, to take its entry back from another that
// has its key, as a copy of its disk does. The copy was the first to write over the other's entry, so the
// original is the first to contest, and whoever loses a contest is the copy:
//
//	original  5         5+1+contest
//	copy          5+1                 sees that, and stops
const contest = 1 << 32

// Copied reports whether another machine has this one's key and has kept it. This one needs a new key.
func (b *Store) Copied() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.copied
}

// Remove takes keys off for good, whether or not they are members yet.
func (b *Store) Remove(keys ...Key) error {
	for _, key := range keys {
		if key.Public() == nil {
			return fmt.Errorf("%.60q is not a machine's key", key)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.add(content{Removed: keys})
}

// AddDrop records dropped commits for good. Drops with the same id are joined.
func (b *Store) AddDrop(drop Drop) error {
	if err := drop.check(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.add(content{Drops: []Drop{drop}})
}

func (b *Store) add(more content) error {
	merged, err := merge(b.held.content, more)
	if err != nil {
		return err
	}
	b.set(merged, b.held.Tip, b.held.Pending || !merged.equal(b.held.content))
	return b.save()
}

// learn merges what the remote holds at tip.
func (b *Store) learn(tip object.Hash, remote content) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	merged, err := merge(b.held.content, remote)
	if err != nil {
		return err
	}
	// After a lost cache, too, the remote's entry for this machine outranks the one that Enrol made.
	// But that one has never been on the remote, so nobody has written over it.
	step := uint64(1)
	ours, newest := b.held.entryOf(b.own.Key), merged.entryOf(b.own.Key)
	if ours.same(b.onRemote.entryOf(b.own.Key)) && !ours.same(newest) && newest.Key != "" {
		step = contest
		b.copied = b.copied || newest.Serial/contest > ours.Serial/contest
	}
	if merged, err = merge(merged, b.ownEntry(merged, step)); err != nil {
		return err
	}
	b.onRemote = remote
	b.set(merged, tip, !merged.equal(remote))
	return nil
}

func (b *Store) set(c content, tip object.Hash, pending bool) {
	differs := !c.equal(b.held.content)
	b.unsaved = b.unsaved || differs || tip != b.held.Tip || pending != b.held.Pending
	b.held = document{header{Tip: tip, Pending: pending}, c}
	if differs {
		select {
		case b.changed <- struct{}{}:
		default:
		}
	}
}

// Save writes the cache, even if nothing has changed.
func (b *Store) Save() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.unsaved = true
	return b.save()
}

func (b *Store) save() error {
	if !b.unsaved {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(b.path), 0o700)
	if err == nil {
		err = durable.Replace(b.path, b.held.encode())
	}
	if err != nil {
		return fmt.Errorf("caching the roster: %w", err)
	}
	b.unsaved = false
	return nil
}
