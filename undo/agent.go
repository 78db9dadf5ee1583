package undo

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/oplog"
)

// unnamedAgent stands in for a name that is empty, or that would pass for the person.
const unnamedAgent = "cli-agent"

var personNames = []string{"", oplog.ClientCLI, oplog.ClientManual, "human", "humano", "user", "usuario"}

type knownAgent struct {
	name      string
	spellings *regexp.Regexp
}

// knownAgents have one name in commits, however a client introduces itself. The first that fits counts.
var knownAgents = sync.OnceValue(func() []knownAgent {
	known := func(name, pattern string) knownAgent { return knownAgent{name, regexp.MustCompile(pattern)} }
	agents := []knownAgent{
		known("claude-code", `^claude[-_ ]?code\b`),
		known("claude-desktop", `^claude[-_ ]?(ai|desktop)\b`),
		known("codex", `codex`),
		known("cursor", `cursor`),
		known("vscode", `^(vs|visual[-_ ]?studio)[-_ ]?code\b`),
		known("gemini-cli", `^gemini`),
		known("windsurf", `windsurf`),
	}
	for _, name := range []string{"antigravity", "zed", "goose", "opencode", "continue", "cline"} {
		agents = append(agents, known(name, `^`+name+`\b`))
	}
	return agents
})

// Agent is the caller of that name, spelled as Cabeção would. No name makes it the person.
func Agent(name string) Caller {
	const longest = 64
	name = strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(name)))
	for _, known := range knownAgents() {
		if known.spellings.MatchString(name) {
			return Caller{Client: known.name}
		}
	}
	words := strings.FieldsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '.' && r != '_'
	})
	name = strings.TrimLeft(strings.Join(words, "-"), "._-")
	name = strings.TrimRight(name[:min(len(name), longest)], ".-")
	if slices.Contains(personNames, name) {
		name = unnamedAgent
	}
	return Caller{Client: name}
}

// agentVariables are what agents set for the programs that they run. The first that is set names the agent.
var agentVariables = []struct{ variable, agent string }{
	{"CLAUDECODE", "claude-code"}, {"CLAUDE_CODE_ENTRYPOINT", "claude-code"},
	{"CODEX_SANDBOX", "codex"}, {"CODEX_SANDBOX_NETWORK_DISABLED", "codex"},
	{"CODEX_THREAD_ID", "codex"}, {"CODEX_CI", "codex"},
	{"GEMINI_CLI", "gemini-cli"}, {"CURSOR_AGENT", "cursor"}, {"OPENCODE", "opencode"},
}

// agentIn returns the agent that an environment shows, if any.
func agentIn(getenv func(string) string) (agent Caller, found bool) {
	value := func(variable string) string { return strings.TrimSpace(getenv(variable)) }
	for _, sign := range agentVariables {
		if value(sign.variable) != "" {
			return Caller{Client: sign.agent}, true
		}
	}
	if given := value("AI_AGENT"); given != "" {
		name, _, _ := strings.Cut(given, "_") // As in claude-code_2.1_agent.
		return Agent(name), true
	}
	if !slices.Contains([]string{"", "0", "no", "false"}, strings.ToLower(value("CI"))) {
		return Caller{Client: "ci"}, true
	}
	return Caller{}, false
}
