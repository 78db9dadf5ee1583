//go:build unix

package testbed

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/lock"
)

// Locked runs f under worktree.lock, as Cabeção does every change. F may call it again.
func (m *Machine) Locked(f func()) {
	m.t.Helper()
	if m.locked {
		f()
		return
	}
	m.locked = true
	defer func() { m.locked = false }()
	m.holding("worktree", f)
}

func (m *Machine) holding(name string, f func()) {
	m.t.Helper()
	for end := time.Now().Add(m.World.Patience); ; time.Sleep(2 * time.Millisecond) {
		held, err := lock.Try(m.Path(".cabecao/locks/" + name + ".lock"))
		if errors.Is(err, lock.ErrBusy) && time.Now().Before(end) {
			continue
		}
		m.World.must(err)
		defer func() { _ = held.Release() }()
		f()
		return
	}
}

// Commit commits these paths, or all that changed, with plain git, and returns the commit.
func (m *Machine) Commit(message string, paths ...string) (head string) {
	m.t.Helper()
	m.Locked(func() {
		m.Git(append([]string{"add", "--all", "--"}, paths...)...)
		m.Git("commit", "-q", "-m", message)
		head = m.Head()
	})
	return head
}

// Write adds or updates a note as Cabeção does for an agent, and returns the operation's id.
func (m *Machine) Write(name, text string) string {
	m.t.Helper()
	return m.WriteAs(AgentClient, "", name, text)
}

// WriteAs is Write for a client ("cli" is the person), in a session if one is given.
func (m *Machine) WriteAs(client, session, name, text string) (op string) {
	m.t.Helper()
	m.Locked(func() {
		line := "add "
		if m.Exists(name) {
			line = "update "
		}
		line += cmp.Or(typeOf(text), "source") + ": " + strings.TrimSuffix(path.Base(name), ".md")
		m.replace(name, text)
		m.journal(line)
		op = m.record(Message{Client: client, Session: session, Body: []string{line}}, name, Journal)
	})
	return op
}

func (m *Machine) replace(name, text string) {
	m.t.Helper()
	temporary := path.Join(path.Dir(name), ".cabecao-1-0a1b.tmp")
	m.Save(temporary, text)
	m.World.must(os.Rename(m.Path(temporary), m.Path(name)))
}

func (m *Machine) journal(line string) {
	m.t.Helper()
	m.replace(Journal, m.Read(Journal)+"- "+time.Now().Format(time.DateOnly)+" · "+line+"\n")
}

// mendCatalog reports whether the catalog was off.
func (m *Machine) mendCatalog() bool {
	m.t.Helper()
	want := m.WantCatalog()
	if m.Read(Catalog) == want {
		return false
	}
	m.replace(Catalog, want)
	return true
}

// record commits these paths and the catalog.
func (m *Machine) record(message Message, paths ...string) (op string) {
	m.t.Helper()
	m.mendCatalog()
	message.Op, message.Machine = NewID(), m.Name
	m.Git(append([]string{"--literal-pathspecs", "add", "--all", "--", Catalog}, paths...)...)
	m.GitInput(message.String(), append([]string{"--literal-pathspecs", "commit", "-q", "--no-verify", "--only", "-F", "-", "--", Catalog}, paths...)...)
	return message.Op
}

// unionOption makes the catalog and the journal merge without a clash.
func (m *Machine) unionOption() string {
	m.t.Helper()
	file := filepath.Join(m.Home, "union")
	m.World.write(file, "/"+Catalog+" merge=union\n/"+Journal+" merge=union\n")
	return "core.attributesFile=" + file
}

// Undo undoes an operation or a whole session as Cabeção does for the person, and returns the undo's id.
func (m *Machine) Undo(id string) string {
	m.t.Helper()
	return m.UndoPausing(id, func() {})
}

// UndoPausing is Undo, and calls between when the branch has made the first of its two moves. The first is to a
// commit whose catalog is off, which must never be published.
func (m *Machine) UndoPausing(id string, between func()) string {
	m.t.Helper()
	message := Message{Op: NewID(), Machine: m.Name, Client: "cli"}
	m.Locked(func() {
		revert := []string{"-c", m.unionOption(), "revert", "--no-commit"}
		for _, c := range m.History() {
			if c.Op != id && c.Session != id || c.Undone {
				continue
			}
			revert = append(revert, c.Hash)
			if !slices.Contains(message.Reverts, c.Op) {
				message.Reverts = append(message.Reverts, c.Op)
			}
			for _, line := range c.Body {
				if before, title, _ := strings.Cut(line, ": "); strings.Count(before, " ") == 1 && before[0] != '-' {
					message.Body = append(message.Body, "revert "+strings.Fields(before)[1]+": "+title)
				} else {
					message.Body = append(message.Body, "revert: "+line)
				}
			}
		}
		if len(message.Reverts) == 0 {
			m.t.Fatalf("nothing of %s stands on %s", id, m.Name)
		}
		m.Git(revert...)
		m.replace(Catalog, m.Read(Catalog)+"- [[half made]]\n")
		m.Git("add", "--", Catalog)
		m.GitInput(message.String(), "commit", "-q", "--no-verify", "-F", "-")
		between()
		m.mendCatalog()
		m.Git("add", "--", Catalog)
		m.Git("update-ref", "HEAD", m.GitInput(message.String(), "commit-tree", "-p", "HEAD^", m.Git("write-tree")), m.Head())
	})
	return message.Op
}

// StartConsolidation returns the session for its writes, and its restore tag.
func (m *Machine) StartConsolidation() (session, tag string) {
	m.t.Helper()
	session = NewID()
	tag = "cabecao/restore/" + strings.Replace(time.Now().Format("2006-01-02-150405.000"), ".", "-", 1) + "-" + session
	m.Locked(func() { m.Git("tag", tag) })
	return session, tag
}

// FinishConsolidation returns the closing operation, and whether it replaced the session's commits.
func (m *Machine) FinishConsolidation(session, tag string) (op string, folded bool) {
	m.t.Helper()
	m.Locked(func() {
		message := Message{Op: NewID(), Session: session, Machine: m.Name, Client: AgentClient, Body: []string{"consolidate: arrumação"}}
		for _, name := range nulSeparated(m.Git("diff", "-z", "--name-only", tag, "HEAD", "--", ":!"+Catalog, ":!"+Journal)) {
			message.Body = append(message.Body, "- update: "+name)
		}
		since := strings.Fields(m.Git("rev-list", tag+"..HEAD"))
		own := strings.Fields(m.Git("rev-list", "--no-merges", "--grep=^Cabecao-Session: "+session, tag+"..HEAD", "^@{upstream}"))
		if folded = len(since) > 0 && slices.Equal(since, own); folded {
			m.Git("update-ref", "HEAD", m.GitInput(message.String(), "commit-tree", "-p", tag, "HEAD^{tree}"), since[0])
			op = message.Op
			return
		}
		m.journal(message.Body[0])
		op = m.record(message, Journal)
	})
	return op, folded
}

// CabecaoSync is `cabecao sync` where nothing clashes: it commits edits, replays this machine's commits on the
// remote's tip under new hashes (or merges, if they include a merge), and pushes. It takes its own way to the
// remote, so a test can keep the node from getting there first.
func (m *Machine) CabecaoSync() {
	m.t.Helper()
	m.holding("sync", func() {
		m.World.Until("cabecao sync pushes", func() bool {
			m.Locked(m.commitEdits)
			upstream := "refs/remotes/origin/" + Branch
			if m.TryGit("fetch", "-q", "--no-tags", m.World.Remote.Root, "+"+Branch+":"+upstream).Code != 0 {
				return false
			}
			ours := m.Head()
			next, moved := m.replay(ours, m.Git("rev-parse", upstream)), false
			m.Locked(func() { moved = m.Head() == ours && m.TryGit("reset", "-q", "--keep", next).Code == 0 })
			if !moved || m.TryGit("push", "-q", m.World.Remote.Root, next+":refs/heads/"+Branch).Code != 0 {
				return false
			}
			m.TryGit("update-ref", upstream, next)
			return true
		})
	})
}

func (m *Machine) commitEdits() {
	m.t.Helper()
	var paths []string
	body := []string{"edit: notas alteradas fora do Cabeção"}
	for _, entry := range nulSeparated(m.Git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")) {
		paths, body = append(paths, entry[3:]), append(body, "- "+entry[3:])
	}
	if len(paths) > 0 {
		m.record(Message{Client: "manual", Body: body}, paths...)
	}
}

// replay builds the next tip in a scratch work tree that has the brain's objects, and none of its refs or hooks.
func (m *Machine) replay(ours, theirs string) string {
	m.t.Helper()
	if m.Contains(ours, theirs) {
		return ours
	} else if m.Contains(theirs, ours) {
		return theirs
	}
	scratch := *m
	scratch.Root = filepath.Join(m.Home, "scratch")
	defer os.RemoveAll(scratch.Root)
	m.Git("init", "-q", "--template=", scratch.Root)
	scratch.Env = append(slices.Clone(m.Env), "GIT_OBJECT_DIRECTORY="+m.Path(".git/objects"))
	scratch.Git("checkout", "-q", "--detach", theirs)
	if m.Git("rev-list", "--merges", theirs+".."+ours) != "" {
		message := Message{Op: NewID(), Machine: m.Name, Client: "cli", Body: []string{"sync: outra máquina"}}
		scratch.Git("-c", m.unionOption(), "merge", "-q", "--no-ff", "-m", message.String(), ours)
	} else {
		for commit := range strings.FieldsSeq(m.Git("rev-list", "--reverse", theirs+".."+ours)) {
			if scratch.Git("-c", m.unionOption(), "cherry-pick", "--no-commit", commit); scratch.Dirty() != "" {
				scratch.Git("commit", "-q", "-C", commit)
			}
		}
	}
	if scratch.Head() != theirs && scratch.mendCatalog() {
		scratch.Git("commit", "-q", "--all", "--amend", "--no-edit", "--allow-empty")
	}
	return scratch.Head()
}
