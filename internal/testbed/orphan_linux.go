package testbed

import "syscall"

// ownSession puts a process in a group that can be killed whole, and ends it if the test process dies.
func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
