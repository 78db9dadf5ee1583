package notify

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/gen2brain/beeep"

	"cabecao-node/oplog"
)

// merge makes one notification of a burst.
func merge(news []notice) notice {
	if len(news) == 1 {
		return notice{title: inert(news[0].title, 80), body: inert(news[0].body, 400)}
	}
	const shown = 3
	var lines []string
	for _, n := range news[:min(len(news), shown)] {
		lines = append(lines, inert(n.title+" — "+n.body, 140))
	}
	return notice{title: fmt.Sprintf("%d things to look at in your brain", len(news)),
		body: strings.Join(append(lines, "See them all with: cabecao-node status"), "\n")}
}

// inert keeps text as text on its way through markup (Linux, Windows), the escapes of notify-send and
// AppleScript, and a PowerShell string. Those differ, so look-alikes stand in for what any would act on.
func inert(text string, most int) string {
	text = strings.NewReplacer("<", "‹", ">", "›", "&", "＆", "$", "＄", `\`, "＼", "`", "'").Replace(oplog.OneLine(text))
	if strings.HasPrefix(text, "-") { // it would be taken for an option
		text = "‐" + text[1:]
	}
	if runes := []rune(text); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return text
}

// hasDesktop looks for a session bus where the D-Bus library does, because that launches one if it finds none.
func hasDesktop() bool {
	if runtime.GOOS == "darwin" || runtime.GOOS == "windows" {
		return true
	}
	if address := os.Getenv("DBUS_SESSION_BUS_ADDRESS"); address != "" && address != "autolaunch:" {
		return true
	}
	_, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid()))
	return err == nil
}

// show reports whether the desktop took the notification. Beeep cannot be cancelled, so a desktop that
// hangs is left to it, and holds up no shutdown.
func show(ctx context.Context, n notice) bool {
	if !hasDesktop() {
		return false
	}
	shown := make(chan error, 1)
	go func() {
		beeep.AppName = "cabecao-node"
		shown <- beeep.Notify(n.title, n.body, "")
	}()
	select {
	case err := <-shown:
		return err == nil
	case <-ctx.Done():
	}
	select { // one that is being shown as the node stops is not to be shown again at the next start
	case err := <-shown:
		return err == nil
	case <-time.After(500 * time.Millisecond):
		return false
	}
}
