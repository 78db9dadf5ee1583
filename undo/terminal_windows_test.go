package undo

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/windows"
)

func TestOnlyAConsoleThatSomeoneSeesIsThePersons(t *testing.T) {
	for name, test := range map[string]struct {
		console
		want bool
	}{
		"Command Prompt":      {console{"ConsoleWindowClass", true, []string{"cmd.exe", "explorer.exe"}}, true},
		"Windows Terminal":    {console{"PseudoConsoleWindow", false, []string{"pwsh.exe", "windowsterminal.exe"}}, true},
		"no window":           {console{}, false},
		"a hidden window":     {console{"ConsoleWindowClass", false, []string{"wscript.exe"}}, false},
		"a scheduled script":  {console{"ConsoleWindowClass", true, []string{"cmd.exe", "svchost.exe"}}, false},
		"scheduled, headless": {console{"PseudoConsoleWindow", false, []string{"svchost.exe"}}, false},
	} {
		if test.isAttended() != test.want {
			t.Errorf("%s: want %v", name, test.want)
		}
	}
}

func TestAProcessWithoutAWindowHasAConsoleButNoTerminal(t *testing.T) {
	if os.Getenv("HIDDEN_CHILD") != "" {
		_, _, consoleErr := openBoth("CONIN$", "CONOUT$")
		_, _, terminalErr := Terminal()
		fmt.Println("console:", consoleErr == nil, "terminal:", terminalErr == nil)
		return
	}
	child := exec.Command(os.Args[0], "-test.run="+t.Name())
	child.Env = append(os.Environ(), "HIDDEN_CHILD=1")
	child.SysProcAttr = &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}
	if out, err := child.Output(); err != nil || !strings.Contains(string(out), "console: true terminal: false") {
		t.Errorf("%s: %v", out, err)
	}
}

func TestThisProcessIsInTheSnapshot(t *testing.T) {
	if got := processes()[uint32(os.Getpid())]; !strings.HasSuffix(got.name, ".test.exe") || int(got.parent) != os.Getppid() {
		t.Errorf("%+v", got)
	}
}
