package patch

import (
	"errors"
	"strings"
	"testing"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
)

// prefixed is a filter that stores content after its own name.
type prefixed struct {
	object.Unfiltered
	name string
}

func (p prefixed) Filter(object.Hash, string) (string, error) { return p.name, nil }

func (p prefixed) Read(tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	data, err := p.Unfiltered.Read(tree, path, blob)
	return data[len(p.name):], err
}

func TestOnlyRastersArePictures(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00"
	for _, c := range []struct{ path, filter, content, want string }{
		{"named wrong.svg", "", png, "image/png"},
		{"photo.jpg", "", "\xff\xd8\xff" + strings.Repeat("\x00", largestFile), "image/jpeg"},
		{"sealed.png", "crypt", png, "image/png"},
		{"large.png", merge.LFS, png, ""},
		{"enormous.png", "", png + strings.Repeat("\x00", largestPicture), ""},
		{"drawing.png", "", `<svg xmlns="http://www.w3.org/2000/svg"><script>x()</script></svg>`, ""},
		{"page.png", "", "<html><script>x()</script>\x00", ""},
		{"paper.pdf", "", "%PDF-1.7\x00", ""},
	} {
		store := memory{object.Memory{}}
		blob, _ := store.Write(object.KindBlob, []byte(c.filter+c.content))
		source := Source{store, prefixed{object.Unfiltered{Store: store}, c.filter}}
		got, err := ReadPicture(source, Stored{Path: c.path, Blob: blob})
		if got.Type != c.want || errors.Is(err, ErrNoPicture) != (c.want == "") {
			t.Errorf("%s has the type %q: %v", c.path, got.Type, err)
		}
		if err == nil && string(got.Data) != c.content {
			t.Errorf("%s was not read through its filter", c.path)
		}
	}
}
