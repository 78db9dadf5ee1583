package main

import (
	"github.com/spf13/cobra"

	"cabecao-node/node/mcp"
)

func init() { commands = append(commands, (*app).mcpCommand) }

func (a *app) mcpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "mcp",
		Short: "Serve undo, forget, consolidate, history and status to an agent, over standard input and output",
		Example: "  claude mcp add --scope user cabecao-node -- cabecao-node mcp --brain ~/brain\n" +
			"  codex mcp add cabecao-node -- cabecao-node mcp --brain ~/brain",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			a.json = false // standard output belongs to the protocol
			return mcp.Server{Locate: a.locate, As: a.as}.Run(cmd.Context())
		},
	}
}
