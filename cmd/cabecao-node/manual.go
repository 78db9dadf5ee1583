package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func init() { commands = append(commands, (*app).manualCommand) }

func (a *app) manualCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "manual",
		Short:   "Print the manual page, in roff",
		Example: "  cabecao-node manual | man -l -",
		Hidden:  true,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Print(manual(cmd.Root()))
			return err
		},
	}
}

const manualEnd = `.SH ENVIRONMENT
.TP
.B CABECAO_BRAIN
The brain, if \-\-brain is not given.
.TP
.B CABECAO_NODE_HOME
The folder for the node's key and state, in place of the user's state folder.
.SH EXIT STATUS
0 done, 1 failed, 2 bad usage, 3 needs a confirmation token, 4 only for the person at a terminal.
.SH SEE ALSO
.BR git (1)
`

// manual writes roff itself, since cobra's generator would link a Markdown converter into every start.
func manual(root *cobra.Command) string {
	page := &strings.Builder{}
	fmt.Fprintf(page, ".TH CABECAO-NODE 1\n.SH NAME\ncabecao-node \\- %s\n", roff(root.Short))
	fmt.Fprintf(page, ".SH SYNOPSIS\n.B cabecao\\-node\n.I command\n.RI [ flags ]\n.SH DESCRIPTION\n%s\n.SH OPTIONS\n", roff(root.Long))
	manualFlags(page, root.PersistentFlags())
	page.WriteString(".SH COMMANDS\n")
	manualCommands(page, root)
	return page.String() + manualEnd
}

func manualCommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		fmt.Fprintf(page, ".SS\n%s\n%s.\n", roff(parent.CommandPath()+" "+cmd.Use), roff(cmd.Short))
		if cmd.Name() == "completion" { // its own help is a page for each shell
			continue
		}
		if cmd.Long != "" {
			fmt.Fprintf(page, ".PP\n%s\n", roff(cmd.Long))
		}
		manualFlags(page, cmd.LocalFlags())
		if cmd.Example != "" {
			fmt.Fprintf(page, ".PP\n.nf\n%s\n.fi\n", roff(cmd.Example))
		}
		manualCommands(page, cmd)
	}
}

func manualFlags(page *strings.Builder, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || flag.Name == "help" {
			return
		}
		value, usage := pflag.UnquoteUsage(flag)
		switch flag.DefValue {
		case "", "[]", "false", "0", "0s":
		default:
			usage += " (default: " + flag.DefValue + ")"
		}
		fmt.Fprintf(page, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff("--"+flag.Name), roff(value), roff(usage))
	})
}

// roff keeps text from being read as requests or escapes, and in ASCII, which every formatter takes.
func roff(text string) string {
	var out strings.Builder
	for i, r := range text {
		switch {
		case r == '\\':
			out.WriteString(`\e`)
		case r == '-':
			out.WriteString(`\-`)
		case r == '\'':
			out.WriteString(`\(aq`)
		case r == '.' && (i == 0 || text[i-1] == '\n'):
			out.WriteString(`\&.`)
		case r > '~':
			fmt.Fprintf(&out, `\[u%04X]`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}
