package agents

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/node"
)

func yes(string) error { return nil }

func request(t *testing.T, files map[string]string) Request {
	t.Setenv("CLAUDE_CONFIG_DIR", "")
	t.Setenv("CODEX_HOME", "")
	r := Request{Home: t.TempDir(), Program: "/bin/cabecao-node", Brain: "/meu cérebro"}
	for name, text := range files {
		expect.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(r.Home, name)), 0o700))
		expect.NoError(t, os.WriteFile(filepath.Join(r.Home, name), []byte(text), 0o600))
	}
	return r
}

func (r Request) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(r.Home, name))
	return string(data)
}

func (r Request) apply(t *testing.T, remove bool) (changed int) {
	t.Helper()
	r.Remove = remove
	report, err := r.Apply(yes)
	expect.NoError(t, err)
	return len(report.Files)
}

var settings = map[string]string{
	".claude.json": "{\n  \"n\": 12345678901234567890,\n  \"mcpServers\": {\n    \"other\": {\"url\": \"a<b\"}\n  }\n}",
	".claude/settings.json": "{\n  // mine\n  \"hooks\": {\n    \"PreToolUse\": [\n" +
		"      {\"matcher\": \"Bash\", \"hooks\": [{\"type\": \"command\", \"command\": \"lint\"}]}\n    ]\n  }\n}\n",
	".codex/config.toml": "# mine\nmodel = 'x'\n\n[mcp_servers.other]\ncommand = \"y\" # why\n",
	".codex/hooks.json":  `{"hooks":{"Stop":[]}}`,
	".cursor/mcp.json":   "{\n  \"theme\": \"ação\"\n}\n",
	".cursor/hooks.json": "{\n  \"version\": 1,\n  \"hooks\": {\n    \"stop\": [{ \"command\": \"z\" }]\n  }\n}\n",
}

func TestUninstallGivesBackEveryByte(t *testing.T) {
	for form, respell := range map[string]func(string) string{
		"clean": func(text string) string { return text },
		"BOM":   func(text string) string { return bom + text },
		"CRLF":  strings.NewReplacer("\n", "\r\n").Replace,
		"tabs":  strings.NewReplacer("  ", "\t").Replace,
	} {
		files := map[string]string{}
		for name, text := range settings {
			files[name] = respell(text)
		}
		r := request(t, files)
		if first, again := r.apply(t, false), r.apply(t, false); first != len(files) || again != 0 {
			t.Errorf("%s: installing changed %d files, and then %d", form, first, again)
		}
		for name := range files {
			text := r.read(name)
			mixed := form == "CRLF" && strings.Count(text, "\n") != strings.Count(text, "\r\n") ||
				form == "tabs" && strings.Contains(text, "  ")
			if mixed || !strings.Contains(text, r.Brain) || strings.HasPrefix(text, bom) != (form == "BOM") {
				t.Errorf("%s: %s became %q", form, name, text)
			}
		}
		r.apply(t, true)
		for name, want := range files {
			if r.read(name) != want {
				t.Errorf("%s: %s came back as %q", form, name, r.read(name))
			}
		}
	}
}

func TestEachBrainHasItsOwnEntriesAndAMovedProgramIsFollowed(t *testing.T) {
	first := request(t, settings)
	second := first
	second.Brain, second.StateHome = "/work", "/state"
	first.apply(t, false)
	second.apply(t, false)
	second.Program = "/usr/local/cabecao-node"
	second.apply(t, false)
	first.apply(t, true)
	for name := range settings {
		if text := first.read(name); strings.Contains(text, first.Brain) || strings.Contains(text, first.Program) ||
			!strings.Contains(text, second.Program) {
			t.Errorf("%s is %s", name, text)
		}
	}
	second.apply(t, true)
	for name, want := range settings {
		if first.read(name) != want {
			t.Errorf("%s came back as %q", name, first.read(name))
		}
	}
}

func TestAFileThatCannotBeEditedStopsThemAll(t *testing.T) {
	for _, bad := range [][2]string{
		{".cursor/mcp.json", `{"a": `}, {".cursor/mcp.json", `[]`}, {".cursor/hooks.json", `{"hooks": {"preToolUse": 1}}`},
		{".codex/config.toml", "a = "}, {".codex/config.toml", "mcp_servers = { a = { command = 'b' } }\n"},
	} {
		r := request(t, map[string]string{".claude.json": "{}", bad[0]: bad[1]})
		_, err := r.Apply(yes)
		if !refusal.Is(err, refusal.BadConfig) || r.read(".claude.json") != "{}" || r.read(bad[0]) != bad[1] {
			t.Errorf("%q: %v", bad, err)
		}
	}
}

func TestNothingIsWrittenUnaskedAndWhatWasSavedMeanwhileStays(t *testing.T) {
	r, no := request(t, map[string]string{".claude.json": "{}"}), errors.New("no")
	if _, err := r.Apply(func(string) error { return no }); !errors.Is(err, no) || r.read(".claude.json") != "{}" {
		t.Fatalf("after a no: %v", err)
	}
	_, err := r.Apply(func(string) error {
		return os.WriteFile(filepath.Join(r.Home, ".claude.json"), []byte(`{"saved":1}`), 0o600)
	})
	if text := r.read(".claude.json"); err != nil || !strings.HasPrefix(text, `{"saved":1,"mcpServers"`) {
		t.Errorf("%v: %s", err, text)
	}
}

func TestPathsOfACall(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	const patch = `*** Begin Patch\r\n*** Update File: a b.md\r\n*** Move to: c.md\n+*** Add File: no.md\n` +
		`*** Delete File: ../d.md\n*** Add File: ../../out.md\n*** End Patch`
	for text, want := range map[string][]string{
		bom + `{"tool_input": {"file_path": "ROOT/é.md"}}`:                                          {"é.md"},
		`{"tool_input": {"notebook_path": "ROOT/n.ipynb"}}`:                                         {"n.ipynb"},
		`{"cwd": "", "workspace_roots": ["ROOT"], "file_path": "a.md"}`:                             {"a.md"},
		`{"cwd": "ROOT/w", "tool_name": "apply_patch", "tool_input": {"command": "` + patch + `"}}`: {"w/a b.md", "w/c.md", "d.md"},
		`{"tool_name": "Read", "tool_input": {"file_path": "ROOT/a.md"}}`:                           nil,
		`{"tool_input": {"file_path": "ROOT/.git/config"}}`:                                         nil,
		`{"tool_input": {"file_path": "ROOT-other/a.md"}}`:                                          nil,
	} {
		call, err := ReadCall(strings.NewReader(strings.ReplaceAll(text, "ROOT", filepath.ToSlash(root))))
		if got := call.Paths(node.Brain{Root: root}); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", text, got, err)
		}
	}
}
