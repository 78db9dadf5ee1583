package patch

import (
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
		all[i].Hunks = nil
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

func TestJoinKeepsEveryLine(t *testing.T) {
	for _, c := range [][3]string{
		{"1\nours\n3\n", "1\ntheirs\n3\n4", "1\nours\ntheirs\n3\n4\n"},
		{"ours", "theirs", "ours\ntheirs\n"},
		{"", "theirs\n", "theirs\n"},
		{"1\n2\n", "2\n", "1\n2\n"},
	} {
		if got := Join(c[0], c[1]); got != c[2] {
			t.Errorf("Join(%q, %q) = %q", c[0], c[1], got)
		}
	}
}
