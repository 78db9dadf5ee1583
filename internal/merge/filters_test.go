package merge

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"cabecao-node/internal/object"
)

// cipher is a Contents whose .gitattributes has a folder and its filter on each line. The filter "crypt" stores
// a file behind a mark, and any other fails.
type cipher struct{ object.Unfiltered }

const sealed = "sealed:"

var errDisk = errors.New("the disk failed")

func (c cipher) Filter(tree object.Hash, path string) (string, error) {
	attributes, err := object.ReadFile(c.Store, tree, ".gitattributes")
	for line := range strings.Lines(string(attributes)) {
		if folder, filter, _ := strings.Cut(strings.TrimSpace(line), " "); strings.HasPrefix(path, folder) {
			return filter, err
		}
	}
	return "", err
}

func (c cipher) mark(tree object.Hash, path string) (string, error) {
	filter, _ := c.Filter(tree, path)
	return map[string]string{"crypt": sealed}[filter], map[string]error{"locked": object.ErrFilter, LFS: errDisk, "broken": errDisk}[filter]
}

func (c cipher) Read(tree object.Hash, path string, blob object.Hash) ([]byte, error) {
	mark, errFilter := c.mark(tree, path)
	data, err := object.ReadBlob(c.Store, blob)
	return []byte(strings.TrimPrefix(string(data), mark)), errors.Join(errFilter, err)
}

func (c cipher) Write(tree object.Hash, path string, content []byte) (object.Hash, error) {
	mark, err := c.mark(tree, path)
	if err != nil {
		return object.Hash{}, err
	}
	return c.Store.Write(object.KindBlob, append([]byte(mark), content...))
}

func (f files) filtered(filter string) files {
	f[".gitattributes"] = "s/ " + filter + "\n"
	return f
}

func TestFilters(t *testing.T) {
	crypt := func(f files) files { return f.filtered("crypt") }
	for why, c := range map[string]struct {
		base, a, b, want files
		clashes          int
	}{
		"merged in the clear": {crypt(files{"s/x": sealed + old}), crypt(files{"s/x": sealed + top}), crypt(files{"s/x": sealed + end}),
			crypt(files{"s/x": sealed + both}), 0},
		"one side starts to encrypt": {files{"s/x": old}, crypt(files{"s/x": sealed + old}), files{"s/x": end, "s/y": other},
			crypt(files{"s/x": sealed + end, "s/y": sealed + other}), 0},
		"moved in": {crypt(files{"x": old}), crypt(files{"s/x": sealed + old}), crypt(files{"x": top}), crypt(files{"s/x": sealed + top}), 0},
		"moved out by the person": {crypt(files{"s/x": sealed + old}), crypt(files{"x": old}), crypt(files{"s/x": sealed + top}),
			crypt(files{"x": top}), 0},
		"moved out and within": {crypt(files{"s/x": sealed + old}), crypt(files{"a": old}), crypt(files{"s/y": sealed + top}),
			crypt(files{"s/y": sealed + top}), 0},
		"a new note does not follow its folder out": {crypt(files{"s/x": sealed + old}), crypt(files{"p/x": old}),
			crypt(files{"s/x": sealed + old, "s/y": sealed + other}), crypt(files{"p/x": old, "s/y": sealed + other}), 0},
		"a new note follows its folder in": {crypt(files{"p/x": old}), crypt(files{"s/x": sealed + old}), crypt(files{"p/x": old, "p/y": other}),
			crypt(files{"s/x": sealed + old, "s/y": sealed + other}), 0},
		"locked": {files{"s/x": old}.filtered("locked"), files{"s/x": top}.filtered("locked"), files{"s/x": end, "y": old}.filtered("locked"),
			files{"y": old}.filtered("locked"), 1},
		"LFS": {files{"s/x": old}.filtered(LFS), files{"s/x": top}.filtered(LFS), files{"s/x": end}.filtered(LFS), files{}.filtered(LFS), 1},
	} {
		for _, sides := range [][2]files{{c.a, c.b}, {c.b, c.a}} {
			s := object.Memory{}
			base, ours, theirs := c.base.write(t, s), sides[0].write(t, s), sides[1].write(t, s)
			result, err := Trees(s, cipher{object.Unfiltered{Store: s}}, base, ours, theirs, gitContent)
			if err != nil {
				t.Fatal(why, err)
			}
			for _, clash := range result.Clashes {
				if won, err := result.Settle(clash, Theirs); won != clash.Theirs || err != nil {
					t.Errorf("%s: settled as %v, error %v", why, won, err)
				}
				result.Keep(clash, File{})
			}
			tree, _, _ := result.Tree()
			if got := read(t, s, tree); !maps.Equal(got, c.want) || len(result.Clashes) != c.clashes {
				t.Errorf("%s: got %q and %d clashes", why, got, len(result.Clashes))
			}
		}
	}
}

func TestNoPlainTextIsStoredForAPathThatEitherSideEncrypts(t *testing.T) {
	s := object.Memory{}
	base, theirs := files{"s/x": sealed + old}.filtered("crypt"), files{"s/x": sealed + end}.filtered("crypt")
	_, err := Trees(s, cipher{object.Unfiltered{Store: s}}, base.write(t, s), files{"s/x": top}.write(t, s), theirs.write(t, s), gitContent)
	if _, stored := s[object.Sum(object.KindBlob, []byte(both))]; stored || err != nil {
		t.Errorf("stored %v, error %v", stored, err)
	}
}

func TestAnErrorThatIsNotTheFiltersEndsTheMerge(t *testing.T) {
	s := object.Memory{}
	tree := func(text string) object.Hash { return files{"s/x": text}.filtered("broken").write(t, s) }
	if _, err := Trees(s, cipher{object.Unfiltered{Store: s}}, tree(old), tree(top), tree(end), gitContent); !errors.Is(err, errDisk) {
		t.Errorf("got %v", err)
	}
}
