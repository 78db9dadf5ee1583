package object

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// repository is a real one, to compare with.
type repository string

func newRepository(t *testing.T) repository {
	r := repository(t.TempDir())
	r.git(t, "", "init", "-q")
	return r
}

func (r repository) git(t rapid.TB, input string, args ...string) string {
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Stdin = string(r), strings.NewReader(input)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") }),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+filepath.Join(string(r), "none"),
		"GIT_AUTHOR_NAME=João", "GIT_AUTHOR_EMAIL=j@example.org", "GIT_AUTHOR_DATE=1700000000 -0330",
		"GIT_COMMITTER_NAME=Ana", "GIT_COMMITTER_EMAIL=a@example.org", "GIT_COMMITTER_DATE=1700000001 +0000")
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v: %s", args, err, out)
	}
	return string(out)
}

func (r repository) hash(t rapid.TB, input string, args ...string) Hash {
	h, err := ParseHash(strings.TrimSpace(r.git(t, input, args...)))
	if err != nil {
		t.Fatal(err)
	}
	return h
}

type files = map[string]Entry

// These names sort on both sides of a slash, and serve as files and as folders.
var (
	paths   = rapid.StringMatching(`(a|a\.b|a0|é)(/(a|a-|b)){0,2}`)
	entries = rapid.SampledFrom([]Entry{{Regular, Hash{1}}, {Regular, Hash{2}}, {Executable, Hash{1}}, {Symlink, Hash{1}}, {Submodule, Hash{3}}})
)

// dropShadowed removes each file whose path is also a folder's.
func dropShadowed(f files) files {
	for path := range maps.Clone(f) {
		for i, c := range path {
			if c == '/' {
				delete(f, path[:i])
			}
		}
	}
	return f
}

func drawFiles(t *rapid.T) files {
	return dropShadowed(rapid.MapOfN(paths, entries, 0, 8).Draw(t, "files"))
}

func mustEdit(t rapid.TB, s Store, tree Hash, edits files) Hash {
	tree, err := Edit(s, tree, edits)
	if err != nil {
		t.Fatal(err)
	}
	return tree
}

func TestTreesAndDiffsAreGits(t *testing.T) {
	r := newRepository(t)
	write := func(t *rapid.T, s Store) Hash {
		f, index := drawFiles(t), ""
		for path, e := range f {
			index += fmt.Sprintf("%o %s\t%s\x00", e.Mode, e.Hash, path)
		}
		_ = os.Remove(filepath.Join(string(r), ".git", "index"))
		r.git(t, index, "update-index", "-z", "--index-info")
		got, want := mustEdit(t, s, Hash{}, f), r.hash(t, "", "write-tree", "--missing-ok")
		if got != want {
			t.Fatalf("got tree %s, want %s", got, want)
		}
		return got
	}
	rapid.Check(t, func(t *rapid.T) {
		s := Memory{}
		from, to := write(t, s), write(t, s)
		changes, err := Diff(s, from, to)
		want := strings.Split(r.git(t, "", "diff-tree", "-r", "-z", "--name-only", from.String(), to.String()), "\x00")
		if got := append(Paths(changes), ""); err != nil || !slices.Equal(got, want) {
			t.Fatalf("got %q, %v, want %q", got, err, want)
		}
	})
}

func TestApplyingADiffGivesTheOtherTree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s, old, now := Memory{}, drawFiles(t), drawFiles(t)
		from, to := mustEdit(t, s, Hash{}, old), mustEdit(t, s, Hash{}, now)
		changes, err := Diff(s, from, to)
		edits := files{}
		for _, c := range changes {
			// A file and a folder of one name are separate entries, so a path is listed once.
			if edits[c.Path] = c.To; c.From != old[c.Path] || c.To != now[c.Path] {
				t.Fatalf("wrong change %+v", c)
			}
		}
		if err != nil || mustEdit(t, s, from, edits) != to {
			t.Fatalf("changes %+v, %v", changes, err)
		}
		path := paths.Draw(t, "path")
		if got, err := Lookup(s, to, path); err != nil || got.Mode != Dir && got != now[path] {
			t.Fatalf("Lookup gave %+v, %v", got, err)
		}
	})
}

func TestEditBetweenFilesAndFolders(t *testing.T) {
	s, file := Memory{}, Entry{Regular, Hash{1}}
	for name, c := range map[string][3]files{
		"a folder replaces a file":       {{"a": file}, {"a/b": file}, {"a/b": file}},
		"a file replaces a folder":       {{"a/b": file}, {"a": file}, {"a": file}},
		"a removal under a file is none": {{"a": file}, {"a/b": {}}, {"a": file}},
		"only files are removed":         {{"a/b": file}, {"a": {}}, {"a/b": file}},
		"an emptied folder goes":         {{"a/b/c": file, "d": file}, {"a/b/c": {}}, {"d": file}},
	} {
		if mustEdit(t, s, mustEdit(t, s, Hash{}, c[0]), c[1]) != mustEdit(t, s, Hash{}, c[2]) {
			t.Error(name)
		}
	}
}

func TestReadFile(t *testing.T) {
	s := Memory{}
	blob, _ := s.Write(KindBlob, []byte("text"))
	tree := mustEdit(t, s, Hash{}, files{"a/b": {Regular, blob}, "link": {Symlink, blob}, "lost": {Regular, Hash{1}}})
	for path, want := range map[string]string{"a/b": "text", "a": "", "a/b/c": "", "link": "", "none": ""} {
		if got, err := ReadFile(s, tree, path); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", path, got, err)
		}
	}
	if _, err := ReadFile(s, tree, "lost"); !errors.Is(err, ErrMissing) {
		t.Errorf("a missing blob gave %v", err)
	}
	if _, err := ReadTree(s, blob); err == nil {
		t.Error("read a blob as a tree")
	}
}

func TestDiffRefusesEndlessNesting(t *testing.T) {
	s := Memory{}
	tree := mustEdit(t, s, Hash{}, files{strings.Repeat("a/", MaxDepth+1) + "a": {Regular, Hash{1}}})
	if _, err := Diff(s, Hash{}, tree); err == nil {
		t.Fatal("no error")
	}
}

func TestCommitsAreGits(t *testing.T) {
	r, s := newRepository(t), Memory{}
	want := Commit{
		Tree:      r.hash(t, "", "write-tree"),
		Author:    Signature{Name: "João", Email: "j@example.org", When: time.Unix(1700000000, 0).In(time.FixedZone("", -210*60))},
		Committer: Signature{Name: "Ana", Email: "a@example.org", When: time.Unix(1700000001, 0).UTC()},
	}
	for _, want.Message = range []string{"first\n", "subject\r\n\r\nação\n\nparent x\n", "no final newline", ""} {
		args := []string{"commit-tree", want.Tree.String()}
		for _, parent := range want.Parents {
			args = append(args, "-p", parent.String())
		}
		h, err := WriteCommit(s, want)
		if err != nil || h != r.hash(t, want.Message, args...) {
			t.Fatalf("wrote %q, %v", s[h].Data, err)
		}
		got, err := ReadCommit(s, h)
		if again, _ := WriteCommit(s, got); err != nil || again != h || got.Message != want.Message {
			t.Fatalf("read %+v, %v", got, err)
		}
		want.Parents = append(want.Parents, h)
	}
	broken, _ := s.Write(KindCommit, []byte("\ntext"))
	if _, err := ReadCommit(s, broken); err == nil {
		t.Error("read a commit without a tree")
	}
}

func TestHashAsText(t *testing.T) {
	for _, want := range []Hash{{}, Sum(KindBlob, nil)} {
		text, _ := want.MarshalText()
		if got := (Hash{9}); got.UnmarshalText(text) != nil || got != want {
			t.Errorf("%q became %s", text, got)
		}
	}
	for _, text := range []string{"", "abc", strings.Repeat("g", 40), strings.Repeat("a", 64)} {
		if _, err := ParseHash(text); err == nil {
			t.Errorf("accepted %q", text)
		}
	}
}

func treeData(heads ...string) []byte {
	var data []byte
	for _, head := range heads {
		data = append(append(data, head+"\x00"...), bytes.Repeat([]byte{1}, len(Hash{}))...)
	}
	return data
}

var malformedTrees = [][]byte{
	treeData("100644 a")[:20], treeData("100644 "), treeData("100644 a/b"), treeData("0 a"), treeData("9 a"),
	treeData("100644 b", "100644 a"), treeData("100644 a", "100644 a"), treeData("120000 a", "100644 a.b", "40000 a"),
}

func TestReadTreeRefusesWhatIsMalformed(t *testing.T) {
	for _, data := range malformedTrees {
		if got, err := ReadTree(Memory{{1}: {KindTree, data}}, Hash{1}); err == nil {
			t.Errorf("accepted %+v", got)
		}
	}
}

func FuzzReadTree(f *testing.F) {
	for _, seed := range append(malformedTrees, treeData("100644 a.b", "040000 a")) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s := Memory{{1}: {KindTree, data}}
		got, err := ReadTree(s, Hash{1})
		if err != nil {
			return
		}
		for _, e := range got {
			if found, err := Lookup(s, Hash{1}, e.Name); err != nil || found != e.Entry {
				t.Fatalf("%+v is looked up as %+v, %v", e, found, err)
			}
		}
		h, _ := writeTree(s, slices.Clone(got))
		if again, err := ReadTree(s, h); err != nil || !slices.Equal(again, got) {
			t.Fatalf("%+v became %+v, %v", got, again, err)
		}
	})
}
