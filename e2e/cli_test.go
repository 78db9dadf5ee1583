//go:build unix

package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"cabecao-node/internal/testbed"
)

// shell is where a script's commands run: the laptop, until `on` says otherwise.
type shell struct {
	*testbed.Machine
	machines map[string]*testbed.Machine
	typed    string
	code     int
}

// TestCommandLine runs the scripts in testdata/cli. Besides testscript's own commands, they have:
//
//	on MACHINE              go on at that machine, cloning the brain if it is new; $BRAIN is its folder
//	start, shutdown, settle run or stop its node; wait until all agree
//	cabecao-node ARGS       run the program as the person
//	agent cabecao-node ARGS run it as an agent
//	answer TEXT             what the person types at the next command
//	exit CODE               the last command's exit code
//	capture NAME PATTERN    set a variable to the pattern's group in the last output
//	write PATH FILE         have Cabeção write a note for an agent; $OP is the operation
//	git ARGS
func TestCommandLine(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata/cli",
		Setup: func(env *testscript.Env) error {
			laptop := testbed.New(env.T().(testing.TB), testbed.Options{Notes: 2}).Machine("laptop")
			env.Values["shell"] = &shell{Machine: laptop, machines: map[string]*testbed.Machine{"laptop": laptop}}
			env.Setenv("BRAIN", laptop.Root)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"cabecao-node": program(func(s *shell, args []string) (testbed.Result, string) {
				defer func() { s.typed = "" }()
				return s.Run(testbed.Call{Args: args, Person: true, Typed: s.typed + "\n"})
			}),
			"agent": program(func(s *shell, args []string) (testbed.Result, string) { return s.Run(testbed.Call{Args: args[1:]}) }),
			"git":   program(func(s *shell, args []string) (testbed.Result, string) { return s.TryGit(args...), "" }),
			"on": step(func(ts *testscript.TestScript, s *shell, args []string) {
				if s.machines[args[0]] == nil {
					s.machines[args[0]] = s.World.Machine(args[0])
				}
				s.Machine = s.machines[args[0]]
				ts.Setenv("BRAIN", s.Root)
			}),
			"start": step(func(_ *testscript.TestScript, s *shell, _ []string) {
				s.Start(neverQuiet...)
				s.World.AwaitConnected()
			}),
			"shutdown": step(func(_ *testscript.TestScript, s *shell, _ []string) { s.Stop(); s.World.AwaitConnected() }),
			"settle":   step(func(_ *testscript.TestScript, s *shell, _ []string) { s.World.Settle() }),
			"answer":   step(func(_ *testscript.TestScript, s *shell, args []string) { s.typed = args[0] }),
			"write": step(func(ts *testscript.TestScript, s *shell, args []string) {
				ts.Setenv("OP", s.Write(args[0], ts.ReadFile(args[1])))
			}),
			"exit": step(func(ts *testscript.TestScript, s *shell, args []string) {
				if strconv.Itoa(s.code) != args[0] {
					ts.Fatalf("the exit code is %d", s.code)
				}
			}),
			"capture": step(func(ts *testscript.TestScript, _ *shell, args []string) {
				found := regexp.MustCompile(args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
				if found == nil {
					ts.Fatalf("no match")
				}
				ts.Setenv(args[0], found[1])
			}),
		}})
}

func step(do func(*testscript.TestScript, *shell, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		do(ts, ts.Value("shell").(*shell), args)
	}
}

// program is a command whose output a script can check. What it shows on the terminal counts as output.
func program(run func(*shell, []string) (testbed.Result, string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		s := ts.Value("shell").(*shell)
		result, shown := run(s, args)
		fmt.Fprint(ts.Stdout(), shown, result.Stdout)
		fmt.Fprint(ts.Stderr(), result.Stderr)
		if s.code = result.Code; negated != (s.code != 0) {
			ts.Fatalf("it exited with %d", s.code)
		}
	}
}
