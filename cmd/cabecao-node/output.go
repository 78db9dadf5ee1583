package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// envelope is Cabeção's shape for --json.
type envelope struct {
	OK      bool     `json:"ok"`
	Command string   `json:"command"`
	Data    any      `json:"data,omitempty"`
	Error   *failure `json:"error,omitempty"`
}

type failure struct {
	Kind    string       `json:"kind"`
	Message string       `json:"message"`
	Code    refusal.Code `json:"code"`
	Hint    string       `json:"hint"`
}

func printJSON(value any) {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
}

// print writes a command's answer: data with --json, and otherwise whatever text writes.
func (a *app) print(data any, text func()) {
	if a.json {
		printJSON(envelope{OK: true, Command: a.command, Data: data})
	} else {
		text()
	}
}

func (a *app) fail(refused *refusal.Error) int {
	code := refused.ExitCode()
	if question := refused.Question; question != nil {
		if a.data = question; !a.json {
			fmt.Printf("%s\n\nconfirm_token: %s\n", plain(question.Summary), question.Token)
		}
	}
	if a.json {
		kind := map[int]string{1: "failure", 2: "usage", 3: "confirmation_required", 4: "human_only"}[code]
		printJSON(envelope{Command: a.command, Data: a.data, Error: &failure{kind, refused.Message, refused.Code, refused.Hint}})
	}
	fmt.Fprintln(os.Stderr, "cabecao-node: "+plain(refused.Message))
	if refused.Hint != "" {
		fmt.Fprintln(os.Stderr, plain(refused.Hint))
	}
	return code
}

// plain keeps text's lines and their indentation, and nothing else that a terminal would act on.
func plain(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = line[:len(line)-len(strings.TrimLeft(line, " "))] + oplog.OneLine(line)
	}
	return strings.Join(lines, "\n")
}

// say prints a line in which every string argument stays plain text.
func say(format string, args ...any) { sayTo(os.Stdout, format, args...) }

func sayTo(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		switch arg.(type) {
		case painted, int, int64, float64:
		default:
			args[i] = oplog.OneLine(fmt.Sprint(arg))
		}
	}
	fmt.Fprintf(w, format+"\n", args...)
}

// painted is plain text that may have a colour.
type painted string

// colour is an ANSI style.
type colour string

const (
	bold   colour = "1"
	faint  colour = "2"
	red    colour = "31"
	green  colour = "32"
	yellow colour = "33"
	cyan   colour = "36"
)

// paint colours text on a terminal, unless NO_COLOR is set.
func (c colour) paint(text string) painted {
	if text = plain(text); os.Getenv("NO_COLOR") != "" || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stdout.Fd())) {
		return painted(text)
	}
	return painted("\x1b[" + string(c) + "m" + text + "\x1b[0m")
}

func sayProblems(indent string, problems []problem.Problem) {
	for _, p := range problems {
		say(indent+"%s %s", red.paint(string(p.Code)+":"), p.Message)
		say(indent+"  %s", p.Fix)
	}
}

// ask puts a question to the person at the terminal, never on standard input.
func ask(ctx context.Context, summary string) error {
	in, out, err := undo.Terminal()
	if err != nil {
		return err
	}
	defer out.Close()
	fmt.Fprintf(out, "%s\n\nGo ahead? [y/N] ", plain(summary))
	answered := make(chan string, 1)
	go func() {
		defer in.Close()
		line, _ := bufio.NewReader(in).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answered:
		if slices.Contains([]string{"y", "yes", "s", "sim"}, answer) {
			return nil
		}
	case <-ctx.Done():
	}
	return refusal.New(refusal.Declined, "nothing was changed")
}
