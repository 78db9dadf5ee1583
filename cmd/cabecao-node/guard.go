package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"cabecao-node/internal/hook"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

func (a *app) guardCommand() *cobra.Command {
	set := func(use, short, done string, install bool) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Example: "  cabecao-node guard " + use, Args: cobra.NoArgs,
			RunE: func(cmd *cobra.Command, _ []string) error {
				return call(a, cmd, api.Guard, api.GuardRequest{Install: install, Caller: a.caller(cmd)}, func(api.Guarding) { say("%s", done) })
			},
		}
	}
	check := &cobra.Command{
		Use:     "check TAG",
		Short:   "Say whether a reset to the tag would be safe, and why not",
		Example: "  cabecao-node guard check cabecao/restore/2026-11-12-235244-684-01M79D4AFWB93BEMF0A5SXPNQB",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return call(a, cmd, api.CheckReset, args[0], func(v undo.Verdict) {
				if v.Safe {
					say("%s A reset drops %s, and nothing that has left this machine is lost.", green.paint("Safe."), problem.Count(v.Dropped, "commit"))
				} else {
					fmt.Println(red.paint("Not safe."), plain(v.Why()))
				}
			})
		},
	}
	inHook := &cobra.Command{
		Use:    "hook STATE BRANCH COMMIT",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		// Nothing in the environment may keep the guard from judging.
		PersistentPreRun: func(*cobra.Command, []string) { a.command = "guard hook" },
		RunE: func(cmd *cobra.Command, args []string) error {
			target, err := object.ParseHash(args[2])
			if err != nil {
				return err
			}
			refused, err := api.Hook(cmd.Context(), args[0], args[1], target)
			if refused != "" {
				fmt.Fprintln(os.Stderr, plain(refused))
				a.exit = hook.Refused
			}
			return err
		},
	}
	return group("guard", "The git hook that refuses a reset of commits that have left this machine", "  cabecao-node guard install",
		set("install", "Install the hook; run does this too", "The guard is installed.", true),
		set("uninstall", "Remove the hook, and put back any earlier one", "The guard is removed, until the node next starts or you run: cabecao-node guard install", false),
		check, inHook)
}
