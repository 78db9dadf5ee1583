//go:build unix && !linux

package testbed

import "syscall"

// ownGroup puts a process in a group that can be killed whole.
func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
