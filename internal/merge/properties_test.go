package merge

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

// checkAnyMerge asserts what holds for any three texts.
func checkAnyMerge(t rapid.TB, name, base, a, b string) (merged string, clean bool) {
	fail := func(what, got string) {
		t.Fatalf("%s: %s\nbase %q\na    %q\nb    %q\ngot  %q", name, what, base, a, b, got)
	}
	result, clean := Text(name, []byte(base), []byte(a), []byte(b))
	reversed, cleanReversed := mergeText(name, base, b, a)
	merged = string(result)
	if clean != cleanReversed || clean && merged != reversed {
		fail(fmt.Sprintf("clean is %v, but with the sides swapped %v, giving %q", clean, cleanReversed, reversed), merged)
	}
	both := Both(name, []byte(base), []byte(a), []byte(b))
	for _, got := range [][]byte{result, both} {
		if got != nil && isValid(name, a) && isValid(name, b) && !isValid(name, string(got)) {
			fail("not valid", string(got))
		}
	}
	if clean && string(both) != merged {
		fail("Both differs from a clean merge", string(both))
	}
	return merged, clean
}

func isValid(name, text string) bool {
	text = strings.TrimPrefix(text, bom)
	if name == "n.json" {
		return json.Valid([]byte(text))
	}
	if name == "n.md" {
		text = splitNote(text).yaml
	}
	// Unmarshal would overlook whatever follows the first document.
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		if err := decoder.Decode(new(any)); err != nil {
			return errors.Is(err, io.EOF)
		}
	}
}

// writer makes notes in which no word occurs twice, so that each can be followed.
type writer struct {
	*rand.Rand
	words int
}

func (w *writer) word() string {
	w.words++
	return fmt.Sprint("w", w.words)
}

func (w *writer) line() string {
	line := []string{"", "", "- ", "- [ ] ", "## ", "  - ", "\n"}[w.IntN(7)] + w.word()
	for range w.IntN(9) {
		line += []string{" ", " ", " ", " ", ", ", ". "}[w.IntN(6)] + w.word()
	}
	return line + []string{"\n", ".\n"}[w.IntN(2)]
}

func (w *writer) change(text string) string {
	for range 1 + w.IntN(3) {
		lines := append(splitLines(text), "")
		i := w.IntN(len(lines))
		word, words := "none", plainWords(strings.ReplaceAll(lines[i], "[x]", ""))
		if len(words) > 0 {
			word = words[w.IntN(len(words))]
		}
		at := strings.Index(lines[i], word+" ")
		switch op := w.IntN(9); {
		case op < 2:
			lines[i] = w.line() + lines[i]
		case op == 2:
			lines[i] = ""
		case op == 3:
			lines[i] = strings.Replace(lines[i], "[ ]", "[x]", 1)
		case at >= 0:
			with := []string{"", w.word() + " ", word + " " + w.word() + " ", w.word() + " " + word + " ", word + "\n"}[op-4]
			lines[i] = lines[i][:at] + with + lines[i][at+len(word)+1:]
		}
		text = concat(lines)
	}
	return text
}

func TestProseLosesAndInventsNoWord(t *testing.T) {
	for seed := range uint64(*seeds) {
		w, base := writer{Rand: rand.New(rand.NewPCG(seed, 0))}, ""
		for range w.IntN(6) {
			base += w.line()
		}
		shared := base
		if w.IntN(4) == 0 {
			shared = w.change(base)
		}
		a, b := w.change(shared), w.change(shared)
		merged, clean := checkAnyMerge(t, "n.md", base, a, b)
		byGit, gitClean := Lines([]byte(base), []byte(a), []byte(b))
		if gitClean {
			if !clean || merged != string(byGit) {
				t.Fatalf("seed %d: git gives %q, but got %q", seed, byGit, merged)
			}
			continue
		}
		count := func(text string) map[string]int { return countOf(plainWords(unticked(text))) }
		old, inA, inB, got := count(base), count(a), count(b), count(merged)
		kept := count(string(Both("n.md", []byte(base), []byte(a), []byte(b))))
		for _, word := range plainWords(unticked(base + " " + a + " " + b + " " + merged)) {
			stands := inA[word]+inB[word] > old[word]
			// In a clash, the loser's words are only in Both, and so are any that it moved into what clashes.
			lost := stands && (kept[word] == 0 || got[word] == 0 && (clean || inA[word] > old[word]))
			invented := got[word] > 0 && (inA[word]+inB[word] == 0 || clean && !stands)
			repeated := clean && got[word] > 1 && shared == base
			if lost || invented || repeated {
				t.Fatalf("seed %d: %s\nbase %q\na    %q\nb    %q\ngot  %q, clean %v", seed, word, base, a, b, merged, clean)
			}
		}
	}
}

var seeds = flag.Int("seeds", 1000, "how many cases each property of the merge is tried on")

func (w *writer) value(depth int) any {
	switch w.IntN(min(6, 9-3*depth)) {
	case 0:
		return w.IntN(4)
	case 1, 2:
		return w.word() + []string{"", "", ": é #", "\nmore\n"}[w.IntN(4)]
	case 3:
		return []any{w.word(), w.word()}[:w.IntN(3)]
	case 4:
		return []any{map[string]any{"id": w.word(), "v": w.value(depth + 1)}, map[string]any{"id": w.word()}}
	}
	return map[string]any{"a": w.value(depth + 1), "b": w.value(depth + 1)}
}

func (w *writer) changeValue(value any) any {
	switch v := value.(type) {
	case map[string]any:
		v, key := maps.Clone(v), []string{"a", "b", "c", "v"}[w.IntN(4)]
		if v[key] = w.changeValue(v[key]); w.IntN(6) == 0 {
			delete(v, key)
		}
		return v
	case []any:
		v, i := slices.Clone(v), w.IntN(len(v)+1)
		if i == len(v) {
			return slices.Insert(v, w.IntN(len(v)+1), any(w.word()))
		}
		if v[i] = w.changeValue(v[i]); w.IntN(3) == 0 {
			return slices.Delete(v, i, i+1)
		}
		return v
	}
	return w.value(1)
}

func TestStructuredFilesStayValidAndLoseNoValue(t *testing.T) {
	for seed := range uint64(*seeds / 5) {
		w := writer{Rand: rand.New(rand.NewPCG(seed, 0))}
		base := map[string]any{"a": w.value(0), "b": w.value(0)}
		a, b := w.changeValue(w.changeValue(base)), w.changeValue(w.changeValue(base))
		for _, name := range []string{"n.json", "n.base", "n.md"} {
			write := func(value any) string {
				if name == "n.json" {
					text, _ := json.MarshalIndent(value, "", []string{"\t", "\t", "  "}[w.IntN(3)])
					return string(text)
				}
				var node yaml.Node
				_ = node.Encode(value)
				for _, child := range node.Content {
					if child.Kind != yaml.ScalarNode && w.IntN(4) == 0 {
						child.Style = yaml.FlowStyle
					}
				}
				if name == "n.md" {
					return front(encodeYAML(&node))
				}
				return encodeYAML(&node)
			}
			read := func(text string) (value any) {
				if name == "n.md" {
					text = splitNote(text).yaml
				}
				_ = yaml.Unmarshal([]byte(text), &value)
				return value
			}
			words := func(text string) map[string]bool { return setOf(plainWords(fmt.Sprint(read(text)))) }
			v := texts{write(base), write(a), write(b)}
			merged, clean := checkAnyMerge(t, name, v.base, v.ours, v.theirs)
			old, inA, got := words(v.base), words(v.ours), words(merged)
			for word := range words(write(map[string]any{"a": a, "b": b})) {
				if word[0] == 'w' && !old[word] && !got[word] && (clean || inA[word]) {
					t.Fatalf("seed %d: %s is lost from %q in %q", seed, word, v, merged)
				}
			}
			if reflect.DeepEqual(a, any(base)) && clean && len(words(v.theirs)) != len(got) {
				t.Fatalf("seed %d: restyling changed the values of %q in %q", seed, v, merged)
			}
		}
	}
}

// Scraps of every syntax, in any order, reach the cases that well-formed files do not.
func TestAnyTextsMerge(t *testing.T) {
	scraps := []string{
		"\n", "\n", "\n", "\r\n", "\r", " ", "  ", "---\n", "- ", "- [ ] ", "[x]", "# ", "```\n", "> ", "a", "b c", "中文", "é", "1", ". ", ",",
		"a: ", "b:", "a: 1\n", "b:\n", "  - x\n", "- y\n", "- id: 1\n", "  c: 2\n", "updated: 1\n", "t: [x, y]\n", "m: {a: 1}\n", "|\n", "? ",
		"&x ", "*x", "[", "]", "{", "}", `"`, `"a":`, "'", "`", "(", ")", "\t", "\xff", "\u2028", "\u0085", bom,
	}
	for seed := range uint64(*seeds) {
		r := rand.New(rand.NewPCG(seed, 0))
		change := func(parts []string, times int) []string {
			parts = slices.Clone(parts)
			for range times {
				at := r.IntN(len(parts) + 1)
				parts = slices.Replace(parts, at, min(len(parts), at+r.IntN(2)), scraps[r.IntN(len(scraps))])
			}
			return parts
		}
		starts := [][]string{nil, {"---\n", "a: 1\n", "b:\n", "  - x\n", "---\n", "b c", "\n"}, {"b:\n", "- id: 1\n", "  c: 2\n", "t: [x, y]\n"},
			{"{", `"a":`, "[", "1", "]", "}"}}
		base := change(starts[r.IntN(len(starts))], r.IntN(3)*r.IntN(6))
		a, b := change(base, 1+r.IntN(2)), change(base, 1+r.IntN(2))
		for _, name := range []string{"n.md", "n.json", "n.base"} {
			checkAnyMerge(t, name, concat(base), concat(a), concat(b))
		}
	}
}

func FuzzText(f *testing.F) {
	for _, c := range slices.Concat(cleanNotes, clashingNotes) {
		f.Add(c.base, c.a, c.b)
	}
	f.Add(`{"a":[{"id":1,"text":"x"}]}`, `{"a":[{"id":1,"text":"y"},2]}`, `{"b":null, "a":[{"id":1,"text":"z"}]}`)
	f.Add("a:\n- id: 1\n  b: {c: 1}\n", "a:\n- id: 1\n  b: {c: 2}\n", "a:\n  - id: 1\n    b: {d: &x 1}\nb: *x\n")
	f.Fuzz(func(t *testing.T, base, a, b string) {
		for _, name := range []string{"n.md", "n.json", "n.base"} {
			checkAnyMerge(t, name, base, a, b)
		}
	})
}

// BenchmarkText merges changes that git cannot, spread all over a long note and a long line. Time is linear if
// the bytes a second stay the same as the size grows.
func BenchmarkText(b *testing.B) {
	for _, c := range []struct {
		name, separator string
		megabytes       []int
	}{{"note", "\n", []int{5, 20}}, {"line", " ", []int{1, 5}}} {
		for _, megabytes := range c.megabytes {
			var versions [3][]byte
			for i := 0; len(versions[0]) < megabytes<<20; i++ {
				for side := range versions {
					verb, day := "sow", "Monday"
					if side == 1 && i%100 == 0 {
						verb = "pick"
					} else if side == 2 && i%100 == 0 {
						day = "Friday"
					}
					versions[side] = fmt.Appendf(versions[side], "We %s the beans of row %d by the wall on %s.%s", verb, i, day, c.separator)
				}
			}
			b.Run(fmt.Sprintf("%s of %d MB", c.name, megabytes), func(b *testing.B) {
				b.SetBytes(int64(len(versions[0])))
				for b.Loop() {
					if _, clean := Text("n.md", versions[0], versions[1], versions[2]); !clean {
						b.Fatal("a clash")
					}
				}
			})
		}
	}
}
