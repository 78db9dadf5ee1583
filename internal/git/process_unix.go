//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// confine sets how git is stopped: asked to, it removes its lock files; killed, it leaves them. A
// detached git is stopped with the ssh or the helper that it started.
func confine(cmd *exec.Cmd, detached bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: detached}
	cmd.Cancel = func() error {
		if detached {
			return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
		}
		return cmd.Process.Signal(syscall.SIGTERM)
	}
}
