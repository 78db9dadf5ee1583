package undo

import (
	"strings"
	"testing"
)

func TestAnAgentsNameIsSpelledAsCabecaoWould(t *testing.T) {
	for given, want := range map[string]string{
		"Claude Code": "claude-code", "claude-ai": "claude-desktop", "codex-mcp-client": "codex", "Visual Studio Code": "vscode",
		"Zed": "zed", "zedekiah": "zedekiah", " _Robô  da -- Ana!\nX: y.": "robo-da-ana-x-y", "東京": "cli-agent", "": "cli-agent",
		"CLI": "cli-agent", "Usuário": "cli-agent", "-manual-": "cli-agent", strings.Repeat("a", 70): strings.Repeat("a", 64),
	} {
		if got := Agent(given).Client; got != want {
			t.Errorf("%q: got %q", given, got)
		}
	}
}

func TestTheEnvironmentNamesTheAgent(t *testing.T) {
	for settings, want := range map[string]string{
		"": "", "CI=false": "", "CI=No": "", "CLAUDECODE=": "", "CI=true": "ci", "CLAUDECODE=0": "claude-code",
		"CI=1 CODEX_THREAD_ID=7": "codex", "AI_AGENT=amp_1.2_agent": "amp", "AI_AGENT=cli": "cli-agent",
		"AI_AGENT=amp GEMINI_CLI=1": "gemini-cli",
	} {
		env := map[string]string{}
		for setting := range strings.FieldsSeq(settings) {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
		if got, found := agentIn(func(name string) string { return env[name] }); got.Client != want || found != (want != "") {
			t.Errorf("%q: got %q", settings, got.Client)
		}
	}
}
