package reconcile

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// conflictCopy is a version that lost its path, and the commit that wrote it.
type conflictCopy struct {
	merge.File
	writer *oplog.Commit
}

// Author is the commit under tip that gave the path what it has there.
func (r *Reconciler) Author(tip object.Hash, path string) *oplog.Commit {
	commit := r.Graph.Get(tip)
	entry := r.Graph.Entry(commit.Tree, path)
	for {
		i := slices.IndexFunc(commit.Parents, func(h object.Hash) bool { return r.Graph.Entry(r.Graph.Get(h).Tree, path) == entry })
		if i < 0 {
			return commit
		}
		commit = r.Graph.Get(commit.Parents[i])
	}
}

// addCopies puts the copies in the tree, and returns a body line for each that was not there. The settings of the
// editor and its plugins get none: nobody would resolve them, and what lost stays in the history.
func (r *Reconciler) addCopies(tree object.Hash, copies []conflictCopy) (object.Hash, []string) {
	edits := map[string]object.Entry{}
	var lines []string
	for _, c := range copies {
		if strings.Contains("/"+c.Path, "/.obsidian/") {
			continue
		}
		for n := 1; ; n++ {
			name := note.CopyPath(c.Path, c.writer.Writer(), c.writer.Author.When, n)
			there := cmp.Or(edits[name], r.Graph.Entry(tree, name))
			if !there.Exists() {
				edits[name], lines = c.Entry, append(lines, "- "+name)
			}
			if !there.Exists() || there.Hash == c.Hash {
				break
			}
		}
	}
	return r.Writer.Edit(tree, edits), lines
}

// copiesIn lists the note's conflict copies in a tree. They are given the note's path, by which they are read.
func (n *rebuilt) copiesIn(tree object.Hash) (copies []merge.File) {
	for _, name := range n.names {
		folder := object.Entry{Mode: object.Dir, Hash: tree}
		if path.Dir(name) != "." {
			folder = n.Graph.Entry(tree, path.Dir(name))
		}
		if folder.Mode != object.Dir {
			continue
		}
		for _, entry := range abort.Must(object.ReadTree(n.Graph.Store, folder.Hash)) {
			if original, _ := note.CopyOf(entry.Name); original == path.Base(name) {
				copies = append(copies, asFile(name, entry.Entry))
			}
		}
	}
	return copies
}

// lines gives the files' lines, sorted.
func (n *rebuilt) lines(files ...merge.File) (lines []string) {
	for _, file := range files {
		for line := range bytes.Lines(n.Graph.Comparable(n.tree, file.Path, file.Entry)) {
			lines = append(lines, string(line))
		}
	}
	slices.Sort(lines)
	return lines
}

// alone reports whether a version has words of a loss that the note will lack, in a line that none of the copies has.
func (n *rebuilt) alone(version merge.File, l loss, copies []merge.File) bool {
	has, left := n.words(version), n.words(n.result()...)
	missing := set(slices.DeleteFunc(slices.Clone(l.words), func(word string) bool { return has[word] <= left[word] }))
	if len(missing) == 0 {
		return false
	}
	kept := set(n.lines(slices.Concat(n.result(), copies)...))
	return slices.ContainsFunc(n.lines(version), func(line string) bool {
		return !kept[line] && slices.ContainsFunc(strings.Fields(line), func(word string) bool { return missing[word] })
	})
}

// matches reports whether a tree has the note already. Lines that were added at one place may be in either order.
func (n *rebuilt) matches(tree object.Hash) bool {
	return slices.EqualFunc(n.files(tree, n.names), n.result(), func(a, b merge.File) bool {
		return a == b || a.Path == b.Path && a.Mode == b.Mode && slices.Equal(n.lines(a), n.lines(b))
	})
}

// plainly reports whether an ordinary merge, which made the tree, gave the same note without a clash. Whatever the
// replay could not apply had then been given up before.
func (n *rebuilt) plainly(tree object.Hash, clashed map[string]bool) bool {
	return n.matches(tree) && !slices.ContainsFunc(n.names, func(name string) bool { return clashed[name] })
}

func (n *rebuilt) redone(l loss) bool {
	return slices.ContainsFunc(l.commits, func(c *oplog.Commit) bool { return n.inDoubt(n.undosOf(c)) })
}

// spareCopies lists the copies of old clashes whose losing side has been undone, and that hold nothing else.
func (n *rebuilt) spareCopies(tree object.Hash) (spare []string) {
	for _, clash := range n.clashes {
		then := n.Graph.At(clash.merge.Hash)
		undone := slices.ContainsFunc(clash.losers, func(c *oplog.Commit) bool { return n.undone(c) && !then.Undone(c.ID()) })
		version := merge.File{Path: n.names[0], Entry: clash.copy.Entry}
		if undone && n.file(tree, clash.copy.Path) == clash.copy &&
			!slices.ContainsFunc(n.losses, func(l loss) bool { return n.alone(version, l, nil) }) {
			spare = append(spare, clash.copy.Path)
		}
	}
	return spare
}

// put returns the tree with the rebuilt notes in it, and the files that had to give way to a folder.
func (r *Reconciler) put(tree object.Hash, notes []*rebuilt) (_ object.Hash, displaced []merge.File) {
	gone, files := map[string]object.Entry{}, map[string]object.Entry{}
	for _, n := range notes {
		for _, path := range n.spareCopies(tree) {
			gone[path] = object.Entry{}
		}
		if n.matches(tree) {
			continue
		}
		for _, file := range r.files(tree, n.names) {
			gone[file.Path] = object.Entry{}
		}
		for _, file := range n.result() {
			files[file.Path] = file.Entry
		}
	}
	tree = r.Writer.Edit(tree, gone)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if r.Graph.Entry(tree, name).Mode == object.Dir {
			displaced = append(displaced, asFile(name, files[name]))
			delete(files, name)
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if above := r.file(tree, dir); above.Exists() && !slices.Contains(displaced, above) {
				displaced = append(displaced, above)
			}
		}
	}
	return r.Writer.Edit(tree, files), displaced
}

// keep is put, with a conflict copy of each tip's version that has text which stands and is then in no file.
func (p *replay) keep(tree object.Hash, notes []*rebuilt, clashed map[string]bool) (object.Hash, []conflictCopy) {
	kept, displaced := p.put(tree, notes)
	var copies []conflictCopy
	for _, file := range displaced {
		copies = append(copies, conflictCopy{file, p.Graph.Get(p.tips[0])})
	}
	for _, n := range notes {
		if len(n.losses) == 0 {
			continue
		}
		there, plain := n.copiesIn(kept), n.plainly(tree, clashed)
		for _, tip := range slices.Backward(p.tips) {
			own := p.files(p.Graph.Get(tip).Tree, n.names)
			for i, version := range slices.Concat(own, n.copiesIn(p.Graph.Get(tip).Tree)) {
				// A copy that one tip removed, since its write was undone there, comes back if the other redid it.
				if slices.ContainsFunc(n.losses, func(l loss) bool {
					return (i < len(own) && !plain || i >= len(own) && n.redone(l)) && n.alone(version, l, there)
				}) {
					copies, there = append(copies, conflictCopy{version, p.Author(tip, version.Path)}), append(there, version)
				}
			}
		}
	}
	return kept, copies
}

func set[T comparable](items []T) map[T]bool {
	members := make(map[T]bool, len(items))
	for _, item := range items {
		members[item] = true
	}
	return members
}
