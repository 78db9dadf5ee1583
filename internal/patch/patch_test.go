package patch

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"cabecao-node/internal/object"
)

type memory struct{ object.Memory }

func (m memory) Size(h object.Hash) (int64, error) { return int64(len(m.Memory[h].Data)), nil }

// files compares each path's text before and after; an empty one is no file.
func files(t *testing.T, texts ...[3]string) []File {
	t.Helper()
	store := memory{object.Memory{}}
	entry := func(text string) object.Entry {
		if text == "" {
			return object.Entry{}
		}
		h, _ := store.Write(object.KindBlob, []byte(text))
		return object.Entry{Mode: object.Regular, Hash: h}
	}
	var changes []object.Change
	for _, text := range texts {
		changes = append(changes, object.Change{Path: text[0], From: entry(text[1]), To: entry(text[2])})
	}
	set, err := Load(Source{store, object.Unfiltered{Store: store}}, object.Hash{}, object.Hash{}, changes)
	if err != nil {
		t.Fatal(err)
	}
	all := set.Files()
	for i := range all {
		all[i].Hunks, all[i].Before, all[i].After = nil, nil, nil
	}
	return all
}

func TestFiles(t *testing.T) {
	got := files(t, [3]string{"a\n.md", "1\n", "2"}, [3]string{"binary", "1\n", "\x00"}, [3]string{"latin1", "", "\xe9\n"},
		[3]string{"huge", strings.Repeat("x", largestFile+1), ""})
	want := []File{
		{Path: "a\n.md", Status: Changed, Diff: "--- a/a .md\n+++ b/a .md\n@@ -1 +1 @@\n-1\n+2\n\\ No newline at end of file\n"},
		{Path: "binary", Status: Changed, Omitted: Binary},
		{Path: "latin1", Status: Added, Omitted: Binary},
		{Path: "huge", Status: Removed, Omitted: Huge},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestChangedWordsAreMarked(t *testing.T) {
	before := Version{Exists: true, Text: "# Beans\r\nSow in May, by the wall.\r\n"}
	after := Version{Exists: true, Text: "# Beans\r\nSow in março, by the wall.\r\n@@ new"}
	want := []Hunk{{1, 1, []Line{
		{SameLine, []Span{{"# Beans", false}}},
		{RemovedLine, []Span{{"Sow in ", false}, {"May", true}, {", by the wall.", false}}},
		{AddedLine, []Span{{"Sow in ", false}, {"março", true}, {", by the wall.", false}}},
		{AddedLine, []Span{{"@@ new", false}}},
	}}}
	if got := Compare("a.md", "a.md", before, after).Hunks; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

// named is a Contents in which each path's name is its filter.
type named struct{ object.Unfiltered }

func (named) Filter(_ object.Hash, path string) (string, error) { return path, nil }

func (named) Read(_ object.Hash, path string, _ object.Hash) ([]byte, error) {
	return make([]byte, largestFile+1), map[string]error{"locked": object.ErrFilter, "lfs": errors.New("it was read")}[path]
}

func TestFilteredFilesAreOmittedWithTheirReason(t *testing.T) {
	store := memory{object.Memory{}}
	blob, _ := store.Write(object.KindBlob, []byte("small"))
	for path, want := range map[string]Omission{"locked": Filtered, "lfs": LFS, "compressed": Huge} {
		change := object.Change{Path: path, To: object.Entry{Mode: object.Regular, Hash: blob}}
		set, err := Load(Source{store, named{}}, object.Hash{}, object.Hash{}, []object.Change{change})
		if err != nil || set.Files()[0].Omitted != want {
			t.Errorf("%s: got %+v, error %v", path, set.Files(), err)
		}
	}
}

func TestFilesPastTheBudgetAreNamed(t *testing.T) {
	var texts [][3]string
	for n := range mostFiles + 1 {
		texts = append(texts, [3]string{fmt.Sprint(n), "old\n", "new\n"})
	}
	if got := files(t, texts...); got[mostFiles-1].Diff == "" || got[mostFiles].Omitted != TooMany {
		t.Errorf("the last files are %+v", got[mostFiles-1:])
	}
}

func TestRenames(t *testing.T) {
	for _, c := range []struct {
		why, from, before, to, after string
		renamed                      bool
	}{
		{"the same bytes", "a.png", "\x00", "b.png", "\x00", true},
		{"the same id", "a.md", "---\nid: X\n---\n" + strings.Repeat("old\n", 20), "b.md", "---\nid: X\n---\nnew\n", true},
		{"only the same name", "wiki/a.md", "old\n", "archive/a.md", "new\n", false},
		{"most lines", "a.md", "1\n2\n3\n", "b.md", "1\n2\n4\n", true},
		{"few lines", "a.md", "1\n2\n3\n", "b.md", "1\n5\n4\n", false},
		{"other bytes", "a.png", "\x00a", "b.png", "\x00b", false},
	} {
		got := files(t, [3]string{c.from, c.before, ""}, [3]string{c.to, "", c.after})
		if renamed := len(got) == 1 && got[0].Status == Renamed && got[0].From == c.from && got[0].Path == c.to; renamed != c.renamed {
			t.Errorf("%s: %+v", c.why, got)
		}
	}
}
