package worktree

import (
	"path"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// addRespelled adds to the edits the files under dir whose names have changed only in letter case, which git does
// not see on a file system that ignores case.
//
// Folders are left alone. One keeps its old spelling through an incoming rename if it holds an ignored file, and
// taking that for an edit would undo the rename.
func (t *Tree) addRespelled(tree object.Hash, dir string, edits map[string]Edit) error {
	entries, err := object.ReadTree(t, tree)
	if err != nil {
		return err
	}
	missing := map[string]object.Named{}
	for _, entry := range entries {
		missing[norm.NFC.String(entry.Name)] = entry // how accents are encoded makes no difference, as for git on macOS
		if entry.Mode == object.Dir {
			if err := t.addRespelled(entry.Hash, path.Join(dir, entry.Name), edits); err != nil {
				return err
			}
		}
	}
	unknown := map[string]string{} // by folded name
	names, _ := t.disk.List(dir)   // what cannot be listed, `git status` reports
	for _, name := range names {
		name = norm.NFC.String(name)
		if _, known := missing[name]; !known {
			unknown[note.Fold(name)] = path.Join(dir, name)
		}
		delete(missing, name)
	}
	for _, entry := range missing {
		name := path.Join(dir, entry.Name)
		_, deferred := t.mover.deferred[name]
		if now, found := unknown[note.Fold(entry.Name)]; found && !deferred && entry.Mode.IsFile() {
			edits[name] = Edit{Path: name, Head: entry.Entry, Gone: true}
			edits[now] = Edit{Path: now}
		}
	}
	return nil
}

// arriving holds the new paths among the edits, folded.
func arriving(edits map[string]Edit) map[string]bool {
	folded := map[string]bool{}
	for name, edit := range edits {
		if !edit.Head.Exists() {
			folded[note.Fold(name)] = true
		}
	}
	return folded
}
