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

	"cabecao-node/internal/disk"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

func (o *Objects) loosePath(h object.Hash) string {
	name := h.String()
	return filepath.Join(o.repo.CommonDir, "objects", name[:2], name[2:])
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

// writeLoose stores each object in a file of its own.
// It replaces a file that is there, since a power cut may have left that one empty.
func (o *Objects) writeLoose(objects object.Memory) error {
	if err := o.repo.Faults.At(fault.WriteObjects); err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for h, raw := range objects {
		zipped := deflate(raw)
		group.Go(func() error {
			path := o.loosePath(h)
			dir := filepath.Dir(path)
			temp := filepath.Join(dir, "tmp_obj_"+strconv.Itoa(os.Getpid())+"_"+h.String())
			err := durable.Create(temp, zipped, looseMode())
			if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) {
				_ = os.Remove(temp)
				err = errors.Join(os.MkdirAll(dir, 0o777), durable.Create(temp, zipped, looseMode()),
					durable.Sync(filepath.Dir(dir)))
			}
			if err != nil {
				return err
			}
			if err := disk.Rename(temp, path); err != nil {
				_ = os.Remove(temp)
				if there, _ := readLoose(path); !bytes.Equal(there.Data, raw.Data) || there.Kind != raw.Kind {
					return err
				}
			}
			return durable.Sync(dir)
		})
	}
	return group.Wait()
}

// diskBlock is the least that a file takes on the disk, so compressing a smaller object would only cost time.
const diskBlock = 4096

var storers, compressors = zlibWriters(zlib.NoCompression), zlibWriters(zlib.BestSpeed)

func zlibWriters(level int) *sync.Pool {
	return &sync.Pool{New: func() any {
		writer, _ := zlib.NewWriterLevel(nil, level)
		return writer
	}}
}

// deflate gives the content of the object's loose file.
func deflate(raw object.Raw) []byte {
	pool := compressors
	if len(raw.Data) < diskBlock {
		pool = storers
	}
	writer := pool.Get().(*zlib.Writer)
	defer pool.Put(writer)
	var zipped bytes.Buffer
	writer.Reset(&zipped)
	_, _ = writer.Write(object.Header(raw.Kind, len(raw.Data)))
	_, _ = writer.Write(raw.Data)
	_ = writer.Close()
	return zipped.Bytes()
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
