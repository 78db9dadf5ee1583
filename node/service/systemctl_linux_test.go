package service

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gofrs/flock"
)

// TestMain also acts as systemctl, when the test's script of that name calls it.
func TestMain(m *testing.M) {
	if os.Getenv("ACT_AS_SYSTEMCTL") == "" {
		os.Exit(m.Run())
	}
	if err := actAsSystemctl(os.Args[2], filepath.Join(os.Getenv("HOME"), ".config/systemd/user", os.Args[len(os.Args)-1])); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// actAsSystemctl really starts a unit's command, in an environment as bare as a user manager's. Beside the
// unit it keeps the log, and a file with the process id that stays locked while the process lives.
func actAsSystemctl(verb, unit string) error {
	alive := func() bool {
		lock := flock.New(unit + ".pid")
		defer lock.Close()
		free, _ := lock.TryLock()
		return !free
	}
	switch verb {
	case "enable":
		return startUnit(unit)
	case "disable":
		text, _ := os.ReadFile(unit + ".pid")
		if pid, _ := strconv.Atoi(string(text)); pid > 0 && alive() {
			_ = syscall.Kill(pid, syscall.SIGTERM)
		}
		for alive() {
			time.Sleep(10 * time.Millisecond)
		}
	case "show":
		fmt.Println(map[bool]string{true: "running", false: "auto-restart"}[alive()])
	}
	return nil
}

func startUnit(unit string) error {
	text, err := os.ReadFile(unit)
	if err != nil {
		return err
	}
	cmd := &exec.Cmd{Dir: os.Getenv("HOME"), Env: []string{"HOME=" + os.Getenv("HOME"), "GIT_CONFIG_NOSYSTEM=1",
		"DBUS_SYSTEM_BUS_ADDRESS=" + os.Getenv("DBUS_SYSTEM_BUS_ADDRESS")}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
	for line := range strings.Lines(string(text)) {
		key, rest, _ := strings.Cut(strings.TrimSpace(line), "=")
		for rest = strings.ReplaceAll(rest, "%%", "%"); rest != "" && (key == "ExecStart" || key == "Environment"); {
			quoted, err := strconv.QuotedPrefix(rest)
			if err != nil {
				return err
			}
			rest = strings.TrimSpace(rest[len(quoted):])
			if word, _ := strconv.Unquote(quoted); key == "Environment" {
				cmd.Env = append(cmd.Env, word)
			} else {
				cmd.Args = append(cmd.Args, strings.ReplaceAll(word, "$$", "$"))
			}
		}
	}
	log, err := os.OpenFile(unit+".log", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	pid, err := os.Create(unit + ".pid")
	if err != nil {
		return err
	}
	cmd.Path, cmd.Stderr, cmd.Stdin = cmd.Args[0], log, pid
	if err := syscall.Flock(int(pid.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	_, err = fmt.Fprint(pid, cmd.Process.Pid)
	return err
}
