package engine

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
)

// edits is what is known of changes made outside Cabeção.
type edits struct {
	// scanAt is when to look for them, and since when the oldest may have been made.
	scanAt, since time.Time
	// touched holds the paths that may have changed; all means that any may have.
	touched map[string]bool
	all     bool

	waiting  bool // some were seen, and are not yet quiet
	unmerged bool
	held     screening
}

const (
	// longestTyping is how many quiet periods an edit waits for the typing to stop.
	longestTyping = 12
	mostTouched   = 100
	firstSweep    = 300 * time.Millisecond
)

// Touched takes the news that those files may have changed.
func (e *Engine) Touched(paths ...string) {
	d, now := &e.edits, e.World.Now()
	if d.all = d.all || len(d.touched)+len(paths) > mostTouched; !d.all {
		if d.touched == nil {
			d.touched = map[string]bool{}
		}
		for _, name := range paths {
			d.touched[name] = true
		}
	}
	wait := e.EditQuiet
	if e.has(editProblems...) || d.unmerged { // the cause may be gone
		wait, d.all = min(wait, time.Second), true
	}
	d.since, d.scanAt = earliest(d.since, now), earliest(d.scanAt, now.Add(wait))
	e.retryStuck(now.Add(min(wait, time.Second)))
}

// TouchedAll takes the news that any file may have changed.
func (e *Engine) TouchedAll() {
	e.edits.all = true
	e.Touched()
}

func (e *Engine) retryStuck(at time.Time) {
	sources := []*source{&e.remote.source}
	for _, p := range e.peers {
		sources = append(sources, &p.source)
	}
	for _, s := range sources {
		if !s.retry.at.IsZero() {
			s.retry.at = earliest(s.retry.at, at)
		}
	}
}

// scanEdits commits the edits if they have been quiet for long enough, and otherwise says when they will be.
func (e *Engine) scanEdits() error {
	d, now := &e.edits, e.World.Now()
	tree := e.graph.Get(e.sight.Head).Tree
	// Most changes to files are Cabeção's or the node's own, and are committed already.
	if !d.all && e.Clone.Unchanged(tree, slices.Sorted(maps.Keys(d.touched))) {
		d.scanAt, d.since, d.touched = time.Time{}, time.Time{}, nil
		return nil
	}
	head := e.sight.Head
	list, err := e.listEdits(tree)
	if err != nil || d.unmerged {
		return err
	}
	var due time.Time
	for _, edit := range list {
		if !edit.Modified.After(now.Add(time.Second)) { // a date in the future says nothing
			due = latest(due, edit.Modified.Add(e.EditQuiet))
		}
	}
	if limit := earliest(d.since, now).Add(longestTyping * e.EditQuiet); due.After(now) && limit.After(now) {
		if d.scanAt, d.all, d.waiting = earliest(due, limit), true, true; e.has(editProblems...) {
			_, err = e.screenAll(tree, list, nil)
		}
		return err
	}
	return e.withLock(func() error {
		if e.sight.Head != head {
			return nil // the list is out of date, and the scan is still due
		}
		taken, err := e.gather(list, nil)
		if err != nil {
			return err
		}
		return e.commitGathered(taken)
	})
}

func (e *Engine) listEdits(tree object.Hash) ([]worktree.Edit, error) {
	list, err := e.Clone.Edits(tree)
	if e.edits.unmerged = errors.Is(err, worktree.ErrUnmerged); e.edits.unmerged {
		e.edits.scanAt = e.World.Now().Add(5 * time.Second) // `git add` ends it without touching a file
		return nil, nil
	}
	return list, err
}

// commitEdits commits the edits at once, with those that the allowed problems were holding.
func (e *Engine) commitEdits(allowed ...problem.Code) error {
	return e.withLock(func() error {
		taken, err := e.gatherNow(allowed)
		if err != nil {
			return err
		}
		return e.commitGathered(taken)
	})
}

// gathered is the edits that may be committed, as commits on the head that the branch is not on yet.
type gathered struct {
	commit object.Hash
	// files is the tree that the files hold, and paths those that it took from them.
	files object.Hash
	paths []string
}

// cannotTake lists the dirty paths that gathering did not account for.
func (g gathered) cannotTake(dirty []string) []string {
	return slices.DeleteFunc(slices.Clone(dirty), func(name string) bool { return slices.Contains(g.paths, name) })
}

func (e *Engine) gatherNow(allowed []problem.Code) (gathered, error) {
	list, err := e.listEdits(e.graph.Get(e.sight.Head).Tree)
	if err != nil {
		return gathered{}, err
	}
	return e.gather(list, allowed)
}

func (e *Engine) commitGathered(g gathered) error {
	if len(g.paths) > 0 {
		err := e.move(worktree.Move{From: e.sight.Head, To: g.commit, Files: g.files, Taken: g.paths, Missing: true, Reason: "edits"})
		if _, dirty := errors.AsType[*worktree.DirtyError](err); dirty { // the catalog is held, or is being saved just now
			err = e.move(worktree.Move{From: e.sight.Head, To: g.commit, Files: e.graph.Get(g.commit).Tree, Taken: g.paths, Reason: "edits"})
		}
		if err != nil {
			return err
		}
	}
	d := &e.edits
	if d.since, d.touched, d.all, d.waiting = (time.Time{}), nil, false, false; !d.unmerged {
		d.scanAt = time.Time{}
	}
	if e.has(problem.UnreadableFile) { // a disk that recovers tells nobody
		d.scanAt, d.all = e.World.Now().Add(5*time.Second), true
	}
	if len(d.held.growing) > 0 { // nor does a file that is closed
		d.scanAt, d.all, d.waiting = e.World.Now().Add(time.Second), true, true
	}
	return nil
}

// gather makes the commits for the edits that no problem holds.
func (e *Engine) gather(list []worktree.Edit, allowed []problem.Code) (gathered, error) {
	head := e.sight.Head
	tree := e.graph.Get(head).Tree
	cleared, err := e.screenAll(tree, list, allowed)
	g := gathered{commit: head, files: tree}
	if err != nil || len(cleared) == 0 {
		return g, err
	}
	files, staged := map[string]object.Entry{}, map[string]object.Entry{}
	for _, c := range cleared {
		files[c.Path], g.paths = c.entry, append(g.paths, c.Path)
		if c.Staged.Exists() && c.Staged.Hash != c.entry.Hash {
			staged[c.Path] = c.Staged
		}
	}
	g.files = e.writer.Edit(tree, files)
	// A staged version that the file no longer holds would be in no commit, so it gets one of its own.
	for _, next := range []object.Hash{e.writer.Edit(tree, staged), g.files} {
		catalog := e.writer.Config(next).IndexMd
		changes := slices.DeleteFunc(e.graph.Diff(e.graph.Get(g.commit).Tree, next), func(c object.Change) bool { return c.Path == catalog })
		if len(changes) > 0 {
			g.commit = e.writer.Commit(g.commit, next, editMessage(object.Paths(changes))).Hash
		}
	}
	return g, e.rescueCatalog(g, files)
}

// rescueCatalog keeps what someone typed into the catalog, which is about to be written over.
func (e *Engine) rescueCatalog(g gathered, files map[string]object.Entry) error {
	catalog := e.writer.Config(g.files).IndexMd
	if typed := files[catalog]; !typed.Exists() || typed == e.graph.Entry(e.graph.Get(g.commit).Tree, catalog) {
		return nil
	}
	kept := e.graph.Get(g.commit).Commit
	kept.Tree, kept.Parents, kept.Message = g.files, []object.Hash{g.commit}, "Edits to the generated catalog\n"
	_, err := e.Clone.Rescue(e.writer.Put(kept).Hash)
	return err
}

func editMessage(paths []string) oplog.Message {
	one, many := "nota alterada", "notas alteradas"
	if slices.ContainsFunc(paths, func(name string) bool { return !strings.EqualFold(path.Ext(name), ".md") }) {
		one, many = "arquivo alterado", "arquivos alterados"
	}
	if len(paths) == 1 {
		many = one
	}
	lines := []string{fmt.Sprintf("edit: %d %s fora do Cabeção", len(paths), many)}
	for _, name := range paths {
		lines = append(lines, "- "+name)
	}
	return oplog.Message{Changes: lines, Client: oplog.ClientManual}
}

// sweepFiles turns late saves into conflict copies, which are then committed like any edit.
func (e *Engine) sweepFiles() error {
	copies, watching, err := e.Clone.Sweep()
	if copies > 0 {
		e.edits.all, e.edits.since, e.edits.scanAt = true, time.Unix(0, 0), e.World.Now()
	}
	if watching {
		e.sweep.later(e.World.Now(), firstSweep, 10*time.Second)
	} else if err == nil {
		e.sweep = backoff{}
	}
	return err
}
