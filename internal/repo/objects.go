package repo

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/objfile"

	"cabecao-node/internal/object"
)

// Objects is the clone's object store. What is written stays a draft in memory until Keep, so previews
// and the steps of a merge leave nothing on the disk.
type Objects struct {
	repo *Repo

	mu            sync.Mutex
	drafts        object.Memory
	recent, older object.Memory // read lately; older is dropped when recent fills
	recentBytes   int
	written       map[object.Hash]bool // lately, and flushed
	packs         packReader
	generations   generations
	idle          *time.Timer // closes the packs
}

const (
	cacheBytes  = 4 << 20
	mostWritten = 2000
	// atOnce is how many files are flushed together, so that the file system commits them as one.
	atOnce = 16
)

func newObjects(r *Repo) *Objects {
	return &Objects{repo: r, drafts: object.Memory{}, recent: object.Memory{}, packs: packReader{git: r.Git}}
}

// closeWhenIdle lets go of the packs and the commit-graph once nobody reads them. While they are open, Windows does
// not let `git gc` replace them. Elsewhere they stay open, which spares the next undo the start of a process.
func (o *Objects) closeWhenIdle() {
	const after = 2 * time.Second
	if runtime.GOOS != "windows" {
		return
	}
	if o.idle == nil {
		o.idle = time.AfterFunc(after, o.Close)
	}
	o.idle.Reset(after)
}

// Read implements object.Store.
func (o *Objects) Read(h object.Hash) (object.Kind, []byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, held := range []object.Memory{o.drafts, o.recent} {
		if raw, ok := held[h]; ok {
			return raw.Kind, raw.Data, nil
		}
	}
	raw, ok := o.older[h]
	if !ok {
		var err error
		if raw, err = readLoose(o.loosePath(h)); err != nil {
			raw, err = o.packs.read(h)
			o.closeWhenIdle()
		}
		if err != nil {
			return 0, nil, err
		}
	}
	o.remember(h, raw)
	return raw.Kind, raw.Data, nil
}

// ReadAhead brings objects into memory that are about to be read. Asking git for them one by one takes several times
// as long.
func (o *Objects) ReadAhead(hashes []object.Hash) {
	const fitsPipe = 64
	o.mu.Lock()
	defer o.mu.Unlock()
	hashes = slices.DeleteFunc(slices.Compact(slices.Clone(hashes)), func(h object.Hash) bool {
		return h.IsZero() || o.drafts[h].Data != nil || o.recent[h].Data != nil || o.older[h].Data != nil
	})
	for some := range slices.Chunk(hashes, fitsPipe) {
		o.packs.readEach(some, o.remember)
		o.closeWhenIdle()
	}
}

func (o *Objects) remember(h object.Hash, raw object.Raw) {
	if len(raw.Data) > cacheBytes {
		return
	}
	o.recentBytes += len(raw.Data) + 100
	if o.recentBytes > cacheBytes {
		o.older, o.recent, o.recentBytes = o.recent, object.Memory{}, len(raw.Data)
	}
	o.recent[h] = raw
}

// Size is the length of an object's data, found without reading a big one.
func (o *Objects) Size(h object.Hash) (int64, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, held := range []object.Memory{o.drafts, o.recent, o.older} {
		if raw, ok := held[h]; ok {
			return int64(len(raw.Data)), nil
		}
	}
	if file, err := os.Open(o.loosePath(h)); err == nil {
		defer file.Close()
		if reader, err := objfile.NewReader(file); err == nil {
			defer reader.Close()
			if _, size, err := reader.Header(); err == nil {
				return size, nil
			}
		}
	}
	_, size, err := o.packs.ask("info", h)
	o.closeWhenIdle()
	return size, err
}

// Open gives an object's data as a stream, to be closed. A big one on the disk is never all in memory.
func (o *Objects) Open(h object.Hash) (io.ReadCloser, error) {
	size, err := o.Size(h)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	_, draft := o.drafts[h]
	o.mu.Unlock()
	if size > cacheBytes && !draft {
		return openStream(o.repo.Git, h)
	}
	_, data, err := o.Read(h)
	return io.NopCloser(bytes.NewReader(data)), err
}

// Write implements object.Store.
func (o *Objects) Write(kind object.Kind, data []byte) (object.Hash, error) {
	h := object.Sum(kind, data)
	o.mu.Lock()
	defer o.mu.Unlock()
	o.drafts[h] = object.Raw{Kind: kind, Data: data}
	return h, nil
}

// Discard drops the drafts.
func (o *Objects) Discard() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.drafts) > 0 {
		o.drafts = object.Memory{}
	}
}

// Drafts returns the drafts that the given objects lead to.
func (o *Objects) Drafts(tips ...object.Hash) (object.Memory, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	wanted := object.Memory{}
	for ; len(tips) > 0; tips = tips[1:] {
		h := tips[0]
		raw, draft := o.drafts[h]
		if _, seen := wanted[h]; !draft || seen {
			continue
		}
		wanted[h] = raw
		switch raw.Kind {
		case object.KindCommit:
			commit, err := object.ReadCommit(wanted, h)
			if err != nil {
				return nil, err
			}
			tips = append(append(tips, commit.Tree), commit.Parents...)
		case object.KindTree:
			entries, err := object.ReadTree(wanted, h)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if _, draft := o.drafts[entry.Hash]; draft {
					tips = append(tips, entry.Hash)
				}
			}
		}
	}
	return wanted, nil
}

// Keep writes the drafts that the given objects lead to, and returns once they are on the disk.
func (o *Objects) Keep(tips ...object.Hash) error {
	wanted, err := o.Drafts(tips...)
	if len(wanted) == 0 {
		return err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	// Several peers often send the same commit.
	unwritten := maps.Clone(wanted)
	maps.DeleteFunc(unwritten, func(h object.Hash, _ object.Raw) bool {
		return o.written[h] && Stamp(o.loosePath(h)) != ""
	})
	if o.written == nil || len(o.written) > mostWritten {
		o.written = map[object.Hash]bool{}
	}
	if err := o.writeLoose(unwritten); err != nil {
		return fmt.Errorf("storing git objects: %w", err)
	}
	for h, raw := range wanted {
		delete(o.drafts, h)
		o.remember(h, raw)
		if len(o.written) <= mostWritten {
			o.written[h] = true
		}
	}
	return nil
}

// Close ends the git process that reads packs. The next read starts another.
func (o *Objects) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.packs.stop()
	o.generations.close()
}
