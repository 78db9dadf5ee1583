package git

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"syscall"

	"github.com/shirou/gopsutil/v4/process"
)

// Process is a git that is running on this machine, whoever started it.
type Process struct {
	PID     int32
	Command string // as "commit"; empty if the system does not tell
	Dir     string // its working folder; empty if the system does not tell
}

// Running lists the running gits.
func Running() ([]Process, error) {
	pids, err := process.Pids()
	var gits []Process
	for _, pid := range pids {
		p := process.Process{Pid: pid}
		if name, _ := p.Name(); name != "git" && !strings.EqualFold(name, "git.exe") {
			continue
		}
		dir, err := p.Cwd()
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH) { // it has just ended
			continue
		}
		args, _ := p.CmdlineSlice()
		gits = append(gits, Process{PID: pid, Command: commandIn(args), Dir: dir})
	}
	return gits, err
}

// optionsWithValue are git's own options whose value is the next argument.
var optionsWithValue = []string{"-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"}

// commandIn finds the command in a command line of git's, which starts with the program.
func commandIn(args []string) string {
	for i := 1; i < len(args); i++ {
		if slices.Contains(optionsWithValue, args[i]) {
			i++
		} else if !strings.HasPrefix(args[i], "-") {
			return args[i]
		}
	}
	return ""
}
