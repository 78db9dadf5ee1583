package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"cabecao-node/node/demo"
)

func init() { commands = append(commands, (*app).demoCommand) }

func (a *app) demoCommand() *cobra.Command {
	var keep bool
	cmd := &cobra.Command{
		Use:     "demo",
		Short:   "See it work on two throw-away machines; your notes and settings are not touched",
		Example: "  cabecao-node demo\n  cabecao-node demo --keep",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A terminal or a pipe that closes must not leave the machines behind either.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			program, err := os.Executable()
			if err != nil {
				return err
			}
			o := demo.Options{Program: program, Keep: keep, Tell: func(demo.Step) {}}
			if !a.json {
				say("One brain on two machines, a %s and a %s: real nodes, in a temporary folder.", cyan.paint("laptop"), cyan.paint("desktop"))
				o.Tell = sayStep
			}
			report, err := demo.Run(ctx, o)
			if err == nil {
				a.print(report, func() { sayEnding(report) })
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&keep, "keep", false, "leave both machines running, to play with")
	return cmd
}

func sayStep(step demo.Step) {
	say("\n%s", bold.paint(step.Story))
	if step.Command != "" {
		say("  %s %s", cyan.paint(step.Machine+"$"), step.Command)
	}
	for line := range strings.Lines(step.Output) {
		say("  %s %s", red.paint("│"), yellow.paint(strings.TrimRight(line, "\r\n")))
	}
	if step.Result != "" {
		say("  %s %s, %s later.", green.paint("✓"), step.Result, green.paint(fmt.Sprintf("%.0f ms", step.Milliseconds)))
	}
}

func sayEnding(r demo.Report) {
	if r.Folder == "" {
		say("\nBoth machines are gone again. To play with them:  %s", bold.paint("cabecao-node demo --keep"))
		say("For your own brain, on each of your machines:     %s", bold.paint("cabecao-node run --brain ~/brain"))
		return
	}
	on := func(m *demo.Machine) string { return "." + string(filepath.Separator) + filepath.Base(m.Launcher) }
	laptop, desktop := on(r.Machines[0]), on(r.Machines[1])
	say("\n%s Edit a note in one folder and watch the other, or try:\n", bold.paint("Both machines are still running."))
	say("  cd %s", demo.Quote(r.Folder))
	say("  %s status\n  %s undo --list\n  %s forget %s\n  %s undo", laptop, desktop, laptop, demo.RecipeNote, desktop)
	say("\nTo stop them and remove the folder:\n\n  %s", r.StopCommand())
}
