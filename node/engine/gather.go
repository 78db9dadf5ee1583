package engine

import (
	"fmt"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
)

// gathered is the edits that may be committed, as commits on the head that the branch is not on yet.
type gathered struct {
	commit object.Hash
	// files is the tree that the files hold, and taken the edits that it has from them.
	files object.Hash
	taken []worktree.Edit
	// listed holds the path of every edit, taken or not.
	listed map[string]bool
}

func (e *Engine) noEdits() gathered { return gathered{commit: e.seen.Head, files: e.tree()} }

func pathsOf(edits []worktree.Edit) []string {
	paths := make([]string, len(edits))
	for i, edit := range edits {
		paths[i] = edit.Path
	}
	return paths
}

// gather makes the commits for the edits that no problem holds, and notes what holds the others.
func (e *Engine) gather(list []worktree.Edit) gathered {
	cleared, kept := e.checkEdits(list, false)
	e.edits.kept = kept
	if e.edits.waitsForFilters(e.World.Now()) {
		abort.If(errRunning)
	}
	g := e.commitsOf(cleared)
	g.listed = map[string]bool{}
	for _, edit := range list {
		g.listed[edit.Path] = true
	}
	return g
}

func (e *Engine) commitsOf(edits []worktree.Edit) gathered {
	g, tree := e.noEdits(), e.tree()
	if len(edits) == 0 {
		return g
	}
	files, staged := map[string]object.Entry{}, map[string]object.Entry{}
	var behind []worktree.Edit
	for _, edit := range edits {
		if edit.Behind {
			behind = append(behind, edit)
			continue
		}
		files[edit.Path] = edit.Entry
		if hasOtherStaged(edit) {
			staged[edit.Path] = edit.Staged
		}
	}
	edited := e.writer.Edit(tree, files)
	// A staged version that the file no longer holds would be in no commit, so it gets one of its own.
	for _, next := range []object.Hash{e.writer.Edit(tree, staged), e.mergeBehind(edited, behind)} {
		brain := e.writer.Config(next)
		changes := slices.DeleteFunc(e.graph.Diff(e.treeOf(g.commit), next), func(c object.Change) bool { return c.Path == brain.IndexMd })
		if len(changes) > 0 {
			g.commit = e.writer.Commit(g.commit, next, editMessage(object.Paths(changes), brain.Say)).Hash
		}
	}
	for _, edit := range behind {
		files[edit.Path] = edit.Entry
	}
	g.files, g.taken = e.writer.Edit(tree, files), edits
	e.rescueCatalog(g, files)
	return g
}

func hasOtherStaged(edit worktree.Edit) bool {
	return edit.Staged.Exists() && edit.Staged.Hash != edit.Entry.Hash
}

// mergeBehind adds to the tree the edits of deferred files, which started from older versions. Where one clashes,
// what the other machines already have keeps the path.
func (e *Engine) mergeBehind(tree object.Hash, edits []worktree.Edit) object.Hash {
	for _, edit := range edits {
		with := func(name string, entry object.Entry) object.Hash {
			return e.writer.Edit(tree, map[string]object.Entry{name: entry})
		}
		merged, clashes := e.reconciler.Apply(tree, with(edit.Path, edit.Head), with(edit.Path, edit.Entry))
		for n := 1; len(clashes) > 0; n++ {
			if name := note.CopyPath(edit.Path, e.Machine, e.World.Now(), n); !e.graph.Entry(tree, name).Exists() {
				merged, clashes = with(name, edit.Entry), nil
			}
		}
		tree = merged
	}
	return tree
}

// rescueCatalog keeps what someone typed into the catalog, which is about to be written over.
func (e *Engine) rescueCatalog(g gathered, files map[string]object.Entry) {
	catalog := e.writer.Config(g.files).IndexMd
	if typed := files[catalog]; !typed.Exists() || typed == e.graph.Entry(e.treeOf(g.commit), catalog) {
		return
	}
	kept := e.graph.Get(g.commit).Commit
	kept.Tree, kept.Parents, kept.Message = g.files, []object.Hash{g.commit}, "Edits to the generated catalog\n"
	abort.Must(e.Clone.Rescue(e.writer.Put(kept).Hash))
}

func editMessage(paths []string, say func(portuguese, english string) string) oplog.Message {
	one, many := say("nota alterada", "note changed"), say("notas alteradas", "notes changed")
	if slices.ContainsFunc(paths, func(name string) bool { return !note.IsMarkdown(name) }) {
		one, many = say("arquivo alterado", "file changed"), say("arquivos alterados", "files changed")
	}
	if len(paths) == 1 {
		many = one
	}
	lines := []string{fmt.Sprintf("edit: %d %s%s", len(paths), many, say(" fora do Cabeção", ""))}
	for _, name := range paths {
		lines = append(lines, "- "+name)
	}
	return oplog.Message{Changes: lines, Client: oplog.ClientManual}
}

// withoutEchoes leaves out the edits that only move a note's stamp, where its last change did no more than that.
// A plugin that stamps whatever arrives would otherwise bounce the note between two machines for ever. Such an
// edit goes with the note's next change.
func (e *Engine) withoutEchoes(list []worktree.Edit) []worktree.Edit {
	const mostChecked = 50
	if len(list) > mostChecked || e.edits.hurried {
		return list
	}
	return slices.DeleteFunc(list, func(edit worktree.Edit) bool {
		if !note.IsMarkdown(edit.Path) || !edit.Head.Mode.IsFile() || edit.Gone || edit.Behind || edit.Size > 1<<20 {
			return false
		}
		echo := false
		_ = abort.Try(func() error { echo = e.isEcho(edit); return nil }) // what cannot be read is an ordinary edit
		return echo
	})
}

func (e *Engine) isEcho(edit worktree.Edit) bool {
	const mostCommits = 20
	commit := e.graph.Get(e.seen.Head)
	for range mostCommits {
		if len(commit.Parents) == 0 {
			return false
		}
		if e.graph.Entry(e.graph.Before(commit), edit.Path) == edit.Head {
			commit = e.graph.Get(commit.Parents[0])
			continue
		}
		committed := e.graph.Content(commit.Tree, edit.Path)
		if commit.Machine == e.Machine && len(commit.Parents) == 1 || !merge.OnlyStamps(e.graph.Content(e.graph.Before(commit), edit.Path), committed) {
			return false
		}
		captured := []worktree.Edit{edit}
		abort.If(e.Clone.Capture(e.tree(), captured))
		abort.If(captured[0].Err)
		return merge.OnlyStamps(committed, abort.Must(e.graph.Contents.Read(e.tree(), edit.Path, captured[0].Entry.Hash)))
	}
	return false
}
