package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cabecao-node/internal/problem"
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
	var show string
	var deleted bool
	cmd := &cobra.Command{
		Use:   "history [NOTE]",
		Short: "List what every machine did, to all the notes or to one",
		Long: "Lists operations and edits, newest first. Every id in the list works with `undo` and `restore`.\n" +
			"NOTE is a path, now or in the past, a file's name, or a note's id. It is followed across renames.",
		Example: "  cabecao-node history\n  cabecao-node history Raft --diff --limit 3\n" +
			"  cabecao-node history Raft --show 01M79D4Q\n  cabecao-node history --text 'meeting in Lisbon'\n" +
			"  cabecao-node history --deleted",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) > 0 {
				in.Note, err = a.note(args[0])
			}
			switch changed := cmd.Flags().Changed; {
			case err != nil:
				return err
			case changed("text") && in.Text == "":
				return refusal.New(refusal.InvalidArgument, "the text to look for is empty")
			case changed("show") && in.Note == "":
				return refusal.New(refusal.Usage, "--show needs a note, as in: cabecao-node history NOTE --show ID")
			case changed("show"):
				return a.showVersion(cmd, api.VersionRequest{Note: in.Note, Point: show})
			case deleted && in.Note != "":
				return refusal.New(refusal.Usage, "--deleted takes no note")
			case deleted:
				return call(a, cmd, api.Deleted, api.DeletedRequest{Limit: in.Limit}, sayDeleted)
			}
			return call(a, cmd, api.Timeline, in, func(out api.Entries) { sayHistory(out, in.Text != "") })
		},
	}
	flags := cmd.Flags()
	flags.IntVar(&in.Limit, "limit", api.DefaultLimit, "how many to list, at most 1000")
	flags.BoolVar(&in.Diffs, "diff", false, "show what each did")
	flags.StringVar(&in.Text, "text", "", "only what added or removed these `words`, in any case, with or without accents")
	flags.StringVar(&show, "show", "", "print the note as it was after the operation or edit with this `id`")
	flags.BoolVar(&deleted, "deleted", false, "list the notes that were deleted")
	cmd.MarkFlagsMutuallyExclusive("show", "text", "deleted")
	cmd.MarkFlagsMutuallyExclusive("show", "diff", "deleted")
	return cmd
}

func sayHistory(history api.Entries, searched bool) {
	switch {
	case len(history.Entries) > 0:
	case searched:
		say("No operation or edit added or removed that text.")
	case history.Note != "":
		say("%s has not changed since the brain's first commit.", history.Note)
	default:
		say("Nothing has changed since the brain's first commit.")
	}
	for _, entry := range history.Entries {
		sayOperation(entry.Row)
		switch {
		case searched:
			say("    %s", faint.paint("in "+problem.Some(entry.Paths)))
		case len(entry.Paths) > 1:
			say("    %s", faint.paint("renamed between "+strings.Join(entry.Paths, " and ")))
		case len(entry.Paths) == 1 && entry.Paths[0] != history.Note:
			say("    %s", faint.paint("as "+entry.Paths[0]))
		}
		if sayFiles(entry.Files); len(entry.Files) > 0 {
			say("")
		}
	}
	if first := history.Original; first != nil {
		say("%s  %s · the brain's first commit", yellow.paint(first.Commit.String()), first.Date.Local().Format(minute))
		say("    %s", faint.paint("in "+problem.Some(first.Paths)))
	}
	if history.More {
		say("There are older changes; --limit shows more.")
	}
	sayLines("", history.Warnings)
}

func sayDeleted(deleted api.DeletedNotes) {
	if len(deleted.Notes) == 0 {
		say("No note is deleted.")
		return
	}
	for _, gone := range deleted.Notes {
		by := gone.DeletedBy
		say("%s  %s  %s", yellow.paint(string(by.Op)), by.Date.Local().Format(minute), gone.Path)
	}
	if deleted.More {
		say("There are more; --limit shows them.")
	}
	say("To bring one back: cabecao-node restore --note PATH")
}

// showVersion prints a note's text: into a file or a pipe exactly, and on a terminal without what it would act on.
func (a *app) showVersion(cmd *cobra.Command, in api.VersionRequest) error {
	var failure error
	err := call(a, cmd, api.Version, in, func(out api.Versioned) {
		switch v := out.Version; {
		case !v.Exists:
			failure = refusal.New(refusal.NotFound, "%s was not there after %s", out.Path, in.Point).
				Try("`cabecao-node history %q` lists its versions.", out.Path)
		case v.Omitted != "":
			failure = refusal.New(refusal.InvalidArgument, "%s cannot be shown: %s", out.Path, omissions[v.Omitted]).
				Try("`cabecao-node restore %s --note %q` brings it back.", in.Point, out.Path)
		case term.IsTerminal(int(os.Stdout.Fd())):
			fmt.Println(plain(strings.TrimRight(strings.ReplaceAll(v.Text, "\t", "    "), "\r\n")))
		default:
			_, failure = os.Stdout.WriteString(v.Text)
		}
	})
	return cmp.Or(err, failure)
}
