package agents

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/refusal"
	"cabecao-node/undo"
)

// Request is to connect tools to a brain or, with Remove, to disconnect them.
type Request struct {
	// Tools are names. With none, it is every tool that this user has.
	Tools          []string
	Remove         bool
	Home           string
	Program, Brain string
	// StateHome is set if the node's state is not in its usual place. A tool may not pass that on by itself.
	StateHome string
}

// Report says which tools were meant, which of their files changed, and what the person has still to do.
type Report struct {
	Tools []string `json:"tools"`
	Files []string `json:"files"`
	Next  []string `json:"next"`
}

type change struct {
	tool          tool
	path          string
	before, after []byte
}

// Apply shows the changes to agree, and makes them if that returns nil.
func (r Request) Apply(agree func(summary string) error) (Report, error) {
	report := Report{Tools: []string{}, Files: []string{}, Next: []string{}}
	chosen, err := r.chosen()
	if err != nil {
		return report, err
	}
	for _, t := range chosen {
		report.Tools = append(report.Tools, t.name)
	}
	changes, err := r.changes(chosen)
	if err != nil || len(changes) == 0 {
		return report, err
	}
	if err := agree(summary(changes)); err != nil {
		return report, err
	}
	changes, err = r.changes(chosen) // a tool that is running may have saved its settings meanwhile
	for _, c := range changes {
		if err := c.save(r.Remove); err != nil {
			return report, refusal.New(refusal.Failed, "%s cannot be written: %v", c.path, err).
				Try("Mend that, and run this again.")
		}
		report.Files = append(report.Files, c.path)
		if !r.Remove && !slices.Contains(report.Next, c.tool.next) {
			report.Next = append(report.Next, c.tool.next)
		}
	}
	return report, err
}

func (r Request) chosen() ([]tool, error) {
	const choices = "claude-code, codex or cursor"
	all, named := tools(r.Home), map[string]bool{}
	for _, given := range r.Tools {
		name := undo.Agent(given).Client
		if name == "claude" {
			name = "claude-code"
		}
		if !slices.ContainsFunc(all, func(t tool) bool { return t.name == name }) {
			return nil, refusal.New(refusal.InvalidArgument, "%.40q is not a tool that can be set up", given).
				Try("Name %s.", choices)
		}
		named[name] = true
	}
	all = slices.DeleteFunc(all, func(t tool) bool {
		if len(named) > 0 {
			return !named[t.name]
		}
		_, noFolder := os.Stat(t.folder)
		_, noFile := os.Stat(t.serversFile)
		return noFolder != nil && noFile != nil
	})
	if len(all) == 0 && !r.Remove {
		return nil, refusal.New(refusal.NotFound, "no settings of Claude Code, Codex or Cursor are in %s", r.Home).
			Try("Name the tool: cabecao-node agents install TOOL, with %s.", choices)
	}
	return all, nil
}

// changes works out every file's new content, so that one that cannot be read stops them all.
func (r Request) changes(chosen []tool) (changes []change, err error) {
	for _, t := range chosen {
		for _, path := range []string{t.serversFile, t.hooksFile} {
			c := change{tool: t, path: path}
			c.before, err = os.ReadFile(path)
			switch {
			case err != nil && !errors.Is(err, fs.ErrNotExist):
			case path == t.hooksFile:
				c.after, err = r.editHooks(t, c.before)
			case filepath.Ext(path) == ".toml":
				c.after, err = r.editTOMLServers(c.before)
			default:
				c.after, err = r.editJSONServers(c.before)
			}
			if err != nil {
				return nil, refusal.New(refusal.BadConfig, "%s cannot be edited: %v", path, err).
					Try("Nothing was changed. Mend that file, or name only the other tools.")
			}
			if !bytes.Equal(c.before, c.after) {
				changes = append(changes, c)
			}
		}
	}
	return changes, nil
}

func summary(changes []change) string {
	var parts []string
	for _, c := range changes {
		before, after := string(c.before), string(c.after)
		// No lines of context: these files hold other programs' keys.
		diff, _ := udiff.ToUnified("", "", before, udiff.Lines(before, after), 0)
		lines := []string{c.tool.title + ": " + c.path}
		for _, line := range strings.Split(diff, "\n")[2:] {
			if strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-") {
				lines = append(lines, line)
			}
		}
		parts = append(parts, strings.Join(lines, "\n"))
	}
	return strings.Join(parts, "\n\n")
}

// save writes through a link and keeps the file's mode. With prune, a file that is left with no setting goes.
func (c change) save(prune bool) error {
	left := strings.Join(strings.Fields(string(c.after)), "")
	info, err := os.Lstat(c.path)
	if prune && err == nil && info.Mode().IsRegular() && slices.Contains([]string{"", "{}", `{"version":1}`}, left) {
		return os.Remove(c.path)
	}
	return durable.Rewrite(c.path, c.after, 0o600)
}
