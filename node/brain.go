package node

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"

	"cabecao-node/internal/config"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/note"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/engine"
)

// Brain is where a clone and its node's state are.
type Brain struct {
	Root    string
	State   string
	Machine string
	Faults  fault.Hook
}

// Locate chooses the brain as Cabeção does: the given folder, else $CABECAO_BRAIN, else the machine file's
// default, else the brain that the current folder is in.
func Locate(given string) (Brain, error) {
	machine, err := config.LoadMachine()
	if err != nil {
		return Brain{}, refusal.New(refusal.BadConfig, "%v", err).Try("Mend that file, or delete it to use the host's name.")
	}
	named := cmp.Or(given, os.Getenv("CABECAO_BRAIN"), machine.DefaultBrain)
	if rest, ok := strings.CutPrefix(named, "~/"); ok {
		named = filepath.Join(xdg.Home, rest)
	}
	root, err := filepath.Abs(named)
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return Brain{}, refusal.New(refusal.NotABrain, "the brain's folder cannot be opened: %v", err).Try("Name it with --brain or CABECAO_BRAIN.")
	}
	for dir := root; named == "" && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, config.FileName)); err == nil {
			root = dir
			break
		}
	}
	home, err := filepath.Abs(cmp.Or(os.Getenv("CABECAO_NODE_HOME"), filepath.Join(xdg.StateHome, "cabecao-node")))
	sum := sha256.Sum256([]byte(root))
	return Brain{Root: root, Machine: machine.Name, State: filepath.Join(home, fmt.Sprintf("%.12s-%x", config.Slug(filepath.Base(root)), sum[:6]))}, err
}

// Path turns a path typed in the current folder into one in the brain. A relative one is taken from the
// brain's root if the current folder is outside it.
func (b Brain) Path(given string) (string, error) {
	file := given
	if !filepath.IsAbs(file) {
		here, _ := os.Getwd()
		here, _ = filepath.EvalSymlinks(here)
		if relative, err := filepath.Rel(b.Root, here); err != nil || !filepath.IsLocal(relative) {
			here = b.Root
		}
		file = filepath.Join(here, file)
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(file)); err == nil {
		file = filepath.Join(dir, filepath.Base(file))
	}
	name, err := filepath.Rel(b.Root, file)
	if name = filepath.ToSlash(name); given == "" || err != nil || name != "." && (note.Unsafe(name) || note.IsLocalOnly(name)) {
		return "", refusal.New(refusal.InvalidArgument, "%.200q is not a path inside the brain, %s", given, b.Root)
	}
	return name, nil
}

// File is the path of a file in the state folder.
func (b Brain) File(name string) string { return filepath.Join(b.State, name) }

// MakeState makes the state folder, if it is not there.
func (b Brain) MakeState() error {
	if err := os.MkdirAll(b.State, 0o700); err != nil {
		return refusal.New(refusal.BadState, "the state folder cannot be made: %v", err).
			Try("Set CABECAO_NODE_HOME to a folder that you can write to.")
	}
	return nil
}

// CheckConfig refuses a folder that is not a brain and, if strict, one whose configuration is broken.
func (b Brain) CheckConfig(strict bool) error {
	data, err := os.ReadFile(filepath.Join(b.Root, config.FileName))
	if err != nil {
		return refusal.New(refusal.NotABrain, "%s is not a brain: its %s cannot be read (%v)", b.Root, config.FileName, errors.Unwrap(err)).
			Try("Name the brain with --brain. If the file was deleted, run: git restore %s", config.FileName)
	}
	if _, err := config.Parse(data); strict && err != nil && !errors.Is(err, config.ErrSchemaTooNew) {
		return refusal.New(refusal.BadConfig, "%v", err).Try("Mend the file, or get the last good one back with: git restore %s", config.FileName)
	}
	return nil
}

// saved is state.json.
type saved struct {
	Version int    `json:"version"`
	Root    string `json:"root"`
	Branch  string `json:"branch,omitempty"`
	Port    int    `json:"port,omitempty"`
	engine.SavedState
}

const stateVersion = 1

func (b Brain) load() (saved, error) {
	s := saved{Version: stateVersion, Root: b.Root}
	data, err := os.ReadFile(b.File("state.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return s, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if s.Version > stateVersion {
		return s, refusal.New(refusal.BadState, "%s was written by a newer cabecao-node", b.File("state.json")).Try("Install that release again.")
	} else if err != nil {
		return s, refusal.New(refusal.BadState, "%s cannot be read: %v", b.File("state.json"), err).Try("Delete it; that loses no note.")
	}
	return s, nil
}

func (b Brain) save(s saved) error {
	data, _ := json.MarshalIndent(s, "", "  ")
	return durable.Replace(b.File("state.json"), append(data, '\n'))
}

// secret is the key that signs confirmation tokens. Any bytes will do; new ones only void old tokens.
func (b Brain) secret() ([]byte, error) {
	secret, err := os.ReadFile(b.File("tokens.key"))
	if err == nil && len(secret) >= 16 {
		return secret, nil
	}
	secret = []byte(rand.Text())
	return secret, durable.Replace(b.File("tokens.key"), secret)
}
