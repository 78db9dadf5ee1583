package filter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// Conversion is how one path's file becomes its blob, and back.
type Conversion struct {
	// Filter is the name of the path's filter, if it has one, and SetUp whether this clone can run it.
	Filter string
	SetUp  bool

	filters *Filters
	path    string
	// attributes are those that bear on conversion, as a line of .gitattributes.
	attributes string
	endings    endings
	// byGit means that git does the whole conversion; portable, that it ignores this machine's line endings.
	byGit, portable bool
}

// InMemory is the size up to which a file is converted in memory.
const InMemory = 8 << 20

// ErrChanged is a file that was saved again while git was reading it.
var ErrChanged = errors.New("the file is still being written")

// Applies reports whether the file may differ from its blob.
func (c Conversion) Applies() bool { return c.byGit || c.endings.text }

func (c Conversion) notSetUp() error {
	return fmt.Errorf("%w: %.40q is not set up in this clone", object.ErrFilter, c.Filter)
}

// Clean stores what a file holds, and returns its blob. Earlier is the blob that it replaces, if any.
func (c Conversion) Clean(data []byte, earlier object.Hash) (object.Hash, error) {
	if c.Filter != "" && !c.SetUp { // git would store the file as it is, in plain text
		return object.Hash{}, c.notSetUp()
	}
	if !c.byGit {
		return c.filters.store.Write(object.KindBlob, c.endings.toBlob(data, func() []byte {
			old, _ := object.ReadBlob(c.filters.store, earlier)
			return old
		}))
	}
	out, err := c.run("clean "+object.Sum(object.KindBlob, data).String(), func(ctx context.Context, g gitAt) (output, error) {
		return g.hash(ctx, append([]byte{}, data...), "--stdin")
	})
	return out.blob, err
}

// CleanFile is Clean for a file that is too big for memory. Info is the file as it was judged fit to store.
func (c Conversion) CleanFile(file string, info fs.FileInfo) (object.Hash, error) {
	if c.Filter != "" && !c.SetUp {
		return object.Hash{}, c.notSetUp()
	}
	source := []string{"--", file}
	if !c.byGit && (!c.endings.text || c.endings.auto && startsBinary(os.Open(file))) {
		source = []string{"--no-filters", "--", file} // only then does git stream it
	}
	out, err := c.run("clean "+repo.Stamp(file), func(ctx context.Context, g gitAt) (output, error) {
		out, err := g.hash(ctx, nil, source...)
		if now, gone := os.Lstat(file); gone != nil || now.Size() != info.Size() || !now.ModTime().Equal(info.ModTime()) {
			return output{}, ErrChanged
		}
		return out, err
	})
	return out.blob, err
}

// Open gives the bytes that git would write to the file. A filter that is not set up lets them through as they
// are stored, as in a clone that git-crypt has not unlocked.
func (c Conversion) Open(blob object.Hash) (io.ReadCloser, error) {
	store := c.filters.repo
	size, err := store.Size(blob)
	switch {
	case err != nil:
		return nil, err
	case c.byGit:
	case size <= InMemory:
		data, err := object.ReadBlob(store, blob)
		return io.NopCloser(bytes.NewReader(c.endings.toFile(data))), err
	case !c.endings.crlf || c.endings.auto && startsBinary(store.Open(blob)):
		return store.Open(blob)
	}
	out, err := c.smudge(blob)
	if out.file != "" {
		return os.Open(out.file)
	}
	return io.NopCloser(bytes.NewReader(out.data)), err
}

// startsBinary reports whether a big file has a NUL near its start, so that git would not take it for text.
func startsBinary(file io.ReadCloser, err error) bool {
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 8000))
	return bytes.IndexByte(start, 0) >= 0
}

func (c Conversion) smudge(blob object.Hash) (output, error) {
	if err := c.filters.repo.Keep(blob); err != nil { // git reads it from the disk
		return output{}, err
	}
	return c.run("smudge "+blob.String(), func(ctx context.Context, g gitAt) (output, error) { return g.smudge(ctx, blob) })
}
