package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/service"
	"cabecao-node/node/setup"
)

func init() { commands = append(commands, (*app).initCommand, (*app).versionCommand) }

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "version",
		Short:   "Print this program's release",
		Example: "  cabecao-node version",
		Args:    cobra.NoArgs,
		Run: func(*cobra.Command, []string) {
			a.print(map[string]string{"version": node.Version}, func() { say("cabecao-node version %s", node.Version) })
		},
	}
}

// agreement asks the person about a summary or, with --yes, only shows it.
func (a *app) agreement(cmd *cobra.Command) func(string) error {
	return func(summary string) error {
		if !a.yes {
			return ask(cmd.Context(), summary)
		}
		if !a.json {
			fmt.Printf("%s\n\n", plain(summary))
		}
		return nil
	}
}

// initialised is the answer of init.
type initialised struct {
	setup.Result
	api.Synced
	Service bool `json:"service"`
}

func (a *app) initCommand() *cobra.Command {
	var in setup.Request
	cmd := &cobra.Command{
		Use:   "init [FOLDER]",
		Short: "Start syncing a folder of notes, or bring the notes on a remote into an empty folder",
		Example: "  cabecao-node init --remote git@example.com:you/notes.git\n" +
			"  cabecao-node init ~/notes --remote git@example.com:you/notes.git --machine desktop --service",
		Args: cobra.MaximumNArgs(1),
	}
	cmd.Flags().StringVar(&in.Remote, "remote", "", "the git remote's `URL` (default: the one that the repository has)")
	cmd.Flags().StringVar(&in.Machine, "machine", "", "this machine's `name` (default: the host's)")
	wanted := cmd.Flags().Bool("service", false, "install the service too, without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := a.caller(cmd).OnlyPerson("choose a folder to sync"); err != nil {
			return err
		}
		if in.Folder, err = node.Absolute(cmp.Or(append(args, a.brain)...)); err != nil {
			return err
		}
		if in.Remote != "" && !a.json {
			say("%s", faint.paint("Reading the remote…"))
		}
		var out initialised
		if out.Result, err = setup.Run(cmd.Context(), in, a.agreement(cmd)); err != nil {
			return err
		}
		a.brain = out.Brain
		brain, err := a.locate()
		if err != nil {
			return err
		}
		sync, stop := withProgress(a, cmd, api.Sync)
		out.Synced, err = sync.Call(cmd.Context(), brain, api.None{})
		stop()
		if err != nil {
			return err
		}
		if err := notPushed(out); err != nil {
			a.data = out
			return err
		}
		if !a.json {
			sayInitialised(out)
		}
		const offer = "\nA service can keep this folder in sync in the background, from each login."
		mayOffer := !a.yes && !cmd.Flags().Changed("service") && out.Remote != "" && !brain.Running()
		if *wanted || mayOffer && ask(cmd.Context(), offer) == nil {
			if err := a.startService(cmd, brain); err != nil {
				a.data = out
				return err
			}
			out.Service = true
		}
		a.print(out, func() { sayNextSteps(brain) })
		return nil
	}
	return cmd
}

// notPushed is the refusal for a remote that passed the trial, and then did not take the first push.
func notPushed(out initialised) error {
	const made = "The brain is set up here. "
	for _, p := range out.Problems {
		if p.Code == problem.RemoteDenied || p.Code == problem.UnrelatedHistory {
			return refusal.New(refusal.Code(p.Code), "%s", p.Message).Try(made+"%s", p.Fix)
		}
	}
	if out.Remote != "" && out.Status == "offline" {
		return refusal.New(refusal.Code(problem.RemoteUnreachable), "%s stopped answering", out.Remote).
			Try(made + "Run `cabecao-node init` again when it is back.")
	}
	return nil
}

func (a *app) startService(cmd *cobra.Command, brain node.Brain) error {
	s, err := service.Of(brain)
	if err == nil {
		_, err = s.Install(cmd.Context(), service.InstallRequest{Wait: time.Minute, Caller: a.caller(cmd)})
	}
	if err != nil {
		refused := refusal.From(err)
		return refused.Try("The brain is set up; only the service is not. %s", refused.Hint)
	}
	return nil
}

func sayInitialised(out initialised) {
	switch {
	case out.Remote == "":
		say("%s is a brain, on this machine only. To sync it: cabecao-node init --remote URL", out.Brain)
	case out.Status == "ok":
		say("%s", green.paint(out.Brain+" is in sync with "+out.Remote+"."))
	default:
		say("%s is a brain, but not all of it has been sent.", out.Brain)
	}
	for _, p := range out.Problems {
		if p.Code != problem.NoRemote {
			sayProblems("", []problem.Problem{p})
		}
	}
}

func sayNextSteps(brain node.Brain) {
	say("\nNext, in that folder:")
	if brain.Running() {
		say("  cabecao-node status           the node is running; see what it does")
	} else {
		say("  cabecao-node service install  keep it in sync (or, in the foreground: cabecao-node run)")
	}
	say("  cabecao-node agents install   let Claude Code, Codex and Cursor record and undo their writes")
	say("On each other machine, run `cabecao-node init --remote URL` in an empty folder.")
}
