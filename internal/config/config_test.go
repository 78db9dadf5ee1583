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
  "noteDirs": ["./wiki/", "memória\\fatos", "."],
  "indexMd": "docs//índice.md",
  "commit": {"message": "{{action}} em {{hostname}}", "dateFormat": "DD/MM"},
  "embedding": {"model": "small"},
  "other": [1, {"a": null}]
}
`

func TestParseReadsAFileHoweverItWasSaved(t *testing.T) {
	want := Brain{1, []string{"wiki", "memória/fatos", "."}, "docs/índice.md", "{{action}} em {{hostname}}", "DD/MM", true, false}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	for name, text := range map[string]string{
		"clean": sample, "BOM": "\ufeff" + sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"),
		"no final newline": strings.TrimSpace(sample), "UTF-16": utf16,
		"NFD": strings.NewReplacer("ó", "o\u0301", "í", "i\u0301").Replace(sample),
	} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestParseFillsInDefaults(t *testing.T) {
	for _, text := range []string{`{}`, `{"noteDirs":null,"commit":{},"embedding":null}`, `{"schemaVersion":1.0,"embedding":false}`} {
		if got, err := Parse([]byte(text)); err != nil || !reflect.DeepEqual(got, Default()) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
}

func TestParseNamesTheLineAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"":                                "line 1: the file is empty",
		"null":                            "line 1: the file must hold a JSON object",
		"\n[]":                            "line 2: the file must hold a JSON object",
		"{\n\"a\": 1,\n}":                 "line 3: not valid JSON",
		"{\n<<<<<<< HEAD\n}":              "line 2: not valid JSON",
		"{\n\"noteDirs\": \"wiki\"}":      "line 2: noteDirs needs a list",
		"{\n\"schemaVersion\": \"1\"}":    "line 2: schemaVersion needs a number",
		"{\n\"schemaVersion\": 0}":        "line 2: schemaVersion is 0",
		"{\n\"noteDirs\": [\"a/../..\"]}": "line 2: noteDirs has \"a/../..\", which is outside",
		"{\n\"indexMd\": \"m\xe9.md\"}":   "line 2: the file is not UTF-8",
		`{"noteDirs": [""]}`:              "empty path",
		`{"indexMd": "/etc/x"}`:           "outside the brain",
		`{"indexMd": "C:\\x.md"}`:         "outside the brain",
		`{"indexMd": "..\\x.md"}`:         "outside the brain",
		`{"indexMd": "a/.GIT./config"}`:   "inside .git",
		`{"indexMd": "Log.md"}`:           "cannot be written",
		`{"indexMd": ".cabecao/i.md"}`:    "cannot be written",
	} {
		_, err := Parse([]byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), FileName) || !strings.Contains(err.Error(), want) || errors.Is(err, ErrSchemaTooNew) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestANewerSchemaIsToldFromABrokenFile(t *testing.T) {
	if _, err := Parse([]byte(`{"noteDirs": {"a": 1}, "indexMd": 7, "schemaVersion": 2}`)); !errors.Is(err, ErrSchemaTooNew) {
		t.Fatal(err)
	}
}

func TestFromTree(t *testing.T) {
	s := object.Memory{}
	if _, err := FromTree(s, object.Hash{}); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("without the file: %v", err)
	}
	blob, _ := s.Write(object.KindBlob, []byte(`{"indexMd":"i.md"}`))
	tree, _ := object.Edit(s, object.Hash{}, map[string]object.Entry{FileName: {Mode: object.Regular, Hash: blob}})
	if got, err := FromTree(s, tree); err != nil || got.IndexMd != "i.md" {
		t.Errorf("got %+v, %v", got, err)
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
			if !filepath.IsLocal(path) {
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
		{"{{date}}", "ddd MMM Q DDDD GGGG-[W]WW-E kk S SSSS X [", "Sun Mar 1 060 2026-W09-7 24 0 0840 1772334309 ["},
	} {
		if got := (Brain{CommitMessage: c.message, DateFormat: c.format}).Subject(fields); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
