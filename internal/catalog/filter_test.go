package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

var errRunning = errors.New("the filter is still running")

// cipher filters the paths that start with a line of .gitattributes. It never gives the same blob twice.
type cipher struct {
	*store
	locked  bool
	started map[string]bool // If not nil, the first read of a path fails.
	writes  int
}

func (c *cipher) Filter(tree object.Hash, path string) (string, error) {
	attributes, err := object.ReadFile(c.Memory, tree, ".gitattributes")
	for prefix := range strings.FieldsSeq(string(attributes)) {
		if strings.HasPrefix(path, prefix) {
			return "cipher", err
		}
	}
	return "", err
}

func (c *cipher) Read(tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	data, err := object.ReadBlob(c.store, blob)
	switch filter, _ := c.Filter(tree, path); {
	case filter == "":
	case c.locked:
		return nil, object.ErrFilter
	case c.started != nil && !c.started[path]:
		c.started[path] = true
		return nil, errRunning
	default:
		data = bytes.TrimLeft(data, "\x00")
	}
	return data, err
}

func (c *cipher) Write(tree object.Hash, path string, content []byte) (object.Hash, error) {
	if filter, _ := c.Filter(tree, path); filter != "" {
		if c.locked {
			return object.Hash{}, object.ErrFilter
		}
		c.writes++
		content = append(make([]byte, c.writes), content...)
	}
	return c.store.Write(object.KindBlob, content)
}

func (c *cipher) catalog(tree object.Hash) string {
	text, _ := object.ReadFile(c.Memory, tree, "index.md")
	return string(text)
}

var sealed = "\x00" + typed("fact")

func TestARowFollowsTheNotesFilter(t *testing.T) {
	c := &cipher{store: newStore()}
	b, tree := New(c.store, c), object.Hash{}
	const folder = "wiki/Saúde/"
	for i, step := range []struct {
		files map[string]string
		rows  string
	}{
		{map[string]string{folder + "a.md": sealed}, ""},
		{map[string]string{".gitattributes": folder + "a"}, "\n## wiki\n- [[a]] · fact\n"},
		{map[string]string{folder + "a.md": "", folder + "b.md": sealed}, ""},
		{map[string]string{".gitattributes": folder}, "\n## wiki\n- [[b]] · fact\n"},
		{map[string]string{".gitattributes": ""}, ""},
	} {
		tree = rebuild(t, b, c.with(t, tree, step.files), config.Default())
		if got := c.catalog(tree); got != header+step.rows {
			t.Errorf("step %d: got %q", i, got)
		}
	}
}

func TestALockedCloneLeavesTheCatalogAsItIs(t *testing.T) {
	for _, filtered := range []string{"wiki/private", "index.md"} {
		c := &cipher{store: newStore()}
		tree := c.with(t, object.Hash{}, map[string]string{".gitattributes": filtered, "wiki/private.md": sealed})
		tree = rebuild(t, New(c.store, c), tree, config.Default())
		tree = c.with(t, tree, map[string]string{"wiki/new.md": typed("rule")})
		c.locked = true
		b := New(c.store, c)
		if rebuild(t, b, tree, config.Default()) != tree {
			t.Errorf("with %s locked, the catalog was changed", filtered)
		}
		c.locked = false
		if got := c.catalog(rebuild(t, b, tree, config.Default())); !strings.Contains(got, "[[new]]") {
			t.Errorf("with %s unlocked: got %q", filtered, got)
		}
	}
}

func TestAFilteredCatalogIsWrittenThroughItsFilterOnce(t *testing.T) {
	c := &cipher{store: newStore()}
	b := New(c.store, c)
	tree := rebuild(t, b, c.with(t, object.Hash{}, map[string]string{"wiki/a.md": typed("fact")}), config.Default())
	plain := c.catalog(tree)
	tree = rebuild(t, b, c.with(t, tree, map[string]string{".gitattributes": "index.md"}), config.Default())
	if got := c.catalog(tree); got != "\x00"+plain {
		t.Errorf("got %q", got)
	}
	if rebuild(t, New(c.store, c), tree, config.Default()) != tree {
		t.Error("a right catalog was written again")
	}
}

func TestOneTryStartsEveryFilterAndKeepsWhatItRead(t *testing.T) {
	c, files := &cipher{store: newStore(), started: map[string]bool{}}, map[string]string{".gitattributes": "wiki/"}
	for i := range 50 {
		files[fmt.Sprintf("wiki/%d/%d.md", i%5, i)] = sealed
		files[fmt.Sprintf("raw/%d.md", i)] = typed("source")
	}
	b, tree := New(c.store, c), c.with(t, object.Hash{}, files)
	if _, err := b.Rebuild(tree, config.Default()); !errors.Is(err, errRunning) {
		t.Fatal(err)
	}
	c.reads = 0
	if got := c.catalog(rebuild(t, b, tree, config.Default())); strings.Count(got, "[[") != 100 || c.reads != 50 {
		t.Errorf("after %d reads: %s", c.reads, got)
	}
}

func TestOnlyACatalogIsWrittenOver(t *testing.T) {
	for text, replaced := range map[string]bool{
		"\ufeff" + strings.ReplaceAll(header, "\n", "\r\n") + "- old\r\n": true, strings.TrimSpace(header): true, "\n": true,
		"# My garden\n": false, "# Índice\n\nComece por [[Horta]].\n": false, "Mine.\n\n" + header: false,
	} {
		c := &cipher{store: newStore()}
		tree := c.with(t, object.Hash{}, map[string]string{"index.md": text})
		if got := c.catalog(rebuild(t, New(c.store, c), tree, config.Default())); (got == header) != replaced {
			t.Errorf("%q became %q", text, got)
		}
	}
}
