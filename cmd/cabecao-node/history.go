package main

import (
	"os"
	"strings"

	"github.com/spf13/cobra"

	"cabecao-node/internal/refusal"
	"cabecao-node/node/api"
)

func init() { commands = append(commands, (*app).historyCommand) }

// note turns what was typed for a note into a path in the brain, unless it is a bare name or an id.
func (a *app) note(typed string) (string, error) {
	if typed == "" {
		return "", refusal.New(refusal.InvalidArgument, "the note's name is empty")
	}
	if _, err := os.Lstat(typed); err != nil && !strings.ContainsAny(typed, "/"+string(os.PathSeparator)) {
		return typed, nil
	}
	paths, err := a.paths([]string{typed})
	return paths[0], err
}

func (a *app) historyCommand() *cobra.Command {
	var in api.TimelineRequest
	cmd := &cobra.Command{
		Use:     "history NOTE",
		Short:   "List what every machine did to a note, across renames",
		Long:    "Lists the operations and edits that changed a note, newest first.\nNOTE is its path, now or in the past, its file's name, or its id.",
		Example: "  cabecao-node history wiki/concepts/Raft.md\n  cabecao-node history Raft --diff --limit 3",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if in.Note, err = a.note(args[0]); err != nil {
				return err
			}
			return call(a, cmd, api.Timeline, in, sayHistory)
		},
	}
	cmd.Flags().IntVar(&in.Limit, "limit", api.DefaultLimit, "how many to list, at most 1000")
	cmd.Flags().BoolVar(&in.Diffs, "diff", false, "show what each did to the note")
	return cmd
}

func sayHistory(history api.Entries) {
	if len(history.Entries) == 0 {
		say("%s has not changed since the brain's first commit.", history.Note)
	}
	for _, entry := range history.Entries {
		sayOperation(entry.Row)
		if len(entry.Paths) > 1 {
			say("    %s", faint.paint("renamed between "+strings.Join(entry.Paths, " and ")))
		} else if entry.Paths[0] != history.Note {
			say("    %s", faint.paint("as "+entry.Paths[0]))
		}
		if sayFiles(entry.Files); len(entry.Files) > 0 {
			say("")
		}
	}
	if history.More {
		say("There are older changes; --limit shows more.")
	}
}
