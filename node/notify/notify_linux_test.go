package notify_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/godbus/dbus/v5"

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

// privateBus starts a session bus that can launch nothing, and returns its address.
func privateBus(t *testing.T, dir string) string {
	config := filepath.Join(dir, "bus.conf")
	if err := os.WriteFile(config, []byte(`<busconfig><type>session</type><listen>unix:path=`+dir+`/bus</listen><policy context="default">
		<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`), 0o600); err != nil {
		t.Fatal(err)
	}
	daemon := exec.CommandContext(t.Context(), "dbus-daemon", "--config-file", config, "--print-address", "--nofork")
	out, _ := daemon.StdoutPipe()
	if err := daemon.Start(); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = daemon.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(address)
}

func TestOverASessionBus(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	address := privateBus(t, w.Dir)
	bus, err := dbus.Connect(address)
	if err != nil {
		t.Fatal(err)
	}
	defer bus.Close()
	const service = "org.freedesktop.Notifications"
	shown := make(chan string, 10)
	if err := bus.ExportMethodTable(map[string]any{
		"Notify": func(app string, _ uint32, _, title, body string, _ []string, _ map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
			shown <- app + " | " + title + " | " + body
			return 1, nil
		},
	}, "/org/freedesktop/Notifications", service); err != nil {
		t.Fatal(err)
	}
	if _, err := bus.RequestName(service, 0); err != nil {
		t.Fatal(err)
	}
	laptop := w.Machine("laptop")
	laptop.Env = append(laptop.Env, "CABECAO_NODE_NOTIFY=", "DBUS_SESSION_BUS_ADDRESS="+address)
	laptop.Start()
	laptop.Git("switch", "-q", "--detach")
	w.Until("it is shown", func() bool { return len(shown) > 0 })
	if got := <-shown; !strings.HasPrefix(got, "cabecao-node | Your brain needs you on laptop | The synced branch is not checked out") {
		t.Errorf("it showed %q", got)
	}
	laptop.Stop()
}
