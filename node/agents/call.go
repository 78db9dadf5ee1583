// Package agents connects the tools that write files directly, such as Claude Code, to a brain: it reads their
// hook calls, and puts the hooks and the MCP server into their settings.
package agents

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

// Call is what a tool tells its hook, with the fields of all three tools.
type Call struct {
	Event        string   `json:"hook_event_name"`
	Session      string   `json:"session_id"`
	Conversation string   `json:"conversation_id"`
	Folder       string   `json:"cwd"`
	Workspaces   []string `json:"workspace_roots"`
	Cursor       string   `json:"cursor_version"`
	Tool         string   `json:"tool_name"`
	File         string   `json:"file_path"`
	Input        struct {
		File     string `json:"file_path"`
		Notebook string `json:"notebook_path"`
		Patch    string `json:"command"`
	} `json:"tool_input"`
}

// ReadCall reads one call, without waiting for the input to be closed.
func ReadCall(input io.Reader) (call Call, err error) {
	start := make([]byte, len(bom))
	n, _ := io.ReadFull(input, start) // the decoder reports an input that ends early
	input = io.MultiReader(bytes.NewReader(bytes.TrimPrefix(start[:n], []byte(bom))), input)
	if err := json.NewDecoder(input).Decode(&call); err != nil {
		return call, fmt.Errorf("standard input is not a hook's call: %w", err)
	}
	return call, nil
}

// Reply is what to print so that the tool goes ahead as it would have. Only Cursor needs anything.
func (c Call) Reply() string {
	if c.Event == "preToolUse" {
		return `{"permission":"allow"}` + "\n"
	}
	return ""
}

// patchedFile finds the files in a patch of Codex's. Lines of content start with a sign or a space.
var patchedFile = regexp.MustCompile(`(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.*\S)`)

// Paths lists the files of the brain that the tool writes.
func (c Call) Paths(brain node.Brain) (paths []string) {
	if c.Tool == "Read" {
		return nil
	}
	files := []string{c.File, c.Input.File, c.Input.Notebook}
	if c.Tool == "apply_patch" {
		for _, found := range patchedFile.FindAllStringSubmatch(c.Input.Patch, -1) {
			files = append(files, found[1])
		}
	}
	folder := cmp.Or(append([]string{c.Folder}, c.Workspaces...)...)
	for _, file := range files {
		if file == "" {
			continue
		}
		if !filepath.IsAbs(file) {
			file, _ = filepath.Abs(filepath.Join(folder, file))
		}
		if target, err := filepath.EvalSymlinks(file); err == nil { // a write goes through a link
			file = target
		}
		if name, err := brain.Path(file); err == nil && name != "." && !slices.Contains(paths, name) {
			paths = append(paths, name)
		}
	}
	return paths
}

// Record commits the person's pending edits of the files before the tool runs, and the tool's own after it.
func (c Call) Record(ctx context.Context, brain node.Brain, caller undo.Caller, session string) error {
	if c.Cursor != "" { // it also runs the hooks that were set up for Claude Code
		caller = undo.Agent("cursor")
	}
	request := api.RecordRequest{Paths: c.Paths(brain), Session: cmp.Or(session, c.Conversation, c.Session),
		Caller: undo.Agent(caller.Client)}
	if len(request.Paths) == 0 {
		return nil
	}
	var err error
	switch strings.ToLower(c.Event) {
	case "pretooluse":
		_, err = api.BeforeTool.Call(ctx, brain, request.Paths)
	case "posttooluse", "afterfileedit":
		_, err = api.AfterTool.Call(ctx, brain, request)
	}
	return err
}
