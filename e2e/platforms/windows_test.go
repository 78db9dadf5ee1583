//go:build platforms && linux

package platforms

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"cabecao-node/internal/testbed"
	"cabecao-node/internal/testbed/expect"
)

var (
	note, original = testbed.Seeded(1)
	changed        = testbed.WithLine(original, 3, "Um engano do agente.")

	wine, _ = filepath.Abs("../../.ci/wine")
	tools   = filepath.Join(os.Getenv("HOME"), ".cache", "cabecao-node-test", "windows")
	program = filepath.Join(tools, "cabecao-node.exe")
)

var buildForWindows = sync.OnceValue(func() error {
	build := exec.Command("go", "build", "-buildvcs=false", "-tags", "faults", "-overlay", filepath.Join(tools, "overlay.json"),
		"-o", program, "cabecao-node/cmd/cabecao-node")
	build.Env = append(os.Environ(), "GOOS=windows")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

// mixedPair starts a Linux node and a Windows one, whose clone has the settings of Git for Windows. Only the Windows
// program's own commands write there, since it cannot tell whether the Linux process that holds a lock is alive.
func mixedPair(t *testing.T) (w *testbed.World, linux, windows *testbed.Machine) {
	expect.NoError(t, buildForWindows())
	either := filepath.Join(t.TempDir(), "cabecao-node")
	w = testbed.New(t, testbed.Options{Binary: either})
	w.WriteScript(either, fmt.Sprintf(`[ -z "$WINDOWS_TOOLS" ] || exec %q %q "$@"; exec %q "$@"`, wine, program, testbed.Binary(t)))
	linux = w.Machine("linux")
	windows = w.Machine("windows", "core.autocrlf=true", "core.ignorecase=true", "core.symlinks=false")
	windows.Git("config", "core.filemode", "false")
	windows.TryGit("config", "--unset", "remote.origin.receivepack")
	windows.Env = append(windows.Env, "WINDOWS_TOOLS="+tools, "WINEHOME=Z:"+windows.Home)
	linux.Start()
	windows.Start()
	w.AwaitConnected()
	return w, linux, windows
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

// gitExe collects the output in a file, since git.exe crashes on a pipe that has no name, as those from Linux.
func gitExe(m *testbed.Machine, args ...string) (output string, err error) {
	file, err := os.Create(filepath.Join(m.Home, "git.log"))
	expect.NoError(m.World.T, err)
	defer file.Close()
	cmd := m.Command(wine, append([]string{"git"}, args...)...)
	cmd.Stdout, cmd.Stderr = file, file
	err = cmd.Run()
	return m.Read("../git.log"), err
}

func TestWindowsTakesAWriteAndUndoesIt(t *testing.T) {
	w, linux, windows := mixedPair(t)
	op := linux.Write(note, changed)
	windows.AwaitText(note, crlf(changed))
	windows.Agent("undo", "--op", op).OK()
	linux.AwaitText(note, original)
	windows.AwaitText(note, crlf(original))
	w.Settle()
}

func TestWindowsSendsEditsAndARenamedFolder(t *testing.T) {
	w, linux, windows := mixedPair(t)
	windows.Save("raw/ação/fundo/Nota.md", crlf("um\ndois\n"))
	linux.AwaitText("raw/ação/fundo/Nota.md", "um\ndois\n")
	if out, err := gitExe(windows, "mv", "raw/ação", "raw/feito"); err != nil {
		t.Fatal(out, err)
	}
	linux.AwaitText("raw/feito/fundo/Nota.md", "um\ndois\n")
	linux.AwaitGone("raw/ação")
	w.Settle()
}

func TestWindowsMerges(t *testing.T) {
	w, linux, windows := mixedPair(t)
	w.Converge()
	w.Apart()
	linux.Write(note, changed)
	windows.Save(note, crlf(testbed.WithLine(original, 1, "Do Windows.")))
	w.Until("the edit is committed", func() bool { return windows.Dirty() == "" })
	pushed := linux.Head()
	linux.ReachRemote(true)
	w.Until("Linux has pushed", func() bool { return w.Remote.Head() == pushed })
	linux.Stop() // so that it is Windows that merges
	w.Settle()
	both := testbed.WithLine(changed, 1, "Do Windows.")
	windows.AwaitText(note, crlf(both))
	linux.Start()
	linux.AwaitText(note, both)
	w.Settle()
	if copies := w.Remote.Copies(); len(copies) > 0 {
		t.Errorf("conflict copies: %q", copies)
	}
}

func TestWindowsFinishesAChangeThatItWasKilledIn(t *testing.T) {
	w, linux, windows := mixedPair(t)
	w.Converge()
	windows.Faults("kill swap-file 3")
	names := []string{"raw/a.txt", "raw/b.txt", "raw/c.txt", "raw/d.txt"}
	for _, name := range names {
		linux.Save(name, name+"\n")
	}
	head := linux.Commit("quatro", names...)
	windows.AwaitExit()
	if windows.Head() == head || windows.Dirty() == "" {
		t.Fatal("the node was not killed in the middle of the change")
	}
	windows.Faults()
	windows.Start()
	w.Settle()
	for _, name := range names {
		windows.AwaitText(name, name+"\r\n")
	}
	if windows.Head() != head {
		t.Errorf("the half-made change was committed:\n%s", windows.Git("log", "--stat", head+".."))
	}
}

func TestWindowsGuardsWhatWasPublished(t *testing.T) {
	w, linux, windows := mixedPair(t)
	linux.Write(note, changed)
	w.Converge()
	out, err := gitExe(windows, "reset", "--hard", "HEAD^")
	if !errors.As(err, new(*exec.ExitError)) || !strings.Contains(out, "refusing to move") {
		t.Fatalf("the reset was not refused: %v: %s", err, out)
	}
	if windows.Head() != linux.Head() || windows.Read(note) != crlf(changed) {
		t.Fatalf("the note was left as %q", windows.Read(note))
	}
	if out, err := gitExe(windows, "commit", "--allow-empty", "-m", "em frente"); err != nil {
		t.Fatal(out, err)
	}
	w.Settle()
}

func TestWindowsKeepsNamesThatItCannotHoldInTheTree(t *testing.T) {
	w, linux, windows := mixedPair(t)
	long := "raw/" + strings.Repeat("pasta comprida/", 16) + "nota.txt"
	names := []string{"raw/Why?.txt", "raw/aux.txt", "raw/ends in a dot.", long}
	for _, name := range names {
		linux.Save(name, "texto\n")
	}
	head := linux.Commit("nomes", names...)
	windows.AwaitText(long, "texto\r\n")
	if paths := windows.AwaitProblem("bad_path").Paths; len(paths) != 3 {
		t.Errorf("the problem names %q", paths)
	}
	windows.Save(note, crlf(changed))
	linux.AwaitText(note, changed)
	if gone := linux.Git("diff", "--name-only", "--diff-filter=D", head); gone != "" {
		t.Errorf("taken for deleted: %s", gone)
	}
	w.Converge()
}
