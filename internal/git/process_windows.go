package git

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// confine keeps git from opening a console window, and so from asking anything in one.
func confine(cmd *exec.Cmd, _ bool) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
}
