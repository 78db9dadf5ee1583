package sim

import (
	"slices"
	"strconv"
	"strings"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// line numbers a line that someone wrote, once. It is in a note as <n>.
type line int

// fate is what people did to a line.
type fate struct {
	// writers are the operations that wrote it, on machines that were apart. A typed line has the empty id.
	writers []oplog.ID
	// removers are the operations that took it out or wrote over it. For the person's hand it is the empty id.
	removers []oplog.ID
	// appended means that it is a whole line at the end of a note.
	appended bool
	// unsaved means that its own writer removed it before any commit that counts had it.
	unsaved bool
	// excused means that something beyond the node decided its fate.
	excused bool
}

// wish is one undo, redo or restore, as the person who made it saw it.
type wish struct {
	op   oplog.ID
	hash object.Hash
	knew map[oplog.ID]bool
	// undone is, for each write whose standing it changed, whether it left it undone.
	undone  map[oplog.ID]bool
	touched []oplog.ID
	// chained means that it undoes an undo; restores, that it is a restore or the chain leads to one.
	chained, restores bool
}

// ledger records what people did, apart from what the machines made of it.
type ledger struct {
	w         *world
	lines     []fate
	wishes    []wish
	slotsUsed map[string]int
	inBlob    map[object.Hash][]line
	// closing gives, for an operation that was folded, the commit that replaced it.
	closing map[oplog.ID]oplog.ID
	// gone holds the ids that git or Cabeção dropped from a branch.
	gone map[oplog.ID]bool
	// replayed holds the ids that `cabecao sync` replayed, and disguised those for which no date shows it.
	replayed, disguised map[oplog.ID]bool
	halfMade            map[object.Hash]bool
	left                map[object.Hash]bool
	// unmarked gives the sender of each commit whose leaving a power cut erased all record of.
	unmarked   map[object.Hash]*machine
	secrets    bool
	copies     int
	operations int
	// aged is how many commits were made only for time to go by.
	aged int
}

func newLedger(w *world) ledger {
	return ledger{w: w, slotsUsed: map[string]int{}, inBlob: map[object.Hash][]line{}, gone: map[oplog.ID]bool{},
		closing: map[oplog.ID]oplog.ID{}, replayed: map[oplog.ID]bool{}, disguised: map[oplog.ID]bool{}, halfMade: map[object.Hash]bool{}, left: map[object.Hash]bool{},
		unmarked: map[object.Hash]*machine{}}
}

func (l *ledger) newLine() line {
	l.lines = append(l.lines, fate{writers: []oplog.ID{""}})
	return line(len(l.lines) - 1)
}

func (l *ledger) linesIn(entry object.Entry) []line {
	lines, known := l.inBlob[entry.Hash]
	if !known {
		for _, part := range strings.Split(l.w.text(entry), " <")[1:] {
			number, _, _ := strings.Cut(part, ">")
			if n, err := strconv.Atoi(number); err == nil {
				lines = append(lines, line(n))
			}
		}
		l.inBlob[entry.Hash] = lines
	}
	return lines
}

// lost lists the lines that some file has in one tree and not in the other.
func (l *ledger) lost(from, to object.Hash) (lines []line) {
	for _, change := range l.w.git.Graph.Diff(from, to) {
		for _, n := range l.linesIn(change.From) {
			if !slices.Contains(l.linesIn(change.To), n) {
				lines = append(lines, n)
			}
		}
	}
	return lines
}

// saved records that someone replaced one version of a file by another.
func (l *ledger) saved(c *clone, old, next object.Entry) {
	for _, n := range l.linesIn(old) {
		if !slices.Contains(l.linesIn(next), n) {
			l.lines[n].removers = append(l.lines[n].removers, "")
			l.lines[n].unsaved = !l.inHistory(c.head)[n]
		}
	}
}

// operated records that an operation has made its own whatever was saved in its file since the last commit.
func (l *ledger) operated(commit *oplog.Commit, name string) {
	before := l.w.flat(l.w.git.Graph.Before(commit))[name]
	from, to := l.linesIn(before), l.linesIn(l.w.flat(commit.Tree)[name])
	// Removing a line and appending one, in one commit, is writing over it.
	appendedOnlyIn := func(lines, other []line) bool {
		return slices.ContainsFunc(lines, func(n line) bool { return l.lines[n].appended && !slices.Contains(other, n) })
	}
	l.w.clashed = l.w.clashed || appendedOnlyIn(from, to) && appendedOnlyIn(to, from)
	for _, n := range slices.Concat(from, to) {
		ids := l.lines[n].writers
		if slices.Contains(from, n) {
			ids = l.lines[n].removers
		}
		if i := slices.Index(ids, ""); i >= 0 && slices.Contains(from, n) != slices.Contains(to, n) {
			ids[i] = commit.Op
		}
	}
}

func (l *ledger) inHistory(tips ...object.Hash) map[line]bool {
	found := map[line]bool{}
	for _, tip := range tips {
		for _, commit := range l.w.git.Graph.Range(tip) {
			for _, entry := range l.w.flat(commit.Tree) {
				for _, n := range l.linesIn(entry) {
					found[n] = true
				}
			}
		}
	}
	return found
}

// touched lists the writes that an undo bears on, through any number of undos that people made.
func (l *ledger) touched(commit *oplog.Commit) (writes []oplog.ID) {
	for _, id := range commit.Reverts {
		if i := slices.IndexFunc(l.wishes, func(w wish) bool { return w.op == id }); i >= 0 {
			writes = append(writes, l.wishes[i].touched...)
		} else {
			writes = append(writes, id)
		}
	}
	return writes
}

func (l *ledger) find(head object.Hash, id oplog.ID) *oplog.Commit {
	for commit := range l.w.git.Graph.Log(head) {
		if commit.Op == id {
			return commit
		}
	}
	return nil
}

// undid records an undo, a redo or a restore.
func (l *ledger) undid(commit *oplog.Commit, anyway bool) {
	git := l.w.git
	made := wish{op: commit.Op, hash: commit.Hash, knew: map[oplog.ID]bool{}, undone: map[oplog.ID]bool{}, touched: l.touched(commit)}
	for _, earlier := range git.Graph.Range(commit.Parents[0]) {
		made.knew[earlier.Op] = true
	}
	before, after := git.Graph.At(commit.Parents[0]), git.Graph.At(commit.Hash)
	for _, write := range made.touched {
		// Until the node has corrected the list, it may also flip a write that what is undone here had left as it was.
		meant := slices.Contains(commit.Reverts, write) || slices.ContainsFunc(l.wishes, func(w wish) bool {
			_, changed := w.undone[write]
			return changed && slices.Contains(commit.Reverts, w.op)
		})
		if meant && after.Undone(write) != before.Undone(write) {
			made.undone[write] = after.Undone(write)
		}
	}
	made.chained = slices.ContainsFunc(commit.Reverts, func(id oplog.ID) bool { return before.Undo(id) != nil })
	made.restores = commit.Restores != "" || slices.ContainsFunc(l.wishes, func(w wish) bool {
		return w.restores && slices.Contains(commit.Reverts, w.op)
	})
	l.wishes = append(l.wishes, made)
	// The person agreed to lose what clashes with an undo made anyway, and what was typed since a restore's point.
	var given []line
	if anyway {
		given = l.givenUp(commit)
	}
	if made.restores {
		kept := l.lost(commit.Tree, object.Hash{})
		for n := range l.inHistory(commit.Hash) {
			if slices.Contains(l.lines[n].writers, "") && !slices.Contains(kept, n) {
				given = append(given, n)
			}
		}
	}
	for _, n := range given {
		l.lines[n].removers = append(l.lines[n].removers, "")
	}
}

// givenUp lists the lines that an undo made anyway takes out, and those that they had been written over. A note that
// goes takes along the lines that had been removed from it.
func (l *ledger) givenUp(undo *oplog.Commit) []line {
	g := l.w.git.Graph
	given, kept := l.lost(g.Before(undo), undo.Tree), l.lost(undo.Tree, object.Hash{})
	for _, write := range slices.Backward(g.Range(undo.Parents[0])) {
		if !write.IsOperation() || write.IsUndo() || slices.Contains(undo.Reverts, write.Op) {
			continue
		}
		wrote := slices.ContainsFunc(l.lost(write.Tree, g.Before(write)), func(n line) bool { return slices.Contains(given, n) })
		if wrote || slices.ContainsFunc(g.Changes(write), func(c object.Change) bool {
			return l.w.flat(g.Before(undo))[c.Path].Exists() && !l.w.flat(undo.Tree)[c.Path].Exists()
		}) {
			given = append(given, slices.DeleteFunc(l.lost(g.Before(write), write.Tree), func(n line) bool { return slices.Contains(kept, n) })...)
		}
	}
	return given
}

// folded records that one commit replaced a session's, which drops the lines that the session wrote over.
func (l *ledger) folded(closing *oplog.Commit, session []*oplog.Commit) {
	for _, commit := range session {
		for _, n := range l.lost(commit.Tree, closing.Tree) {
			l.lines[n].unsaved = true
		}
		l.closing[commit.Op] = closing.Op
	}
}

// dropped records the commits that `cabecao sync` found empty.
func (l *ledger) dropped(commits []*oplog.Commit) {
	for _, commit := range commits {
		l.gone[commit.Op] = true
	}
}

// recorded keeps those of a line's writers or removers whose part in it the history under head has. Two who do the
// same, as a removal and an undo, may leave one trace: `cabecao sync` replays a commit without what the remote has already, and a file that
// was saved just as it arrives is no edit.
func (l *ledger) recorded(head object.Hash, n line, ids []oplog.ID) (kept []oplog.ID) {
	f := l.lines[n]
	if len(f.writers) < 2 && len(f.removers) < 2 && !slices.ContainsFunc(f.removers, func(op oplog.ID) bool { return l.replayed[op] && slices.Contains(ids, op) }) {
		return ids
	}
	for commit := range l.w.git.Graph.Log(head) {
		if !commit.IsWrite() || !slices.Contains(l.lost(commit.Tree, l.w.git.Graph.Before(commit)), n) &&
			!slices.Contains(l.lost(l.w.git.Graph.Before(commit), commit.Tree), n) {
			continue
		}
		for _, id := range ids {
			if commit.IsEdit() && id == "" || commit.IsOperation() && (commit.Op == id || commit.Op == l.closing[id]) {
				kept = append(kept, id)
			}
		}
	}
	return kept
}

// excuse records that a power cut or a permitted reset took the branch from one commit to another.
func (l *ledger) excuse(from, to object.Hash) {
	git := l.w.git
	for _, commit := range git.Graph.Range(from, to) {
		l.gone[commit.Op] = true
		l.excuseChange(git.Graph.Before(commit), commit.Tree)
	}
}

func (l *ledger) excuseChange(a, b object.Hash) {
	for _, n := range append(l.lost(a, b), l.lost(b, a)...) {
		l.lines[n].excused = true
	}
}

// excuseHalfMade records that another program commits files which a killed node had already replaced, and
// so makes the incoming change its own.
func (l *ledger) excuseHalfMade(c *clone, paths []string) {
	changes := c.halfMade()
	l.w.clashed = l.w.clashed || len(changes) > 0 || c.plan != nil && c.head != c.plan.To
	for _, change := range changes {
		from, to := l.linesIn(change.From), l.linesIn(change.To)
		for _, n := range slices.Concat(from, to) {
			if slices.Contains(from, n) != slices.Contains(to, n) && slices.Contains(paths, change.Path) {
				l.lines[n].excused = true
			}
		}
	}
}

// excuseRename records that someone renames a file which a killed node had yet to replace. The node finishes
// the job at the old path, and the renamed file is the person's own.
func (l *ledger) excuseRename(c *clone, name string) {
	if len(c.madeWithSpares()) > 0 { // or one that it had replaced with no plan yet
		l.excuseHalfMade(c, []string{name})
	}
	if c.plan != nil && !c.plan.swapped[name] {
		from, to := l.w.flat(c.plan.Files)[name], l.w.flat(l.w.git.Graph.Get(c.plan.To).Tree)[name]
		for _, n := range l.linesIn(from) {
			l.lines[n].excused = l.lines[n].excused || !slices.Contains(l.linesIn(to), n)
		}
	}
}

// excuseCopy records that an operation adds a note which was renamed by hand, and leaves the old one in the
// branch. It has then written the earlier lines itself, and no undo of theirs reaches them.
func (l *ledger) excuseCopy(c *clone, name string, written line) {
	if !l.w.flat(c.tree())[name].Exists() {
		for _, n := range l.linesIn(c.files[name]) {
			l.lines[n].excused = l.lines[n].excused || n != written && l.inHistory(c.head)[n]
		}
	}
}

// wanted says what people's last words on a write were: those that no other wish knew of. An undo beats a
// redo that did not know of it.
func (l *ledger) wanted(write oplog.ID, head object.Hash, present map[oplog.ID]bool) (undone, decided bool) {
	wishes := slices.DeleteFunc(slices.Clone(l.wishes), func(w wish) bool {
		return !slices.Contains(w.touched, write) || l.gone[w.op] && !present[w.op]
	})
	decided = true
	undos := 0
	for _, w := range wishes {
		if w.undone[write] {
			undos++
		}
	}
	last := slices.DeleteFunc(slices.Clone(wishes), func(w wish) bool {
		return slices.ContainsFunc(wishes, func(later wish) bool { return later.knew[w.op] })
	})
	for _, w := range last {
		said, changed := w.undone[write]
		if said && len(last) > 1 && l.seemsKnown(w, last, head) {
			decided = false
		} else if said {
			return true, true
		}
		// A redo that is left only as a replay cannot show which of several undos it knew of.
		decided = decided && changed && (undos == 1 || l.left[w.hash])
	}
	return false, decided
}

// seemsKnown reports whether one of the redos is left only as a replay, on top of the merge that made the undo
// one with its double. Nothing then tells it from a redo that was made there.
func (l *ledger) seemsKnown(undo wish, redos []wish, head object.Hash) bool {
	return slices.ContainsFunc(redos, func(redo wish) bool {
		replay := l.find(head, redo.op)
		return redo.chained && !l.left[redo.hash] && replay != nil && l.w.git.Graph.At(replay.Parents...).Undone(undo.op)
	})
}

// untraceable reports whether the write was undone twice, and `cabecao sync` then replayed a redo of it so
// that nothing shows where it was made: the original never left, and the replay has the same dates.
func (l *ledger) untraceable(write oplog.ID) bool {
	undos, hidden := 0, false
	for _, w := range l.wishes {
		if w.undone[write] {
			undos++
		}
		hidden = hidden || w.chained && slices.Contains(w.touched, write) && l.disguised[w.op] && !l.left[w.hash]
	}
	return hidden && undos > 1
}
