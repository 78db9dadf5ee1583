package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"cabecao-node/internal/object"
)

const sample = `{
  "schemaVersion": 1,
  "noteDirs": [" ./wiki/ ", "wiki", "memória\\fatos", "."],
  "indexMd": "docs//índice.md",
  "commit": {"message": "{{action}} em {{hostname}}", "dateFormat": "DD/MM"},
  "embedding": {"model": "small", "variant": "", "dims": 384, "recipe": 1.0},
  "relations": ["guiado_por2"],
  "other": [1, {"a": null}]
}
`

func TestParseReadsAFileHoweverItWasSaved(t *testing.T) {
	want := Brain{1, []string{"wiki", "memória/fatos", "."}, "docs/índice.md", "{{action}} em {{hostname}}", "DD/MM", true, false}
	for name, text := range map[string]string{
		"clean": sample, "BOM": "\ufeff" + sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"),
		"no final newline": strings.TrimSpace(sample), "Latin-1 in another key": strings.Replace(sample, "other", "n\xe3o", 1),
		"NFD": strings.NewReplacer("ó", "o\u0301", "í", "i\u0301").Replace(sample),
	} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

// with is the shortest valid file, with more keys on its line 2. Of two keys with one name, the later counts.
func with(keys string) string {
	return `{"schemaVersion": 1, "noteDirs": ["wiki", "memory", "raw"], "indexMd": "index.md",` + "\n" + keys + "}"
}

func TestParseFillsInDefaults(t *testing.T) {
	for _, keys := range []string{`"commit": {}`, `"relations": []`, `"NoteDirs": 1`, `"big": 1e999`} {
		if got, err := Parse([]byte(with(keys))); err != nil || !reflect.DeepEqual(got, Default()) {
			t.Errorf("%s: got %+v, %v", keys, got, err)
		}
	}
}

func TestWhatCabecaoWouldNotOpenIsRefusedWithItsLineAndCause(t *testing.T) {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	cases := map[string]string{
		"":                           "line 1: the file is empty",
		"null":                       "line 1: the file must hold a JSON object",
		"\n[]":                       "line 2: the file must hold a JSON object",
		"{\n\"a\": 1,\n}":            "line 3: not valid JSON",
		"{\n<<<<<<< HEAD\n}":         "line 2: not valid JSON",
		utf16:                        "save it as UTF-8",
		"{}":                         `add "schemaVersion": 1`,
		`{"schemaVersion": 1}`:       `add "noteDirs": ["wiki","memory","raw"]`,
		"{\n\"SchemaVersion\": 1}":   `line 2: SchemaVersion must be spelled "schemaVersion"`,
		"{\n\"schemaVersion\": 0}":   "line 2: schemaVersion is 0",
		"{\n\"schemaVersion\": 1.5}": "line 2: schemaVersion is 1.5",
		`{"schemaVersion": 1, "noteDirs": ["."]}`: `add "indexMd": "index.md"`,
	}
	for keys, want := range map[string]string{
		`"schemaVersion": "1"`:           "needs a number",
		`"noteDirs": "wiki"`:             "noteDirs needs a list",
		`"noteDirs": []`:                 "noteDirs needs a list",
		`"noteDirs": [" "]`:              "not a path",
		`"noteDirs": [7]`:                "has 7, which is not a path",
		`"noteDirs": ["././"]`:           "not a path",
		`"noteDirs": ["a/../b"]`:         "outside the brain",
		`"noteDirs": ["wiki/.drafts"]`:   "hidden folder",
		"\"indexMd\": \"m\xe9.md\"":      "not UTF-8",
		`"indexMd": "index.txt"`:         "must end in .md",
		`"indexMd": "/etc/x.md"`:         "outside the brain",
		`"indexMd": "C:\\x.md"`:          "outside the brain",
		`"indexMd": ".. \\x.md"`:         "outside the brain",
		`"indexMd": "a/.GIT./x.md"`:      "inside .git",
		`"embedding": null`:              "line 2: embedding needs",
		`"embedding": {"model": "m"}`:    "line 2: embedding needs",
		`"commit": null`:                 "line 2: commit needs",
		`"commit": {"message": ""}`:      "line 2: commit needs",
		`"commit": {"dateFormat": " "}`:  "line 2: commit needs",
		`"relations": null`:              "line 2: relations needs a list",
		`"relations": ["guiado-por"]`:    `line 2: relations has "guiado-por"`,
		`"relations": ["2nd", "_a", ""]`: `line 2: relations has "2nd"`,
		`"relations": ["tags"]`:          "already a field",
	} {
		cases[with(keys)] = want
	}
	for text, want := range cases {
		_, err := Parse([]byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), FileName) || !strings.Contains(err.Error(), want) ||
			errors.Is(err, ErrSchemaTooNew) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestTheKeysThatAreRightOutliveOneThatIsWrong(t *testing.T) {
	if got, err := Parse([]byte(`{"indexMd": "docs/all.md"}`)); err == nil || got.IndexMd != "docs/all.md" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNoCatalogIsWrittenOverTheJournal(t *testing.T) {
	for _, name := range []string{"Log.md", ".cabecao/i.md"} {
		if got, err := Parse([]byte(with(`"indexMd": "` + name + `"`))); err != nil || got.IndexMd != "" {
			t.Errorf("got %+v, %v", got, err)
		}
	}
}

func TestANewerSchemaIsToldFromABrokenFile(t *testing.T) {
	if _, err := Parse([]byte(`{"noteDirs": {"a": 1}, "indexMd": 7, "schemaVersion": 2}`)); !errors.Is(err, ErrSchemaTooNew) {
		t.Fatal(err)
	}
}

func TestWhichKindOfBrainATreeIs(t *testing.T) {
	for _, c := range []struct {
		files map[string]string
		plain bool
		wrong string // The file to mend.
		is    error
	}{
		{map[string]string{PlainFileName: PlainFile}, true, "", nil},
		{map[string]string{PlainFileName: "\ufeff{}\r\n"}, true, "", nil},
		{map[string]string{PlainFileName: PlainFile, FileName: sample}, false, "", nil},
		{map[string]string{PlainFileName: PlainFile, FileName: "{"}, false, FileName, nil},
		{map[string]string{PlainFileName: "{"}, true, PlainFileName, nil},
		{map[string]string{PlainFileName: `{"version": 2}`}, true, PlainFileName, ErrSchemaTooNew},
		{map[string]string{"a.md": "text"}, false, FileName, ErrMissing},
	} {
		s, entries, dir := object.Memory{}, map[string]object.Entry{}, t.TempDir()
		for name, text := range c.files {
			blob, _ := s.Write(object.KindBlob, []byte(text))
			entries[name] = object.Entry{Mode: object.Regular, Hash: blob}
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		tree, _ := object.Edit(s, object.Hash{}, entries)
		got, err := Read(s, object.Unfiltered{Store: s}, tree)
		wrong := ""
		if invalid, ok := errors.AsType[*Error](err); ok {
			wrong = invalid.File
		}
		if got.Plain != c.plain || wrong != c.wrong || c.is != nil && !errors.Is(err, c.is) {
			t.Errorf("%v: got %+v, %v", c.files, got, err)
		}
		if onDisk, diskErr := FromFolder(dir); !reflect.DeepEqual(onDisk, got) || (diskErr == nil) != (err == nil) {
			t.Errorf("%v: the folder gives %+v, %v", c.files, onDisk, diskErr)
		}
	}
}

func TestWhatIsANote(t *testing.T) {
	for name, want := range map[string][2]bool{ // In Cabeção's brain, and in a plain one.
		"wiki/a.MD": {true, true}, "AGENTS.md": {false, true}, "index.md": {false, true}, "log.md": {false, true},
		"wikis/a.md": {false, true}, "wiki/a.txt": {}, "wiki/.trash/a.md": {}, ".obsidian/a.md": {},
	} {
		if got := [2]bool{Default().IsNote(name), PlainBrain().IsNote(name)}; got != want || PlainBrain().Generated(name) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{sample, `{"indexMd":"../a"}`, "\xff\xfe{\x00}\x00", `{"commit":{"dateFormat":"[[a]SSSS["}}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		brain, err := Parse(data)
		if err != nil {
			if !strings.HasPrefix(err.Error(), FileName+", line ") {
				t.Fatal(err)
			}
			return
		}
		for _, path := range append(brain.NoteDirs, brain.IndexMd) {
			if path != "" && !filepath.IsLocal(path) {
				t.Fatalf("accepted %q", path)
			}
		}
		if subject := brain.Subject(SubjectFields{}); subject == "" || strings.ContainsAny(subject, "\r\n\x00") {
			t.Fatalf("subject %q", subject)
		}
	})
}

func TestLoadMachine(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CABECAO_CONFIG_DIR", dir)
	host, _ := os.Hostname()
	host, _, _ = strings.Cut(host, ".")
	if got, err := LoadMachine(); err != nil || got != (Machine{Name: Slug(host)}) {
		t.Errorf("without a file: %+v, %v", got, err)
	}
	load := func(text string) (Machine, error) {
		if err := os.WriteFile(filepath.Join(dir, "config.json"), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return LoadMachine()
	}
	if got, err := load("\ufeff{\r\n\"machine\": \"a--1\", \"defaultBrain\": \"/cérebro\"}"); err != nil || got != (Machine{"a--1", "/cérebro"}) {
		t.Errorf("got %+v, %v", got, err)
	}
	for text, want := range map[string]string{
		`{"machine": "Meu Mac"}`: `such as "meu-mac"`, `{"machine": "-a"}`: `such as "a"`, `{"machine": 1}`: "needs a string", `{`: "not valid JSON",
	} {
		if _, err := load(text); err == nil || !strings.Contains(err.Error(), "config.json, line 1") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheMachineFileIsInTheUsersConfigFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CABECAO_CONFIG_DIR", "")
	t.Setenv("XDG_CONFIG_HOME", dir)
	t.Setenv("APPDATA", dir)
	if got := machineFile(); got != filepath.Join(dir, "cabecao", "config.json") {
		t.Error(got)
	}
}

func TestSlug(t *testing.T) {
	for text, want := range map[string]string{
		"João da Conceição": "joao-da-conceicao", "Joa\u0303o's  MacBook_2!": "joao-s-macbook-2", "東京": "machine",
		strings.Repeat("a", 31) + " b": strings.Repeat("a", 31),
	} {
		if got := Slug(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
	valid := regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?$`)
	rapid.Check(t, func(t *rapid.T) {
		if slug := Slug(rapid.String().Draw(t, "text")); !valid.MatchString(slug) || Slug(slug) != slug {
			t.Fatal(slug)
		}
	})
}

func TestSubject(t *testing.T) {
	fields := SubjectFields{time.Date(2026, 3, 1, 0, 5, 9, 84e6, time.FixedZone("", -3*3600)), "laptop", "add", "01M79D4AFWB93BEM", 3}
	for _, c := range []struct{ message, format, want string }{
		{"", "", "vault backup: 2026-03-01 00:05:09.084"},
		{" \n", "", "vault backup: 2026-03-01 00:05:09.084"},
		{"{{hostname}} {{action}}\n\n{{numFiles}} {{session}} {{other}}", "", "laptop add 3 01M79D4A {{other}}"},
		{"{{date}}", "dddd, MMMM Do YY [às] h:m:s a", "Sunday, March 1st 26 às 12:5:9 am"},
		{"{{date}}", "YYYYMMDDTHHmmssZZ Z", "20260301T000509-0300 -03:00"},
		{"{{date}}", "ddd MMM Q DDDD WW-E kk S SSSS H X [", "Sun Mar 1 0101 WW-E kk 0 0840 0 1772334309 ["},
		{"{{ action }} em {{date}}", "[dia] de YYYY [[a]", "add em dia de 2026 [a"},
	} {
		if got := (Brain{CommitMessage: c.message, DateFormat: c.format}).Subject(fields); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
