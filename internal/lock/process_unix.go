//go:build unix

package lock

import (
	"errors"
	"syscall"
)

// running is true for another user's process too, which answers EPERM.
func running(pid int) bool {
	return !errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) && !isZombie(pid)
}
