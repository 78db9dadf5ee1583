//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"cabecao-node/internal/testbed"
)

func TestSyncShowsALongPush(t *testing.T) {
	for name, running := range map[string]bool{"running": true, "stopped": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := testbed.New(t)
			laptop, gate := w.Machine("laptop"), filepath.Join(w.Dir, "gate")
			if running {
				laptop.Start()
				laptop.AwaitState("synced")
			}
			w.WriteScript(w.Remote.Path("hooks/pre-receive"), "while [ -d '"+w.Dir+"' ] && [ ! -e '"+gate+"' ]; do sleep 0.1; done")
			laptop.Save("wiki/A.md", testbed.Note("A"))
			sync := laptop.Command(w.Binary, "sync")
			terminal, err := pty.Start(sync)
			if err != nil {
				t.Fatal(err)
			}
			defer terminal.Close()
			screen := bufio.NewReader(terminal)
			for shown := ""; !strings.Contains(shown, "Pushing to the remote: "); {
				if shown, err = screen.ReadString('.'); err != nil {
					t.Fatalf("it ended with %q", shown)
				}
			}
			if status, _ := laptop.Run(testbed.Call{Args: []string{"status"}}); running && !strings.Contains(status.Stdout, "Pushing to the remote: ") {
				t.Errorf("status says:\n%s", status.Stdout)
			}
			if err := os.WriteFile(gate, nil, 0o600); err != nil {
				t.Fatal(err)
			}
			rest, _ := io.ReadAll(screen) // ends with an error, when the terminal closes
			if err := sync.Wait(); err != nil || !strings.HasSuffix(string(rest), " \rSynced with the remote.\r\n") {
				t.Errorf("it ended with %v and %q", err, rest)
			}
		})
	}
}
