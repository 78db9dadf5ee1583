// Command sh stands in, under Wine, for the shell of Git for Windows, which Debian has no way to build.
// It runs `sh -c COMMAND [NAME ARG…]` and `sh FILE [ARG…]`.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"
)

func main() {
	err := run(os.Args[1:])
	if status, ok := errors.AsType[interp.ExitStatus](err); ok {
		os.Exit(int(status))
	} else if err != nil {
		fmt.Fprintln(os.Stderr, "sh:", err)
		os.Exit(2)
	}
}

func run(args []string) error {
	var text string
	if args[0] == "-c" {
		text, args = args[1], args[2:]
	} else {
		data, err := os.ReadFile(args[0])
		if err != nil {
			return err
		}
		text = string(data)
	}
	if len(args) == 0 {
		args = []string{"sh"}
	}
	script, err := syntax.NewParser().Parse(strings.NewReader(text), args[0])
	if err != nil {
		return err
	}
	shell, err := interp.New(interp.StdIO(os.Stdin, os.Stdout, os.Stderr), interp.AccessHandler(exists),
		interp.ExecHandlers(utilities),
		interp.Params(append([]string{"--"}, args[1:]...)...))
	if err != nil {
		return err
	}
	return shell.Run(context.Background(), script)
}

// exists answers `test -x` and its like. Windows has no permission bits for them to read.
func exists(_ context.Context, path string, _ interp.AccessMode) error {
	_, err := os.Stat(path)
	return err
}
