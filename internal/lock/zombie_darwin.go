package lock

import "golang.org/x/sys/unix"

func isZombie(pid int) bool {
	const zombie = 5 // SZOMB in sys/proc.h.
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	return err == nil && info.Proc.P_stat == zombie
}
