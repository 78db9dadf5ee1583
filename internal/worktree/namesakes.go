package worktree

import (
	"path"
	"strings"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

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

func newNamesakes(store object.Store) *namesakes {
	return &namesakes{store: store, folders: map[object.Hash]map[string][]object.Named{}}
}
