package web

import (
	"cmp"
	"fmt"
	"html"
	"os"
	"os/exec"
	"runtime"
	"time"

	"cabecao-node/node"
)

// Browse shows the page in the person's browser: $BROWSER, or else the system's. Other users can read a
// program's arguments, so the browser is given a file that only this user can, and which leads to the link.
func Browse(b node.Brain, page Page) error {
	if err := b.Folder().Make(); err != nil {
		return err
	}
	file := b.File("open.html")
	redirect := `<!doctype html><meta charset="utf-8"><title>cabecao-node</title>` +
		`<meta http-equiv="refresh" content="0;url=` + html.EscapeString(page.BrowserLink) + `">`
	if err := os.WriteFile(file, []byte(redirect), 0o600); err != nil {
		return err
	}
	cmd := exec.Command("xdg-open", file)
	if program := cmp.Or(os.Getenv("BROWSER"), map[string]string{"darwin": "open"}[runtime.GOOS]); program != "" {
		cmd = exec.Command(program, file)
	} else if runtime.GOOS == "windows" {
		cmd = exec.Command("rundll32", "url.dll,FileProtocolHandler", file)
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	// An opener fails at once, or else may last as long as the browser, which outlives this program.
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("%s: %w", cmd.Args[0], err)
		}
	case <-time.After(time.Second):
	}
	return nil
}
