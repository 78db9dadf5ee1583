// Package hook installs and removes the guard's git hook, around whatever hooks the user has.
package hook

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/git"
	"cabecao-node/internal/repo"
)

//go:embed script.sh
var script string

const (
	// Refused is the exit code by which the program tells the script to stop git.
	Refused = 75

	name      = "reference-transaction"
	earlier   = name + ".before-cabecao-node"
	signature = "# cabecao-node guard"
	// include is a file of settings, relative to the clone's own.
	include = "cabecao-node/hooks.config"
)

// others are the hooks that a clone with a work tree may have.
var others = []string{
	"applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
	"commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-receive", "update",
	"proc-receive", "post-receive", "post-update", "push-to-checkout", "pre-auto-gc", "post-rewrite",
	"sendemail-validate", "post-index-change",
}

// Guard is what the hook runs.
type Guard struct{ Program, State, Branch string }

func quote(text string) string {
	return "'" + strings.ReplaceAll(filepath.ToSlash(text), "'", `'\''`) + "'"
}

func (g Guard) script(earlier string) []byte {
	return []byte(strings.NewReplacer("@PROGRAM@", quote(g.Program), "@STATE@", quote(g.State), "@BRANCH@",
		quote(g.Branch),
		"@EARLIER@", earlier).Replace(script))
}

func ownDir(r *repo.Repo) string { return filepath.Join(r.CommonDir, "cabecao-node", "hooks") }

func isGuard(file string) bool {
	text, _ := os.ReadFile(file)
	return bytes.Contains(text, []byte(signature))
}

// usersDir is the folder that git would run hooks from without the guard.
func usersDir(r *repo.Repo) (string, error) {
	settings, err := r.Settings()
	if err != nil || r.HooksDir(settings) != ownDir(r) {
		return r.HooksDir(settings), err
	}
	runner := r.Git
	runner.Hooks = true
	out, err := runner.Run(context.Background(), "config", "-z", "--get-all", "core.hooksPath")
	for _, dir := range slices.Backward(strings.Split(out, "\x00")) {
		if dir != "" && r.Path(dir) != ownDir(r) {
			return r.Path(dir), err
		}
	}
	return filepath.Join(r.CommonDir, "hooks"), err
}

// HasOwnPrePush reports whether the user has a pre-push hook, and no commit could change what a push runs.
func HasOwnPrePush(r *repo.Repo) bool {
	dir, err := usersDir(r)
	if _, missing := os.Stat(filepath.Join(dir, "pre-push")); err != nil || missing != nil {
		return false
	}
	return !slices.ContainsFunc([]string{"pre-push", name, earlier},
		func(hook string) bool { return r.Tracks(filepath.Join(dir, hook)) })
}

// Installed reports whether git runs the guard in this clone.
func Installed(r *repo.Repo) bool {
	settings, err := r.Settings()
	return err == nil && isGuard(filepath.Join(r.HooksDir(settings), name))
}

// Install puts the guard in place, or brings it up to date.
//
// In the clone's own hooks folder, it takes the place of any earlier hook and calls it. A folder that is
// shared or tracked is left untouched: the clone gets one of its own that forwards every hook there.
func Install(r *repo.Repo, g Guard) error {
	dir, err := usersDir(r)
	if err != nil {
		return err
	}
	info, err := os.Lstat(dir)
	if dir != filepath.Join(r.CommonDir, "hooks") || err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return installBeside(r, g, dir)
	}
	if err := errors.Join(removeOwnDir(r), os.MkdirAll(dir, 0o777)); err != nil {
		return err
	}
	file := filepath.Join(dir, name)
	if _, err := os.Lstat(file); err == nil && !isGuard(file) {
		kept := filepath.Join(dir, earlier)
		if _, err := os.Lstat(kept); err == nil { // another hook has since taken the guard's place
			if err := os.Rename(kept, kept+".old"); err != nil {
				return err
			}
		}
		if err := os.Rename(file, kept); err != nil {
			return err
		}
	}
	return write(file, g.script(`${0%/*}/`+earlier))
}

func write(file string, text []byte) error {
	if there, err := os.ReadFile(file); err == nil && bytes.Equal(there, text) {
		return os.Chmod(file, 0o755)
	}
	_ = os.Remove(file + ".new")
	if err := durable.Create(file+".new", text, 0o755); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

func installBeside(r *repo.Repo, g Guard, users string) error {
	dir := ownDir(r)
	err := errors.Join(os.MkdirAll(dir, 0o777),
		write(filepath.Join(dir, name), g.script(quote(filepath.Join(users, name)))))
	for _, hook := range others {
		file, target := filepath.Join(dir, hook), filepath.Join(users, hook)
		if info, missing := os.Lstat(file); missing == nil && info.Mode()&fs.ModeSymlink != 0 {
			err = errors.Join(err, os.Remove(file))
		}
		if _, missing := os.Stat(target); missing == nil {
			// A script, not a link, since hooks find their neighbours through $0.
			err = errors.Join(err, write(file,
				[]byte("#!/bin/sh\n[ -x "+quote(target)+" ] || exit 0\nexec "+quote(target)+" \"$@\"\n")))
		} else { // a link to nothing costs nothing, and works as soon as the user adds that hook
			_ = os.Remove(file)
			_ = os.Symlink(target, file)
		}
	}
	if err != nil {
		return err
	}
	if r.CommonDir == filepath.Join(r.Root, ".git") { // relative, so that the brain can be moved
		dir = ".git/cabecao-node/hooks"
	}
	if _, err := r.Git.Run(context.Background(), "config", "--file", filepath.Join(r.CommonDir, include),
		"core.hooksPath", dir); err != nil {
		return err
	}
	_, err = r.Git.Run(context.Background(), "config", "--local", "--replace-all", "--fixed-value", "include.path",
		include, include)
	return err
}

func removeOwnDir(r *repo.Repo) error {
	if _, err := os.Stat(filepath.Join(r.CommonDir, include)); err != nil {
		return nil
	}
	const noSuchSetting = 5
	_, err := r.Git.Run(context.Background(), "config", "--local", "--unset-all", "--fixed-value", "include.path",
		include)
	if err != nil && git.ExitCode(err) != noSuchSetting {
		return err
	}
	return errors.Join(os.Remove(filepath.Join(r.CommonDir, include)), os.RemoveAll(ownDir(r)))
}

// Uninstall leaves the hooks as they were before Install.
func Uninstall(r *repo.Repo) error {
	if err := removeOwnDir(r); err != nil {
		return err
	}
	file := filepath.Join(r.CommonDir, "hooks", name)
	if !isGuard(file) {
		return nil
	}
	if err := os.Rename(filepath.Join(filepath.Dir(file), earlier), file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Remove(file)
}
