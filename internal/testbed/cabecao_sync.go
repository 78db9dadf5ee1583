//go:build unix

package testbed

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// CabecaoSync is `cabecao sync`, run until it pushes: it commits edits, replays this machine's commits on the
// remote's tip under new hashes (or merges, if they include a merge or a clash), and pushes. It takes its own way
// to the remote, so a test can keep the node from getting there first. It does not scan for secrets.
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
			next := m.integrate(ours, m.Git("rev-parse", upstream))
			if !m.moveBranch(ours, next) || m.TryGit("push", "-q", m.World.Remote.Root, next+":refs/heads/"+Branch).Code != 0 {
				return false
			}
			m.TryGit("update-ref", upstream, next)
			return true
		})
	})
}

var neverCommitted = regexp.MustCompile(`(^|/)\.cabecao(/|-\d+-[0-9a-f]+\.tmp$)`)

func (m *Machine) commitEdits() {
	m.t.Helper()
	var paths, lines []string
	for _, entry := range nulSeparated(m.Git("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")) {
		if name := entry[3:]; !neverCommitted.MatchString(name) {
			paths, lines = append(paths, name), append(lines, "- "+name)
		}
	}
	if len(paths) > 0 {
		first := fmt.Sprintf("edit: %d notas alteradas fora do Cabeção", len(paths))
		m.record(Message{Client: "manual", Body: append([]string{first}, lines...)}, paths...)
	}
}

// moveBranch changes the files, with the sync's journal in place meanwhile.
func (m *Machine) moveBranch(from, to string) (moved bool) {
	m.t.Helper()
	const journal = ".cabecao/sync/journal.json"
	m.Locked(func() {
		if m.Head() != from {
			return
		}
		m.Save(journal, "{}\n")
		moved = m.TryGit("reset", "-q", "--keep", to).Code == 0
		m.World.must(os.Remove(m.Path(journal)))
	})
	return moved
}

// integrate builds the next tip in a scratch work tree that has the brain's objects, and none of its refs or hooks.
func (m *Machine) integrate(ours, theirs string) string {
	m.t.Helper()
	scratch := *m
	scratch.Root = filepath.Join(m.Home, "scratch")
	defer os.RemoveAll(scratch.Root)
	m.Git("init", "-q", "--template=", scratch.Root)
	scratch.Env = append(slices.Clone(m.Env), "GIT_OBJECT_DIRECTORY="+m.Path(".git/objects"))
	if m.Contains(ours, theirs) {
		theirs = ours
	}
	scratch.Git("checkout", "-q", "--detach", theirs)
	if !m.Contains(theirs, ours) && !scratch.replay(ours, theirs) {
		scratch.merge(ours)
	}
	switch {
	case !scratch.mendCatalog():
	case scratch.Head() == theirs:
		scratch.record(Message{Client: "cli", Body: []string{"sync: " + Catalog + " regenerado"}})
	default:
		scratch.Git("commit", "-q", "--all", "--amend", "--no-edit", "--allow-empty")
	}
	return scratch.Head()
}

// replay reports whether our commits could be made again on theirs, where the work tree is.
func (m *Machine) replay(ours, theirs string) bool {
	m.t.Helper()
	if m.Git("rev-list", "--merges", theirs+".."+ours) != "" {
		return false
	}
	for commit := range strings.FieldsSeq(m.Git("rev-list", "--reverse", theirs+".."+ours)) {
		if m.TryGit("-c", m.unionOption(), "cherry-pick", "--no-commit", commit).Code != 0 {
			m.Git("reset", "-q", "--hard", theirs)
			return false
		}
		if m.Dirty() != "" {
			m.Git("commit", "-q", "-C", commit)
		}
	}
	return true
}

// merge joins our side to the remote's, where the work tree is. In a clash the remote's version keeps the path and
// ours becomes a copy; against a deletion, the edit stays.
func (m *Machine) merge(ours string) {
	m.t.Helper()
	line := "sync: outra máquina"
	m.TryGit("-c", m.unionOption(), "merge", "-q", "--no-ff", "--no-commit", ours)
	m.Git("rev-parse", "--verify", "MERGE_HEAD") // A clash is the only failure that leaves this.
	for _, name := range nulSeparated(m.Git("diff", "-z", "--name-only", "--diff-filter=U")) {
		line = "conflict: versões preservadas"
		// To git, "theirs" is the side that is being merged in.
		if m.TryGit("--literal-pathspecs", "checkout", "--theirs", "--", name).Code != 0 {
			continue
		}
		local := m.Read(name)
		if m.TryGit("--literal-pathspecs", "checkout", "--ours", "--", name).Code == 0 {
			mark := ".conflict-" + m.Name + time.Now().Format("-20060102-150405")
			m.Save(strings.TrimSuffix(name, path.Ext(name))+mark+path.Ext(name), local)
		}
	}
	m.Git("add", "--all")
	m.GitInput(Message{Op: NewID(), Machine: m.Name, Client: "cli", Body: []string{line}}.String(), "commit", "-q", "-F", "-")
}
