package worktree

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// UnsafeError is an incoming commit with paths that reach outside the work tree or into .git.
type UnsafeError struct{ Paths []string }

func (e *UnsafeError) Error() string { return fmt.Sprintf("unsafe paths: %q", e.Paths) }

const longestName = 255

// illegal reports whether this file system has no way to name the path.
func (t *Tree) illegal(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if runtime.GOOS == "linux" && len(part) > longestName || runtime.GOOS == "windows" &&
			(strings.ContainsAny(part, `<>:"|?*\`) || strings.TrimRight(part, ". ") != part || !filepath.IsLocal(part)) {
			return true
		}
	}
	_, err := os.Lstat(t.abs(name))
	return errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.EINVAL) || errors.Is(err, syscall.EILSEQ)
}

// namesakes finds the paths of a tree that are one file on a file system that ignores case.
type namesakes struct {
	store   object.Store
	folders map[object.Hash]map[string][]object.Named
}

// of lists the other paths in the tree that fold to the same as name.
func (n *namesakes) of(tree object.Hash, name string) ([]string, error) {
	found := []object.Named{{Entry: object.Entry{Mode: object.Dir, Hash: tree}}}
	for part := range strings.SplitSeq(note.Fold(name), "/") {
		var next []object.Named
		for _, at := range found {
			if at.Mode != object.Dir {
				continue
			}
			if n.folders[at.Hash] == nil {
				entries, err := object.ReadTree(n.store, at.Hash)
				if err != nil {
					return nil, err
				}
				n.folders[at.Hash] = map[string][]object.Named{}
				for _, entry := range entries {
					n.folders[at.Hash][note.Fold(entry.Name)] = append(n.folders[at.Hash][note.Fold(entry.Name)], entry)
				}
			}
			for _, entry := range n.folders[at.Hash][part] {
				next = append(next, object.Named{Name: path.Join(at.Name, entry.Name), Entry: entry.Entry})
			}
		}
		found = next
	}
	var others []string
	for _, entry := range found {
		if entry.Name != name {
			others = append(others, entry.Name)
		}
	}
	return others, nil
}

func (t *Tree) namesakes() *namesakes {
	return &namesakes{store: t, folders: map[object.Hash]map[string][]object.Named{}}
}

type unheldFile struct {
	Version int      `json:"version"`
	Paths   []string `json:"paths"`
}

// UnsupportedPaths lists the paths that are in the branch but that this file system cannot hold.
func (t *Tree) UnsupportedPaths() []string {
	if t.unheld == nil {
		var file unheldFile
		data, _ := os.ReadFile(t.Scratch("unheld.json"))
		_ = json.Unmarshal(data, &file)
		t.unheld = append([]string{}, file.Paths...)
	}
	return t.unheld
}

func (t *Tree) setUnheld(paths []string) error {
	if slices.Sort(paths); slices.Equal(paths, t.UnsupportedPaths()) {
		return nil
	}
	data, _ := json.Marshal(unheldFile{1, paths})
	if err := durable.Replace(t.Scratch("unheld.json"), data); err != nil {
		return err
	}
	t.unheld = append([]string{}, paths...)
	return nil
}
