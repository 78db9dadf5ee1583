//go:build unix

package demo

import (
	"fmt"
	"strings"
	"syscall"
)

const launcherSuffix = ""

func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// Quote makes text one word for the person's shell.
func Quote(text string) string {
	if strings.Trim(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/._-=:") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func launcher(program string, settings []string) string {
	script := []string{"#!/bin/sh"}
	for _, setting := range settings {
		script = append(script, "export "+Quote(setting))
	}
	return strings.Join(append(script, "exec "+Quote(program)+` "$@"`, ""), "\n")
}

// StopCommand stops the machines that were kept, and removes their folder.
func (r Report) StopCommand() string {
	return fmt.Sprintf("kill %d %d; sleep 1; rm -rf %s", r.Machines[0].PID, r.Machines[1].PID, Quote(r.Folder))
}
