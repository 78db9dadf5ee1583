package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"cabecao-node/node/agents"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

func (a *app) recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "record PATH...",
		Short:   "Commit these files as one operation, so that any tool's writes can be undone",
		Example: "  cabecao-node record wiki/concepts/Raft.md --as my-script",
	}
	session := cmd.Flags().String("session", "", "the `id` of the session or consolidation that this belongs to")
	hook := cmd.Flags().Bool("hook", false,
		"take the files from an agent's hook call on standard input, and always exit 0")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if *hook {
			return cobra.NoArgs(cmd, args)
		}
		return cobra.MinimumNArgs(1)(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *hook {
			return a.recordHook(cmd, *session)
		}
		paths, err := a.paths(args)
		if err != nil {
			return err
		}
		return callAsking(a, cmd, api.Record, func(caller undo.Caller) api.RecordRequest {
			return api.RecordRequest{Paths: paths, Session: *session, Caller: caller}
		}, func(out api.Outcome) {
			if out.Op == nil {
				say("Nothing to record: those files are committed already.")
			} else {
				sayOutcome(out, "To undo")
			}
		})
	}
	return cmd
}

// hookPatience is how long an agent can be kept waiting, as by a lock or a node that is stuck.
const hookPatience = 2 * time.Second

func (a *app) recordHook(cmd *cobra.Command, session string) error {
	a.json = false // standard output belongs to the agent's tool
	ctx, cancel := context.WithTimeout(cmd.Context(), hookPatience)
	defer cancel()
	done := make(chan error, 1)
	go func() {
		call, err := agents.ReadCall(os.Stdin)
		fmt.Print(call.Reply())
		brain, notFound := a.locate()
		if err = errors.Join(err, notFound); err == nil {
			err = call.Record(ctx, brain, a.caller(cmd), session)
		}
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return fmt.Errorf("gave up after %s; the change will be committed as an edit", hookPatience)
	}
}
