package worktree

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/filter"
	"cabecao-node/internal/object"
)

// Head implements Git.
func (t *Tree) Head() (object.Hash, error) { return t.Ref(t.BranchRef()) }

// Traits implements Git.
func (t *Tree) Traits() (Traits, error) {
	settings, err := t.Settings()
	return Traits{IgnoresCase: settings.Bool("core.ignorecase", false), HasLinks: settings.Bool("core.symlinks", true),
		HasModes: settings.Bool("core.filemode", true)}, err
}

// Ignored implements Git.
func (t *Tree) Ignored(tree object.Hash, name string) (bool, error) {
	return t.Filters.InTree(tree).Ignored(name)
}

// Checkout implements Git.
func (t *Tree) Checkout(tree object.Hash, name string, blob object.Hash) (io.ReadCloser, error) {
	conversion, err := t.Filters.For(t.Filters.InTree(tree), name)
	if err != nil {
		return nil, err
	}
	return conversion.Open(blob)
}

// Converted implements Git.
func (t *Tree) Converted(tree object.Hash, name string, blob object.Hash) (bool, error) {
	conversion, err := t.Filters.For(t.Filters.InTree(tree), name)
	if err != nil || !conversion.Applies() || conversion.Filter != "" && !conversion.SetUp {
		return false, err
	}
	info, err := t.disk.Lstat(name)
	if err != nil {
		return false, err
	}
	stored, err := t.store(conversion, name, info, blob)
	if errors.Is(err, filter.ErrChanged) {
		return false, nil
	}
	return stored == blob, err
}

// store stores the file as git would, and returns its blob. Earlier is the blob that it had, if any.
func (t *Tree) store(c filter.Conversion, name string, info fs.FileInfo, earlier object.Hash) (object.Hash, error) {
	if err := t.Faults.At(fault.ReadFile); err != nil {
		return object.Hash{}, err
	}
	if info.Size() > filter.InMemory {
		return c.CleanFile(t.disk.abs(name), info)
	}
	data, err := readAll(t.disk.Open(name))
	switch {
	case err != nil:
		return object.Hash{}, err
	case len(data) > bigFile && int64(len(data)) != info.Size():
		return object.Hash{}, filter.ErrChanged
	case info.Mode()&fs.ModeSymlink != 0:
		return t.Write(object.KindBlob, data)
	case c.Filter != "" && object.Sum(object.KindBlob, data) == earlier: // as it was checked out without its filter
		return earlier, nil
	}
	blob, err := c.Clean(data, earlier)
	if err != nil || blob == earlier || earlier.IsZero() || c.Filter == "" || c.Filter == filter.LFS {
		return blob, err
	}
	// A filter that encrypts with a new nonce each time would make an edit of every file that it is shown.
	was, err := readAll(c.Open(earlier))
	switch {
	case err == nil && bytes.Equal(was, data):
		return earlier, nil
	case errors.Is(err, object.ErrFilter):
		return blob, nil
	}
	return blob, err
}

func readAll(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Exposed reports whether a blob that another program committed at that path may be in plain text, although its
// filter is meant to change it. Git lets a file through a filter that is not set up.
func (t *Tree) Exposed(tree object.Hash, name string, blob object.Hash) (bool, error) {
	c, err := t.Filters.For(t.Filters.InTree(tree), name)
	if err != nil || c.Filter == "" || c.Filter == filter.LFS {
		return false, err
	}
	if !strings.HasPrefix(c.Filter, "git-crypt") {
		return !c.SetUp, nil
	}
	const mark = "\x00GITCRYPT\x00"
	file, err := t.Open(blob)
	if err != nil {
		return false, err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(len(mark))))
	return len(start) > 0 && string(start) != mark, err
}

var lfsPointer = regexp.MustCompile(`^version https://git-lfs\S+\n(?:.+\n)*?oid sha256:([0-9a-f]{64})\n`)

// Outgoing opens what leaves this machine with a blob: the blob or, for an LFS pointer, its file.
func (t *Tree) Outgoing(blob object.Hash) (io.ReadCloser, error) {
	const longestPointer = 1024
	if size, err := t.Size(blob); err != nil || size > longestPointer {
		return t.Open(blob)
	}
	data, err := object.ReadBlob(t, blob)
	if found := lfsPointer.FindSubmatch(data); found != nil {
		id := string(found[1])
		if file, err := os.Open(filepath.Join(t.CommonDir, "lfs", "objects", id[:2], id[2:4], id)); err == nil {
			return file, nil
		}
	}
	return io.NopCloser(bytes.NewReader(data)), err
}

// Exclude has git and Cabeção leave those untracked files alone in this clone.
func (t *Tree) Exclude(names []string) error {
	file := filepath.Join(t.CommonDir, "info", "exclude")
	text, err := os.ReadFile(file)
	if err != nil && !absent(err) {
		return err
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	for _, name := range names {
		if line := "\n/" + literal.Replace(name) + "\n"; !bytes.Contains(text, []byte(line)) {
			text = fmt.Append(text, "\n# The remote refused this file.", line)
		}
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
		return err
	}
	return errors.Join(durable.Replace(file, text), t.Filters.Refresh())
}
