// Package service keeps a brain's node running for one user, without administrator rights: as a unit of the
// user's systemd, a launchd agent, or a Windows task that starts at logon.
package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/refusal"
)

// Definition is a command to keep running.
type Definition struct {
	// Name is made of letters, digits and hyphens. Dir is a private folder for its record and its log.
	Name string `json:"name"`
	Dir  string `json:"-"`
	// Brain is the folder that it serves.
	Brain   string   `json:"brain"`
	Command []string `json:"command"`
	// Env holds NAME=value, added to the environment that the system gives it.
	Env []string `json:"env"`
}

// State is what the system says of a service.
type State struct {
	Installed bool `json:"installed"`
	// Failing means that its command has ended with an error, and waits to be started again.
	Failing bool `json:"failing"`
	// Definition is the file or task that defines it.
	Definition string `json:"definition"`
	// Caveat says when it does not run, and what to do about that.
	Caveat string `json:"caveat,omitempty"`
}

// System is whatever keeps a user's programs running.
type System interface {
	// Start defines the service, which must be saved and not running, and starts it now and at each login.
	Start(ctx context.Context, s Definition) error
	// Remove stops the service and takes its definition away. Removing one that is not there is no error.
	Remove(ctx context.Context, s Definition) error
	State(ctx context.Context, s Definition) State
	// Logs passes the last lines that it printed to each and, to follow, new ones until ctx ends.
	Logs(ctx context.Context, s Definition, last int, follow bool, each func(line string)) error
}

// Unavailable is the code of a refusal by the system, or of there being none.
const Unavailable refusal.Code = "service_unavailable"

// Local is this machine's System.
func Local() (System, error) {
	switch runtime.GOOS {
	case "linux":
		dir, err := os.UserConfigDir()
		return systemd{filepath.Join(dir, "systemd", "user")}, err
	case "darwin":
		home, err := os.UserHomeDir()
		return launchd{dir: filepath.Join(home, "Library", "LaunchAgents"), domain: fmt.Sprint("gui/", os.Getuid())}, err
	case "windows":
		me, err := user.Current()
		if err != nil {
			return nil, err
		}
		return scheduler{user: me.Uid}, nil
	}
	return nil, refusal.New(Unavailable, "there is no service for %s", runtime.GOOS).Try("Have your init system start `cabecao-node run`.")
}

const (
	// RecordName is the file in Dir that says what was installed.
	RecordName    = "service.json"
	recordVersion = 1
)

type record struct {
	Version int `json:"version"`
	Definition
}

// Save records the service in its folder.
func (s Definition) Save() error {
	data, _ := json.MarshalIndent(record{recordVersion, s}, "", "  ")
	return write(filepath.Join(s.Dir, RecordName), data)
}

// Forget deletes the record.
func (s Definition) Forget() error { return remove(filepath.Join(s.Dir, RecordName)) }

// Load reads the service recorded in dir.
func Load(dir string) (Definition, error) {
	var r record
	file := filepath.Join(dir, RecordName)
	data, err := os.ReadFile(file)
	if err == nil && (json.Unmarshal(data, &r) != nil || r.Version != recordVersion || len(r.Command) == 0) {
		err = refusal.New(refusal.BadState, "%s is damaged, or from a newer release", file).Try("Run `cabecao-node service install` again.")
	}
	r.Dir = dir
	return r.Definition, err
}

// write keeps the file private, since a NATS URL may hold a password.
func write(file string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return durable.Replace(file, data)
}

func remove(file string) error {
	if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func exists(file string) bool {
	_, err := os.Lstat(file)
	return err == nil
}

// tool runs one of the system's programs. Its error has what that printed, and the hint.
func tool(ctx context.Context, hint, program string, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, program, args...).CombinedOutput()
	if err != nil {
		return "", refusal.New(Unavailable, "%s", strings.TrimSpace(fmt.Sprintf("%s %s: %v\n%s", program, strings.Join(args, " "), err, out))).Try("%s", hint)
	}
	return string(out), nil
}
