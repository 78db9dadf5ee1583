package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cabecao-node/internal/config"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/api"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

const minute = "2006-01-02 15:04"

func (a *app) undoCommand() *cobra.Command {
	var choice undo.Choice
	var list api.ListRequest
	var listing, dryRun bool
	var wait time.Duration
	cmd := &cobra.Command{
		Use:   "undo",
		Short: "Undo an operation or a session, on every machine; undoing an undo redoes",
		Example: "  cabecao-node undo\n  cabecao-node undo --dry-run\n  cabecao-node undo --list --edits\n  cabecao-node undo --op 01M79D4Q --wait 10s\n" +
			"  cabecao-node undo --session 01M79D4AFWB93BEMF0A5SXPNQB",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("an id goes after --op or --session, as in: cabecao-node undo --op %.40q", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch changed := cmd.Flags().Changed; {
			case listing:
				list.Session = choice.Session
				return call(a, cmd, api.List, list, sayOperations)
			case changed("limit") || changed("edits"):
				return refusal.New(refusal.Usage, "--limit and --edits go with --list")
			case changed("op") && choice.Op == "" || changed("session") && choice.Session == "":
				return refusal.New(refusal.InvalidArgument, "the id is empty")
			case wait < 0:
				return refusal.New(refusal.Usage, "--wait cannot be negative")
			case dryRun:
				return call(a, cmd, api.Preview, api.PreviewRequest{Choice: choice, Caller: a.caller(cmd)}, sayPreview)
			}
			return callAsking(a, cmd, api.Undo, func(caller undo.Caller) api.UndoRequest {
				return api.UndoRequest{Choice: choice, Caller: caller, Wait: wait}
			}, sayUndone)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&choice.Op, "op", "", "the operation's `id`, or its first 8 or more characters")
	flags.StringVar(&choice.Session, "session", "", "undo, or list, the session with this `id`")
	flags.BoolVar(&choice.Anyway, "anyway", false, "if later changes clash, put what clashes back too, after showing it")
	flags.BoolVar(&listing, "list", false, "list operations, newest first")
	flags.IntVar(&list.Limit, "limit", api.DefaultLimit, "how many to list, at most 200")
	flags.BoolVar(&list.Edits, "edits", false, "also list edits made outside Cabeção, which --op can undo too")
	flags.DurationVar(&wait, "wait", 0, "fail unless every machine has the undo within this time")
	flags.BoolVar(&dryRun, "dry-run", false, "show what would change, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "list")
	cmd.MarkFlagsMutuallyExclusive("op", "session")
	cmd.MarkFlagsMutuallyExclusive("op", "list")
	cmd.MarkFlagsMutuallyExclusive("anyway", "list")
	return cmd
}

func sayOperations(listing api.Listing) {
	if len(listing.Operations) == 0 {
		say("No operations.")
	}
	for _, op := range listing.Operations {
		sayOperation(op)
	}
}

func sayOperation(op history.Row) {
	facts := []string{op.Date.Local().Format(minute), op.Action}
	for _, fact := range []*string{op.Client, op.Machine} {
		if fact != nil {
			facts = append(facts, *fact)
		}
	}
	if op.Session != nil {
		facts = append(facts, "session "+*op.Session)
	}
	say("%s  %s", yellow.paint(string(op.Op)), strings.Join(facts, " · "))
	sayLines("    ", op.Changes)
	if op.UndoneBy != nil {
		say("    %s", red.paint("undone by "+string(*op.UndoneBy)))
	}
	var lacking []string
	for _, machine := range op.Delivery {
		if !machine.Applied {
			lacking = append(lacking, machine.Machine)
		}
	}
	if !op.OnRemote {
		lacking = append(lacking, "the remote")
	}
	if len(lacking) > 0 {
		say("    %s", faint.paint("not yet on "+strings.Join(lacking, ", ")))
	}
}

func sayLines(indent string, lines []string) {
	const shown = 10
	for _, line := range lines[:min(len(lines), shown)] {
		say(indent+"%s", line)
	}
	if len(lines) > shown {
		say(indent+"and %d more", len(lines)-shown)
	}
}

func sayUndone(out api.Outcome) {
	if out.Op == nil {
		say("Nothing to change: the files are that way already.")
		return
	}
	// Someone who repeats `undo` to step further back must see that it went the other way.
	if len(out.Undone) == 1 && strings.HasPrefix(strings.Join(out.Undone[0].Changes, ""), "revert") {
		say("Took back an earlier undo:")
		sayTargets(out.Undone)
		sayOutcome(out, "To undo it again")
		say("To go further back, pick from: cabecao-node undo --list")
		return
	}
	say("Undid %s:", problem.Count(len(out.Undone), "operation"))
	sayTargets(out.Undone)
	sayOutcome(out, "To redo")
}

func sayRestored(out api.Outcome) {
	if out.Op == nil {
		sayUndone(out)
		return
	}
	say("Restored, taking back %s:", problem.Count(len(out.Undone), "operation"))
	sayTargets(out.Undone)
	sayOutcome(out, "To undo the restore")
}

func sayTargets(targets []api.Undone) {
	var lines []string
	for _, undone := range targets {
		lines = append(lines, string(undone.Op)+"  "+strings.Join(undone.Changes[:min(len(undone.Changes), 1)], ""))
	}
	sayLines("  ", lines)
}

func sayPreview(preview api.Previewed) {
	say("%s", preview.Title)
	sayTargets(preview.Undone)
	sayFiles(preview.Files)
	say("")
	sayLines("", preview.Warnings)
	if len(preview.Files) == 0 {
		say("No note would change.")
		return
	}
	say("Nothing was changed. To go ahead only if it still does exactly this, repeat the command within 5 minutes")
	say("with this in place of --dry-run: --confirm %s", preview.Token)
}

// sayOutcome says which files changed, which machines have them, and how to take that back.
func sayOutcome(out api.Outcome, back string) {
	// The catalog and the journal change with everything, and questions and previews leave them out too.
	notes := slices.DeleteFunc(slices.Clone(out.ChangedPaths), func(name string) bool { return name == config.Journal || name == config.Default().IndexMd })
	if len(notes) == 0 {
		notes = out.ChangedPaths
	}
	say("Changed %s:", problem.Count(len(notes), "file"))
	sayLines("  ", notes)
	for _, machine := range out.Delivery {
		switch {
		case machine.Applied:
			say("%s has it.", green.paint(machine.Machine))
		case machine.Online:
			say("%s does not have it yet.", yellow.paint(machine.Machine))
		default:
			say("%s is offline, and gets it when it is back.", yellow.paint(machine.Machine))
		}
	}
	sayLines("", out.Warnings)
	say("%s: cabecao-node undo --op %s", back, *out.Op)
}

func (a *app) restoreCommand() *cobra.Command {
	var listing, dryRun bool
	var wait time.Duration
	cmd := &cobra.Command{
		Use:     "restore TAG|ID",
		Short:   "Take every machine back to a restore point, in one commit that can be undone",
		Example: "  cabecao-node restore --list\n  cabecao-node restore 01M79D4AFWB93BEMF0A5SXPNQB --dry-run\n  cabecao-node restore 01M79D4AFWB93BEMF0A5SXPNQB",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if listing == (len(args) == 1) || dryRun && args[0] == "" {
				return refusal.New(refusal.Usage, "give a restore tag or a consolidation's id, or else --list")
			}
			if dryRun {
				return call(a, cmd, api.Preview, api.PreviewRequest{Point: args[0], Caller: a.caller(cmd)}, sayPreview)
			}
			if !listing {
				return callAsking(a, cmd, api.Restore, func(caller undo.Caller) api.RestoreRequest {
					return api.RestoreRequest{Point: args[0], Caller: caller, Wait: max(wait, 0)}
				}, sayRestored)
			}
			return call(a, cmd, api.RestorePoints, api.None{}, func(out api.Points) {
				if len(out.Points) == 0 {
					say("No restore points. A consolidation makes one when it starts.")
				}
				for _, point := range out.Points {
					say("%s  %s  %s", point.Date.Local().Format(minute), yellow.paint(point.Name()), point.Title)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&listing, "list", false, "list the restore points, other machines' too")
	cmd.Flags().DurationVar(&wait, "wait", 0, "fail unless every machine has the restore within this time")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would change, and change nothing")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "list")
	return cmd
}
