package sim

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"syscall"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/node/engine"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

const (
	firstNotes = 2
	slots      = 12
	agent      = "claude-code"
	secretFile = "raw/key.txt"
	logHeading = "## Log\n"
)

var (
	secret = "ghp_" + strings.Repeat("k3J9x7Qm2Lw8", 3)
	person = undo.Caller{Client: oplog.ClientCLI, Yes: true}
)

// blankNote has lines to write on, with one between each two so that git merges writes to different
// ones; a paragraph with as many places to write in; and a list to append to.
func blankNote(title string, lines int) string {
	text := fmt.Sprintf("---\ntype: concept\n---\n%x\n", sha256.Sum256([]byte(title)))
	for n := range lines {
		text += fmt.Sprintf("%s.%d\n%s.%d:\n", title, n, title, n)
	}
	for n := range lines {
		text += fmt.Sprintf("On %s the part %d says:; ", title, n)
	}
	return text + "\n\n" + logHeading
}

func isNote(name string) bool {
	_, isCopy := note.CopyOf(name)
	return strings.HasPrefix(name, "wiki/") && !isCopy
}

func (m *machine) pickNote(n int) string {
	notes := slices.DeleteFunc(slices.Sorted(maps.Keys(m.clone.files)), func(name string) bool { return !isNote(name) })
	if len(notes) == 0 || n%5 == 4 {
		return ""
	}
	if !m.w.clashes {
		return fmt.Sprintf("wiki/n%d.md", n%firstNotes)
	}
	return notes[n%len(notes)]
}

// A way of changing a note returns the note that it saved, and the line that it wrote or removed.
type way func(m *machine, n int) (string, line)

// setLine writes over one line of a note, or makes a new note.
func (m *machine) setLine(n int) (string, line) { return m.typeIn(m.pickNote(n), n) }

func (m *machine) typeIn(name string, n int) (string, line) {
	return m.fill(name, n, "\n", func(slot int) int { return 5 + 2*slot })
}

// setWords writes over a few words of a note's paragraph.
func (m *machine) setWords(n int) (string, line) {
	return m.fill(m.pickNote(n), n, "says", func(slot int) int { return 1 + slot })
}

// fill saves a note with a line that was never written before, in one of the parts that sep cuts it into.
func (m *machine) fill(name string, n int, sep string, part func(slot int) int) (string, line) {
	w := m.w
	written, slot := w.ledger.newLine(), n/5%3
	if !w.clashes {
		slot = w.ledger.slotsUsed[name+sep]
		w.ledger.slotsUsed[name+sep]++
	}
	text := w.text(m.clone.files[name])
	if text == "" || slot >= slots {
		title := fmt.Sprint("new", written)
		name, text, slot = "wiki/"+title+".md", blankNote(title, 3), 0
	}
	parts := strings.Split(text, sep)
	label, rest, _ := strings.Cut(parts[part(slot)], ":")
	parts[part(slot)] = fmt.Sprintf("%s: <%d>", label, written)
	if _, after, more := strings.Cut(rest, ";"); more {
		parts[part(slot)] += ";" + after
	}
	return m.save(name, strings.Join(parts, sep)), written
}

func (m *machine) save(name, text string) string {
	entry := m.w.blob(text)
	m.w.ledger.saved(m.clone, m.clone.files[name], entry)
	m.w.logf("%s: %s is saved with %v", m.name, name, m.w.ledger.linesIn(entry))
	m.clone.put(name, entry)
	return name
}

// appendLine adds a line to the end of a note.
func (m *machine) appendLine(n int) (string, line) {
	name := m.pickNote(n)
	if !m.clone.files[name].Exists() {
		return m.setLine(n)
	}
	written := m.w.ledger.newLine()
	m.w.ledger.lines[written].appended = true
	return m.save(name, fmt.Sprintf("%s- item <%d>\n", m.w.text(m.clone.files[name]), written)), written
}

// sameLine appends a line that another machine has appended, and that this one has never had.
func (m *machine) sameLine(n int) (string, line) {
	l, name := &m.w.ledger, m.pickNote(n)
	had := l.inHistory(m.clone.head)
	for _, entry := range m.clone.files {
		for _, known := range l.linesIn(entry) {
			had[known] = true
		}
	}
	for _, other := range m.w.machines {
		for _, theirs := range l.linesIn(other.clone.files[name]) {
			if f := &l.lines[theirs]; f.appended && !had[theirs] && m.clone.files[name].Exists() {
				f.writers = append(f.writers, "")
				return m.save(name, fmt.Sprintf("%s- item <%d>\n", m.w.text(m.clone.files[name]), theirs)), theirs
			}
		}
	}
	return m.appendLine(n)
}

// removeLine takes out a line that was appended. If two machines did that to one line, and one then appended
// another, that would be a change to a line that the other deleted: a clash.
func (m *machine) removeLine(n int) (string, line) {
	l, name := &m.w.ledger, m.pickNote(n)
	appended := slices.DeleteFunc(slices.Clone(l.linesIn(m.clone.files[name])), func(n line) bool {
		return !l.lines[n].appended || !m.w.clashes && len(l.lines[n].removers) > 0
	})
	if len(appended) == 0 {
		return m.appendLine(n)
	}
	gone := appended[n/5%len(appended)]
	return m.save(name, strings.ReplaceAll(m.w.text(m.clone.files[name]), fmt.Sprintf("- item <%d>\n", gone), "")), gone
}

func (m *machine) write(n int, session string) { m.operate((*machine).setLine, n, session) }

// operate changes a note as an agent's operation.
func (m *machine) operate(how way, n int, session string) {
	name, written := how(m, n)
	m.w.ledger.excuseCopy(m.clone, name, written)
	title := fmt.Sprint("update concept: ", written, " by ", m.name, m.w.ledger.operations)
	m.w.ledger.operations++
	m.w.ledger.operated(m.commitFiles([]string{name}, oplog.Message{Changes: []string{title}, Client: agent, Session: session}), name)
}

// age buries all that has happened under more commits than any bounded search would read.
func (m *machine) age() {
	const commits, name = 520, "raw/clock.txt"
	if m.w.ledger.aged > 0 {
		return
	}
	m.w.ledger.aged = commits
	head, tree := m.clone.head, m.clone.tree()
	for i := range commits {
		m.clone.put(name, m.w.blob(fmt.Sprintln(i)))
		tree = m.w.git.Edit(tree, map[string]object.Entry{name: m.clone.files[name]})
		message := oplog.Message{Subject: "vault backup", Changes: []string{"edit: " + name}, Op: m.newID(), Client: oplog.ClientManual}
		head = m.w.git.Put(object.Commit{Tree: tree, Parents: []object.Hash{head},
			Author: m.signature(), Committer: m.signature(), Message: message.String()}).Hash
	}
	m.clone.setHead(head)
}

// ask gives the node a command. With none running, the program opens the brain just for that.
func (m *machine) ask(command func(*engine.Engine) error) {
	run := func(e *engine.Engine) {
		err := command(e)
		if err != nil {
			m.w.logf("%s: refused: %v", m.name, err)
		}
		expected := slices.ContainsFunc([]refusal.Code{refusal.Conflict, refusal.AlreadyUndone, refusal.NotFound, refusal.InvalidArgument},
			func(code refusal.Code) bool { return refusal.Is(err, code) })
		m.w.require(err == nil || expected || errors.Is(err, syscall.ENOSPC) || errors.Is(err, repo.ErrBusy) && m.w.faults,
			"never waits", "a command on %s fails: %v", m.name, err)
	}
	if m.engine != nil {
		m.call(run)
		return
	}
	m.fuse = 0
	run(m.open())
	m.clone.Discard()
}

func (m *machine) make(plan func(undo.Planner) (undo.Plan, error)) {
	m.ask(func(e *engine.Engine) error { _, err := e.Make(person, plan); return err })
}

func (m *machine) nodeUndo(choice undo.Choice) {
	m.make(func(p undo.Planner) (undo.Plan, error) {
		m.anyway = choice.Anyway
		return p.Undo(choice)
	})
}

// undoOne undoes, with either program, one of the newest standing operations that are undos, or that are not.
func (m *machine) undoOne(n int, redo bool) {
	rows := slices.DeleteFunc(m.w.list(m.clone.head), func(row listed) bool { return row.undone || row.IsUndo() != redo })
	if len(rows) == 0 {
		return
	}
	if op := rows[n/2%min(len(rows), 3)].Op; n%2 == 0 {
		m.cabecaoUndo(func(row listed) bool { return row.Op == op })
	} else {
		m.nodeUndo(undo.Choice{Op: string(op)})
	}
}

// undoAnyway undoes any standing operation, however old, whatever is in the way.
func (m *machine) undoAnyway(n int) {
	rows := slices.DeleteFunc(m.w.list(m.clone.head), func(row listed) bool { return row.undone })
	if len(rows) > 0 {
		m.nodeUndo(undo.Choice{Op: string(rows[n%len(rows)].Op), Anyway: m.w.clashes})
	}
}

func (m *machine) undoSession(n int) {
	rows := slices.DeleteFunc(m.w.list(m.clone.head), func(row listed) bool { return row.undone || row.Session == "" })
	if len(rows) == 0 {
		return
	}
	if session := rows[n/2%len(rows)].Session; n%2 == 0 {
		m.cabecaoUndo(func(row listed) bool { return row.Session == session && !row.undone })
	} else {
		m.nodeUndo(undo.Choice{Session: session})
	}
}

// consolidate starts a consolidation if none is open, and writes in it.
func (m *machine) consolidate(n int) {
	if m.session == nil {
		id := string(m.newID())
		m.session = &undo.Point{ID: id, Tag: undo.TagPrefix + id, Commit: m.clone.head}
		_ = m.clone.Tag(m.session.Tag, m.clone.head)
	}
	m.write(n, m.session.ID)
}

func (m *machine) finish(n int) {
	if m.session == nil {
		return
	}
	if id := m.session.ID; n%3 > 0 {
		m.cabecaoFinish()
	} else {
		m.ask(func(e *engine.Engine) error {
			_, _, _, err := e.FinishConsolidation(person, id, brief(oplog.ID(id)))
			return err
		})
	}
	m.session = nil
}

func (m *machine) restore(n int) {
	m.ask(func(e *engine.Engine) error {
		if err := e.Flush(); err != nil {
			return err
		}
		_, err := e.Make(person, func(p undo.Planner) (undo.Plan, error) {
			m.anyway = false
			points := p.Points(e.Tags())
			if len(points) == 0 {
				return undo.Plan{}, refusal.New(refusal.NotFound, "no restore point")
			}
			return p.Restore(points[n%len(points)]), nil
		})
		return err
	})
}

// reset is `git reset --keep` to the open consolidation's tag, if the guard lets it.
func (m *machine) reset() {
	if m.session == nil || m.syncing {
		return
	}
	m.ask(func(e *engine.Engine) error {
		if err := e.Look(); err != nil {
			return err
		}
		from := m.clone.head
		verdict, err := e.Judge(m.session.Commit)
		if verdict.Safe && m.clone.plan == nil && m.clone.checkout(m.session.Commit) {
			m.w.ledger.excuse(from, m.clone.head)
			m.clone.rescued, m.session = append(m.clone.rescued, from), nil
			m.clone.flushAll()
		}
		return err
	})
}

// gitCommit commits the edits with plain git.
func (m *machine) gitCommit() {
	if dirty := m.clone.dirty(); len(dirty) > 0 {
		m.clone.setHead(m.w.git.Put(object.Commit{Tree: m.staged(dirty), Parents: []object.Hash{m.clone.head},
			Author: m.signature(), Committer: m.signature(), Message: fmt.Sprintln("by hand on", m.name, len(m.w.ledger.lines))}).Hash)
	}
}

// rearrange deletes or renames a note, as people do in an editor.
func (m *machine) rearrange(n int) {
	name := m.pickNote(n)
	if name == "" || !m.w.clashes {
		return
	}
	entry := m.clone.files[name]
	if m.clone.put(name, object.Entry{}); n%2 == 0 {
		m.w.ledger.saved(m.clone, entry, object.Entry{})
	} else {
		m.w.ledger.excuseRename(m.clone, name)
		m.clone.put(fmt.Sprintf("%s-%s%d.md", strings.TrimSuffix(name, ".md"), m.name, n), entry)
	}
}

func (m *machine) pasteSecret(n int) {
	m.w.ledger.secrets = true
	if m.clone.put(secretFile, m.w.blob(secret+"\n")); n%2 == 0 {
		m.gitCommit()
	}
}

// dropSecret does what the problem's fix says.
func (m *machine) dropSecret() {
	if m.holdsSecret() {
		m.ask(func(e *engine.Engine) error { _, err := e.Answer(person, problem.Secret, false); return err })
		m.clone.put(secretFile, object.Entry{})
	}
}
