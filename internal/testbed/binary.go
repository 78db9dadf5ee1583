//go:build unix

// Package testbed runs the real program for tests: clones of one brain, each with its own home folder and a
// node on 127.0.0.1, a bare remote, and a stand-in for Cabeção made of plain git.
//
//	w := testbed.New(t)
//	laptop, desktop := w.Pair()
//	op := laptop.Write("wiki/Fila.md", testbed.Note("Fila"))
//	desktop.AwaitText("wiki/Fila.md", testbed.Note("Fila"))
//	desktop.Person("undo", "--op", op).OK()
//	w.Settle()
//
// Every method fails the test when it cannot do its job, so it belongs on the test's goroutine.
package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync"
	"testing"
)

// BinaryVariable names a program to test in place of a new build.
const BinaryVariable = "CABECAO_NODE_TEST_BINARY"

// Binary returns the program under test. It is built once in each process, with the tag `faults`, and with
// the race detector if the test has it.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := built()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// janitor is kept so that its pipe stays open for as long as this process lives.
var janitor *exec.Cmd

var built = sync.OnceValues(func() (string, error) {
	if given := os.Getenv(BinaryVariable); given != "" {
		return filepath.Abs(given)
	}
	dir, err := os.MkdirTemp("", "testbed-")
	if err != nil {
		return "", err
	}
	// The build outlives every test, so a shell removes it once this process is gone, however it ends.
	janitor = exec.Command("sh", "-c", `trap '' INT TERM; read -r _; rm -rf "$0"`, dir)
	if _, err := janitor.StdinPipe(); err != nil {
		return "", err
	}
	if err := janitor.Start(); err != nil {
		return "", err
	}
	return Build(dir, fmt.Sprint("-race=", raced()))
})

// client is the program that asks a running node for its status. The race detector makes each start many
// times dearer, and would watch only a request being passed on.
var client = sync.OnceValues(func() (string, error) {
	path, err := built()
	if err != nil || !raced() || os.Getenv(BinaryVariable) != "" {
		return path, err
	}
	return Build(filepath.Join(filepath.Dir(path), "client"), "-race=false")
})

func raced() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

// Build compiles the program into dir, with the tag `faults` and these flags of `go build`.
func Build(dir string, flags ...string) (string, error) {
	path := filepath.Join(dir, "cabecao-node")
	args := slices.Concat([]string{"build", "-buildvcs=false", "-tags", "faults", "-o", path}, flags, []string{"cabecao-node/cmd/cabecao-node"})
	if out, err := exec.Command("go", args...).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the program: %w\n%s", err, out)
	}
	return path, nil
}
