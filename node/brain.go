package node

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/adrg/xdg"

	"cabecao-node/internal/config"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/note"
	"cabecao-node/internal/refusal"
	"cabecao-node/node/state"
)

// Brain is where a clone and its node's state are.
type Brain struct {
	Root    string
	State   string
	Machine string
	Faults  fault.Hook
}

// Locate chooses the brain as Cabeção does: the given folder, else $CABECAO_BRAIN, else the machine file's
// default, else the brain that the current folder is in. A plain brain there comes before the default.
func Locate(given string) (Brain, error) {
	machine, err := config.LoadMachine()
	if err != nil {
		return Brain{}, refusal.New(refusal.BadConfig, "%v", err).
			Try("Mend that file, or delete it to use the host's name.")
	}
	around, plain := enclosing()
	if plain { // Cabeção does not know of such a brain, so its default is not meant
		machine.DefaultBrain = ""
	}
	root, err := Absolute(cmp.Or(given, os.Getenv("CABECAO_BRAIN"), machine.DefaultBrain, around))
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return Brain{}, refusal.New(refusal.NotABrain, "the brain's folder cannot be opened: %v", err).
			Try("Name it with --brain or CABECAO_BRAIN, or make one with `cabecao-node init`.")
	}
	home, err := state.Home()
	if err != nil {
		return Brain{}, err
	}
	return Brain{Root: root, Machine: machine.Name, State: string(state.Find(home, root))}, nil
}

// Absolute is the full path of a folder that the person named, perhaps with ~. With no name it is the current one.
func Absolute(named string) (string, error) {
	if rest, ok := strings.CutPrefix(named, "~/"); ok {
		named = filepath.Join(xdg.Home, rest)
	}
	return filepath.Abs(named)
}

// enclosing finds the brain that the current folder is in, if any.
func enclosing() (root string, plain bool) {
	dir, _ := os.Getwd()
	dir, _ = filepath.EvalSymlinks(dir)
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if settings, err := config.FromFolder(dir); !notABrain(err) {
			return dir, settings.Plain
		}
	}
	return "", false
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
	name = filepath.ToSlash(name)
	if given == "" || err != nil || name != "." && (note.Unsafe(name) || note.IsLocalOnly(name)) {
		return "", refusal.New(refusal.InvalidArgument, "%.200q is not a path inside the brain, %s", given, b.Root)
	}
	return name, nil
}

// Folder is the state folder.
func (b Brain) Folder() state.Folder { return state.Folder(b.State) }

// notABrain reports whether the error of config.FromFolder says that there is no file to read.
func notABrain(err error) bool {
	_, unreadable := errors.AsType[*fs.PathError](err)
	return unreadable || errors.Is(err, config.ErrMissing)
}

// CheckConfig refuses a folder that is not a brain and, if strict, one whose configuration is broken.
func (b Brain) CheckConfig(strict bool) error {
	_, err := config.FromFolder(b.Root)
	if notABrain(err) {
		return refusal.New(refusal.NotABrain, "%s is not a brain: %v", b.Root, err).
			Try("To sync this folder's notes, or to get back a file that was deleted, run `cabecao-node init`. " +
				"To use another folder, name it with --brain.")
	}
	if !strict || err == nil || errors.Is(err, config.ErrSchemaTooNew) {
		return nil
	}
	file := config.FileName
	if bad, known := errors.AsType[*config.Error](err); known {
		file = bad.File
	}
	return refusal.New(refusal.BadConfig, "%v", err).
		Try("Mend the file, or get the last good one back with: git restore %s", file)
}

// File is the path of a file in the state folder.
func (b Brain) File(name string) string { return b.Folder().File(name) }
