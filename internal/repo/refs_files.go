package repo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

// fileRefs reads and writes refs that are files, in process.
type fileRefs struct {
	repo *Repo

	mu     sync.Mutex
	stamp  string // of packed-refs, when it was read
	packed map[string]object.Hash
}

func (f *fileRefs) file(name string) string {
	if !strings.HasPrefix(name, "refs/") { // HEAD and its like belong to one work tree
		return filepath.Join(f.repo.GitDir, name)
	}
	return filepath.Join(f.repo.CommonDir, filepath.FromSlash(name))
}

func readFile(file string) (string, error) {
	data, err := disk.ReadFile(file)
	return string(data), err
}

func (f *fileRefs) checkedOut() (string, error) {
	head, err := readFile(f.file("HEAD"))
	_, name, _ := strings.Cut(strings.TrimSpace(head), "ref: ")
	return name, err
}

func (f *fileRefs) read(name string) (object.Hash, error) {
	text, err := readFile(f.file(name))
	if err != nil {
		info, statErr := os.Stat(f.file(name))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || statErr == nil && info.IsDir() {
			packed, err := f.readPacked()
			return packed[name], err
		}
		return object.Hash{}, err
	}
	h, err := object.ParseHash(strings.TrimSpace(text))
	if err != nil {
		return h, fmt.Errorf("%w: %s: %w", ErrBrokenRef, name, err)
	}
	return h, nil
}

func (f *fileRefs) readPacked() (map[string]object.Hash, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	file := filepath.Join(f.repo.CommonDir, "packed-refs")
	if stamp := Stamp(file); stamp != f.stamp {
		text, err := readFile(file)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		f.stamp, f.packed = stamp, map[string]object.Hash{}
		for line := range strings.Lines(text) {
			id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			if h, err := object.ParseHash(id); err == nil {
				f.packed[name] = h
			}
		}
	}
	return f.packed, nil
}

func (f *fileRefs) list(prefix string) (map[string]object.Hash, error) {
	loose, err := os.ReadDir(f.file(prefix))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	packed, err := f.readPacked()
	if err != nil {
		return nil, err
	}
	refs := under(prefix, packed)
	for _, file := range loose {
		if h, err := f.read(prefix + file.Name()); err == nil && !h.IsZero() &&
			!strings.HasSuffix(file.Name(), ".lock") {
			refs[prefix+file.Name()] = h
		}
	}
	return refs, nil
}

func (f *fileRefs) write(name string, h object.Hash) error {
	file := f.file(name)
	if err := f.lock(file, h); err != nil {
		return fmt.Errorf("writing %s: %w", name, err)
	}
	if err := f.repo.Faults.At(fault.RenameMark); err != nil {
		return errors.Join(err, os.Remove(file+".lock"))
	}
	if err := disk.Rename(file+".lock", file); err != nil {
		return err
	}
	return durable.Sync(filepath.Dir(file))
}

// lock writes the ref's lock file. Only `git pack-refs` ever holds it besides the node, and only for an instant,
// so one that stays is from a node that was killed.
func (f *fileRefs) lock(file string, h object.Hash) error {
	for try := 0; ; try++ {
		err := durable.Create(file+".lock", []byte(h.String()+"\n"), 0o666)
		switch {
		case err == nil || try > 20:
			return err
		case errors.Is(err, fs.ErrNotExist):
			parents := map[string]bool{f.file("refs/"): true, f.file("refs/cabecao-node"): true}
			err = errors.Join(os.MkdirAll(filepath.Dir(file), 0o777), durable.SyncAll(parents))
		case errors.Is(err, fs.ErrExist) && try < 10:
			time.Sleep(10 * time.Millisecond)
			err = nil
		case errors.Is(err, fs.ErrExist):
			err = os.Remove(file + ".lock")
		}
		if err != nil {
			return err
		}
	}
}

func (f *fileRefs) remove(name string) error { return disk.Remove(f.file(name)) }

func (f *fileRefs) flush(name string) error {
	return durable.SyncAll(map[string]bool{f.file(name): true, filepath.Dir(f.file(name)): true})
}
