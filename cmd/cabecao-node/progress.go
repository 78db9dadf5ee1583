package main

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/oplog"
)

func transferText(t node.Transfer) string {
	took := time.Duration(t.Seconds) * time.Second
	switch t.Kind {
	case node.Fetching:
		return fmt.Sprintf("Fetching from the remote: %s so far.", took)
	case node.Pushing:
		return fmt.Sprintf("Pushing to the remote: %s so far.", took)
	}
	return fmt.Sprintf("Receiving from %s: %.1f MB in %s so far.", oplog.OneLine(t.Machine), float64(t.Bytes)/1e6, took)
}

// withProgress keeps a line about the method's longest transfer on the terminal, if there is one, until
// stop wipes it.
func withProgress[In, Out any](a *app, cmd *cobra.Command, method api.Method[In, Out]) (_ api.Method[In, Out], stop func()) {
	brain, err := a.locate()
	if err != nil || a.json || os.Getenv("TERM") == "dumb" || !term.IsTerminal(int(os.Stderr.Fd())) {
		return method, func() {}
	}
	method, transfers := method.Watched()
	ctx, cancel := context.WithCancel(cmd.Context())
	var drawing sync.WaitGroup
	drawing.Go(func() {
		shown := ""
		draw := func(line string) {
			if width, _, _ := term.GetSize(int(os.Stderr.Fd())); width > 0 { // a line that wraps cannot be drawn over
				line = line[:min(len(line), width-1)]
			}
			if line != shown {
				fmt.Fprintf(os.Stderr, "\r%*s\r%s", len(shown), "", line)
				shown = line
			}
		}
		defer draw("")
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(200 * time.Millisecond):
			}
			if long := transfers(ctx, brain); len(long) > 0 {
				draw(transferText(long[0]))
			} else {
				draw("")
			}
		}
	})
	return method, func() { cancel(); drawing.Wait() }
}
