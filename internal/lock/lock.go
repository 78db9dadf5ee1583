// Package lock speaks the protocol of Cabeção's lock files, so that the two programs take turns.
package lock

import (
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"cabecao-node/internal/disk"
)

const (
	touchEvery     = 30 * time.Second
	staleAfter     = 10 * time.Minute
	unreadableFor  = 2 * time.Second
	stealStaleTime = 5 * time.Second
)

// ErrBusy is returned by Try for a lock that has a live owner.
var ErrBusy = errors.New("the lock is held")

// Lock is a lock file that this process owns.
type Lock struct {
	path, token string

	mu      sync.Mutex
	toucher *time.Timer // Nil once released.
}

// Try takes the lock at path if it is free or abandoned. It never waits.
func Try(path string) (*Lock, error) {
	var random [12]byte
	_, _ = rand.Read(random[:])
	host, _ := os.Hostname()
	l := &Lock{path: path, token: hex.EncodeToString(random[:])}
	content, _ := json.Marshal(owner{PID: os.Getpid(), Host: host, At: time.Now().UnixMilli(), Token: l.token})

	err := create(path, content)
	if errors.Is(err, ErrBusy) && !Held(path) {
		if err = steal(path); err == nil {
			err = create(path, content)
		}
	}
	switch {
	case errors.Is(err, ErrBusy), err == nil && !l.owned():
		return nil, ErrBusy
	case err != nil:
		return nil, fmt.Errorf("taking the lock: %w", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.toucher = time.AfterFunc(touchEvery, l.touch)
	return l, nil
}

// Release deletes the lock file, unless someone has taken it over. A second call does nothing.
func (l *Lock) Release() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.toucher == nil {
		return nil
	}
	l.toucher.Stop()
	l.toucher = nil
	if !l.owned() {
		return nil
	}
	if err := remove(l.path); err != nil {
		return fmt.Errorf("releasing the lock: %w", err)
	}
	return nil
}

func (l *Lock) touch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.toucher == nil {
		return
	}
	if now := time.Now(); l.owned() {
		_ = os.Chtimes(l.path, now, now) // There are twenty tries before the lock goes stale.
	}
	l.toucher.Reset(touchEvery)
}

func (l *Lock) owned() bool {
	o, ok := readOwner(l.path)
	return ok && o.Token == l.token
}

// steal removes an abandoned lock. The .steal file keeps a second thief from removing the lock that
// the first has just made.
func steal(path string) error {
	guard := path + ".steal"
	if info, err := os.Lstat(guard); err == nil && time.Since(info.ModTime()) > stealStaleTime {
		if err := remove(guard); err != nil {
			return err
		}
	}
	if err := create(guard, nil); err != nil {
		return err
	}
	defer func() { _ = remove(guard) }() // One left behind is abandoned in seconds.
	switch inspect(path) {
	case live:
		return ErrBusy
	case abandoned:
		return remove(path)
	}
	// It is absent, and anyone may be creating it right now.
	return nil
}

// create makes a file exclusively, and its folder if need be. It returns ErrBusy if the file is there.
func create(path string, content []byte) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	file, err := os.OpenFile(path, flags, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		file, err = os.OpenFile(path, flags, 0o666)
	}
	if errors.Is(err, fs.ErrExist) || disk.IsOpenElsewhere(err) {
		return ErrBusy
	}
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = remove(path)
	}
	return err
}

func remove(path string) error {
	if err := disk.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
