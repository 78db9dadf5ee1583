package git

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// confine keeps git from opening a console window. A detached git gets a hidden console, where nobody can be asked
// anything. Any other shares this process's, if there is one, since each console is a process of its own.
func confine(cmd *exec.Cmd, detached bool) {
	if _, noConsole := windows.GetConsoleCP(); detached || noConsole != nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	}
}
