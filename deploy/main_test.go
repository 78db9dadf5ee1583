//go:build deploy

package deploy

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	// scratch holds what the tests share, and id names what this run makes in Docker.
	scratch string
	id      = "cabecao-test-" + strings.ToLower(rand.Text()[:8])
)

func TestMain(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "deploy-"); err != nil {
		panic(err)
	}
	var ahead sync.WaitGroup
	ahead.Go(func() { _, _ = baseImage() }) // made while the first test compiles; whoever needs it gets its error
	code := m.Run()
	ahead.Wait()
	// Every image of this run inherits the label from its base.
	if _, err := try("", nil, "docker", "image", "prune", "--all", "--force", "--filter", "label="+id); err != nil {
		fmt.Println(err)
		code = 1
	}
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

// try runs a program and returns its standard output. The error has all that it printed.
func try(dir string, env []string, words ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), env...), &stdout, &stderr
	err := cmd.Run()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", strings.Join(words, " "), err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String()), err
}

func run(t *testing.T, dir string, env []string, words ...string) string {
	t.Helper()
	out, err := try(dir, env, words...)
	check(t, err)
	return out
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func need[T any](t *testing.T, shared func() (T, error)) T {
	t.Helper()
	value, err := shared()
	check(t, err)
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// clone is what a user gets: the last commit, cloned by a file:// URL. Uncommitted changes are not tested.
var clone = sync.OnceValues(func() (string, error) {
	root, err := filepath.Abs("..")
	if err != nil {
		return "", err
	}
	dir := filepath.Join(scratch, "clone")
	_, err = try("", nil, "git", "clone", "--quiet", "file://"+root, dir)
	return dir, err
})

// asReleased are the settings of the Dockerfile and of a release, so that all share one compilation.
var asReleased = []string{"CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false"}

// installed is the program that `go install` makes of the clone.
var installed = sync.OnceValues(func() (string, error) {
	dir, err := clone()
	if err == nil {
		_, err = try(dir, append(asReleased, "GOBIN="+filepath.Join(scratch, "bin")), "go", "install", "./cmd/cabecao-node")
	}
	return filepath.Join(scratch, "bin", "cabecao-node"), err
})
