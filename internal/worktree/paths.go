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
	"unicode"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/object"
)

// UnsafeError is an incoming commit with paths that reach outside the work tree or into .git.
type UnsafeError struct{ Paths []string }

func (e *UnsafeError) Error() string { return fmt.Sprintf("unsafe paths: %q", e.Paths) }

// Unsafe reports whether a path would leave the work tree or enter .git, on any file system.
func Unsafe(name string) bool {
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		// macOS skips invisible characters; Windows skips final dots and spaces, and what follows a colon.
		seen, _, _ := strings.Cut(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return unicode.ToLower(r)
		}, part), ":")
		if seen = strings.TrimRight(seen, ". "); part == ".." || seen == ".git" || seen == "git~1" {
			return true
		}
	}
	return name != path.Clean(name) || name == "." || name[0] == '/' || strings.ContainsRune(name, 0)
}

// IsLocalOnly reports whether the path is Cabeção's database or a write of its in flight.
func IsLocalOnly(name string) bool {
	temporary, _ := path.Match(".cabecao-*.tmp", path.Base(name))
	return temporary || slices.Contains(strings.Split(name, "/"), ".cabecao")
}

// litter is what editors and systems leave around, by file name.
var litter = []string{".*.sw[a-p]", "*.swp", "*.swx", "*~", ".#*", "#*#", "4913", "*.tmp", "*.tmp.[0-9]*", "*.crswap",
	"*.kate-swp", "*___jb_tmp___", "*___jb_old___", ".goutputstream-*", ".~lock.*#", "~$*", "*.crdownload", "*.part",
	".fuse_hidden*", ".nfs[0-9a-f]*", ".syncthing.*", ".ds_store", "._*", "thumbs.db", "ehthumbs.db", "desktop.ini", ".directory"}

// IsWorkspace reports whether the path is Obsidian's record of open panes, which no person wrote.
func IsWorkspace(name string) bool {
	matched, _ := path.Match("workspace*.json", path.Base(name))
	return matched && path.Base(path.Dir(name)) == ".obsidian"
}

// IsLitter reports whether the node leaves an untracked file of that name alone.
func IsLitter(name string) bool {
	base := strings.ToLower(path.Base(name))
	return IsWorkspace(name) || slices.ContainsFunc(litter, func(pattern string) bool {
		matched, _ := path.Match(pattern, base)
		return matched
	})
}

// Fold is a name as a file system that ignores case and accents' encoding sees it.
func Fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }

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
	for part := range strings.SplitSeq(Fold(name), "/") {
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
					n.folders[at.Hash][Fold(entry.Name)] = append(n.folders[at.Hash][Fold(entry.Name)], entry)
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

// Unheld lists the paths that are in the branch but that this file system cannot hold.
func (t *Tree) Unheld() []string {
	if t.unheld == nil {
		var file unheldFile
		data, _ := os.ReadFile(t.Scratch("unheld.json"))
		_ = json.Unmarshal(data, &file)
		t.unheld = append([]string{}, file.Paths...)
	}
	return t.unheld
}

func (t *Tree) setUnheld(paths []string) error {
	if slices.Sort(paths); slices.Equal(paths, t.Unheld()) {
		return nil
	}
	data, _ := json.Marshal(unheldFile{1, paths})
	if err := durable.Replace(t.Scratch("unheld.json"), data); err != nil {
		return err
	}
	t.unheld = append([]string{}, paths...)
	return nil
}
