//go:build unix

package testbed

import (
	"context"
	"encoding/json"
	"io"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/creack/pty"
)

// Call is a run of the program in the brain's folder.
type Call struct {
	Args []string
	// Person gives it a controlling terminal, at which Typed is typed.
	Person bool
	Typed  string
}

// Run runs the program, and returns also what it showed on the terminal.
func (m *Machine) Run(call Call) (result Result, shown string) {
	m.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*m.World.Patience)
	defer cancel()
	program := m.World.Binary
	if m.World.usual == program && len(call.Args) > 0 && call.Args[0] == "status" && m.Alive() {
		var err error
		program, err = client()
		m.World.must(err)
	}
	cmd := exec.CommandContext(ctx, program, call.Args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = m.Root, m.Env, &syscall.SysProcAttr{Setsid: true}
	if call.Person {
		keyboard, terminal, err := pty.Open()
		m.World.must(err)
		screen := make(chan []byte)
		go func() {
			data, _ := io.ReadAll(keyboard) // ends with an error, when the terminal closes
			screen <- data
		}()
		defer func() {
			_ = terminal.Close()
			shown = string(<-screen)
			_ = keyboard.Close()
		}()
		_, err = keyboard.WriteString(call.Typed)
		m.World.must(err)
		cmd.Stdin, cmd.SysProcAttr.Setctty = terminal, true
	}
	if result = m.finish(cmd); strings.Contains(result.Stderr, "WARNING: DATA RACE") || ctx.Err() != nil {
		m.t.Fatalf("%q raced or hung:\n%s", call.Args, result.Stderr)
	}
	return result, ""
}

// Person runs a command with --json as the person, who answers no to any question. Pass --yes to agree.
func (m *Machine) Person(args ...string) Result {
	m.t.Helper()
	result, _ := m.Run(Call{Args: append([]string{"--json", "--brain", m.Root}, args...), Person: true, Typed: "n\n"})
	return result
}

// Agent runs a command with --json and no terminal.
func (m *Machine) Agent(args ...string) Result {
	m.t.Helper()
	result, _ := m.Run(Call{Args: append([]string{"--json", "--brain", m.Root}, args...)})
	return result
}

// Envelope is what --json prints.
type Envelope struct {
	OK      bool
	Command string
	Data    json.RawMessage
	Error   struct{ Kind, Message, Code, Hint string }
}

// Envelope decodes the output.
func (r Result) Envelope() (e Envelope) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), &e); err != nil || e.OK != (r.Code == 0) {
		r.t.Fatalf("%q exited with %d and printed no fitting envelope (%v):\n%s%s", r.args, r.Code, err, r.Stdout, r.Stderr)
	}
	return e
}

// Decode reads the envelope's data, whether or not the command succeeded.
func (r Result) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal(r.Envelope().Data, into); err != nil {
		r.t.Fatalf("the data of %q: %v:\n%s", r.args, err, r.Stdout)
	}
}

// Data has the fields that the commands answer with, but for those of Status.
type Data struct {
	Op, Commit, ID, Tag, Status, Summary string
	ConfirmToken                         string   `json:"confirm_token"`
	ChangedPaths                         []string `json:"changed_paths"`
	Warnings                             []string
	Delivery                             []Delivery
	Operations                           []Operation
	Points                               []struct{ ID, Tag, Commit string }
	Machines                             []Peer
}

// Delivery is whether a commit has reached a machine.
type Delivery struct {
	Machine string
	Applied bool
}

// Operation is a row of `undo --list`.
type Operation struct {
	Op, Commit, Action, Session, Client, Machine string
	Changes, Reverts                             []string
	Undone                                       bool
	Delivery                                     []Delivery
}

// Data is the answer of a command that must have succeeded.
func (r Result) Data() (data Data) {
	r.t.Helper()
	r.OK().Decode(&data)
	return data
}

// Fails checks the exit code and, unless it is empty, the error's code.
func (r Result) Fails(exit int, code string) Result {
	r.t.Helper()
	if r.Code != exit || code != "" && r.Envelope().Error.Code != code {
		r.t.Fatalf("%q exited with %d, want %d and %q:\n%s%s", r.args, r.Code, exit, code, r.Stdout, r.Stderr)
	}
	return r
}

// Status is the answer of `status`.
type Status struct {
	Running                      bool
	Machine, Head, State, Leader string
	Consolidation, Polling       string
	Problems                     []Problem
	Peers                        []Peer
	Conflicts                    []struct{ Path, Copy string }
	Remote                       struct {
		Reachable bool
		Head      string
	}
}

// Peer is another machine.
type Peer struct {
	Key, Machine, Head string
	Online             bool
	Problems           []Problem
}

// Problem is something that needs the person.
type Problem struct {
	Code, Message, Fix string
	Paths              []string
}

// Online counts the peers that are.
func (s Status) Online() int {
	return len(slices.DeleteFunc(slices.Clone(s.Peers), func(p Peer) bool { return !p.Online }))
}

// Problem finds the problem with this code.
func (s Status) Problem(code string) (Problem, bool) {
	if i := slices.IndexFunc(s.Problems, func(p Problem) bool { return p.Code == code }); i >= 0 {
		return s.Problems[i], true
	}
	return Problem{}, false
}

// Status asks the node.
func (m *Machine) Status() (s Status) {
	m.t.Helper()
	m.Agent("status").OK().Decode(&s)
	return s
}

// AwaitProblem waits for a problem, and checks that it says what is wrong and what to do.
func (m *Machine) AwaitProblem(code string) (p Problem) {
	m.t.Helper()
	m.World.Until(m.Name+" reports "+code, func() (found bool) {
		p, found = m.Status().Problem(code)
		return found
	})
	if p.Message == "" || p.Fix == "" {
		m.t.Fatalf("a problem without a message or a fix: %+v", p)
	}
	return p
}

// AwaitState waits for `status` to give this state.
func (m *Machine) AwaitState(state string) {
	m.t.Helper()
	m.World.Until(m.Name+" is "+state, func() bool { return m.Status().State == state })
}
