package repo

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"cabecao-node/internal/testbed/expect"
)

// startCommit returns once `git commit` is in its editor, which ends when it is sent a line.
func (c clone) startCommit(t *testing.T, options ...string) (*exec.Cmd, io.Writer) {
	_ = os.Remove(filepath.Join(c.GitDir, "editing"))
	args := append([]string{"-c", "user.name=log", "commit", "--allow-empty"}, options...)
	cmd := c.Git.With(`GIT_EDITOR=echo >.git/editing; read line && echo message >`).Command(context.Background(), args...)
	editor, err := cmd.StdinPipe()
	expect.NoError(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() {
		_ = editor.Close()
		_ = cmd.Wait()
	})
	expect.Until(t, "the editor is open", func() bool { return c.has(".git/editing") })
	return cmd, editor
}

func TestALockIsClearedOnlyWhenOldAndWithoutOwner(t *testing.T) {
	nobody := func(_ *testing.T, c clone) { c.Save(".git/index.lock", "") }
	editing := func(t *testing.T, c clone) { c.startCommit(t, "-a") }
	for name, test := range map[string]struct {
		lock func(*testing.T, clone)
		age  time.Duration
		want error
	}{
		"new":                      {nobody, 0, ErrBusy},
		"old":                      {nobody, time.Minute, nil},
		"from a clock that is off": {nobody, -time.Hour, nil},
		"old, in an editor":        {editing, time.Minute, ErrBusy},
		"a day in an editor":       {editing, 24 * time.Hour, ErrLongLock},
		"its git was killed": {func(t *testing.T, c clone) {
			cmd, _ := c.startCommit(t, "-a")
			expect.NoError(t, cmd.Process.Kill())
			_ = cmd.Wait()
		}, time.Minute, nil},
		"beside a git that only reads": {func(t *testing.T, c clone) {
			nobody(t, c)
			_, _, err := c.packs.ask("info", c.hash("HEAD")) // leaves `git cat-file` running
			expect.NoError(t, err)
		}, time.Minute, nil},
		"beside a commit in another clone": {func(t *testing.T, c clone) {
			nobody(t, c)
			editing(t, newClone(t))
		}, time.Minute, nil},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClone(t)
			test.lock(t, c)
			expect.NoError(t, os.Chtimes(c.IndexFile()+".lock", time.Time{}, time.Now().Add(-test.age)))
			if test.want == nil { // any git that is just starting or ending cannot be placed, and counts as an owner
				expect.Until(t, "the lock is cleared", func() bool { return c.ClearLocks(branch) == nil })
			}
			if _, busy := c.AtWork(branch); busy != (test.want != nil) {
				t.Errorf("AtWork says %v", busy)
			}
			if err := c.ClearLocks(branch); !errors.Is(err, test.want) || c.has(".git/index.lock") != (test.want != nil) {
				t.Errorf("got %v, want %v; the lock is there: %v", err, test.want, c.has(".git/index.lock"))
			}
		})
	}
}

func TestComposingLastsAsLongAsTheEditorIsOpen(t *testing.T) {
	c, other := newClone(t), newClone(t)
	other.startCommit(t)
	for range 2 {
		if c.Composing() {
			t.Fatal("no editor is open in this clone")
		}
		cmd, editor := c.startCommit(t)
		if !c.Composing() {
			t.Fatal("the editor was not noticed")
		}
		_, err := io.WriteString(editor, "\n")
		expect.NoError(t, errors.Join(err, cmd.Wait()))
	}
}
