// Command cabecao-node keeps a Cabeção brain the same on all of a person's machines.
package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/undo"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	code := run(ctx, os.Args[1:])
	stop()
	os.Exit(code)
}

// app is one run of the program: the flags that every command takes, and where it writes.
type app struct {
	brain, as, confirm string
	json, yes          bool
	// command is its name in the JSON envelope, and exit a code other than the one that its error implies.
	command string
	exit    int
	// data is what a command that failed has to show all the same.
	data any
}

func run(ctx context.Context, args []string) int {
	a := &app{}
	root := a.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return a.exit
	}
	if a.command == "" { // it never began, so the words were wrong
		a.command = name(cmd)
		a.json = a.json || strings.Contains(" "+strings.Join(args, " ")+" ", " --json ")
		err = refusal.New(refusal.Usage, "%v", err).Try("Usage: %s\nSee: %s --help", cmd.UseLine(), cmd.CommandPath())
	}
	code := a.fail(refusal.From(err))
	if slices.Contains(args, "--hook") { // any other code would fail the agent's tool, or block it
		return 0
	}
	return code
}

func name(cmd *cobra.Command) string {
	return strings.TrimSpace(strings.TrimPrefix(cmd.CommandPath(), cmd.Root().Name()))
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "cabecao-node",
		Short: "Keep a folder of notes, or a Cabeção brain, the same on all your machines, undos included",
		Long: "Run a node in each clone of a brain, and every write and undo is on the others in milliseconds.\n" +
			"Any flag can also be set in the environment: --remote-poll as CABECAO_NODE_REMOTE_POLL.",
		Example:       "  cabecao-node demo\n  cabecao-node init --remote git@example.com:you/notes.git\n  cabecao-node run --brain ~/brain\n  cabecao-node undo",
		Version:       node.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			cmd.Flags().VisitAll(func(flag *pflag.Flag) {
				variable := "CABECAO_NODE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
				if value := os.Getenv(variable); value != "" && !flag.Changed && err == nil {
					if err = cmd.Flags().Set(flag.Name, value); err != nil {
						err = refusal.New(refusal.Usage, "%s: %v", variable, err)
					}
				}
			})
			if err == nil {
				err = cmd.ValidateFlagGroups()
			}
			if err != nil {
				return err
			}
			if a.command = name(cmd); a.yes {
				return a.caller(cmd).OnlyPerson("use --yes")
			}
			return nil
		},
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.brain, "brain", "", "the brain's `folder` (default: $CABECAO_BRAIN, Cabeção's default brain, or the current one)")
	flags.BoolVar(&a.json, "json", false, "print JSON")
	flags.BoolVarP(&a.yes, "yes", "y", false, "do not ask (for the person only)")
	flags.StringVar(&a.as, "as", "", "act as the agent with this `name`")
	flags.StringVar(&a.confirm, "confirm", "", "the `token` of an action that the person agreed to")
	root.AddCommand(a.runCommand(), a.statusCommand(), a.eventsCommand(), a.syncCommand(), a.pauseCommand(true), a.pauseCommand(false),
		a.answerCommand(true), a.answerCommand(false), a.undoCommand(), a.restoreCommand(), a.forgetCommand(), a.recordCommand(),
		a.consolidateCommand(), a.guardCommand(), a.machinesCommand())
	for _, extra := range commands {
		root.AddCommand(extra(a))
	}
	return root
}

// commands holds the commands that add themselves, each from its own file.
var commands []func(*app) *cobra.Command

// caller is the person or an agent, by Cabeção's rule.
func (a *app) caller(cmd *cobra.Command) undo.Caller {
	caller := undo.Agent(a.as)
	if !cmd.Flags().Changed("as") {
		caller = undo.Detect()
	}
	caller.Yes, caller.Token = a.yes, a.confirm
	return caller
}

func (a *app) locate() (node.Brain, error) {
	brain, err := node.Locate(a.brain)
	brain.Faults = faults()
	return brain, err
}

// call runs a method on the brain, and prints its answer as JSON or through text.
func call[In, Out any](a *app, cmd *cobra.Command, method api.Method[In, Out], in In, text func(Out)) error {
	return callAsking(a, cmd, method, func(undo.Caller) In { return in }, text)
}

// callAsking is call for a method that may have a question. The person is asked it at the terminal.
func callAsking[In, Out any](a *app, cmd *cobra.Command, method api.Method[In, Out], in func(undo.Caller) In, text func(Out)) error {
	brain, err := a.locate()
	if err != nil {
		return err
	}
	caller := a.caller(cmd)
	out, err := method.Call(cmd.Context(), brain, in(caller))
	if refusal.Is(err, refusal.NeedsConfirming) && caller.IsPerson() {
		question := refusal.From(err).Question
		if err := ask(cmd.Context(), question.Summary); err != nil {
			return err
		}
		caller.Token = question.Token
		out, err = method.Call(cmd.Context(), brain, in(caller))
	}
	if err == nil {
		a.print(out, func() { text(out) })
	} else if refusal.Is(err, refusal.NotDelivered) {
		if a.data = out; !a.json {
			text(out)
		}
	}
	return err
}
