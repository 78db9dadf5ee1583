package main

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"cabecao-node/internal/config"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/api"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

const minute = "2006-01-02 15:04"

func init() { commands = append(commands, (*app).redoCommand) }

// undoing is what `undo` and `redo` are asked.
type undoing struct {
	api.UndoRequest
	dryRun bool
}

func (u *undoing) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&u.Anyway, "anyway", false, "if later changes clash, put what clashes back too, after showing it")
	flags.DurationVar(&u.Wait, "wait", 0, "fail unless every machine has it within this time")
	flags.BoolVar(&u.dryRun, "dry-run", false, "show what would change, and change nothing")
}

func (u *undoing) run(a *app, cmd *cobra.Command, args []string, text func(api.Outcome)) error {
	u.ID = strings.Join(args, "")
	switch changed := cmd.Flags().Changed; {
	case len(args) > 0 && (changed("op") || changed("session")):
		return refusal.New(refusal.Usage, "give one id, not two")
	case changed("op") && u.Op == "" || changed("session") && u.Session == "" || len(args) > 0 && u.ID == "":
		return refusal.New(refusal.InvalidArgument, "the id is empty")
	case u.Wait < 0:
		return refusal.New(refusal.Usage, "--wait cannot be negative")
	case u.dryRun:
		in := api.PreviewRequest{Choice: u.Choice, Meant: u.Meant, Caller: a.caller(cmd)}
		return call(a, cmd, api.Preview, in, sayPreview)
	}
	return callAsking(a, cmd, api.Undo, func(caller undo.Caller) api.UndoRequest {
		u.Caller = caller
		return u.UndoRequest
	}, text)
}

func (a *app) undoCommand() *cobra.Command {
	var u undoing
	var list api.ListRequest
	var listing bool
	cmd := &cobra.Command{
		Use:   "undo [ID]",
		Short: "Undo an operation, an edit or a session, on every machine",
		Long: "With no ID, undoes the newest operation, and asks first if there is a newer edit.\n" +
			"ID is any that `history` shows, or its first 8 or more characters. Undoing an undo redoes.",
		Example: "  cabecao-node undo\n  cabecao-node undo --dry-run\n  cabecao-node undo --list --edits\n" +
			"  cabecao-node undo 01M79D4Q --wait 10s\n  cabecao-node undo --session 01M79D4AFWB93BEMF0A5SXPNQB",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch changed := cmd.Flags().Changed; {
			case listing && len(args) > 0:
				return refusal.New(refusal.Usage, "--list takes no id; --session ID lists one session")
			case listing:
				list.Session = u.Session
				return call(a, cmd, api.List, list, sayOperations)
			case changed("limit") || changed("edits"):
				return refusal.New(refusal.Usage, "--limit and --edits go with --list")
			}
			return u.run(a, cmd, args, sayUndone)
		},
	}
	u.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&u.Op, "op", "", "the operation's `id`, or its first 8 or more characters")
	flags.StringVar(&u.Session, "session", "", "undo, or list, the session with this `id`")
	flags.BoolVar(&listing, "list", false, "list operations, newest first")
	flags.IntVar(&list.Limit, "limit", api.DefaultLimit, "how many to list, at most 200")
	flags.BoolVar(&list.Edits, "edits", false, "also list edits made outside Cabeção, which can be undone too")
	cmd.MarkFlagsMutuallyExclusive("dry-run", "list")
	cmd.MarkFlagsMutuallyExclusive("op", "session")
	cmd.MarkFlagsMutuallyExclusive("op", "list")
	cmd.MarkFlagsMutuallyExclusive("anyway", "list")
	return cmd
}

func (a *app) redoCommand() *cobra.Command {
	var u undoing
	u.Redo = true
	cmd := &cobra.Command{
		Use:   "redo [ID]",
		Short: "Bring back what was undone, on every machine",
		Long: "With no ID, takes back the newest undo, and asks first if it is another machine's or something was\n" +
			"written since. ID is that of an undo, or of what it undid.",
		Example: "  cabecao-node redo\n  cabecao-node redo 01M79D4Q --dry-run",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return u.run(a, cmd, args, sayUndone) },
	}
	u.addFlags(cmd)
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
	action := op.Action
	if action == "archive" && strings.HasPrefix(op.Wording[0], "delete") {
		action = "delete"
	}
	facts := []string{op.Date.Local().Format(minute), action}
	for _, fact := range []*string{op.Client, op.Machine} {
		if fact != nil {
			facts = append(facts, *fact)
		}
	}
	if op.Session != nil {
		facts = append(facts, "session "+*op.Session)
	}
	say("%s  %s", yellow.paint(string(op.Op)), strings.Join(facts, " · "))
	sayLines("    ", op.Wording)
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
		sayLines("", out.Warnings)
		return
	}
	// Someone who repeats `undo` to step further back must see that it went the other way.
	first := strings.Join(out.Undone[0].Wording, "")
	if len(out.Undone) == 1 && strings.HasPrefix(first, "revert") && !strings.HasPrefix(first, "revert: restore ") {
		say("Took back an earlier undo:")
		sayTargets(out.Undone)
		sayOutcome(out, "To undo it again")
		say("To go further back, pick from: cabecao-node history")
		return
	}
	say("Undid %s:", problem.Count(len(out.Undone), "operation"))
	sayTargets(out.Undone)
	sayOutcome(out, "To redo")
}

func sayTargets(targets []api.Undone) {
	var lines []string
	for _, undone := range targets {
		lines = append(lines, string(undone.Op)+"  "+strings.Join(undone.Wording[:min(len(undone.Wording), 1)], ""))
	}
	sayLines("  ", lines)
}

func sayPreview(preview api.Previewed) {
	say("%s", painted(plain(preview.Title)))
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
