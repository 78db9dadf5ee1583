//go:build unix && !linux

package testbed

import "syscall"

// ownSession puts a process in a group that can be killed whole.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
