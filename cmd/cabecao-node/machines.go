package main

import (
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"cabecao-node/node/api"
	"cabecao-node/undo"
)

func (a *app) machinesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "machines",
		Short:   "List the machines that share this brain",
		Example: "  cabecao-node machines\n  cabecao-node machines remove old-laptop",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return call(a, cmd, api.Machines, api.None{}, sayMachines)
		},
	}
	cmd.AddCommand(&cobra.Command{
		Use:     "remove NAME",
		Short:   "Shut a machine out for good, by its name or the start of its key",
		Example: "  cabecao-node machines remove old-laptop",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return callAsking(a, cmd, api.RemoveMachine, func(caller undo.Caller) api.RemoveRequest {
				return api.RemoveRequest{Name: args[0], Caller: caller}
			}, func(out api.Removal) {
				say("Removed %s (key %s).", out.Machine, out.Key.Short())
				if !out.Recorded {
					say("The remote has not been told yet; a running node keeps trying.")
				}
				say("%s", out.NextStep)
			})
		},
	}, &cobra.Command{
		Use:     "join",
		Short:   "Enrol this machine again, under a new key",
		Example: "  cabecao-node machines join",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return callAsking(a, cmd, api.Join, func(caller undo.Caller) undo.Caller { return caller }, func(out api.Joined) {
				if say("This machine's key is now %s.", out.Key.Short()); !out.Running {
					say("It enrols when you start it: cabecao-node run")
				}
			})
		},
	})
	return cmd
}

func sayMachines(list api.MachineList) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	sayTo(table, "MACHINE\tKEY\tVERSION\tLAST SEEN\tSTATE")
	for _, m := range list.Machines {
		key, seen, state := "none yet", "never", standing(m.Online, m.Behind, "online ("+m.Route+")", "offline")
		if m.Key != "" {
			key = m.Key.Short()
		}
		switch {
		case m.Self:
			seen, state = "now", "this machine"
		case m.Online:
			seen = "now"
		case m.LastSeen != nil:
			seen = m.LastSeen.Local().Format(minute)
		}
		sayTo(table, "%s\t%s\t%s\t%s\t%s", m.Machine, key, m.Version, seen, state)
	}
	_ = table.Flush()
	for _, m := range list.Machines {
		if len(m.Problems) > 0 {
			say("\nOn %s:", m.Machine)
			sayProblems("  ", m.Problems)
		}
	}
}
