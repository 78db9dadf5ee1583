package replay

import (
	"cmp"
	"errors"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// Note is one file as the writes that stand give it.
type Note struct {
	*Replay
	// Names are all the paths that it has had in the span.
	Names []string

	held    map[string]*held
	clashes []*oldClash
	lostIn  map[object.Hash]*oldClash
	losses  []loss
	added   map[object.Hash]map[string]bool // by write, the lines that it added, once they are needed
	// unreadable means that a merge failed for want of the note's filter.
	unreadable bool
}

// held is a file in the making. A deleted one keeps its text, since an edit made elsewhere brings it back.
type held struct {
	merge.File
	made      []change
	deletedBy *oplog.Commit
}

// rebuild replays one note. The commits that are given apart are applied one by one.
func (p *Replay) rebuild(names []string, apart []*oplog.Commit) *Note {
	n := &Note{Replay: p, Names: names, held: map[string]*held{}, lostIn: map[object.Hash]*oldClash{},
		added: map[object.Hash]map[string]bool{}}
	changes, more := n.changesToMake(apart)
	if len(more) > 0 {
		return p.rebuild(slices.Sorted(slices.Values(slices.Concat(names, more))), apart)
	}
	if !p.span.Floor.IsZero() {
		for _, file := range p.files(p.Graph.Get(p.span.Floor).Tree, names) {
			n.held[file.Path] = &held{File: file}
		}
	}
	if apart == nil {
		changes = n.joined(changes)
	}
	for _, c := range changes {
		n.apply(n.withoutLost(c))
	}
	return n
}

// Concerns reports whether any of the commits changes the note, or bears on a write that does.
func (n *Note) Concerns(commits []*oplog.Commit) bool {
	tied := map[object.Hash]bool{}
	for _, name := range n.Names {
		for _, commit := range slices.Concat(n.ties[name]...) {
			tied[commit.Hash] = true
		}
	}
	return slices.ContainsFunc(commits, func(c *oplog.Commit) bool { return tied[c.Hash] || n.touches(c, n.Names) })
}

// apply makes a change in the note. Where it clashes, the note stays as it is: so an undo wins over a later
// change to the text that it takes out, and the first tip wins over the second.
func (n *Note) apply(c change) {
	switch h := n.find(c); {
	case c.from == c.to:
		if c.to.Exists() && h != nil && h.deletedBy == nil {
			h.File = n.merged(c, h)
		}
	case h == nil && !c.from.Exists():
		n.held[c.to.Path] = &held{File: c.to, made: []change{c}}
	case h == nil || h.deletedBy != nil && n.Graph.Contains(c.last().Hash, h.deletedBy.Hash):
		if c.to.Exists() && c.to.Entry != c.from.Entry {
			n.lose(c, merge.File{}, merge.File{})
		}
	case c.to.Exists():
		merged := n.merged(c, h)
		if there := n.held[merged.Path]; there != nil && there != h && there.deletedBy == nil {
			merged.Path = h.Path
		}
		delete(n.held, h.Path)
		n.held[merged.Path] = &held{File: merged, made: append(h.made, c)}
	case h.Entry == c.from.Entry || n.sawAll(c.last(), h) && !n.undoneApart(c.last()) && !n.regained(c, h):
		h.deletedBy = c.last()
	default: // an edit or an undo outlives a delete that did not know of it
		n.lose(c, h.File, h.File)
	}
}

// find gives the file that a change is to be made in: the one at its path, or one that has moved from there.
func (n *Note) find(c change) *held {
	h := n.held[cmp.Or(c.from.Path, c.to.Path)]
	switch {
	case h != nil && h.deletedBy == nil:
		return h
	case !c.from.Exists():
		return nil
	}
	for _, name := range n.Names {
		other := n.held[name]
		if other != nil && (h == nil || h.deletedBy != nil && other.deletedBy == nil) &&
			!n.File(n.Graph.Before(c.commits[0]), name).Exists() {
			h = other
		}
	}
	return h
}

// sawAll reports whether a commit was made with every write that the file has so far in its own files.
func (n *Note) sawAll(commit *oplog.Commit, h *held) bool {
	seen := n.Graph.At(commit.Hash)
	missed := func(made change) bool {
		w := made.last()
		return !seen.Has(w) && !slices.ContainsFunc(n.twins[w.Hash], seen.Has) ||
			w.IsWrite() && seen.Undone(w.ID()) && n.touches(w, n.Names)
	}
	return !slices.ContainsFunc(h.made, func(made change) bool { return missed(made) || slices.ContainsFunc(made.parts, missed) })
}

// undoneApart reports whether an undo changed the note on a machine that was apart from the commit's.
func (n *Note) undoneApart(commit *oplog.Commit) bool {
	return slices.ContainsFunc(n.order, func(c *oplog.Commit) bool {
		return n.takesBackHere(c) && !n.Graph.Contains(c.Hash, commit.Hash) && !n.Graph.Contains(commit.Hash, c.Hash)
	})
}

// merged makes a change in a file that is there. Commits that were made on top of all that it has are applied one by
// one: a line that someone removed and then typed again is theirs. Work done apart is taken as a whole, as in a
// merge. If one way clashes, the other may not.
func (n *Note) merged(c change, h *held) merge.File {
	if from := n.withoutDoubles(c, h); from != c.from {
		if merged, clean := n.mergeFile(from, h.File, c.to); clean {
			return merged
		}
	}
	// Lines that were added at one place may have been joined in another order than the change found them in.
	if h.File == c.from || n.sameLines(h.File, c.from) {
		return c.to
	}
	whole, clean := n.mergeFile(c.from, h.File, c.to)
	if len(c.commits) > 1 && h.Path != n.brain.JournalPath() && (!clean || n.sawAll(c.commits[0], h)) {
		if stepwise, ok := n.stepwise(c, h.File); ok {
			return stepwise
		}
	}
	if clean && !n.keepsRemoved(c, whole) {
		return whole
	}
	if carried, ok := n.carried(c, h); ok {
		return carried
	}
	if !clean {
		n.lose(c, h.File, whole)
	}
	return whole
}

func (n *Note) stepwise(c change, file merge.File) (_ merge.File, clean bool) {
	versions, clean := n.versions(c)
	clean = clean && len(c.parts) > 0
	for i := 1; clean && i < len(versions); i++ {
		if versions[i-1].Exists() && versions[i].Exists() {
			file, clean = n.mergeFile(versions[i-1], file, versions[i])
		} else { // it was deleted, or made anew
			file = versions[i]
		}
	}
	return file, clean && file.Exists()
}

func (n *Note) mergeFile(base, ours, theirs merge.File) (merge.File, bool) {
	clash := merge.Clash{Base: base, Ours: ours, Theirs: theirs}
	merged, clean, err := merge.Files(n.Graph.Contents, n.tree, n.mergeText, clash)
	abort.If(err)
	if !clean && abort.Must(n.Graph.Contents.Filter(n.tree, ours.Path)) != merge.LFS && ours.Mode.IsFile() {
		_, err = n.Graph.Contents.Read(n.tree, ours.Path, ours.Hash)
		n.unreadable = n.unreadable || errors.Is(err, object.ErrFilter)
	}
	return merged, clean
}

// result is the note's files: nearly always one, or none.
func (n *Note) result() (files []merge.File) {
	for _, name := range n.Names {
		if h := n.held[name]; h != nil && h.deletedBy == nil {
			files = append(files, h.File)
		}
	}
	return files
}
