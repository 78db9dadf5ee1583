package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"cabecao-node/node/doctor"
)

func init() { commands = append(commands, (*app).doctorCommand) }

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check git, the remote, the other machines and this one, and say how to fix what is wrong",
		Example: "  cabecao-node doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			brain, err := a.locate()
			if err != nil {
				return err
			}
			report, err := doctor.Examine(cmd.Context(), brain)
			if a.data = report; err == nil || !a.json {
				a.print(report, func() { sayFindings(report.Findings) })
			}
			return err
		},
	}
}

func sayFindings(findings []doctor.Finding) {
	tints := map[doctor.Level]colour{doctor.OK: green, doctor.Warning: yellow, doctor.Error: red}
	for _, f := range findings {
		say("%s"+fmt.Sprintf("%*s", 8-len(f.Level), "")+"%-9s%s", tints[f.Level].paint(string(f.Level)), f.Check, f.Message)
		if f.Fix != "" {
			say("%17s%s", "", f.Fix)
		}
	}
}
