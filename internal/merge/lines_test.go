package merge

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// text makes a line of each character; a dot is a blank line.
func text(letters string) []byte {
	var out []byte
	for _, c := range letters {
		out = append(append(out, strings.Trim(string(c), ".")...), '\n')
	}
	return out
}

func gitMerge(t rapid.TB, dir string, base, ours, theirs []byte) (merged []byte, clean bool) {
	for name, data := range map[string][]byte{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	git := exec.Command("git", "merge-file", "-p", "ours", "base", "theirs")
	git.Dir = dir
	merged, err := git.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() < 128 {
		return nil, false
	}
	if err != nil {
		t.Fatal(err)
	}
	return merged, true
}

func agreeWithGit(t rapid.TB, dir string, base, ours, theirs []byte) {
	want, wantClean := gitMerge(t, dir, base, ours, theirs)
	if got, clean := Lines(base, ours, theirs); clean != wantClean || !bytes.Equal(got, want) {
		t.Fatalf("%.300q + %.300q + %.300q\ngot  %.300q, %v\nwant %.300q, %v", base, ours, theirs, got, clean, want, wantClean)
	}
}

func TestMergeAgreesWithGitAmongRepeatedLines(t *testing.T) {
	dir := t.TempDir()
	for _, c := range [][3]string{
		{"abc", "Xbc", "aYc"}, {"abc", "Xbc", "abY"}, {"abc", "aXc", "aXc"}, {"ab", "abX", "abY"}, {"", "a", "b"}, {"abc", "", "abc"},
		{"axxx", "Bxxx", "axxxx"}, {"axxxb", "axxb", "axxxB"}, {"a.b.c", "a.X.b.c", "A.b.c"}, {"a.b.c", "a.c", "a.b.C"},
		{"a.b.c.d", "a.c.d", "a.b.c.X.d"}, {"a..b", "aX.b", "a..B"},
	} {
		agreeWithGit(t, dir, text(c[0]), text(c[1]), text(c[2]))
	}
}

// editLines deletes some lines and inserts some. New lines are unique within a side, so that only one
// diff is shortest, and may recur on the other.
func editLines(t *rapid.T, base []string, eol string) []string {
	var out []string
	for i := range len(base) + 1 {
		change := rapid.IntRange(0, 24).Draw(t, "change")
		if change >= 21 {
			out = append(out, fmt.Sprint("new ", i, change%2, eol))
		}
		if i < len(base) && (change < 19 || change > 22) {
			out = append(out, base[i])
		}
	}
	return out
}

func numbered(n int, eol string) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprint("- 2026-11-12 · add fact: note ", i, eol)
	}
	return lines
}

func join(lines ...[]string) []byte { return []byte(strings.Join(slices.Concat(lines...), "")) }

func TestMergeAgreesWithGit(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		eol := rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "eol")
		save := func(lines []string) []byte {
			if rapid.IntRange(0, 5).Draw(t, "ending") == 5 {
				return bytes.TrimSuffix(join(lines), []byte(eol))
			}
			return join(lines)
		}
		base := numbered(rapid.IntRange(0, 20).Draw(t, "lines"), eol)
		agreeWithGit(t, dir, save(base), save(editLines(t, base, eol)), save(editLines(t, base, eol)))
	})
}

func TestMergeAgreesWithGitOnLargeEdits(t *testing.T) {
	dir := t.TempDir()
	for _, base := range [][]string{numbered(1000, "\n"), numbered(30_000, "\n")} {
		ours, theirs := slices.Clone(base), slices.Clone(base)
		for i := 0; i < len(base); i += 10 {
			ours[i], theirs[i+5] = "ours\n", ""
		}
		agreeWithGit(t, dir, join(base), join(ours), join(theirs))
	}
	base := numbered(2000, "\n")
	moved := join(base[300:1000], base[:300], base[1000:1400], base[1800:], base[1400:1800])
	agreeWithGit(t, dir, join(base), moved, join(base[:1200], base[1201:]))
}

func TestLawsHoldForAnyTexts(t *testing.T) {
	texts := rapid.Map(rapid.StringMatching(`([abc]?\n){0,12}[ab]?`), func(s string) []byte { return []byte(s) })
	rapid.Check(t, func(t *rapid.T) {
		base, ours, theirs := texts.Draw(t, "base"), texts.Draw(t, "ours"), texts.Draw(t, "theirs")
		for _, other := range [][]byte{base, ours} {
			if got, clean := Lines(base, ours, other); !clean || !bytes.Equal(got, ours) {
				t.Fatalf("one change gave %q, %v", got, clean)
			}
		}
		one, clean := Lines(base, ours, theirs)
		if other, otherClean := Lines(base, theirs, ours); clean != otherClean || !bytes.Equal(one, other) {
			t.Fatalf("%q one way, %q the other", one, other)
		}
		for line := range bytes.Lines(Union(base, ours, theirs)) {
			if len(content(string(line))) > 1 {
				t.Fatalf("glued %q", line)
			}
		}
	})
}

func TestABinaryIsNeverClean(t *testing.T) {
	if _, clean := Lines(text("abc"), text("Xbc"), text("ab\x00")); clean {
		t.Error("merged a binary")
	}
	if IsBinary(append(bytes.Repeat([]byte("a"), 8000), 0)) {
		t.Error("looked past the first 8000 bytes")
	}
}

func TestUnion(t *testing.T) {
	for _, c := range [][4]string{
		{"a\n", "a\nx\n", "a\ny\n", "a\nx\ny\n"},
		{"a\n", "a\nx\ns\n", "a\ns\ny\ns\n", "a\nx\ns\ny\ns\n"},
		{"a\nb\n", "a\n", "a\nb\ny\n", "a\ny\n"},
		{"a\nb\n", "a\ns\n", "a\nb\ns\n", "a\ns\n"},
		{"a", "a\nx", "a\ny", "a\nx\ny"},
		{"a\r\nb", "a\r\nb\r\nx", "a\r\nb\r\ny\r\n", "a\r\nb\r\nx\r\ny\r\n"},
		{"a\nb\n", "a\r\nb\r\nx\r\n", "a\n", "a\r\nx\r\n"},
		{"", "h\nx\n", "h\ny\n", "h\nx\ny\n"},
	} {
		if got := string(Union([]byte(c[0]), []byte(c[1]), []byte(c[2]))); got != c[3] {
			t.Errorf("%q: got %q", c, got)
		}
	}
}

func TestUnionKeepsAdditionsAndDeletions(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		base := numbered(rapid.IntRange(0, 20).Draw(t, "lines"), "\n")
		ours, theirs := editLines(t, base, "\n"), editLines(t, base, "\n")
		want := slices.DeleteFunc(slices.Concat(ours, theirs), func(line string) bool {
			return slices.Contains(base, line) && slices.Contains(ours, line) != slices.Contains(theirs, line)
		})
		slices.Sort(want)
		got := splitLines(string(Union(join(base), join(ours), join(theirs))))
		if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Compact(want)) {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkUnion(b *testing.B) {
	log := numbered(50_000, "\n")
	base, theirs := join(log), join(log, []string{"theirs\n"})
	for name, ours := range map[string][]byte{"append": join(log, []string{"ours\n"}), "early undo": join(log[:9], log[10:])} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Union(base, ours, theirs)
			}
		})
	}
}
