package main

import (
	"github.com/oklog/ulid/v2"
	"github.com/spf13/cobra"

	"cabecao-node/internal/refusal"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

// paths turns what was typed into paths in the brain.
func (a *app) paths(args []string) ([]string, error) {
	brain, err := a.locate()
	paths := make([]string, len(args))
	for i, arg := range args {
		if err == nil {
			paths[i], err = brain.Path(arg)
		}
	}
	return paths, err
}

func (a *app) forgetCommand() *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "forget NOTE",
		Short:   "Move a note, named by its path or id, to the archive on every machine",
		Example: "  cabecao-node forget 'memory/facts/Old address.md' --reason 'moved house'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if _, notID := ulid.ParseStrict(args[0]); notID != nil {
				if args, err = a.paths(args); err != nil {
					return err
				}
			}
			return callAsking(a, cmd, api.Forget, func(caller undo.Caller) api.ForgetRequest {
				return api.ForgetRequest{Note: args[0], Reason: reason, Caller: caller}
			}, func(out api.Forgotten) {
				say("Moved to %s.", out.ArchivedPath)
				sayOutcome(out.Outcome, "To bring it back")
			})
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "why, in at most 500 characters; it is kept in the note")
	return cmd
}

// group is a command that only holds others.
func group(use, short, example string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Example: example, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		return refusal.New(refusal.Usage, "%s needs a subcommand", use).Try("See: %s --help", cmd.CommandPath())
	}}
	cmd.AddCommand(commands...)
	return cmd
}

func (a *app) consolidateCommand() *cobra.Command {
	start := &cobra.Command{
		Use:     "start",
		Short:   "Make a restore point, and get the session id for the writes that follow",
		Example: "  cabecao-node consolidate start",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(a, cmd, api.StartConsolidation, a.caller(cmd), func(point undo.Point) {
				say("Started %s, with the restore tag %s.", point.ID, point.Tag)
				say("Record each write: cabecao-node record PATH --session %s", point.ID)
				say("Then close it:     cabecao-node consolidate finish %s", point.ID)
			})
		},
	}
	var title string
	finish := &cobra.Command{
		Use:     "finish ID",
		Short:   "Close a consolidation, as one commit if none of it has left this machine",
		Example: "  cabecao-node consolidate finish 01M79D4AFWB93BEMF0A5SXPNQB --title 'Merge the notes on Raft'",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.FinishConsolidation, api.FinishRequest{ID: args[0], Title: title, Caller: a.caller(cmd)}, func(out api.Finished) {
				if out.Op == nil {
					say("It wrote nothing, so only its tag is left.")
					return
				}
				sayLines("", out.Changes)
				sayLines("", out.Warnings)
				say("To undo it all: cabecao-node undo --session %s", out.Point.ID)
			})
		},
	}
	finish.Flags().StringVar(&title, "title", "", "what the consolidation did")
	return group("consolidate", "Tidy many notes as one change, with a point to go back to", "  cabecao-node consolidate start", start, finish)
}
