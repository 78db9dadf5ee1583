package demo

import (
	"fmt"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

const launcherSuffix = ".cmd"

func detached() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.DETACHED_PROCESS}
}

// Quote makes a path one word for the person's shell.
func Quote(text string) string {
	if !strings.ContainsAny(text, " &()^;,'") {
		return text
	}
	return `"` + text + `"`
}

func launcher(program string, settings []string) string {
	literal := strings.NewReplacer("%", "%%").Replace
	script := []string{"@echo off", "setlocal", "chcp 65001 >nul"}
	for _, setting := range settings {
		script = append(script, `set "`+literal(setting)+`"`)
	}
	return strings.Join(append(script, `"`+literal(program)+`" %*`, ""), "\r\n")
}

// StopCommand stops the machines that were kept, and removes their folder.
func (r Report) StopCommand() string {
	return fmt.Sprintf("taskkill /f /pid %d /pid %d & timeout 1 & rmdir /s /q %s", r.Machines[0].PID, r.Machines[1].PID, Quote(r.Folder))
}
