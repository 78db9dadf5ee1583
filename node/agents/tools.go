package agents

import (
	"cmp"
	"os"
	"path/filepath"
)

// tool is where one agent keeps its user's settings, and how it wants hooks.
type tool struct {
	name, title string
	// folder exists once the tool has been used.
	folder, serversFile, hooksFile string
	// matcher is a regular expression for its tools that write files.
	matcher string
	events  []string
	// flat means that a hook is one object, and not a group with a list of them.
	flat bool
	next string
}

func tools(home string) []tool {
	claudeDir := os.Getenv("CLAUDE_CONFIG_DIR")
	claude := cmp.Or(claudeDir, filepath.Join(home, ".claude"))
	codex := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(home, ".codex"))
	cursor := filepath.Join(home, ".cursor")
	return []tool{{
		name: "claude-code", title: "Claude Code", folder: claude,
		serversFile: filepath.Join(cmp.Or(claudeDir, home), ".claude.json"),
		hooksFile:   filepath.Join(claude, "settings.json"),
		matcher:     "Write|Edit|MultiEdit|NotebookEdit", events: []string{"PreToolUse", "PostToolUse"},
		next: "Start Claude Code again.",
	}, {
		name: "codex", title: "Codex", folder: codex,
		serversFile: filepath.Join(codex, "config.toml"), hooksFile: filepath.Join(codex, "hooks.json"),
		matcher: "^apply_patch$", events: []string{"PreToolUse", "PostToolUse"},
		next: "Start Codex again, and trust the two hooks with /hooks: it skips them until then.",
	}, {
		name: "cursor", title: "Cursor", folder: cursor,
		serversFile: filepath.Join(cursor, "mcp.json"), hooksFile: filepath.Join(cursor, "hooks.json"),
		matcher: "Write|Delete", events: []string{"preToolUse", "postToolUse"}, flat: true,
		next: "Start Cursor again.",
	}}
}
