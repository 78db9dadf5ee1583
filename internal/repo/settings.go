package repo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/internal/refusal"
)

// Settings is git's configuration as git reads it, by key; the last value wins.
type Settings map[string]string

// Bool reads a boolean key.
func (s Settings) Bool(key string, unset bool) bool {
	value, ok := s[key]
	if !ok {
		return unset
	}
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// Upstream is the remote that the branch syncs with, and the branch's name there.
func (s Settings) Upstream(branch string) (remote, name string) {
	remote = cmp.Or(s["branch."+branch+".remote"], "origin")
	return remote, strings.TrimPrefix(cmp.Or(s["branch."+branch+".merge"], branch), "refs/heads/")
}

// HasRemote reports whether the remote is a configured name, or an address.
func (s Settings) HasRemote(remote string) bool {
	return s["remote."+remote+".url"] != "" || strings.ContainsAny(remote, ":/")
}

// subsection gives the middle of a key like remote.origin.url, if the key has that section and variable.
func subsection(key, section, variable string) (string, bool) {
	rest, inSection := strings.CutPrefix(key, section+".")
	name, isVariable := strings.CutSuffix(rest, "."+variable)
	return name, inSection && isVariable
}

// configuredHooks names the hooks that the configuration defines.
func (r *Repo) configuredHooks() (names []string) {
	settings, _ := r.Settings() // if git cannot read them, it runs nothing
	for key := range settings {
		if name, ok := subsection(key, "hook", "command"); ok {
			names = append(names, name)
		}
	}
	return names
}

type settingsCache struct {
	sync.Mutex
	values   Settings
	files    []string
	stamp    string
	identity *object.Signature
}

// Stamp changes whenever one of the files does.
func Stamp(files ...string) string {
	var stamp []byte
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamp = fmt.Append(stamp, file, info.Size(), info.ModTime().UnixNano())
		}
	}
	return string(stamp)
}

// UserFile is the path of one of git's files in the user's configuration folder.
func UserFile(name string) string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git", name)
}

// Settings returns the configuration, asking git again only if one of its files has changed.
func (r *Repo) Settings() (Settings, error) {
	c := &r.settings
	c.Lock()
	defer c.Unlock()
	if c.values != nil && Stamp(c.files...) == c.stamp {
		return c.values, nil
	}
	home, _ := os.UserHomeDir()
	files := []string{filepath.Join(r.CommonDir, "config"), filepath.Join(home, ".gitconfig"), UserFile("config")}
	stamp, usual := Stamp(files...), len(files)
	// Hooks are left on so that the user's own core.hooksPath shows.
	out, err := git.Runner{Dir: r.Root, Hooks: true}.Run(context.Background(), "config", "-z", "--list",
		"--show-origin")
	if err != nil {
		return nil, err
	}
	values := Settings{}
	for fields := strings.Split(out, "\x00"); len(fields) > 1; fields = fields[2:] {
		file, fromFile := strings.CutPrefix(fields[0], "file:")
		key, value, hasValue := strings.Cut(fields[1], "\n")
		if !fromFile && (key == "gc.auto" || key == "core.fsmonitor") {
			continue
		}
		values[key] = value
		if !hasValue {
			values[key] = "true"
		}
		file = r.Path(file)
		if fromFile && !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	c.values, c.files, c.stamp, c.identity = values, files, stamp+Stamp(files[usual:]...), nil
	return values, nil
}

// Path resolves a path from git's configuration.
func (r *Repo) Path(setting string) string {
	if rest, ok := strings.CutPrefix(setting, "~/"); ok {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	}
	if filepath.IsAbs(setting) {
		return filepath.Clean(setting)
	}
	return filepath.Join(r.Root, setting)
}

// Identity is the user's git identity, without a date.
func (r *Repo) Identity() (object.Signature, error) {
	if _, err := r.Settings(); err != nil {
		return object.Signature{}, err
	}
	c := &r.settings
	c.Lock()
	defer c.Unlock()
	if c.identity == nil {
		line, err := git.Runner{Dir: r.Root}.Run(context.Background(), "var", "GIT_AUTHOR_IDENT")
		if err != nil {
			return object.Signature{}, refusal.New(refusal.NoIdentity,
				"git does not know who you are: user.name or user.email is not set").
				Try(`Run: git config --global user.name "Your Name" && git config --global user.email you@example.com`)
		}
		c.identity = &object.Signature{}
		c.identity.Decode([]byte(line))
	}
	return object.Signature{Name: c.identity.Name, Email: c.identity.Email}, nil
}

// Tracks reports whether the path is in the work tree, where a commit could put files.
func (r *Repo) Tracks(path string) bool {
	inside := func(dir string) bool {
		relative, err := filepath.Rel(dir, path)
		return err == nil && filepath.IsLocal(relative)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return inside(r.Root) && !inside(r.CommonDir)
}

// HooksDir is the folder that git runs hooks from.
func (r *Repo) HooksDir(s Settings) string {
	return r.Path(cmp.Or(s["core.hookspath"], filepath.Join(r.CommonDir, "hooks")))
}
