package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"cabecao-node/node"
	"cabecao-node/node/agents"
	"cabecao-node/node/state"
)

func init() { commands = append(commands, (*app).agentsCommand) }

func (a *app) agentsCommand() *cobra.Command {
	command := func(verb, short string, remove bool) *cobra.Command {
		return &cobra.Command{
			Use:       verb + " [TOOL...]",
			Short:     short,
			Long:      short + ".\nA tool is claude-code, codex or cursor. With none, it is each one that you have.",
			Example:   "  cabecao-node agents " + verb + "\n  cabecao-node agents " + verb + " codex",
			ValidArgs: []string{"claude-code", "codex", "cursor"},
			RunE: func(cmd *cobra.Command, tools []string) error {
				return a.setUpAgents(cmd, agents.Request{Tools: tools, Remove: remove})
			},
		}
	}
	return group("agents", "Connect Claude Code, Codex and Cursor, so that their writes can be undone",
		"  cabecao-node agents install",
		command("install", "Add the MCP server and the hooks to each tool's settings", false),
		command("uninstall", "Take this brain's MCP server and hooks out of each tool's settings", true))
}

func (a *app) setUpAgents(cmd *cobra.Command, in agents.Request) error {
	if err := a.caller(cmd).OnlyPerson("change an agent's settings"); err != nil {
		return err
	}
	brain, err := a.locate()
	if in.Remove && err != nil && a.brain != "" { // its folder is gone
		brain.Root, err = node.Absolute(a.brain)
	} else if !in.Remove && err == nil {
		err = brain.CheckConfig(false)
	}
	home, noHome := os.UserHomeDir()
	program, noProgram := node.Program()
	if err = cmp.Or(err, noHome, noProgram); err != nil {
		return err
	}
	in.Brain, in.Home, in.Program = brain.Root, home, program
	if os.Getenv("CABECAO_NODE_HOME")+os.Getenv("XDG_STATE_HOME") != "" {
		in.StateHome, _ = state.Home() // locate has checked it
	}
	report, err := in.Apply(a.agreement(cmd))
	if err != nil {
		return err
	}
	a.print(report, func() {
		if len(report.Files) == 0 {
			say("There was nothing to change for %s.", brain.Root)
		} else {
			say("%s", green.paint("Done."))
		}
		for _, next := range report.Next {
			say("%s", next)
		}
	})
	return nil
}
