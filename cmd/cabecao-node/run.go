package main

import (
	"context"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
	"cabecao-node/node/fallback"
	"cabecao-node/node/service"
	"cabecao-node/oplog/history"
)

// runExtras holds what runs beside the node. Each adds its flags, and returns what to run.
var runExtras []func(*pflag.FlagSet) func(context.Context, *node.Node) error

type runOptions struct {
	node.Options
	verbose bool
}

// runFlags adds the flags of `run`, which fill the options that it returns.
func runFlags(flags *pflag.FlagSet) *runOptions {
	o := &runOptions{Options: node.Options{Handlers: api.Handlers()}}
	o.Extras = append(o.Extras, fallback.Run, service.TrimLogs)
	flags.BoolVar(&o.verbose, "verbose", false, "log each step, and why it was chosen")
	flags.StringVar(&o.Branch, "branch", "", "the `branch` to sync from now on (default: the one checked out at the first run)")
	flags.StringVar(&o.Listen, "listen", "", "listen on this `host:port` (default: every interface, on a port chosen once)")
	flags.StringSliceVar(&o.Advertise, "advertise", nil, "tell peers these `addresses` (default: this machine's private ones)")
	flags.StringVar(&o.Shared.URL, "nats", "", "also use the NATS server at this `URL`, for machines that cannot reach each other")
	flags.StringVar(&o.Shared.Creds, "nats-creds", "", "that server's credentials `file`")
	flags.StringVar(&o.Shared.CA, "nats-ca", "", "a PEM `file` with that server's certificate authority")
	flags.DurationVar(&o.RemotePoll, "remote-poll", node.DefaultRemotePoll, "how often to ask the remote for changes")
	flags.DurationVar(&o.EditQuiet, "edit-quiet", node.DefaultEditQuiet, "commit edits once there has been none for this long")
	flags.DurationVar(&o.HoldQuiet, "hold-quiet", node.DefaultHoldQuiet, "send an open consolidation after this long without a write")
	flags.DurationVar(&o.PushEvery, "push-every", node.DefaultPushEvery,
		"push about this often at most; an undo, sync, a stop and a sleep push at once")
	for _, extra := range runExtras {
		o.Extras = append(o.Extras, extra(flags))
	}
	return o
}

func (a *app) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run",
		Short:   "Run the node in the foreground",
		Example: "  cabecao-node run --brain ~/brain\n  cabecao-node run --nats tls://nats.example.com --nats-creds brain.creds",
		Args:    cobra.NoArgs,
	}
	o := runFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if min(o.RemotePoll, o.EditQuiet, o.HoldQuiet) <= 0 {
			return refusal.New(refusal.Usage, "--remote-poll, --edit-quiet and --hold-quiet must be longer than zero")
		}
		if o.PushEvery < 0 {
			return refusal.New(refusal.Usage, "--push-every cannot be negative")
		}
		a.brain = service.Follow(a.brain)
		brain, err := a.locate()
		if err != nil {
			return err
		}
		level := slog.LevelInfo
		if o.verbose {
			level = slog.LevelDebug
		}
		slog.SetLogLoggerLevel(level)
		o.Log = slog.Default()
		if a.json {
			o.Log = slog.New(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: level}))
		}
		return node.Run(cmd.Context(), brain, o.Options)
	}
	return cmd
}

func (a *app) eventsCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "events",
		Short:   "Print a line for each thing that happens, until stopped",
		Example: "  cabecao-node events\n  cabecao-node events --json | jq 'select(.kind == \"undo\")'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			brain, err := a.locate()
			if err != nil {
				return err
			}
			return brain.Events(cmd.Context(), func(event engine.Event) {
				if a.json {
					printJSON(event)
					return
				}
				for i, line := range event.Changes {
					event.Changes[i] = history.English(line)
				}
				say("%s %-8s %s", faint.paint(event.Time.Local().Format(time.TimeOnly)), event.Kind, event.Text())
			})
		},
	}
}
