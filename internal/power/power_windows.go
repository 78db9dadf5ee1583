package power

import (
	"context"
	"errors"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

const (
	deviceNotifyCallback = 2 // DEVICE_NOTIFY_CALLBACK
	suspending           = 4 // PBT_APMSUSPEND
)

var (
	powrprof   = windows.NewLazySystemDLL("powrprof.dll")
	register   = powrprof.NewProc("PowerRegisterSuspendResumeNotification")
	unregister = powrprof.NewProc("PowerUnregisterSuspendResumeNotification")
)

// subscription is DEVICE_NOTIFY_SUBSCRIBE_PARAMETERS.
type subscription struct{ callback, context uintptr }

// watch prepares inside the callback, since Windows goes on to sleep when that returns.
func watch(ctx context.Context, prepare func()) error {
	if err := errors.Join(register.Find(), unregister.Find()); err != nil {
		return err
	}
	notices := make(chan chan struct{})
	subscribed := &subscription{callback: windows.NewCallback(func(_, event, _ uintptr) uintptr {
		if uint32(event) == suspending {
			prepared := make(chan struct{})
			select {
			case notices <- prepared:
				<-prepared
			case <-ctx.Done():
			}
		}
		return 0
	})}
	defer runtime.KeepAlive(subscribed)
	var handle uintptr
	code, _, _ := register.Call(deviceNotifyCallback,
		uintptr(unsafe.Pointer(subscribed)), uintptr(unsafe.Pointer(&handle)))
	if code != 0 {
		return windows.Errno(code)
	}
	for {
		select {
		case prepared := <-notices:
			prepare()
			close(prepared)
		case <-ctx.Done():
			_, _, _ = unregister.Call(handle)
			return nil
		}
	}
}
