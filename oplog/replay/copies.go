package replay

import (
	"cmp"
	"slices"
	"strings"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Copy is a version that lost its path, and the commit that wrote it.
type Copy struct {
	merge.File
	By *oplog.Commit
}

// Author is the commit under tip that gave the path what it has there.
func (m Merger) Author(tip object.Hash, path string) *oplog.Commit {
	commit := m.Graph.Get(tip)
	entry := m.Graph.Entry(commit.Tree, path)
	same := func(h object.Hash) bool { return m.Graph.Entry(m.Graph.Get(h).Tree, path) == entry }
	for i := slices.IndexFunc(commit.Parents, same); i >= 0; i = slices.IndexFunc(commit.Parents, same) {
		commit = m.Graph.Get(commit.Parents[i])
	}
	return commit
}

// AddCopies puts the copies in the tree, each with the note's blob as it was, and returns a body line for each that
// was not there. The settings of the editor and its plugins get none: what lost stays in the history.
func (m Merger) AddCopies(tree object.Hash, copies []Copy) (object.Hash, []string) {
	edits := map[string]object.Entry{}
	var lines []string
	for _, c := range copies {
		if strings.Contains("/"+c.Path, "/.obsidian/") {
			continue
		}
		for n := 1; ; n++ {
			name := note.CopyPath(c.Path, c.By.Writer(), c.By.Author.When, n)
			there := cmp.Or(edits[name], m.Graph.Entry(tree, name))
			if !there.Exists() {
				edits[name], lines = c.Entry, append(lines, "- "+name)
			}
			if !there.Exists() || there.Hash == c.Hash {
				break
			}
		}
	}
	return m.Writer.Edit(tree, edits), lines
}
