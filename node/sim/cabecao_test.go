package sim

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// This file acts out Cabeção. It knows nothing of twins, of other machines or of the node's marks.

const catalogFile = "index.md"

func (m *machine) signature() object.Signature {
	who, _ := m.clone.Identity()
	who.When = m.now()
	return who
}

func (m *machine) newID() oplog.ID {
	m.w.git.Now = m.now
	return m.w.git.NewID()
}

// commit makes one of Cabeção's commits, leaving the branch where it is.
func (m *machine) commit(tree object.Hash, message oplog.Message, parents ...object.Hash) *oplog.Commit {
	message.Subject, message.Op, message.Machine = "vault backup", m.newID(), m.name
	return m.w.git.Put(object.Commit{Tree: m.w.git.WithCatalog(tree), Parents: parents, Author: m.signature(), Committer: m.signature(), Message: message.String()})
}

// staged is the head's tree with those files as they are now.
func (m *machine) staged(paths []string) object.Hash {
	m.w.ledger.excuseHalfMade(m.clone, paths)
	edits := map[string]object.Entry{}
	for _, name := range paths {
		edits[name] = m.clone.files[name]
	}
	return m.w.git.Edit(m.clone.tree(), edits)
}

// commitFiles commits those files, with the catalog and, for an operation, a line in the journal.
func (m *machine) commitFiles(paths []string, message oplog.Message) *oplog.Commit {
	c, w := m.clone, m.w
	if message.Client != oplog.ClientManual {
		c.put(config.Journal, w.blob(w.text(c.files[config.Journal])+"- "+message.Changes[0]+"\n"))
		paths = append(slices.Clone(paths), config.Journal)
	}
	commit := m.commit(m.staged(paths), message, c.head)
	c.put(catalogFile, w.flat(commit.Tree)[catalogFile])
	c.setHead(commit.Hash)
	w.logf("%s:   Cabeção makes %v", m.name, w.show(commit.Hash))
	return commit
}

// listed is a commit with an id, as Cabeção lists it.
type listed struct {
	*oplog.Commit
	undone bool
}

// gitLog is git's default order: it shows the newest of the commits that it has come to, the first of them if several are.
func (w *world) gitLog(tip object.Hash) (commits []*oplog.Commit) {
	seen := map[object.Hash]bool{}
	for queue := []*oplog.Commit{w.git.Graph.Get(tip)}; len(queue) > 0; {
		commit := queue[0]
		commits, queue = append(commits, commit), queue[1:]
		for _, parent := range commit.Parents {
			if !seen[parent] {
				seen[parent], queue = true, append(queue, w.git.Graph.Get(parent))
			}
		}
		slices.SortStableFunc(queue, func(a, b *oplog.Commit) int { return cmp.Compare(b.Committer.When.Unix(), a.Committer.When.Unix()) })
	}
	return commits
}

// list applies the contract's rule.
func (w *world) list(tip object.Hash) (rows []listed) {
	undone := map[oplog.ID]bool{}
	for _, commit := range w.gitLog(tip) {
		row := listed{commit, undone[commit.Op]}
		for _, id := range commit.Reverts {
			undone[id] = undone[id] || !row.undone
		}
		if commit.IsOperation() {
			rows = append(rows, row)
		}
	}
	return rows
}

// gitMerge merges as git does with Cabeção's attributes.
func (w *world) gitMerge(base, ours, theirs object.Hash) *merge.Result {
	result, err := merge.Trees(w.store, w.git.Graph.Contents, base, ours, theirs, func(path string, base, ours, theirs []byte) ([]byte, bool, error) {
		if path == config.Journal {
			return merge.Union(base, ours, theirs), true, nil
		}
		merged, clean := merge.Lines(base, ours, theirs)
		return merged, clean, nil
	}, catalogFile)
	abort.If(err)
	return result
}

func (w *world) cherryPick(onto, from, to object.Hash) (tree object.Hash, clean bool) {
	result := w.gitMerge(from, onto, to)
	tree, _, err := result.Tree()
	abort.If(err)
	return tree, len(result.Clashes) == 0
}

// cabecaoUndo reverts every commit that is chosen. The branch moves twice if the catalog changes.
func (m *machine) cabecaoUndo(chosen func(listed) bool) {
	w, c := m.w, m.clone
	before, tree, message := c.head, c.tree(), oplog.Message{Client: oplog.ClientCLI}
	for _, row := range w.list(c.head) {
		if !chosen(row) {
			continue
		}
		var clean bool
		if tree, clean = w.cherryPick(tree, row.Tree, w.git.Graph.Before(row.Commit)); !clean || row.undone {
			return
		}
		if message.Changes = append(message.Changes, row.RevertLines()...); !slices.Contains(message.Reverts, row.Op) {
			message.Reverts = append(message.Reverts, row.Op)
		}
	}
	if tree == c.tree() {
		return
	}
	final := m.commit(tree, message, before)
	if !c.checkout(final.Hash) {
		return
	}
	w.logf("%s:   Cabeção makes %v", m.name, w.show(final.Hash))
	w.ledger.undid(final, false)
	if final.Tree != tree && !w.bare {
		raw := final.Commit
		raw.Tree = tree
		c.setHead(w.git.Put(raw).Hash)
		c.locked, w.ledger.halfMade[c.head] = true, true
		m.later(w.between(time.Millisecond, 300*time.Millisecond), func() {
			c.locked = false
			c.setHead(final.Hash)
		})
	}
}

// cabecaoFinish closes the consolidation, folding it unless the remote is known to have some of it.
func (m *machine) cabecaoFinish() {
	w, c, point := m.w, m.clone, *m.session
	since := w.git.Graph.Range(c.head, point.Commit)
	if len(since) == 0 || !w.git.Graph.Contains(c.head, point.Commit) {
		return
	}
	message := oplog.Message{Changes: []string{"consolidate: " + brief(oplog.ID(point.ID))}, Session: point.ID, Client: agent}
	if w.git.Graph.Contains(c.upstream, since[0].Hash) || slices.ContainsFunc(since, func(commit *oplog.Commit) bool {
		return !commit.IsOperation() || commit.Session != point.ID
	}) {
		m.commitFiles(nil, message)
		return
	}
	closing := m.commit(c.tree(), message, point.Commit)
	w.ledger.folded(closing, since)
	c.setHead(closing.Hash)
	w.logf("%s:   Cabeção makes %v", m.name, w.show(closing.Hash))
}

// cabecaoSync commits the edits, fetches, replays or merges, moves the branch and pushes. The node runs
// between those steps.
func (m *machine) cabecaoSync(tries int) {
	w, c := m.w, m.clone
	m.syncing = false
	if tries == 0 || c.locked || m.holdsSecret() {
		return
	}
	if dirty := c.dirty(); len(dirty) > 0 {
		m.commitFiles(dirty, oplog.Message{Changes: []string{"edit: fora do Cabeção"}, Client: oplog.ClientManual})
	}
	if m.noRemote {
		return
	}
	c.receive(w.remote)
	m.track(w.remote)
	tip, remote := c.head, w.remote
	target, dropped := m.integrate(tip, w.remote)
	m.syncing = true
	m.later(w.between(time.Millisecond, 100*time.Millisecond), func() {
		if c.locked || c.head != tip || !c.checkout(target) {
			m.cabecaoSync(tries - 1)
			return
		}
		for _, commit := range w.git.Graph.Range(target, tip, remote) {
			w.logf("%s:   Cabeção makes %v", m.name, w.show(commit.Hash))
		}
		w.ledger.dropped(dropped)
		c.flushAll()
		m.later(w.between(time.Millisecond, 100*time.Millisecond), func() {
			if m.noRemote || !w.git.Graph.Contains(target, w.remote) {
				m.cabecaoSync(tries - 1)
				return
			}
			w.pushed(m, target)
			m.track(target)
			m.syncing = false
		})
	})
}

// integrate returns the next tip, and the commits that became empty on the way.
func (m *machine) integrate(ours, theirs object.Hash) (tip object.Hash, dropped []*oplog.Commit) {
	git := m.w.git
	if git.Graph.Contains(ours, theirs) {
		return ours, nil
	}
	tip = theirs
	for _, commit := range git.Graph.Range(ours, theirs) {
		tree, clean := m.w.cherryPick(git.Graph.Get(tip).Tree, git.Graph.Before(commit), commit.Tree)
		if !clean || len(commit.Parents) > 1 {
			return m.cabecaoMerge(ours, theirs), nil
		}
		if tree == git.Graph.Get(tip).Tree {
			dropped = append(dropped, commit)
			continue
		}
		m.w.ledger.replayed[commit.Op] = true
		twin := commit.Commit
		twin.Tree, twin.Parents, twin.Committer = git.WithCatalog(tree), []object.Hash{tip}, m.signature()
		if tip = git.Put(twin).Hash; !git.Graph.Get(tip).Replayed() {
			m.w.ledger.disguised[commit.Op] = true
		}
	}
	return tip, dropped
}

// baseTree is the tree that git merges from: that of the common ancestor, or a merge of several.
func (w *world) baseTree(a, b []object.Hash) object.Hash {
	bases := w.git.Graph.Bases(a, b)
	tree := w.git.Graph.Get(bases[0]).Tree
	for i, next := range bases[1:] {
		result := w.gitMerge(w.baseTree(bases[:i+1], []object.Hash{next}), tree, w.git.Graph.Get(next).Tree)
		for _, clash := range result.Clashes { // git leaves conflict markers, which match neither side
			result.Keep(clash, merge.File{Path: clash.Path(), Entry: w.blob("<<<<<<<\n")})
		}
		tree, _, _ = result.Tree()
	}
	return tree
}

func (m *machine) cabecaoMerge(local, remote object.Hash) object.Hash {
	w, git := m.w, m.w.git
	result := w.gitMerge(w.baseTree([]object.Hash{remote}, []object.Hash{local}), git.Graph.Get(remote).Tree, git.Graph.Get(local).Tree)
	line, copies := "sync: outra máquina", map[string]object.Entry{}
	for _, clash := range result.Clashes {
		line, w.clashed = "conflict: preservado", true
		if !clash.Ours.Exists() {
			result.Keep(clash, clash.Theirs)
		} else if clash.Theirs.Exists() {
			var name string
			for name == "" || w.flat(git.Graph.Get(local).Tree)[name].Exists() || w.flat(git.Graph.Get(remote).Tree)[name].Exists() {
				w.ledger.copies++
				name = note.CopyPath(clash.Theirs.Path, m.name, m.now(), w.ledger.copies)
			}
			copies[name] = clash.Theirs.Entry
		}
	}
	tree, _, err := result.Tree()
	abort.If(err)
	return m.commit(git.Edit(tree, copies), oplog.Message{Changes: []string{line}, Client: oplog.ClientCLI}, remote, local).Hash
}

// holdsSecret is Cabeção's own scan, of the files and of what it would push.
func (m *machine) holdsSecret() bool {
	w := m.w
	return w.ledger.secrets && (slices.Contains(slices.Collect(maps.Keys(m.clone.files)), secretFile) ||
		slices.ContainsFunc(w.git.Graph.Range(m.clone.head, w.remote), func(c *oplog.Commit) bool { return w.flat(c.Tree)[secretFile].Exists() }))
}
