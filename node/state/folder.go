// Package state owns a clone's folder in the user's state folder: which one it is, what state.json holds,
// and the locks that give a clone to one process.
//
// The clone names its folder, in .git, and the folder names its clone, in state.json. When the two disagree
// the brain was moved or copied, and whether the other clone is still there tells which.
package state

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/adrg/xdg"

	"cabecao-node/internal/config"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/refusal"
)

// Folder is the path of one clone's state folder.
type Folder string

// File is the path of a file in the folder.
func (f Folder) File(name string) string { return filepath.Join(string(f), name) }

// Make makes the folder, if it is not there.
func (f Folder) Make() error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return refusal.New(refusal.BadState, "the state folder cannot be made: %v", err).
			Try("Set CABECAO_NODE_HOME to a folder that you can write to.")
	}
	return nil
}

// Owner is where the folder's clone was last seen, or nothing if that is not known.
func (f Folder) Owner() string {
	saved, _ := f.Load() // whoever opens the brain reports a damaged file
	return saved.Root
}

// Home is the folder that holds every clone's.
func Home() (string, error) {
	return filepath.Abs(cmp.Or(os.Getenv("CABECAO_NODE_HOME"), filepath.Join(xdg.StateHome, "cabecao-node")))
}

// Find returns the folder of the clone at root: the one that it names, unless it is a copy of the clone
// that has that one, and otherwise one named for its path. If the clone was moved, the folder learns so.
func Find(home, root string) Folder {
	sum := sha256.Sum256([]byte(root))
	byPath := fmt.Sprintf("%.12s-%x", config.Slug(filepath.Base(root)), sum[:6])
	name := cmp.Or(named(root), byPath)
	for n := 1; ; n++ {
		folder := Folder(filepath.Join(home, name))
		owner := folder.Owner()
		if owner == "" || sameFolder(owner, root) {
			return folder
		}
		if named(owner) != name {
			if release, _ := folder.Take(root); release != nil { // or else the next command that writes does it
				release()
			}
			return folder
		}
		name = byPath
		if n > 1 {
			name += "-" + strconv.Itoa(n)
		}
	}
}

func sameFolder(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(first, second)
}

// inGit is the path of something in the clone's own .git, which may be a file that leads there.
func inGit(root string, names ...string) string {
	dir := filepath.Join(root, ".git")
	link, _ := os.ReadFile(dir)
	if target, isLink := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); isLink {
		dir = target
		if !filepath.IsAbs(target) {
			dir = filepath.Join(root, target)
		}
	}
	return filepath.Join(append([]string{dir}, names...)...)
}

const (
	// ownDir is the node's folder in .git, and nameFile the file there that names the state folder.
	ownDir   = "cabecao-node"
	nameFile = "state-folder"
	hookFile = "reference-transaction"
)

var (
	validName = regexp.MustCompile(`^[\w-]+$`)
	inHook    = regexp.MustCompile(`(?m)^state='.*/([\w-]+)'$`)
)

// named is the name of the folder that the clone says is its own. Where it has not said, its guard knows.
func named(root string) string {
	if name, _ := os.ReadFile(inGit(root, ownDir, nameFile)); validName.Match(name) {
		return string(name)
	}
	for _, hook := range []string{inGit(root, ownDir, "hooks", hookFile), inGit(root, "hooks", hookFile)} {
		script, _ := os.ReadFile(hook)
		if match := inHook.FindSubmatch(script); match != nil {
			return string(match[1])
		}
	}
	return ""
}

// bind makes the folder and the clone name each other.
func (f Folder) bind(root string) error {
	if err := f.Make(); err != nil {
		return err
	}
	saved, err := f.Load()
	if err == nil && saved.Root != root {
		saved.Root = root
		err = f.Save(saved)
	}
	file, name := inGit(root, ownDir, nameFile), filepath.Base(string(f))
	if there, _ := os.ReadFile(file); err != nil || string(there) == name {
		return err
	}
	return durable.Replace(file, []byte(name))
}
