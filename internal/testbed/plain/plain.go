// Package plain makes git repositories for the tests that run on every system.
package plain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/git"
	"cabecao-node/internal/testbed/expect"
)

// Reftable is the option of New for refs in a reftable. The test is skipped if git is too old for it.
const Reftable = "--ref-format=reftable"

// Clone is a repository whose branch main has one commit, of note.md.
type Clone struct {
	t   testing.TB
	Dir string
}

// New runs `git init` with the options, and keeps the user's and the system's settings out of the test.
func New(t testing.TB, options ...string) Clone {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	expect.NoError(t, err)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, ".git", "global"))
	c := Clone{t, dir}
	_, err = c.Try(append([]string{"init", "-q", "-b", "main"}, options...)...)
	if err != nil && slices.Contains(options, Reftable) && strings.Contains(err.Error(), "unknown option") {
		t.Skip("reftables need git 2.45")
	}
	expect.NoError(t, err)
	c.Save(".git/global", "[user]\nname = Ana\nemail = ana@example.com\n[core]\nautocrlf = false\n")
	c.Commit("first")
	return c
}

// EachRefFormat runs the test on a clone with refs in files, and on one with refs in a reftable.
func EachRefFormat(t *testing.T, test func(t *testing.T, options ...string)) {
	t.Run("files", func(t *testing.T) { test(t) })
	t.Run("reftable", func(t *testing.T) { test(t, Reftable) })
}

// Try runs git, with hooks, as a person would.
func (c Clone) Try(args ...string) (string, error) {
	return git.Runner{Dir: c.Dir, Hooks: true}.Run(c.t.Context(), args...)
}

// Run is Try for a command that must succeed.
func (c Clone) Run(args ...string) string {
	c.t.Helper()
	out, err := c.Try(args...)
	expect.NoError(c.t, err)
	return out
}

// Save writes a file, and its folders.
func (c Clone) Save(name, text string) {
	c.t.Helper()
	file := filepath.Join(c.Dir, name)
	expect.NoError(c.t, os.MkdirAll(filepath.Dir(file), 0o777))
	expect.NoError(c.t, os.WriteFile(file, []byte(text), 0o666))
}

// Commit commits the text as note.md and as the message.
func (c Clone) Commit(text string) {
	c.t.Helper()
	c.Save("note.md", text)
	c.Run("add", "note.md")
	c.Run("commit", "-q", "-m", text)
}
