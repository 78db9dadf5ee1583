package main

import (
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"cabecao-node/internal/refusal"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

func init() { commands = append(commands, (*app).conflictsCommand) }

func (a *app) conflictsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "conflicts [NOTE]",
		Short:   "List the conflict copies, or show how one differs from its note",
		Example: "  cabecao-node conflicts\n  cabecao-node conflicts wiki/concepts/Raft.md\n  cabecao-node conflicts resolve Raft --keep copy",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var in api.ConflictsRequest
			if len(args) == 1 {
				if in.Note, err = a.note(args[0]); err != nil {
					return err
				}
			}
			return call(a, cmd, api.Conflicts, in, sayConflicts)
		},
	}
	cmd.AddCommand(a.resolveCommand())
	return cmd
}

func sayConflicts(list api.ConflictList) {
	if len(list.Conflicts) == 0 {
		say("No conflicts.")
		return
	}
	for _, c := range list.Conflicts {
		if c.Sides == nil {
			say("%s\n    %s", yellow.paint(c.Path), c.Copy)
			continue
		}
		say("%s %s\n%s %s", red.paint("- note:"), c.Path, green.paint("+ copy:"), c.Copy)
		switch {
		case !c.Note.Exists:
			say("The note itself was removed.")
		case c.Omitted != "":
			say("They cannot be compared here: %s.", omissions[c.Omitted])
		case c.Diff == "":
			say("They are the same.")
		}
		sayDiff(c.Diff)
	}
	if say(""); list.Conflicts[0].Sides == nil {
		say("To compare: cabecao-node conflicts NOTE")
	}
	say("To settle:  cabecao-node conflicts resolve NOTE (--keep note | --keep copy | --keep both | --from FILE)")
}

func (a *app) resolveCommand() *cobra.Command {
	var in api.ResolveRequest
	var from string
	cmd := &cobra.Command{
		Use:   "resolve NOTE",
		Short: "Keep the note, its conflict copy, or a text that joins both, as one operation that can be undone",
		Long: "Settles a conflict on every machine, and removes the copy.\n" +
			"NOTE is the note or, if it has several copies, the copy.",
		Example: "  cabecao-node conflicts resolve wiki/concepts/Raft.md --keep note\n" +
			"  cabecao-node conflicts resolve Raft --keep copy\n" +
			"  cabecao-node conflicts resolve Raft --from ~/joined.md\n  cabecao-node conflicts resolve --all --keep both",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			switch {
			case in.All == (len(args) == 1):
				err = refusal.New(refusal.Usage, "name a note, or else give --all")
			case cmd.Flags().Changed("from"):
				in.Keep = undo.KeepText
				in.Text, err = joinedText(from)
			case !slices.Contains([]undo.Keep{undo.KeepNote, undo.KeepCopy, undo.KeepBoth}, in.Keep):
				err = refusal.New(refusal.Usage, "say what to keep: --keep note, --keep copy, --keep both, or --from FILE").
					Try("`cabecao-node conflicts NOTE` compares them.")
			}
			if err == nil && !in.All {
				in.Note, err = a.note(args[0])
			}
			if err != nil {
				return err
			}
			return callAsking(a, cmd, api.Resolve, func(caller undo.Caller) api.ResolveRequest {
				in.Caller = caller
				return in
			}, sayResolved)
		},
	}
	cmd.Flags().StringVar((*string)(&in.Keep), "keep", "", "which `version` stays: note, copy or both")
	cmd.Flags().StringVar(&from, "from", "", "give the note the text of this `file`, or of standard input for -")
	cmd.Flags().BoolVar(&in.All, "all", false, "settle every conflict in the same way")
	cmd.MarkFlagsMutuallyExclusive("keep", "from")
	cmd.MarkFlagsMutuallyExclusive("all", "from")
	return cmd
}

func sayResolved(out api.Resolved) {
	if out.Op == nil {
		say("No conflicts.")
		return
	}
	for _, conflict := range out.Conflicts {
		say("Resolved the conflict in %s.", conflict.Path)
	}
	sayOutcome(out.Outcome, "To undo")
}

func joinedText(file string) (string, error) {
	const longest = 8 << 20
	in := os.Stdin
	if file != "-" {
		var err error
		if in, err = os.Open(file); err != nil {
			return "", refusal.New(refusal.InvalidArgument, "the text cannot be read: %v", err)
		}
		defer in.Close()
	}
	text, err := io.ReadAll(io.LimitReader(in, longest+1))
	switch {
	case err != nil:
		return "", refusal.New(refusal.InvalidArgument, "the text cannot be read: %v", err)
	case len(text) == 0 || len(text) > longest || !utf8.Valid(text):
		return "", refusal.New(refusal.InvalidArgument, "the text must be UTF-8, not empty, and at most 8 MB").
			Try("Or save it over the note, run `cabecao-node sync`, and resolve with --keep note.")
	}
	return string(text), nil
}
