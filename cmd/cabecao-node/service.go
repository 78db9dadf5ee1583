package main

import (
	"path/filepath"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cabecao-node/node/service"
)

func init() { commands = append(commands, (*app).serviceCommand) }

func (a *app) serviceCommand() *cobra.Command {
	uninstall := a.onService(&cobra.Command{Use: "uninstall", Short: "Stop the node and remove its service", Example: "  cabecao-node service uninstall"},
		func(cmd *cobra.Command, s service.Service) error {
			removed, err := s.Uninstall(cmd.Context(), a.caller(cmd))
			if err != nil {
				return err
			}
			a.print(map[string]bool{"removed": removed}, func() {
				if removed {
					say("The service is removed. The guard stays, until: cabecao-node guard uninstall")
				} else {
					say("This brain has no service.")
				}
			})
			return nil
		})
	status := a.onService(&cobra.Command{Use: "status", Short: "Say whether the service is installed and its node runs", Example: "  cabecao-node service status"},
		func(cmd *cobra.Command, s service.Service) error {
			report := s.Status(cmd.Context())
			a.print(report, func() { sayService(report) })
			return nil
		})
	host := &cobra.Command{Use: "host FOLDER", Hidden: true, Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return service.Host(cmd.Context(), args[0]) }}
	return group("service", "Keep the node running in the background, from each login", "  cabecao-node service install --brain ~/brain",
		a.installCommand(), uninstall, status, a.logsCommand(), host)
}

func (a *app) onService(cmd *cobra.Command, do func(*cobra.Command, service.Service) error) *cobra.Command {
	cmd.Args = cobra.NoArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		s, err := service.Locate(a.brain)
		if err != nil {
			return err
		}
		return do(cmd, s)
	}
	return cmd
}

func (a *app) installCommand() *cobra.Command {
	var in service.InstallRequest
	cmd := &cobra.Command{
		Use:     "install",
		Short:   "Start the node now and at each login, with run's flags, and check that it reaches the remote",
		Example: "  cabecao-node service install\n  cabecao-node service install --listen :7422 --env SSH_AUTH_SOCK",
	}
	ofRun := pflag.NewFlagSet("run", pflag.ContinueOnError)
	runFlags(ofRun)
	cmd.Flags().AddFlagSet(ofRun)
	cmd.Flags().StringArrayVar(&in.Env, "env", nil, "give the service this `variable`, as NAME or NAME=value; may be repeated")
	cmd.Flags().DurationVar(&in.Wait, "wait", time.Minute, "how long the node has to start")
	return a.onService(cmd, func(cmd *cobra.Command, s service.Service) error {
		in.Flags, in.Caller = given(ofRun), a.caller(cmd)
		report, err := s.Install(cmd.Context(), in)
		if err == nil {
			a.print(report, func() { say("%s", green.paint("The node runs, and has reached the remote.")); sayService(report) })
		}
		return err
	})
}

// given spells out the flags that were set, so that they mean the same in any folder.
func given(flags *pflag.FlagSet) (words []string) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed {
			return
		}
		values := []string{flag.Value.String()}
		if slice, ok := flag.Value.(pflag.SliceValue); ok {
			values = slice.GetSlice()
		}
		for _, value := range values {
			if kind, _ := pflag.UnquoteUsage(flag); kind == "file" && value != "" {
				value, _ = filepath.Abs(value)
			}
			words = append(words, "--"+flag.Name+"="+value)
		}
	})
	return words
}

func sayService(r service.Report) {
	switch {
	case !r.Installed:
		say("%s has no service. Install one with: cabecao-node service install", r.Brain)
		return
	case r.Failing:
		say("%s: %s. See why with: cabecao-node service logs", r.Name, red.paint("failing"))
	case r.Running:
		say("%s: %s", r.Name, green.paint("running"))
	default:
		say("%s: %s. Start it with: cabecao-node service install", r.Name, yellow.paint("stopped"))
	}
	say("  for %s\n  defined by %s", r.Brain, r.Definition)
	if r.Caveat != "" {
		say("%s", r.Caveat)
	}
	sayProblems("", r.Problems)
}

func (a *app) logsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logs", Short: "Show what the service's node has logged", Example: "  cabecao-node service logs --follow"}
	last := cmd.Flags().IntP("lines", "n", 50, "how many of the last lines to show")
	follow := cmd.Flags().BoolP("follow", "f", false, "go on showing new lines, until stopped")
	return a.onService(cmd, func(cmd *cobra.Command, s service.Service) error {
		lines := []string{}
		err := s.Logs(cmd.Context(), *last, *follow, func(line string) {
			switch {
			case !a.json:
				say("%s", line)
			case *follow:
				printJSON(map[string]string{"line": line})
			default:
				lines = append(lines, line)
			}
		})
		if err == nil && !*follow {
			a.print(map[string][]string{"lines": lines}, func() {})
		}
		return err
	})
}
