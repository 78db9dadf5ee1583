package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"cabecao-node/internal/problem"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

func (a *app) statusCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "status",
		Short:   "Show whether this machine, the others and the remote agree, and what needs you",
		Example: "  cabecao-node status\n  cabecao-node status --json",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return call(a, cmd, api.Status, api.None{}, sayStatus) },
	}
}

func sayStatus(r api.Report) {
	headline := cmp.Or(r.Headline, string(r.State)) // a node that an upgrade has left running may give none
	tint := map[engine.State]colour{engine.Synced: green, engine.Blocked: red}[engine.State(headline)]
	if tint == "" {
		tint = yellow
	}
	say("%s: %s (%s at %s)", bold.paint(r.Machine), tint.paint(headline), r.Branch, r.Head.Short())
	for _, peer := range r.Peers {
		say("  %s: %s", peer.Machine, standing(peer.Online, peer.Behind, "online", "offline"))
		if sayProblems("    ", peer.Problems); len(peer.Problems) > 0 {
			say("    Do that on %s.", peer.Machine)
		}
	}
	if r.Remote.Name != "" && r.Running {
		say("  the remote (%s): %s", r.Remote.Name, standing(r.Remote.Reachable, r.Remote.Behind, "reachable", "not reachable"))
	}
	for _, transfer := range r.Transfers {
		say("%s", transferText(transfer))
	}
	if r.Consolidation != nil {
		say("A consolidation is open on %s.", *r.Consolidation)
	}
	for _, conflict := range r.Conflicts {
		say("%s %s has a copy, %s", yellow.paint("conflict:"), conflict.Path, conflict.Copy)
	}
	if len(r.Conflicts) > 0 {
		say("  Compare and choose with `cabecao-node conflicts` or `cabecao-node open`.")
	}
	sayProblems("", r.Problems)
	if r.Paused {
		say("Nothing goes in or out until: cabecao-node resume")
	}
	if !r.Running {
		say("Start the node with: cabecao-node run")
	}
}

func standing(up bool, behind int, ifUp, ifDown string) string {
	if !up {
		ifUp = ifDown
	}
	if behind > 0 {
		return fmt.Sprintf("%s, %s behind", ifUp, problem.Count(behind, "commit"))
	}
	return ifUp
}

func (a *app) syncCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "sync",
		Short:   "Commit edits now, end a hold, and exchange with everyone who can be reached",
		Example: "  cabecao-node sync",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			method, stop := withProgress(a, cmd, api.Sync)
			defer stop()
			return call(a, cmd, method, api.None{}, func(s api.Synced) {
				switch stop(); {
				case s.Paused:
					say("Paused: nothing goes in or out until `cabecao-node resume`.")
				case s.Status == "offline":
					say("Offline: neither the remote nor another machine can be reached. Your edits are committed here.")
				case s.Status == "ok":
					say("Synced with %s.", strings.Join(s.Reached, ", "))
				}
				sayProblems("", s.Problems)
			})
		},
	}
}

func (a *app) pauseCommand(paused bool) *cobra.Command {
	use, short, done := "resume", "Start syncing again", "Resumed."
	if paused {
		use, short, done = "pause", "Stop everything that goes in or out, until resume", "Paused. Start again with: cabecao-node resume"
	}
	return &cobra.Command{Use: use, Short: short, Example: "  cabecao-node " + use, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return callAsking(a, cmd, api.Pause, func(caller undo.Caller) api.PauseRequest { return api.PauseRequest{Paused: paused, Caller: caller} },
				func(api.Pausing) { say("%s", done) })
		},
	}
}

func (a *app) answerCommand(accept bool) *cobra.Command {
	verb, short := "reject", "Answer no to a problem that is a question"
	if accept {
		verb, short = "accept", "Answer yes to a problem that is a question"
	}
	return &cobra.Command{
		Use:     verb + " CODE [PATH...]",
		Short:   short + ", for all its files or for those named",
		Example: "  cabecao-node " + verb + " mass_delete\n  cabecao-node " + verb + " secret wiki/Tutorial.md",
		Args:    cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			paths, err := a.paths(args[1:])
			if err != nil {
				return err
			}
			return callAsking(a, cmd, api.Answer, func(caller undo.Caller) api.AnswerRequest {
				return api.AnswerRequest{Code: problem.Code(args[0]), Accept: accept, Paths: paths, Caller: caller}
			}, func(api.Answered) { say("Done.") })
		},
	}
}
