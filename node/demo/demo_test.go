//go:build unix

package demo_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"cabecao-node/internal/testbed"
	"cabecao-node/node/demo"
)

// newcomer is someone with no terminal, and with settings that would break anything that read them.
func newcomer(t *testing.T, args ...string) (cmd *exec.Cmd, home, temp string) {
	home, temp = t.TempDir(), filepath.Join(t.TempDir(), "it's a folder")
	if err := os.Mkdir(temp, 0o700); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{".gitconfig", "config.json"} {
		if err := os.WriteFile(filepath.Join(home, name), []byte("[broken"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	cmd = exec.Command(testbed.Binary(t), append([]string{"demo"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = home, &syscall.SysProcAttr{Setsid: true}
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + temp, "CABECAO_CONFIG_DIR=" + home, "CABECAO_BRAIN=" + home,
		"DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + filepath.Join(home, "no-bus"),
		"CABECAO_NODE_BRANCH=other", "GIT_DIR=" + home, "CI=1"}
	return cmd, home, temp
}

func holds(t *testing.T, dir string, want int) {
	t.Helper()
	if entries, err := os.ReadDir(dir); err != nil || len(entries) != want {
		t.Errorf("%s holds %v (%v), want %d entries", dir, entries, err, want)
	}
}

// leftNothing checks the folder, and the process group that the demo led.
func leftNothing(t *testing.T, cmd *exec.Cmd, temp string) {
	t.Helper()
	holds(t, temp, 0)
	testbed.New(t).Until("its processes are gone", func() bool { return syscall.Kill(-cmd.Process.Pid, 0) != nil })
}

func report(t *testing.T, cmd *exec.Cmd) demo.Report {
	t.Helper()
	var envelope struct{ Data demo.Report }
	out, err := cmd.Output()
	if err != nil || json.Unmarshal(out, &envelope) != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return envelope.Data
}

func TestTheStory(t *testing.T) {
	t.Parallel()
	cmd, home, temp := newcomer(t, "--json")
	var names []string
	for _, step := range report(t, cmd).Steps {
		if names = append(names, step.Name); step.Name != "reset" && step.Milliseconds <= 0 {
			t.Errorf("%s was not timed", step.Name)
		} else if step.Name == "reset" && !strings.Contains(step.Output, "cabecao-node restore cabecao/restore/") {
			t.Errorf("the guard said %q", step.Output)
		}
	}
	if want := []string{"write", "undo", "consolidation", "reset", "restore"}; !slices.Equal(names, want) {
		t.Errorf("the steps are %v, want %v", names, want)
	}
	holds(t, home, 2)
	leftNothing(t, cmd, temp)
}

func TestInterrupted(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			cmd, _, temp := newcomer(t)
			out, err := cmd.StdoutPipe()
			if err != nil || cmd.Start() != nil {
				t.Fatal("it did not start", err)
			}
			for lines := bufio.NewScanner(out); lines.Scan(); {
				if strings.Contains(lines.Text(), "The desktop has the note") {
					_ = cmd.Process.Signal(signal)
				}
			}
			if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 1 {
				t.Errorf("it ended with %v", cmd.ProcessState)
			}
			leftNothing(t, cmd, temp)
		})
	}
}

func TestKeep(t *testing.T) {
	t.Parallel()
	cmd, _, temp := newcomer(t, "--json", "--keep")
	kept := report(t, cmd)
	t.Cleanup(func() {
		if out, err := exec.Command("sh", "-c", kept.StopCommand()).CombinedOutput(); err != nil || len(out) > 0 {
			t.Errorf("stopping: %v: %s", err, out)
		}
		if _, err := os.Stat(kept.Folder); err == nil || !strings.HasPrefix(kept.Folder, temp) {
			t.Errorf("%s is still there, or was never in %s", kept.Folder, temp)
		}
	})
	laptop, desktop := kept.Machines[0], kept.Machines[1]
	if err := os.WriteFile(filepath.Join(desktop.Brain, "wiki", "Mine.md"), []byte("mine\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	sync := exec.Command(desktop.Launcher, "sync")
	sync.Env = cmd.Env
	if out, err := sync.CombinedOutput(); err != nil || !strings.Contains(string(out), "laptop") {
		t.Errorf("sync: %v: %s", err, out)
	}
	if text, err := os.ReadFile(filepath.Join(laptop.Brain, "wiki", "Mine.md")); string(text) != "mine\n" {
		t.Errorf("the laptop has %q (%v)", text, err)
	}
}
