package repo

import (
	"bytes"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"

	"github.com/go-git/go-git/v5/plumbing/format/objfile"
	"golang.org/x/sync/errgroup"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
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
	packs         packReader
	generations   generations
	zip           *zlib.Writer
}

const (
	cacheBytes = 4 << 20
	// atOnce is how many files are flushed together, so that the file system commits them as one.
	atOnce = 16
)

func newObjects(r *Repo) *Objects {
	return &Objects{repo: r, drafts: object.Memory{}, recent: object.Memory{}, packs: packReader{git: r.Git}}
}

func (o *Objects) loosePath(h object.Hash) string {
	name := h.String()
	return filepath.Join(o.repo.CommonDir, "objects", name[:2], name[2:])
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
		}
		if err != nil {
			return 0, nil, err
		}
	}
	o.remember(h, raw)
	return raw.Kind, raw.Data, nil
}

func (o *Objects) remember(h object.Hash, raw object.Raw) {
	if len(raw.Data) > cacheBytes {
		return
	}
	if o.recentBytes += len(raw.Data) + 100; o.recentBytes > cacheBytes {
		o.older, o.recent, o.recentBytes = o.recent, object.Memory{}, len(raw.Data)
	}
	o.recent[h] = raw
}

func readLoose(path string) (object.Raw, error) {
	zipped, err := os.ReadFile(path)
	if err != nil {
		return object.Raw{}, err
	}
	reader, err := objfile.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return object.Raw{}, err
	}
	defer reader.Close()
	kind, size, err := reader.Header()
	if err != nil || size < 0 || size > int64(len(zipped))*1100 { // zlib shrinks nothing further
		return object.Raw{}, fmt.Errorf("%s is damaged", path)
	}
	data := make([]byte, size)
	_, err = io.ReadFull(reader, data)
	return object.Raw{Kind: kind, Data: data}, err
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
	return size, err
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
	if err := o.writeLoose(wanted); err != nil {
		return fmt.Errorf("storing git objects: %w", err)
	}
	for h, raw := range wanted {
		delete(o.drafts, h)
		o.remember(h, raw)
	}
	return nil
}

// writeLoose stores the objects uncompressed, which is several times quicker; `git gc` compresses them.
// It replaces a file that is there, since a power cut may have left that one empty.
func (o *Objects) writeLoose(objects object.Memory) error {
	if err := o.repo.Faults.At(fault.WriteObjects); err != nil {
		return err
	}
	if o.zip == nil {
		o.zip, _ = zlib.NewWriterLevel(io.Discard, zlib.NoCompression)
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for h, raw := range objects {
		zipped := bytes.NewBuffer(make([]byte, 0, len(raw.Data)+len(raw.Data)/8000+64))
		o.zip.Reset(zipped)
		_, _ = o.zip.Write(object.Header(raw.Kind, len(raw.Data)))
		_, _ = o.zip.Write(raw.Data)
		_ = o.zip.Close()
		group.Go(func() error {
			path := o.loosePath(h)
			dir := filepath.Dir(path)
			temp := filepath.Join(dir, "tmp_obj_"+strconv.Itoa(os.Getpid())+"_"+h.String())
			err := durable.Create(temp, zipped.Bytes(), looseMode())
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
				_ = os.Remove(temp)
				err = errors.Join(os.MkdirAll(dir, 0o777), durable.Create(temp, zipped.Bytes(), looseMode()), durable.SyncDir(filepath.Dir(dir)))
			}
			if err != nil {
				return err
			}
			if err := os.Rename(temp, path); err != nil {
				_ = os.Remove(temp)
				if there, _ := readLoose(path); !bytes.Equal(there.Data, raw.Data) || there.Kind != raw.Kind {
					return err
				}
			}
			return durable.SyncDir(dir)
		})
	}
	return group.Wait()
}

func looseMode() fs.FileMode {
	if runtime.GOOS == "windows" { // where a read-only file cannot be replaced
		return 0o666
	}
	return 0o444
}

// Flush puts on the disk loose objects that git wrote: by default it does not wait for that itself.
func (o *Objects) Flush(hashes []object.Hash) error {
	if err := o.repo.Faults.At(fault.FlushObjects); err != nil {
		return err
	}
	paths := map[string]bool{}
	for _, h := range hashes {
		path := o.loosePath(h)
		paths[path], paths[filepath.Dir(path)], paths[filepath.Dir(filepath.Dir(path))] = true, true, true
	}
	return durable.SyncAll(paths)
}

// Close ends the git process that reads packs. The next read starts another.
func (o *Objects) Close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.packs.stop()
	o.generations.close()
}
