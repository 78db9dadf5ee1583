//go:build unix

package testbed

import (
	"cmp"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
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
		action := "add "
		if m.Exists(name) {
			action = "update "
		}
		title := cmp.Or(fieldOf(text, "title"), strings.TrimSuffix(path.Base(name), ".md"))
		line := strings.TrimSpace(action+fieldOf(text, "type")) + ": " + title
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

// Undo undoes an operation or a whole session as Cabeção does for the person, and returns the undo's id. It ends
// the test where Cabeção would refuse.
func (m *Machine) Undo(id string) string {
	m.t.Helper()
	return m.UndoPausing(id, func() {})
}

// UndoPausing is Undo, and calls between when the branch has made the first of its two moves. The first is to a
// commit whose catalog is off, which must never be published. An undo that changes nothing has no commit and no id.
func (m *Machine) UndoPausing(id string, between func()) (op string) {
	m.t.Helper()
	message := Message{Op: NewID(), Machine: m.Name, Client: "cli"}
	m.Locked(func() {
		revert := []string{"-c", m.unionOption(), "revert", "--no-commit"}
		for _, c := range m.undoTargets(id) {
			revert = append(revert, c.Hash)
			if !slices.Contains(message.Reverts, c.Op) {
				message.Reverts = append(message.Reverts, c.Op)
			}
			for _, line := range c.Body {
				if typed := typedChange.FindStringSubmatch(line); typed != nil {
					message.Body = append(message.Body, "revert"+typed[1])
				} else {
					message.Body = append(message.Body, "revert: "+line)
				}
			}
		}
		if staged := m.Git("diff", "--cached", "--name-only"); staged != "" {
			m.t.Fatalf("Cabeção would not undo on %s, with this staged: %s", m.Name, staged)
		}
		m.Git(revert...)
		if m.Git("diff", "--cached", "--name-only") == "" {
			m.Git("revert", "--quit")
			return
		}
		m.replace(Catalog, m.Read(Catalog)+"- [[half made]]\n")
		m.Git("add", "--", Catalog)
		m.GitInput(message.String(), "commit", "-q", "--no-verify", "-F", "-")
		between()
		m.mendCatalog()
		m.Git("add", "--", Catalog)
		m.Git("update-ref", "HEAD", m.GitInput(message.String(), "commit-tree", "-p", "HEAD^", m.Git("write-tree")), m.Head())
		op = message.Op
	})
	return op
}

var typedChange = regexp.MustCompile(`^[a-z]+( [a-z_]+: .*)$`)

// undoTargets lists, newest first, every commit that has that id, or that session's operations that stand.
func (m *Machine) undoTargets(id string) (targets []Commit) {
	m.t.Helper()
	for _, c := range m.History() {
		if c.Op == id && !c.IsOperation() {
			m.t.Fatalf("Cabeção would not undo %s on %s: %s is not an operation", id, m.Name, c.Hash)
		}
		if (c.Op == id || c.Session == id) && c.IsOperation() && !c.Undone {
			targets = append(targets, c)
		}
	}
	if len(targets) == 0 {
		m.t.Fatalf("nothing of %s stands on %s", id, m.Name)
	}
	return targets
}

// StartConsolidation returns the session for its writes, and its restore tag.
func (m *Machine) StartConsolidation() (session, tag string) {
	m.t.Helper()
	session = NewID()
	tag = "cabecao/restore/" + strings.Replace(time.Now().Format("2006-01-02-150405.000"), ".", "-", 1) + "-" + session
	m.Locked(func() { m.Git("tag", tag) })
	return session, tag
}

// FinishConsolidation returns the closing operation, and whether it replaced the session's commits. One that wrote
// nothing has no closing operation.
func (m *Machine) FinishConsolidation(session, tag string) (op string, folded bool) {
	m.t.Helper()
	m.Locked(func() {
		if !m.Contains("HEAD", tag) {
			m.t.Fatalf("Cabeção would not finish on %s: the branch has left %s", m.Name, tag)
		}
		own := slices.DeleteFunc(m.History(tag+"..HEAD"), func(c Commit) bool { return c.Session != session || !c.IsOperation() })
		if len(own) == 0 {
			return
		}
		message := Message{Op: NewID(), Session: session, Machine: m.Name, Client: AgentClient, Body: []string{"consolidate: arrumação"}}
		for _, name := range nulSeparated(m.Git("diff", "-z", "--name-only", tag, "HEAD", "--", ":!"+Catalog, ":!"+Journal)) {
			message.Body = append(message.Body, "- update: "+name)
		}
		since := strings.Fields(m.Git("rev-list", tag+"..HEAD"))
		folded = len(since) == len(own) && !m.Contains("@{upstream}", since[len(since)-1])
		if folded {
			m.Git("update-ref", "HEAD", m.GitInput(message.String(), "commit-tree", "-p", tag, "HEAD^{tree}"), since[0])
			op = message.Op
			return
		}
		m.journal(message.Body[0])
		op = m.record(message, Journal)
	})
	return op, folded
}
