package main

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/api"
	"cabecao-node/oplog/history"
	"cabecao-node/undo"
)

func (a *app) restoreCommand() *cobra.Command {
	var in api.RestoreRequest
	var at string
	var listing, dryRun bool
	cmd := &cobra.Command{
		Use:   "restore [TAG|ID]",
		Short: "Take the brain, or one note, back on every machine, in one commit that can be undone",
		Long: "Goes back to just after the operation or edit with that ID, to a time, or to before a consolidation\n" +
			"or a session. It shows what will change, and asks. --note alone brings a deleted note back.",
		Example: "  cabecao-node restore 01M79D4Q --note Raft\n  cabecao-node restore --at yesterday --note Raft\n" +
			"  cabecao-node restore --at '2026-11-12 15:04' --dry-run\n  cabecao-node restore --list",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			changed := cmd.Flags().Changed
			in.Point, in.Wait = strings.Join(args, ""), max(in.Wait, 0)
			switch {
			case listing && len(args) == 0:
				return call(a, cmd, api.RestorePoints, api.None{}, sayPoints)
			case len(args) > 0 && changed("at"):
				return refusal.New(refusal.Usage, "give an id or --at, not both").
					Try("A time with a space goes in quotes: --at '2026-11-12 15:04'.")
			case listing || in.Point == "" && (len(args) > 0 || !changed("at") && !changed("note")):
				return refusal.New(refusal.Usage, "give an id or a restore tag, or else --at, --note or --list")
			case changed("at"):
				in.At, err = history.ParseTime(at, time.Now())
			}
			if err == nil && changed("note") {
				in.Note, err = a.note(in.Note)
			}
			if err != nil {
				return err
			}
			if dryRun {
				preview := api.PreviewRequest{Point: in.Point, At: in.At, Note: in.Note, Caller: a.caller(cmd)}
				return call(a, cmd, api.Preview, preview, sayPreview)
			}
			return callAsking(a, cmd, api.Restore, func(caller undo.Caller) api.RestoreRequest {
				in.Caller = caller
				return in
			}, sayRestored)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&in.Note, "note", "", "restore only the note with this `path` or name, even if it was deleted")
	flags.StringVar(&at, "at", "", "go back to this `time`: '2026-11-12 15:04', 15:04, yesterday, 2h, 3d")
	flags.BoolVar(&listing, "list", false, "list the restore points, other machines' too")
	flags.DurationVar(&in.Wait, "wait", 0, "fail unless every machine has the restore within this time")
	flags.BoolVar(&dryRun, "dry-run", false, "show what would change, and change nothing")
	for _, other := range []string{"dry-run", "at", "note"} {
		cmd.MarkFlagsMutuallyExclusive(other, "list")
	}
	return cmd
}

func sayPoints(out api.Points) {
	if len(out.Points) == 0 {
		say("No restore points. A consolidation makes one when it starts; any id in `cabecao-node history` works too.")
	}
	for _, point := range out.Points {
		say("%s  %s  %s", point.Date.Local().Format(minute), yellow.paint(point.Name()), point.Title)
	}
}

func sayRestored(out api.Outcome) {
	switch {
	case out.Op == nil:
		sayUndone(out)
		return
	case len(out.Undone) == 0:
		say("Restored.")
	default:
		say("Restored, taking back %s:", problem.Count(len(out.Undone), "operation"))
		sayTargets(out.Undone)
	}
	sayOutcome(out, "To undo the restore")
}
