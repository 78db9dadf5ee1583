package service

import (
	"context"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"cabecao-node/internal/refusal"
)

// scheduler is Windows's Task Scheduler. A Windows service proper would need an administrator and the
// user's password, and would not see the user's credential manager or SSH agent.
type scheduler struct {
	logFile
	user string // the security identifier
}

func schtasks(ctx context.Context, args ...string) error {
	_, err := tool(ctx, "Check that your account may create tasks in Task Scheduler.", "schtasks", args...)
	return err
}

func (t scheduler) Start(ctx context.Context, s Definition) error {
	if strings.Count(s.Command[0], "%") > 1 {
		return refusal.New(refusal.InvalidArgument, "Task Scheduler would read a part of %s as a variable", s.Command[0]).
			Try("Move the program to a folder without a percent sign in its name.")
	}
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(t.task(s))
	if err != nil {
		return err
	}
	file := filepath.Join(s.Dir, "service.xml")
	defer func() { _ = remove(file) }()
	if err := write(file, []byte(text)); err != nil {
		return err
	}
	if err := schtasks(ctx, "/Create", "/F", "/TN", s.Name, "/XML", file); err != nil {
		return err
	}
	return schtasks(ctx, "/Run", "/TN", s.Name)
}

func (t scheduler) Remove(ctx context.Context, s Definition) error {
	if !t.State(ctx, s).Installed {
		return nil
	}
	err := schtasks(ctx, "/End", "/TN", s.Name) // fails if it is not running
	if !until(ctx, func() bool { return !s.hosted() }) {
		return stillRunning(s, err)
	}
	return schtasks(ctx, "/Delete", "/F", "/TN", s.Name)
}

// State reads nothing that schtasks prints, since that is in the user's language.
func (scheduler) State(ctx context.Context, s Definition) State {
	state := State{Installed: schtasks(ctx, "/Query", "/TN", s.Name) == nil, Definition: "the task " + s.Name}
	if state.Installed {
		state.Failing, state.Caveat = s.hosted() && exists(s.failedMark()), "It runs while you are logged in."
	}
	return state
}

// task starts Host, since a task has no environment, log or restart after an error of its own. The folder
// is encoded: Task Scheduler expands %NAME% in arguments, and has no way to escape that.
func (t scheduler) task(s Definition) string {
	return fmt.Sprintf(`<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <RegistrationInfo><Description>cabecao-node for %s</Description></RegistrationInfo>
  <Triggers><LogonTrigger><UserId>%[2]s</UserId></LogonTrigger></Triggers>
  <Principals>
    <Principal id="Author"><UserId>%[2]s</UserId><LogonType>InteractiveToken</LogonType><RunLevel>LeastPrivilege</RunLevel></Principal>
  </Principals>
  <Settings>
    <MultipleInstancesPolicy>IgnoreNew</MultipleInstancesPolicy>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
  </Settings>
  <Actions Context="Author">
    <Exec><Command>"%s"</Command><Arguments>service host -- %s</Arguments></Exec>
  </Actions>
</Task>
`, xmlText(s.Brain), xmlText(t.user), xmlText(s.Command[0]), base64.RawURLEncoding.EncodeToString([]byte(s.Dir)))
}
