package replay

import (
	"bytes"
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

// This file puts rebuilt notes in a tree, and sees that text which stands and found no place in its note is in a
// conflict copy. Text is compared only to decide on a copy, never to take anything out.

// loss is a change that stands and could not be made, or not all of it, and the words that are missing for that.
type loss struct {
	change
	words []string
}

// lose records that a change, when it was tried, only took the file from one version to another.
func (n *Note) lose(c change, before, after merge.File) {
	brought, had, arrived, was := n.words(c.to), n.words(c.from), n.words(after), n.words(before)
	maps.DeleteFunc(brought, func(word string, count int) bool {
		return count-had[word] <= max(0, arrived[word]-was[word])
	})
	n.losses = append(n.losses, loss{c, slices.Collect(maps.Keys(brought))})
}

func (n *Note) text(file merge.File) string {
	return string(n.Graph.Comparable(n.tree, file.Path, file.Entry))
}

func (n *Note) words(files ...merge.File) map[string]int {
	counts := map[string]int{}
	for _, file := range files {
		for word := range strings.FieldsSeq(n.text(file)) {
			counts[word]++
		}
	}
	return counts
}

// bodyWords is words without the front matter, in which nearly every write changes a stamp.
func (n *Note) bodyWords(file merge.File) map[string]int {
	counts := n.words(file)
	for word := range bytes.FieldsSeq(note.FrontMatter(n.Graph.Comparable(n.tree, file.Path, file.Entry))) {
		counts[string(word)]--
	}
	return counts
}

// lines gives the files' lines, sorted.
func (n *Note) lines(files ...merge.File) (lines []string) {
	for _, file := range files {
		lines = slices.AppendSeq(lines, strings.Lines(n.text(file)))
	}
	slices.Sort(lines)
	return lines
}

// holdsAlone reports whether a version has words of a loss that the note lacks, in a line that no copy has.
func (n *Note) holdsAlone(version merge.File, l loss, copies []merge.File) bool {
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

// copiesIn lists the note's conflict copies in a tree. They are given the note's path, by which they are read.
func (n *Note) copiesIn(tree object.Hash) (copies []merge.File) {
	for _, name := range n.Names {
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

func (n *Note) redone(write *oplog.Commit) bool {
	return n.inDoubt(n.undosOf(write)) && !n.undone(write)
}

// resolves reports whether a commit is a write that stands and removes a conflict copy of the note.
func (n *Note) resolves(c *oplog.Commit) bool {
	if !c.IsWrite() || n.undone(c) {
		return false
	}
	for name, change := range n.changes(c) {
		if original, _ := note.CopyOf(name); !change.To.Exists() && slices.Contains(n.Names, original) {
			return true
		}
	}
	return false
}

// isIn reports whether a tree has the note already. Lines that were added at one place may be in either order.
func (n *Note) isIn(tree object.Hash) bool {
	return slices.EqualFunc(n.files(tree, n.Names), n.result(), n.sameLines)
}

func (n *Note) sameLines(a, b merge.File) bool {
	return a == b || a.Path == b.Path && a.Mode == b.Mode && slices.Equal(n.lines(a), n.lines(b))
}

// plainly reports whether the ordinary merge that made the tree gave the same note, without a clash. Whatever the
// replay could not apply had then been given up before.
func (n *Note) plainly(tree object.Hash, clashed map[string]bool) bool {
	return n.isIn(tree) && !slices.ContainsFunc(n.Names, func(name string) bool { return clashed[name] })
}

// put returns the tree with the notes in it, and copies of the files that had to give way to a folder.
func (p *Replay) put(tree object.Hash, notes []*Note) (_ object.Hash, displaced []Copy) {
	gone, files := map[string]object.Entry{}, map[string]object.Entry{}
	for _, n := range notes {
		for _, name := range n.spareCopies(tree) {
			gone[name] = object.Entry{}
		}
		if n.isIn(tree) {
			continue
		}
		for _, file := range p.files(tree, n.Names) {
			gone[file.Path] = object.Entry{}
		}
		for _, file := range n.result() {
			files[file.Path] = file.Entry
		}
	}
	tree = p.Writer.Edit(tree, gone)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if p.Graph.Entry(tree, name).Mode == object.Dir {
			displaced = append(displaced, Copy{asFile(name, files[name]), p.Graph.Get(p.tips[0])})
			delete(files, name)
		}
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if above := p.File(tree, dir); above.Exists() {
				displaced = append(displaced, Copy{above, p.Graph.Get(p.tips[0])})
			}
		}
	}
	return p.Writer.Edit(tree, files), displaced
}

// Keep returns the tree with the notes in it, and the tips' versions that must become conflict copies. The tree is
// what an ordinary merge of the tips gives, and clashed the paths in which that found a clash.
func (p *Replay) Keep(tree object.Hash, notes []*Note, clashed map[string]bool) (object.Hash, []Copy) {
	kept, copies := p.put(tree, notes)
	for _, n := range notes {
		if copies = append(copies, n.uncovered(tree, kept)...); len(n.losses) == 0 {
			continue
		}
		there := n.copiesIn(kept)
		keep := func(tip object.Hash, versions []merge.File, losses []loss) {
			for _, version := range versions {
				if slices.ContainsFunc(losses, func(l loss) bool { return n.holdsAlone(version, l, there) }) {
					copies, there = append(copies, Copy{version, p.Author(tip, version.Path)}), append(there, version)
				}
			}
		}
		// A copy that one tip removed with an undo comes back if it is needed here. One that someone resolved does so
		// only for a redo.
		resolved := slices.ContainsFunc(n.order, n.resolves)
		unresolved := slices.DeleteFunc(slices.Clone(n.losses), func(l loss) bool {
			return resolved && !slices.ContainsFunc(l.commits, n.redone)
		})
		for _, tip := range slices.Backward(p.tips) {
			if !n.plainly(tree, clashed) {
				keep(tip, p.files(p.Graph.Get(tip).Tree, n.Names), n.losses)
			}
			keep(tip, n.copiesIn(p.Graph.Get(tip).Tree), unresolved)
		}
		// Cabeção's redo gives back what its undo took, and not a copy that the node removed after it.
		for _, l := range slices.Backward(n.losses) {
			if i := slices.IndexFunc(l.commits, n.redone); i >= 0 && l.to.Exists() && n.holdsAlone(l.to, l, there) {
				copies, there = append(copies, Copy{l.to, l.commits[i]}), append(there, l.to)
			}
		}
	}
	return kept, copies
}
