package power

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/godbus/dbus/v5"
)

const (
	logind  = "org.freedesktop.login1"
	manager = logind + ".Manager"
)

// watch holds one of logind's delay locks while the machine is awake, and lets go once prepare is done.
func watch(ctx context.Context, prepare func()) error {
	if _, err := os.Stat("/run/dbus/system_bus_socket"); err != nil && os.Getenv("DBUS_SYSTEM_BUS_ADDRESS") == "" {
		return fmt.Errorf("there is no system bus: %w", err)
	}
	bus, err := dbus.ConnectSystemBus(dbus.WithContext(ctx))
	if err != nil {
		return err
	}
	defer bus.Close()
	signals := make(chan *dbus.Signal, 8)
	bus.Signal(signals)
	err = bus.AddMatchSignal(dbus.WithMatchSender(logind), dbus.WithMatchInterface(manager),
		dbus.WithMatchMember("PrepareForSleep"))
	if err != nil {
		return err
	}
	release := delaySleep(bus)
	for signal := range signals { // closed with the connection
		var sleeping bool
		if signal.Name != manager+".PrepareForSleep" || dbus.Store(signal.Body, &sleeping) != nil {
			continue
		}
		if sleeping {
			prepare()
		}
		release()
		if !sleeping {
			release = delaySleep(bus)
		}
	}
	release()
	return errors.New("the system bus closed")
}

// delaySleep takes a lock. If logind refuses it, notice still comes, and the machine just does not wait.
func delaySleep(bus *dbus.Conn) (release func()) {
	var fd dbus.UnixFD
	call := bus.Object(logind, "/org/freedesktop/login1").
		Call(manager+".Inhibit", 0, "sleep", "cabecao-node", "Sending the notes that were just saved", "delay")
	if call.Store(&fd) != nil {
		return func() {}
	}
	syscall.CloseOnExec(int(fd)) // or a git that the node starts would hold the lock too
	return sync.OnceFunc(func() { _ = syscall.Close(int(fd)) })
}
