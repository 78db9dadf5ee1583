package sim

import (
	"bytes"
	"maps"
	"slices"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
)

func (w *world) mustBeClean(m *machine, data []byte) {
	w.require(!bytes.Contains(data, []byte(secret)), "no secret leaves", "%s lets the secret out", m.name)
}

func (w *world) published(m *machine, h object.Hash) {
	if w.ledger.left[h] {
		return
	}
	w.ledger.left[h] = true
	w.require(len(w.ledger.left) < mostCommits+4*w.ledger.aged, "quiet", "the machines never stop committing")
	commit := w.git.Graph.Get(h)
	w.require(!w.ledger.halfMade[h], "no half-made undo leaves", "%s sends %s", m.name, h.Short())
	w.require(!w.flat(commit.Tree)[secretFile].Exists(), "no secret leaves", "%s sends %s", m.name, h.Short())
	for _, parent := range commit.Parents {
		w.published(m, parent)
	}
}

func (w *world) pushed(m *machine, head object.Hash) {
	w.logf("%s: pushes %s", m.name, head.String()[:6])
	w.require(w.git.Graph.Contains(head, w.remote), "grows", "%s drops commits from the remote", m.name)
	w.published(m, head)
	w.remote = head
	w.activity++
}

// moved checks and records a move of the branch by the node.
func (w *world) moved(m *machine, move worktree.Move) {
	w.activity++
	fresh := w.git.Graph.Range(move.To, move.From)
	for _, commit := range fresh {
		if !w.ledger.left[commit.Hash] {
			w.logf("%s:   new %v", m.name, w.show(commit.Hash))
		}
		if move.Reason == "revert" && commit.IsUndo() {
			w.ledger.undid(commit, m.anyway)
		}
	}
	w.logf("%s: the node moves the branch to %s (%s)", m.name, move.To.String()[:6], move.Reason)
	dropped := w.git.Graph.Range(move.From, move.To)
	for _, commit := range dropped {
		w.require(!w.git.Graph.Contains(m.clone.marks[repo.Published], commit.Hash), "grows", "%s drops the published commit %s", m.name, commit.Hash.Short())
	}
	if move.Reason == "consolidate" && len(dropped) > 0 {
		w.ledger.folded(fresh[0], dropped)
	}
}

// checkFiles holds the commit that everyone ended on against what people did.
func (w *world) checkFiles(head object.Hash) {
	l, files := &w.ledger, w.flat(w.git.Graph.Get(head).Tree)
	inNotes, inTree := map[line]string{}, map[line]bool{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		_, isCopy := note.CopyOf(name)
		w.require(!isCopy || w.clashed, "no needless copy", "nothing clashed, yet there is %s", name)
		for _, n := range l.linesIn(files[name]) {
			if inTree[n] = true; !isCopy {
				twice := inNotes[n] == name && len(l.lines[n].writers) == 1 && !l.lines[n].excused
				w.require(!twice, "each write once", "line %d is in %s twice", n, name)
				inNotes[n] = name
			}
		}
	}
	undone, present := w.checkLists(head)
	kept := []object.Hash{head}
	for _, m := range w.machines {
		kept = append(kept, m.clone.rescued...)
	}
	inHistory := l.inHistory(kept...)
	for i, f := range l.lines {
		n := line(i)
		if f.excused {
			continue
		}
		w.require(inHistory[n] || f.unsaved, "nothing is lost", "line %d is in no file and no commit", n)
		stands := func(op oplog.ID) bool { return op == "" || !undone(op) && !undone(l.closing[op]) }
		switch {
		case !slices.ContainsFunc(f.writers, stands):
			w.require(inNotes[n] == "", "files agree with the list", "line %d is in %s, but it is undone", n, inNotes[n])
		case !slices.ContainsFunc(f.removers, stands) && slices.ContainsFunc(l.recorded(head, n, f.writers), stands):
			w.require(inTree[n], "files agree with the list", "line %d stands, but is in no file", n)
		case !w.clashed && len(f.writers) == 1 && slices.ContainsFunc(l.recorded(head, n, f.removers), func(op oplog.ID) bool { return op != "" && stands(op) }):
			w.require(inNotes[n] == "", "files agree with the list", "line %d is in %s, but its removal stands", n, inNotes[n])
		}
		for _, op := range slices.Concat(f.writers, f.removers) {
			for _, write := range []oplog.ID{op, l.closing[op]} {
				if wanted, decided := l.wanted(write, head, present); decided && present[write] && !l.untraceable(write) {
					w.require(undone(write) == wanted, "an undo stays undone", "people left %s (line %d) with undone=%v", brief(write), n, wanted)
				}
			}
		}
	}
}

// checkLists checks that a node that has just started and Cabeção list the same writes as undone.
func (w *world) checkLists(head object.Hash) (undone func(oplog.ID) bool, present map[oplog.ID]bool) {
	graph, rows := oplog.NewGraph(w.store), map[oplog.ID]bool{}
	for row := range graph.Rows(head) {
		_, twice := rows[row.ID()]
		w.require(!twice, "lists agree", "%s has two rows", brief(row.ID()))
		rows[row.ID()] = row.UndoneBy != ""
	}
	present = map[oplog.ID]bool{}
	state := graph.At(head)
	for _, row := range w.list(head) {
		present[row.Op] = true
		w.require(!slices.ContainsFunc(state.Related(row.Commit), func(c *oplog.Commit) bool {
			return c.Op == row.Op && !c.IsOperation()
		}), "Cabeção can redo", "a commit that is no operation has the id %s", brief(row.Op))
		if byNode, listed := rows[row.Op]; listed && !row.IsUndo() {
			w.require(byNode == row.undone && byNode == state.Undone(row.Op), "lists agree",
				"%s (%s): undone is %v in the node's list, %v in its state and %v in Cabeção's list", brief(row.Op), row.Hash.String()[:6], byNode, state.Undone(row.Op), row.undone)
		}
	}
	return state.Undone, present
}
