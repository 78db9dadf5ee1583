package e2e

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"
)

// logind stands in for systemd's, on a bus of the test's own. A lock is the writing end of a pipe.
type logind struct {
	bus   *dbus.Conn
	locks chan [2]*os.File
}

func (l logind) Inhibit(what, _, _, mode string) (dbus.UnixFD, *dbus.Error) {
	read, write, err := os.Pipe()
	if err != nil || what != "sleep" || mode != "delay" {
		return 0, &dbus.ErrMsgInvalidArg
	}
	defer func() { l.locks <- [2]*os.File{read, write} }()
	return dbus.UnixFD(write.Fd()), nil
}

func startLogind(t *testing.T) (l logind, address string) {
	config := filepath.Join(t.TempDir(), "bus.conf")
	check(t, os.WriteFile(config, []byte(`<busconfig><listen>unix:dir=`+t.TempDir()+`</listen><policy context="default">
		<allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`), 0o600))
	daemon := exec.CommandContext(t.Context(), "dbus-daemon", "--config-file", config, "--print-address", "--nofork")
	out, _ := daemon.StdoutPipe()
	if err := daemon.Start(); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = daemon.Wait() })
	address, err := bufio.NewReader(out).ReadString('\n')
	check(t, err)
	address = strings.TrimSpace(address)
	l.locks = make(chan [2]*os.File, 4)
	l.bus, err = dbus.Connect(address, dbus.WithContext(t.Context()))
	check(t, err)
	check(t, l.bus.Export(l, "/org/freedesktop/login1", "org.freedesktop.login1.Manager"))
	_, err = l.bus.RequestName("org.freedesktop.login1", 0)
	check(t, err)
	return l, address
}

func (l logind) announce(t *testing.T, sleeping bool) {
	check(t, l.bus.Emit("/org/freedesktop/login1", "org.freedesktop.login1.Manager.PrepareForSleep", sleeping))
}

func TestTypingIsSentBeforeASleep(t *testing.T) {
	w := newWorld(t)
	system, address := startLogind(t)
	laptop := w.Machine("laptop")
	laptop.Env = append(laptop.Env, "DBUS_SYSTEM_BUS_ADDRESS="+address)
	laptop.Start("--edit-quiet", "1h", "--push-every", "1h")
	for _, text := range []string{"Antes de dormir.", "Antes de dormir outra vez."} {
		w.Until("the node delays sleep", func() bool { return len(system.locks) > 0 })
		lock := <-system.locks
		laptop.Save(note, text)
		system.announce(t, true)
		w.Until("the edit is committed", func() bool { return laptop.Dirty() == "" })
		check(t, lock[1].Close())     // by now the node has its own copy
		_, err := io.ReadAll(lock[0]) // until it lets the machine sleep
		check(t, err)
		equal(t, "the note on the remote", w.Remote.Git("show", w.Remote.Head()+":"+note), text)
		system.announce(t, false)
	}
}
