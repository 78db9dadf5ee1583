package filter

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/background"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/testbed/plain"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, clone plain.Clone) *Filters {
	r := must(repo.Open(t.Context(), clone.Dir, nil))
	f := New(r)
	t.Cleanup(func() { f.Close(); r.Close() })
	return f
}

func treeWith(f *Filters, attributes string) object.Hash {
	blob := must(f.repo.Write(object.KindBlob, []byte(attributes)))
	return must(object.Edit(f.repo, object.Hash{}, map[string]object.Entry{".gitattributes": {Mode: object.Regular, Hash: blob}}))
}

func TestLineEndingsAreConvertedAsGitConvertsThem(t *testing.T) {
	clone := plain.New(t)
	clone.Run("config", "core.safecrlf", "false")
	kinds := []string{"", "text", "-text", "text=auto", "eol=crlf", "eol=lf", "text=auto eol=crlf", "crlf=input"}
	texts := []string{"a\nb\n", "a\r\nb\r\n", "a\r\nb\n", "a\rb\r\n", "a\x00\r\nb\n", "\x01\r\n\n"}
	attributes, names := "", map[string]string{}
	for k, kind := range kinds {
		for n, text := range texts {
			name := string(rune('a'+k)) + string(rune('a'+n))
			attributes, names[name] = attributes+name+" "+kind+"\n", text
			clone.Save(name, text)
		}
	}
	clone.Save(".gitattributes", attributes)
	for _, autocrlf := range []string{"false", "true", "input"} {
		clone.Run("config", "core.autocrlf", autocrlf)
		f := open(t, clone)
		for name, text := range names {
			c := must(f.For(f.OnDisk(), name))
			if got, want := must(c.Clean([]byte(text), object.Hash{})), clone.Run("hash-object", name); got.String() != want {
				t.Errorf("autocrlf=%s, %s: the blob of %q is not git's", autocrlf, c.attributes, text)
			}
			blob := must(f.repo.Write(object.KindBlob, []byte(text)))
			want := must(c.smudgeNow(blob))
			if got := must(io.ReadAll(must(c.Open(blob)))); string(got) != string(want) {
				t.Errorf("autocrlf=%s, %s: the file of %q is %q, and git's %q", autocrlf, c.attributes, text, got, want)
			}
		}
	}
}

// smudgeNow has git itself write the file.
func (c Conversion) smudgeNow(blob object.Hash) ([]byte, error) {
	c.filters = c.filters.Waiting(make(chan struct{}), c.filters.repo)
	out, err := c.smudge(blob)
	return out.data, err
}

func TestContentGoesThroughTheFilterOfItsTreeWhateverIsOnTheDisk(t *testing.T) {
	clone := plain.New(t)
	clone.Run("config", "filter.rot.clean", "tr a-z n-za-m")
	clone.Run("config", "filter.rot.smudge", "tr a-z n-za-m")
	f := open(t, clone)
	f = f.Waiting(t.Context().Done(), f.repo)
	tree := treeWith(f, "private/** filter=rot\n")
	for _, onDisk := range []string{"", "private/** filter=rot\n", "* -filter\n"} {
		clone.Save(".gitattributes", onDisk)
		text := "secret " + strings.Repeat("!", len(onDisk))
		blob := must(f.Write(tree, "private/a.md", []byte(text)))
		if stored := string(must(object.ReadBlob(f.repo, blob))); !strings.HasPrefix(stored, "frperg") {
			t.Errorf("with %q on the disk, the blob is %q", onDisk, stored)
		}
		if got := string(must(f.Read(tree, "private/a.md", blob))); got != text {
			t.Errorf("with %q on the disk, the content is %q", onDisk, got)
		}
	}
}

func TestAFilterThatIsMissingOrFailsStoresNothing(t *testing.T) {
	clone := plain.New(t)
	clone.Run("config", "filter.broken.clean", "false")
	f := open(t, clone)
	f = f.Waiting(t.Context().Done(), f.repo)
	for _, name := range []string{"missing", "broken"} {
		if _, err := f.Write(treeWith(f, "* filter="+name), "a.md", []byte("plain")); !errors.Is(err, object.ErrFilter) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := f.repo.Size(object.Sum(object.KindBlob, []byte("plain"))); !errors.Is(err, object.ErrMissing) {
		t.Errorf("the plain text is an object: %v", err)
	}
}

func TestTheLoopNeverWaitsForAFilter(t *testing.T) {
	clone := plain.New(t)
	clone.Run("config", "filter.slow.clean", "until [ -e go ]; do sleep 0.01; done; tr a-z A-Z")
	clone.Save(".gitattributes", "* filter=slow")
	f := open(t, clone)
	tree := treeWith(f, "* filter=slow")
	if _, err := f.Write(tree, "a.md", []byte("text")); !background.IsPending(err) || !errors.Is(err, repo.ErrBusy) {
		t.Fatalf("got %v", err)
	}
	if err := os.WriteFile(filepath.Join(clone.Dir, "go"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	must(f.Waiting(t.Context().Done(), f.repo).Write(tree, "a.md", []byte("text")))
	if blob := must(f.Write(tree, "a.md", []byte("text"))); blob != object.Sum(object.KindBlob, []byte("TEXT")) {
		t.Errorf("the blob is %s", blob)
	}
}
