package notify_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// screen gives the machine a stand-in notify-send, and returns what that has shown.
func screen(m *testbed.Machine, bus bool) func() []string {
	for _, program := range []string{"notify-send", "dbus-launch"} {
		m.Script(program, `printf '%s | %s\0' "$1" "$2" >> "$HOME/shown"`)
	}
	if m.Env = append(m.Env, "CABECAO_NODE_NOTIFY="); bus {
		m.Env = append(m.Env, "DBUS_SESSION_BUS_ADDRESS=unix:path="+filepath.Join(m.Home, "no-bus"))
	}
	return func() []string {
		data, _ := os.ReadFile(filepath.Join(m.Home, "shown"))
		shown := strings.Split(string(data), "\x00")
		return shown[:len(shown)-1]
	}
}

func TestThePersonIsToldOnce(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	shown, muted, count := screen(laptop, true), screen(desktop, true), 0
	next := func(want string) {
		t.Helper()
		w.Until("it shows "+want, func() bool { return len(shown()) > count })
		if got := shown()[count]; !strings.Contains(got, want) {
			t.Fatalf("it showed %q, want %q", got, want)
		}
		count++
	}
	laptop.Start()
	laptop.AwaitState("synced")
	desktop.Start("--notify=false")
	next("A new machine shares your brain: desktop")

	laptop.Write("wiki/Ordinary.md", testbed.Note("Ordinary"))
	w.Converge()
	desktop.Save("wiki/<b>key.md", "AKIA"+"Q3ZR7T2LMN8PV4WC\n")
	next(`on desktop | What looks like a secret is being kept on this machine: "wiki/‹b›key.md"`)

	laptop.Stop()
	desktop.Stop()
	desktop.Start("--notify=false")
	laptop.Start()
	w.AwaitConnected()
	w.Apart()
	for _, m := range w.Machines {
		for n := range 5 {
			name, text := testbed.Seeded(n)
			m.Save(name, testbed.WithLine(text, 1, m.Name))
		}
		m.Agent("sync")
	}
	w.Network(true, true)
	next("5 things to look at")
	w.Stays("nothing more is shown", 3*time.Second, func() bool { return len(shown()) == count && len(muted()) == 0 })
}

func TestNoDesktopStartsNothing(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(fmt.Sprintf("/run/user/%d/bus", os.Getuid())); err == nil {
		t.Skip("this user has a session bus")
	}
	w := testbed.New(t)
	server := w.Machine("server")
	shown := screen(server, false)
	server.Git("switch", "-q", "--detach")
	server.Start("--branch", testbed.Branch)
	server.AwaitProblem("wrong_branch")
	w.Until("it has looked", func() bool { _, err := os.Stat(filepath.Join(server.StateDir(), "notified.json")); return err == nil })
	if server.Stop(); len(shown()) > 0 || strings.Contains(strings.ToLower(server.Log()), "bus") {
		t.Errorf("it ran a program for %q, or said:\n%s", shown(), server.Log())
	}

	screen(server, true)
	server.Start()
	w.Until("what could not be shown is shown now", func() bool { return len(shown()) == 1 })
}
