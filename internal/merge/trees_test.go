package merge

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/object"
)

// files gives contents by path. One that starts with * is executable, and one with @ is a link.
type files map[string]string

var marks = map[object.Mode]string{object.Executable: "*", object.Symlink: "@"}

func (f files) write(t testing.TB, s object.Store) object.Hash {
	t.Helper()
	edits := map[string]object.Entry{}
	for name, text := range f {
		entry := object.Entry{Mode: object.Regular}
		for mode, mark := range marks {
			if rest, marked := strings.CutPrefix(text, mark); marked {
				entry.Mode, text = mode, rest
			}
		}
		entry.Hash, _ = s.Write(object.KindBlob, []byte(text))
		edits[name] = entry
	}
	tree, err := object.Edit(s, object.Hash{}, edits)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func read(t *testing.T, s object.Memory, tree object.Hash) files {
	t.Helper()
	changes, err := object.Diff(s, object.Hash{}, tree)
	if err != nil {
		t.Fatal(err)
	}
	found := files{}
	for _, c := range changes {
		found[c.Path] = marks[c.To.Mode] + string(s[c.To.Hash].Data)
	}
	return found
}

func gitContent(_ string, base, ours, theirs []byte) ([]byte, bool, error) {
	merged, clean := Lines(base, ours, theirs)
	return merged, clean, nil
}

const (
	middle = "a line that stays\nanother that stays\nand a third one\n"
	old    = "top\n" + middle + "end\n"
	top    = "TOP\n" + middle + "end\n"
	top2   = "Top\n" + middle + "end\n"
	end    = "top\n" + middle + "END\n"
	both   = "TOP\n" + middle + "END\n"
	other  = "nothing like it\n"
)

// Each case is merged both ways round. A clash is settled by keeping no file, so want is the same for both.
func TestTrees(t *testing.T) {
	for name, c := range map[string]struct {
		base, a, b, want files
		clashes          int
		displaced        []string
	}{
		"different files":      {base: files{"x": old}, a: files{"x": top}, b: files{"x": old, "d/y": other}, want: files{"x": top, "d/y": other}},
		"different lines":      {base: files{"x": old}, a: files{"x": top}, b: files{"x": end}, want: files{"x": both}},
		"the same change":      {base: files{"x": old}, a: files{"x": top, "y": other}, b: files{"x": top, "y": other}, want: files{"x": top, "y": other}},
		"the same line":        {base: files{"x": old}, a: files{"x": top}, b: files{"x": top2}, clashes: 1},
		"binaries":             {base: files{"x": "\x00" + old}, a: files{"x": "\x00" + top}, b: files{"x": "\x00" + end}, clashes: 1},
		"added twice":          {a: files{"x": old}, b: files{"x": other}, clashes: 1},
		"deleted":              {base: files{"d/x": old, "y": old}, a: files{"y": old}, b: files{"d/x": old, "y": top}, want: files{"y": top}},
		"deleted twice":        {base: files{"x": old}},
		"deleted and edited":   {base: files{"x": old}, b: files{"x": top}, clashes: 1},
		"moved and edited":     {base: files{"x": old}, a: files{"d/y": old}, b: files{"x": top}, want: files{"d/y": top}},
		"moved with an edit":   {base: files{"x": old}, a: files{"y": end}, b: files{"x": top}, want: files{"y": both}},
		"moved, the same line": {base: files{"x": old}, a: files{"y": top2}, b: files{"x": top}, clashes: 1},
		"moved to one place":   {base: files{"x": old}, a: files{"y": top}, b: files{"y": end}, want: files{"y": both}},
		"moved to two places":  {base: files{"x": old}, a: files{"y": top}, b: files{"z": end}, want: files{"y": both}},
		"moved and deleted":    {base: files{"x": old}, a: files{"y": old}, clashes: 1},
		"replaced, not moved":  {base: files{"x": old}, a: files{"y": other}, b: files{"x": top}, want: files{"y": other}, clashes: 1},
		"a conflict copy is no move": {base: files{"x": old}, a: files{"x.conflict-a-20260301-120000": old}, b: files{"y": old},
			want: files{"x.conflict-a-20260301-120000": old}, clashes: 1},
		"moved onto a new file":   {base: files{"x": old}, a: files{"y": old}, b: files{"x": top, "y": other}, clashes: 2},
		"two moved onto one path": {base: files{"x": old, "z": other}, a: files{"y": old, "z": other}, b: files{"x": old, "y": other}, clashes: 1},
		"like files keep their names": {base: files{"d/x": old, "d/y": old}, a: files{"e/x": old, "e/y": old}, b: files{"d/x": old, "d/y": top},
			want: files{"e/x": old, "e/y": top}},
		"added to a renamed folder": {base: files{"d/x": old}, a: files{"e/x": old}, b: files{"d/x": old, "d/n/y": other}, want: files{"e/x": old, "e/n/y": other}},
		"added to a folder that stays": {base: files{"d/x": old, "d/z": "z"}, a: files{"e/x": old, "d/z": "z"}, b: files{"d/x": old, "d/z": "z", "d/y": other},
			want: files{"e/x": old, "d/z": "z", "d/y": other}},
		"added to an emptied inbox": {base: files{"d/x": old, "e/z": "z"}, a: files{"e/x": old, "e/z": "z"}, b: files{"d/x": old, "e/z": "z", "d/y": other},
			want: files{"e/x": old, "e/z": "z", "d/y": other}},
		"added beside a forgotten note": {base: files{"m/d/x": old}, a: files{"m/_archive/x": old}, b: files{"m/d/x": old, "m/d/y": other},
			want: files{"m/_archive/x": old, "m/d/y": other}},
		"added under a name that is taken": {base: files{"d/x": old}, a: files{"e/x": old, "e/y": "z"}, b: files{"d/x": old, "d/y": other},
			want: files{"e/x": old, "e/y": "z", "d/y": other}},
		"a file and a folder":           {a: files{"x": old}, b: files{"x/y": other}, want: files{"x/y": other}, displaced: []string{"x"}},
		"a file became a folder":        {base: files{"x": old}, a: files{"x/y": other}, b: files{"x": old, "z": top}, want: files{"x/y": other, "z": top}},
		"a folder became a file":        {base: files{"x/y": old}, a: files{"x": other}, b: files{"x/y": old, "z": top}, want: files{"x": other, "z": top}},
		"a file in a replaced folder":   {base: files{"x/y": old}, a: files{"x": other}, b: files{"x/y": old, "x/z": top}, want: files{"x/z": top}, displaced: []string{"x"}},
		"moved into its own name":       {base: files{"x": old}, a: files{"x/x": old}, b: files{"x": top}, want: files{"x/x": top}},
		"a mode and an edit":            {base: files{"x": old}, a: files{"x": "*" + old}, b: files{"x": top}, want: files{"x": "*" + top}},
		"a mode and a move":             {base: files{"x": old}, a: files{"x": "*" + old}, b: files{"y": old}, want: files{"y": "*" + old}},
		"added with two modes":          {a: files{"x": "*" + old}, b: files{"x": old}, want: files{"x": old}},
		"a link changed on one side":    {base: files{"x": "@p"}, a: files{"x": "@q"}, b: files{"x": "@p"}, want: files{"x": "@q"}},
		"links are not merged by lines": {base: files{"x": "@" + old}, a: files{"x": "@" + top}, b: files{"x": "@" + end}, clashes: 1},
		"a link and an edit":            {base: files{"x": old}, a: files{"x": "@" + old}, b: files{"x": top}, clashes: 1},
	} {
		t.Run(name, func(t *testing.T) {
			for _, sides := range [][2]files{{c.a, c.b}, {c.b, c.a}} {
				s := object.Memory{}
				result, err := Trees(s, object.Unfiltered{Store: s}, c.base.write(t, s), sides[0].write(t, s), sides[1].write(t, s), gitContent)
				if err != nil {
					t.Fatal(err)
				}
				for _, clash := range result.Clashes {
					result.Keep(clash, File{})
				}
				tree, aside, err := result.Tree()
				var displaced []string
				for _, file := range aside {
					displaced = append(displaced, file.Path)
				}
				if got := read(t, s, tree); err != nil || !maps.Equal(got, c.want) || len(result.Clashes) != c.clashes || !slices.Equal(displaced, c.displaced) {
					t.Errorf("ours %q: got %q, %d clashes, displaced %q, error %v", sides[0], got, len(result.Clashes), displaced, err)
				}
			}
		})
	}
}

func TestAClashAndASkippedPathStayOursUntilKept(t *testing.T) {
	s := object.Memory{}
	ours := files{"y": top, "index": top}.write(t, s)
	result, err := Trees(s, object.Unfiltered{Store: s}, files{"x": old, "index": old}.write(t, s), ours, files{"x": top2, "index": end}.write(t, s), gitContent, "index")
	if err != nil || len(result.Clashes) != 1 {
		t.Fatal(result, err)
	}
	if tree, _, _ := result.Tree(); tree != ours {
		t.Errorf("got %q", read(t, s, tree))
	}
	result.Keep(result.Clashes[0], result.Clashes[0].Theirs)
	if tree, _, _ := result.Tree(); !maps.Equal(read(t, s, tree), files{"x": top2, "index": top}) {
		t.Errorf("got %q", read(t, s, tree))
	}
}

func TestAMissingObjectIsAnErrorAndNotAClash(t *testing.T) {
	s := object.Memory{}
	base, ours, theirs := files{"x": old}.write(t, s), files{"x": top}.write(t, s), files{"x": end}.write(t, s)
	delete(s, object.Sum(object.KindBlob, []byte(end)))
	if _, err := Trees(s, object.Unfiltered{Store: s}, base, ours, theirs, gitContent); !errors.Is(err, object.ErrMissing) {
		t.Errorf("got %v", err)
	}
}
