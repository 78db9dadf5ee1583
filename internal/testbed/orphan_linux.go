package testbed

import "syscall"

// ownGroup puts a process in a group that can be killed whole, and ends it if the test process dies.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
