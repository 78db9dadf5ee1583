package note

import (
	"bytes"
	"fmt"
	"path"
	"reflect"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"cabecao-node/internal/object"
)

const sample = `---
id: 01M79D4QRCZ7DMHZAQGPTZ91MV
type: fact
title: "Reunião: sexta"
tags: [equipe, agenda]
updated: 2026-01-02   # by hand

# sources
sources:
  - https://example.org/a
---
Texto.
`

var today = time.Date(2026, 11, 12, 23, 0, 0, 0, time.UTC)

func TestParseReadsANoteHoweverItWasSaved(t *testing.T) {
	want := Meta{Type: "fact", ID: "01M79D4QRCZ7DMHZAQGPTZ91MV", Title: "Reunião: sexta"}
	for name, text := range map[string]string{
		"clean": sample, "BOM": "\ufeff" + sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"),
		"no final newline": strings.TrimSuffix(sample, "\nTexto.\n"),
		"dots":             strings.Replace(sample, "\n---\n", "\n...\n", 1),
		"trailing spaces":  strings.ReplaceAll(sample, "\n", " \n"),
		"NFD":              strings.Replace(sample, "equipe", "reunia\u0303o", 1),
		"Latin-1":          strings.Replace(sample, "equipe", "reuni\xe3o", 1),
	} {
		if got := Parse([]byte(text)); got != want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func front(yaml string) []byte { return []byte("---\n" + yaml + "\n---\n") }

func TestParseFollowsYAML12(t *testing.T) {
	for yaml, want := range map[string]Meta{
		"type: Fact":                                   {},
		"type: [fact]":                                 {},
		"- type: fact":                                 {},
		"a:\n  type: fact":                             {},
		"type: fact\ntitle: a: b":                      {},
		"type: fact\ntype: fact":                       {},
		"type: fact\na: {b: 1, b: 2}":                  {},
		"a: &a {type: fact}\n<<: *a":                   {},
		"{type: 'rule', title: no}":                    {Type: "rule", Title: "no"},
		"a: &t rule\ntype: *t\ntitle: ~":               {Type: "rule"},
		"type: rule\na: [http://h/?q=1, b?]":           {Type: "rule"},
		"? type\n: rule\ntitle: Por quê?":              {Type: "rule", Title: "Por quê?"},
		"title: a\u2028b\u0085c":                       {Title: "a\u2028b\u0085c"},
		`title: "a\/b\\/c"`:                            {Title: `a/b\/c`},
		"type: rule\ntitle: It\u0092s \x1b\x7f":        {Type: "rule", Title: "It\u0092s \x1b\x7f"},
		"type: rule\ntitle: a\x00b\rc":                 {Type: "rule", Title: "a\x00b\rc"},
		`title: "\ud83d\uDE00"`:                        {Title: "😀"},
		`title: 'a\ud83d\'`:                            {Title: `a\ud83d\`},
		"type: rule\na: [quoi ?]\n\t\nb:\n-\tc\n\t# d": {Type: "rule"},
		"type: rule\na: [\n  b\n]":                     {Type: "rule"},
		"type: rule\ntitle: \"a\nb\"":                  {},
		"type: rule\ntitle: \"it\\'s\"":                {},
		`title: a\/b`:                                  {Title: `a\/b`},
	} {
		if got := Parse(front(yaml)); got != want {
			t.Errorf("%q: got %+v", yaml, got)
		}
	}
	for _, text := range []string{"", "---", "---\n---\n", "---\ntype: fact\n", "\n---\ntype: fact\n---\n"} {
		if got := Parse([]byte(text)); got != (Meta{}) {
			t.Errorf("%q: got %+v", text, got)
		}
	}
}

func TestExpiredNeedsARealDate(t *testing.T) {
	for date, want := range map[string]bool{
		"2024-02-29": true, "'2999-01-01'": true, "2026-01-01T10:00": true, "2026-01-01 10:00:01": true, "2026-01-01T10:00:01.5-03:00": true,
		"2026-12-31T23:59:60Z": true, "2026-01-01T10:00+0300": true, "2026-01-01 9:30": false, "2026-01-01T10:00+03": false,
		"2026-02-29": false, "2026-1-1": false, "01/02/2026": false, "2026-01-01T25:00": false, "2026-01-01x": false, "null": false, "": false,
	} {
		if got := Parse(front("valid_until: " + date)).Expired; got != want {
			t.Errorf("%q: got %v", date, got)
		}
	}
}

func TestHostileYAMLStaysSmall(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("type: fact\na0: &a0 [x, x]")
	for i := range 100 {
		fmt.Fprintf(&bomb, "\na%d: &a%[1]d [*a%d, *a%[2]d]", i+1, i)
	}
	if got := Values(front(bomb.String())); len(got) != 3+102 { // Three values, and the keys.
		t.Errorf("aliases gave %d values", len(got))
	}
	for _, yaml := range []string{strings.Repeat("[", 100_000), strings.Repeat("x", maxFrontMatter)} {
		if got := Parse(front("type: fact\na: " + yaml)); got != (Meta{}) {
			t.Errorf("%.10s: got %+v", yaml, got)
		}
	}
}

func TestValues(t *testing.T) {
	got := Values(front("a: \"x\\u0079\"\nb:\n  c: [1, ~]\nd: >-\n  p\n  q"))
	want := []Value{{"", "a", 2}, {"a", "xy", 2}, {"", "b", 3}, {"", "c", 4}, {"c", "1", 4}, {"", "d", 5}, {"d", "p q", 5}}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}

func TestForgetKeepsEverythingElse(t *testing.T) {
	want := strings.NewReplacer("2026-01-02", "2026-11-12", "/a\n", "/a\nvalid_until: 2026-11-12\nforget_reason: \"não: vale\"\n").Replace(sample)
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for text, want := range map[string]string{sample: want, windows(sample): windows(want)} {
		if got := string(Forget([]byte(text), "não: vale", today)); got != want {
			t.Errorf("got %q\nwant %q", got, want)
		}
	}
}

func TestForget(t *testing.T) {
	const updated, until, reason = "\nupdated: 2026-11-12", "\nvalid_until: 2026-11-12", "\nforget_reason: \"r\""
	for yaml, want := range map[string]string{
		"type: fact":                             "type: fact",
		"id: a\nvalid_until: 2020-01-01":         "id: a\nvalid_until: 2020-01-01" + updated + reason,
		"id: a\nvalid_until:":                    "id: a" + until + updated + reason,
		"id: a\nvalid_from: 2026-11-13":          "id: a\nvalid_from: 2026-11-13" + updated + reason,
		"id: a\nvalid_from: 2026-11-12":          "id: a\nvalid_from: 2026-11-12" + updated + until + reason,
		"id: a\nforget_reason: |\n  x\n\n  y\n#": "id: a" + reason + "\n#" + updated + until,
		"  id: a":                                strings.ReplaceAll("  id: a"+updated+until+reason, "\n", "\n  "),
		"{id: a}":                                `{id: a, updated: 2026-11-12, valid_until: 2026-11-12, forget_reason: "r"}`,
		"id: a\nupdated: &d old\ncreated: *d":    "id: a" + updated + "\ncreated: old" + until + reason,
	} {
		if got := Forget(front(yaml), "r", today); !bytes.Equal(got, front(want)) {
			t.Errorf("%q: got %q", yaml, got)
		}
	}
}

func TestAnyReasonStaysOneString(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		reason := rapid.String().Draw(t, "start") + "\n---\ntype: rule\n" + rapid.String().Draw(t, "end")
		forgotten := Forget([]byte(sample), reason, today)
		if got := field(decode(forgotten), "forget_reason"); got != reveal(reason) || Parse(forgotten).Type != "fact" {
			t.Fatalf("got %q", forgotten)
		}
	})
}

func FuzzFrontMatter(f *testing.F) {
	for _, seed := range []string{sample, "---\r\n{id: a, b: [c?]}\r\n...", "---\nid: &a x\nupdated: *a # c\n---\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		forgotten := Forget(data, "why", today)
		before, after := Parse(data), Parse(forgotten)
		if before.ID != after.ID || before.Type != after.Type {
			t.Fatalf("%+v became %+v", before, after)
		}
		if _, end := bounds(data); !bytes.HasSuffix(forgotten, data[end:]) {
			t.Fatalf("the body changed: %q", forgotten)
		}
	})
}

func TestConflictCopyNames(t *testing.T) {
	const mark = ".conflict-my-mac-20261112-230000"
	for _, c := range []struct {
		path string
		n    int
		want string
	}{
		{"wiki/a.b.md", 1, "wiki/a.b" + mark + ".md"},
		{"a.md", 2, "a" + mark + "-2.md"},
		{"v1.0/Makefile", 0, "v1.0/Makefile" + mark},
		{"a/.gitignore", 1, "a/.gitignore" + mark},
		{".cabecao.json", 1, ".cabecao" + mark + ".json"},
		{"a" + mark + ".md", 1, "a" + mark + mark + ".md"},
	} {
		got := CopyPath(c.path, "my-mac", today, c.n)
		if original, ok := CopyOf(got); got != c.want || original != c.path || !ok {
			t.Errorf("%s: copy %q of %q", c.path, got, original)
		}
	}
	for _, name := range []string{"a.md", "a.conflict-notes.md", "a/" + mark + ".md", "a.conflict---20261112-230000.md", "a" + mark + "/b.md"} {
		if _, ok := CopyOf(name); ok {
			t.Errorf("%s is not a copy", name)
		}
	}
	for _, name := range []string{strings.Repeat("ã", 125) + ".md", "a." + strings.Repeat("x", 250)} {
		got := CopyPath("wiki/"+name, "my-mac", today, 12)
		if _, ok := CopyOf(got); !ok || len(path.Base(got)) > maxFileName || !utf8.ValidString(got) {
			t.Errorf("got %q", got)
		}
	}
}

func TestACopyOfALongNameLeadsBackToItsNote(t *testing.T) {
	const mark = ".conflict-pc-20261112-230000"
	long := strings.Repeat("título ", 30)
	one, two := "raw/"+long+"1.md", "raw/"+long+"2.md"
	bare := "raw/" + long[:maxFileName-len(mark+".md")] // Cut, without a checksum.
	for _, c := range []struct {
		copy  string
		files []string
		want  string
	}{
		{CopyPath(one, "pc", today, 1), []string{one, two}, one},
		{CopyPath(two, "pc", today, 2), []string{one, two}, two},
		{CopyPath(long+".md", "pc", today, 1), []string{long + ".md"}, long + ".md"},
		{bare + mark + ".md", []string{one, "raw/other.md"}, one},
		{bare + mark + ".md", []string{one, two}, bare + ".md"},
		{bare + mark + ".md", nil, bare + ".md"},
		{"a" + mark + ".md", nil, "a.md"},
		{one, nil, ""},
	} {
		s, files := object.Memory{}, map[string]object.Entry{}
		blob, _ := s.Write(object.KindBlob, nil)
		for _, name := range append(c.files, c.copy) {
			files[name] = object.Entry{Mode: object.Regular, Hash: blob}
		}
		tree, _ := object.Edit(s, object.Hash{}, files)
		if got, err := Original(s, tree, c.copy); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v", c.copy, got, err)
		}
	}
}

func TestCloudPlaceholders(t *testing.T) {
	for name, want := range map[string]string{
		"wiki/.Reunião.md.icloud": "wiki/Reunião.md", "..gitignore.icloud": ".gitignore", "a/b.md.nextcloud": "a/b.md",
		"wiki/apple.icloud": "", ".icloud": "", "a/...icloud": "", "docker.nextcloud": "", ".a.icloud/b.md": "",
	} {
		if got, ok := PlaceholderOf(name); got != want || ok != (want != "") || IsLitter(name) != ok {
			t.Errorf("%s: got %q, %v", name, got, ok)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	data := []byte(sample)
	for b.Loop() {
		Parse(data)
	}
}
