package claims

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"
	"go.etcd.io/bbolt"
)

const storePrefix = "group-"

var errStore = errors.New("the Raft store cannot be used")

// store is Raft's log, term and vote: read from memory, and durable because every write goes first to bbolt.
//
// Both bbolt and Raft panic when a store misbehaves. So the file is read and checked once, and no write
// reports an error: a failure silences the replica instead, and the store is made anew.
type store struct {
	*raft.InmemStore
	dir       string
	file      *os.File
	disk      *raftboltdb.BoltStore
	snapshots raft.SnapshotStore

	broken, panicked atomic.Bool
	onFailure        func()
}

func newStore(parent, id string, onFailure func()) *store {
	return &store{InmemStore: raft.NewInmemStore(), dir: filepath.Join(parent, storePrefix+id), onFailure: onFailure}
}

func (s *store) failed() bool { return s.broken.Load() }

// guard reports whether the store is still good after work.
func (s *store) guard(work func() error) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			s.panicked.Store(true)
		}
		if !ok && !s.broken.Swap(true) {
			s.onFailure()
		}
	}()
	return !s.failed() && work() == nil && !s.failed()
}

func (s *store) open() (err error) {
	siblings, _ := os.ReadDir(filepath.Dir(s.dir))
	for _, sibling := range siblings {
		if name := sibling.Name(); strings.HasPrefix(name, storePrefix) && name != filepath.Base(s.dir) {
			_ = os.RemoveAll(filepath.Join(filepath.Dir(s.dir), name))
		}
	}
	// Some damage ends a process in ways that cannot be recovered from. The mark keeps that from recurring.
	mark := filepath.Join(s.dir, "opening")
	if err := errors.Join(os.MkdirAll(s.dir, 0o700), os.Mkdir(mark, 0o700)); err != nil {
		return err
	}
	defer os.Remove(mark)

	if s.snapshots, err = raft.NewFileSnapshotStoreWithLogger(s.dir, 1, hclog.NewNullLogger()); err != nil {
		return err
	}
	s.disk, err = raftboltdb.New(raftboltdb.Options{Path: filepath.Join(s.dir, "raft.db"), BoltOptions: &bbolt.Options{
		Timeout: time.Second,
		OpenFile: func(name string, flag int, mode os.FileMode) (file *os.File, err error) {
			s.file, err = os.OpenFile(name, flag, mode)
			return s.file, err
		},
	}})
	if err != nil {
		return err
	}
	return s.load()
}

func (s *store) load() error {
	for _, key := range [][]byte{[]byte("CurrentTerm"), []byte("LastVoteTerm")} {
		if value, err := s.disk.GetUint64(key); err == nil {
			_ = s.InmemStore.SetUint64(key, value)
		}
	}
	if value, err := s.disk.Get([]byte("LastVoteCand")); err == nil {
		_ = s.InmemStore.Set([]byte("LastVoteCand"), value)
	}
	first, err1 := s.disk.FirstIndex()
	last, err2 := s.disk.LastIndex()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	for index := max(first, 1); index <= last; index++ {
		entry := new(raft.Log)
		if s.disk.GetLog(index, entry) != nil || entry.Index != index || !bytes.Equal(entry.Extensions, checksum(entry)) {
			return errStore
		}
		entry.Extensions = nil
		_ = s.InmemStore.StoreLog(entry)
	}
	return nil
}

// checksum covers an entry, as bbolt covers only its own first pages.
func checksum(entry *raft.Log) []byte {
	sum := sha256.Sum256(append(fmt.Appendln(nil, entry.Index, entry.Term, entry.Type), entry.Data...))
	return sum[:8]
}

// close deletes the store if it has failed.
func (s *store) close() {
	if s.disk != nil && !s.panicked.Load() { // after a panic bbolt may still hold its locks
		_ = s.disk.Close()
	} else if s.file != nil {
		_ = s.file.Close()
	}
	if s.failed() {
		// After a panic the file stays mapped, and Windows then lets it be moved but not deleted. A later open does that.
		_ = os.Rename(filepath.Join(s.dir, "raft.db"), s.dir+"-damaged-"+rand.Text())
		_ = os.RemoveAll(s.dir)
	}
}

// IsMonotonic implements raft.MonotonicLogStore, so that a gap in the log can only be damage.
func (s *store) IsMonotonic() bool { return true }

func (s *store) StoreLog(entry *raft.Log) error { return s.StoreLogs([]*raft.Log{entry}) }

func (s *store) StoreLogs(entries []*raft.Log) error {
	var summed []*raft.Log
	for _, entry := range entries {
		stored := *entry
		stored.Extensions = checksum(entry)
		summed = append(summed, &stored)
	}
	s.guard(func() error { return s.disk.StoreLogs(summed) })
	return s.InmemStore.StoreLogs(entries)
}

func (s *store) DeleteRange(from, to uint64) error {
	s.guard(func() error { return s.disk.DeleteRange(from, to) })
	return s.InmemStore.DeleteRange(from, to)
}

func (s *store) Set(key, value []byte) error {
	s.guard(func() error { return s.disk.Set(key, value) })
	return s.InmemStore.Set(key, value)
}

func (s *store) SetUint64(key []byte, value uint64) error {
	s.guard(func() error { return s.disk.SetUint64(key, value) })
	return s.InmemStore.SetUint64(key, value)
}
