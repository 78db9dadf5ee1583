package engine

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/background"
	"cabecao-node/internal/config"
	"cabecao-node/internal/filter"
	"cabecao-node/internal/gitrules"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
)

const (
	massDelete = 20
	trash      = ".trash/"
)

// kept is the edits that are not fit to commit.
type kept struct {
	// holds need the person.
	holds []hold
	// later is no problem: those files are being written or, with running, wait for a filter or a search.
	later   []string
	running bool
	// paths holds both, and what goes with them.
	paths map[string]bool
	// lost is the edits that a mass_delete is about.
	lost []worktree.Edit
}

func (k *kept) hold(holds ...hold) {
	for _, h := range holds {
		k.holds, k.paths[h.path] = append(k.holds, h), true
	}
}

func (k *kept) putOff(name string, err error) {
	k.later, k.paths[name] = append(k.later, name), true
	k.running = k.running || background.IsPending(err) || errors.Is(err, worktree.ErrFilterDropped)
}

func (k *kept) has(code problem.Code) bool {
	return slices.ContainsFunc(k.holds, func(h hold) bool { return h.code == code })
}

// checkEdits reads the edits, and sorts them into those that may be committed and those that may not.
func (e *Engine) checkEdits(list []worktree.Edit, byAgent bool) (cleared []worktree.Edit, k kept) {
	k.paths = map[string]bool{}
	var read, unread []worktree.Edit
	for _, edit := range list {
		var code problem.Code
		if edit.OutOfSight {
			code = problem.OutOfSight
		} else if edit.Size > largeFile && !edit.InLFS && !e.isMove(edit, list) {
			code = problem.LargeFile
		}
		if code != "" && e.edits.accepted[edit.Path] != code {
			k.hold(hold{code: code, path: edit.Path})
			unread = append(unread, edit)
		} else {
			read = append(read, edit)
		}
	}
	abort.If(e.Clone.Capture(e.tree(), read))
	e.checkSettings(read, &k)
	newRules := slices.ContainsFunc(read, func(edit worktree.Edit) bool {
		return path.Base(edit.Path) == gitrules.AttributesFile && edit.Err == nil
	})
	moved := map[object.Hash]bool{}
	for _, edit := range read {
		moved[edit.Head.Hash] = true
	}
	for _, edit := range read {
		switch err := edit.Err; {
		case err == nil && !moved[edit.Entry.Hash] || err == nil && hasOtherStaged(edit):
			e.checkContent(edit, byAgent, &k)
		case err == nil:
		case errors.Is(err, fs.ErrNotExist): // it went while being read, and the next scan sees that
			k.paths[edit.Path] = true
		case background.IsPending(err), errors.Is(err, filter.ErrChanged), newRules && errors.Is(err, worktree.ErrFilterDropped):
			k.putOff(edit.Path, err)
		case errors.Is(err, object.ErrFilter):
			k.hold(hold{code: problem.NoFilter, path: edit.Path, detail: oplog.OneLine(err.Error())})
		default:
			k.hold(hold{code: problem.UnreadableFile, path: edit.Path})
		}
	}
	e.checkRemovals(slices.Concat(read, unread), &k)
	return slices.DeleteFunc(read, func(edit worktree.Edit) bool {
		return k.paths[edit.Path] || edit.Behind && edit.Entry.Hash == edit.Head.Hash
	}), k
}

// isMove reports whether a large file may be one that the brain has under another name. Only its blob can tell.
func (e *Engine) isMove(edit worktree.Edit, list []worktree.Edit) bool {
	return slices.ContainsFunc(list, func(other worktree.Edit) bool {
		return (other.Gone || other.Path == edit.Path) && e.sizeOf(other.Head) == edit.Size
	})
}

func (e *Engine) sizeOf(entry object.Entry) int64 {
	if !entry.Mode.IsFile() {
		return 0
	}
	return abort.Must(e.Clone.Size(entry.Hash))
}

// checkSettings holds a change to the brain's settings that Cabeção could not open.
func (e *Engine) checkSettings(edits []worktree.Edit, k *kept) {
	changed := map[string]object.Entry{}
	for _, edit := range edits {
		if config.IsFile(edit.Path) && edit.Err == nil {
			changed[edit.Path] = edit.Entry
		}
	}
	if len(changed) == 0 {
		return
	}
	if err := e.writer.ConfigError(e.writer.Edit(e.tree(), changed)); err != nil {
		for name := range changed {
			k.hold(hold{code: problem.BadConfig, path: name, detail: oplog.OneLine(err.Error())})
		}
	}
}

// checkContent looks at what the file holds, and at a version of it that is staged.
func (e *Engine) checkContent(edit worktree.Edit, byAgent bool, k *kept) {
	earlier := edit.Head
	if !earlier.Exists() {
		earlier = e.earlierVersion(e.tree(), edit.Path)
	}
	large := hold{code: problem.LargeFile, path: edit.Path, blob: edit.Entry.Hash}
	switch {
	case e.drops.refusedBlob(edit.Entry.Hash):
		k.hold(hold{code: problem.RefusedFile, path: edit.Path})
		return
	case edit.Size <= largeFile || edit.InLFS || slices.Contains(e.Saved.Accepted, large.blob):
	case e.edits.accepted[edit.Path] == problem.LargeFile: // so that its commit is not held in turn
		e.Saved.Accepted, e.saveAt = append(e.Saved.Accepted, large.acceptance()), e.World.Now()
	default:
		k.hold(large)
		return
	}
	found := e.scanFile(edit.Path, edit.Entry, earlier, byAgent)
	if hasOtherStaged(edit) {
		found = append(found, e.checkVersion(e.tree(), object.Change{Path: edit.Path, From: earlier, To: edit.Staged})...)
	}
	found, err := e.unknown(found)
	if background.IsPending(err) {
		k.putOff(edit.Path, err)
		return
	}
	abort.If(err)
	k.hold(found...)
}

// checkRemovals keeps both halves of a rename whose new name is kept, and holds the loss of many files at once.
func (e *Engine) checkRemovals(edits []worktree.Edit, k *kept) {
	var gone, emptied, added []worktree.Edit
	for _, edit := range edits {
		switch {
		case edit.Behind || edit.Untracked || edit.OutOfSight:
		case edit.Gone && edit.Head.Exists():
			gone = append(gone, edit)
		case !edit.Head.Exists() && !edit.Gone:
			added = append(added, edit)
		case edit.Size == 0 && edit.Entry.Exists() && !k.paths[edit.Path]:
			emptied = append(emptied, edit)
		}
	}
	keptNames := slices.DeleteFunc(slices.Clone(added), func(edit worktree.Edit) bool { return !k.paths[edit.Path] })
	undecided := setOf(e.Saved.Undecided)
	if len(gone)+len(emptied) < massDelete && len(undecided) == 0 && (len(gone) == 0 || len(keptNames) == 0) {
		return
	}
	moves := e.renames(gone, added)
	var lost []worktree.Edit
	for _, edit := range slices.Concat(gone, emptied) {
		to, moved := moves[edit.Path]
		size := e.sizeOf(edit.Head)
		// A new file that could not be read is told by its name or its size.
		mayBe := func(other worktree.Edit) bool {
			return !other.Entry.Exists() && (path.Base(other.Path) == path.Base(edit.Path) || other.Size == size ||
				background.IsPending(other.Err) && path.Ext(other.Path) == path.Ext(edit.Path))
		}
		switch {
		case moved && k.paths[to] || !moved && edit.Gone && slices.ContainsFunc(keptNames, mayBe):
			k.paths[edit.Path] = true
		case !moved && (size > 0 || !edit.Head.Mode.IsFile()) && !strings.HasPrefix(edit.Path, trash):
			lost = append(lost, edit)
		}
	}
	many := len(lost) >= massDelete
	inTrash := map[object.Hash]bool{}
	for _, edit := range lost {
		if (many || undecided[edit.Path]) && e.edits.accepted[edit.Path] != problem.MassDelete {
			k.hold(hold{code: problem.MassDelete, path: edit.Path})
			k.lost, inTrash[edit.Head.Hash] = append(k.lost, edit), true
		}
	}
	for _, edit := range added {
		if strings.HasPrefix(edit.Path, trash) && inTrash[edit.Entry.Hash] {
			k.lost, k.paths[edit.Path] = append(k.lost, edit), true
		}
	}
}

func (e *Engine) renames(gone, added []worktree.Edit) merge.Moves {
	var changes []object.Change
	entries := map[string]object.Entry{}
	for _, edit := range slices.Concat(gone, added) {
		if edit.Gone || edit.Entry.Exists() {
			changes, entries[edit.Path] = append(changes, object.Change{Path: edit.Path, From: edit.Head, To: edit.Entry}), edit.Entry
		}
	}
	return abort.Must(merge.Renames(e.Clone, e.graph.Contents, e.tree(), e.writer.Edit(e.tree(), entries), changes))
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
