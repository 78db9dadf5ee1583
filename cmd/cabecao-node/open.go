package main

import (
	"os"

	"github.com/spf13/cobra"

	"cabecao-node/node/web"
)

func init() { commands = append(commands, (*app).openCommand) }

func (a *app) openCommand() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use:   "open",
		Short: "See the history, undo, and settle conflicts in your browser",
		Long: "Opens a page that only this machine can reach, and prints a link to it that works once.\n" +
			"The node serves it. With no node running, this command does, until it is interrupted.",
		Example: "  cabecao-node open\n  cabecao-node open --no-browser",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			brain, err := a.locate()
			if err != nil {
				return err
			}
			page, serve, err := web.Open(cmd.Context(), brain, a.caller(cmd))
			if err != nil {
				return err
			}
			a.print(map[string]any{"url": page.Link, "running": serve == nil}, func() {
				say("%s", cyan.paint(page.Link))
				say("The link works once, within %.0f minutes. It lets whoever opens it act as you.", web.TicketLife.Minutes())
				if serve != nil {
					say("No node is running, so the page lasts until you press Ctrl-C here.")
				}
			})
			if !noBrowser {
				if err := web.Browse(brain, page); err != nil {
					sayTo(os.Stderr, "No browser could be started (%s). Open the link yourself.", err)
				}
			}
			if serve != nil {
				serve()
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}
