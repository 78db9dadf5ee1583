package history

import (
	"iter"
	"maps"
	"slices"
	"time"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/oplog"
)

// Selection is some of the commits, newest first, each with the paths that it was chosen for.
type Selection = iter.Seq2[object.Hash, []string]

// Versions is every commit that changed one note, with what the note is called there: two names, if it was renamed.
type Versions map[object.Hash][]string

// alias is a name that a note had before a rename or, if later is set, after it. The name that was asked
// for has no rename.
type alias struct {
	name   string
	rename object.Hash
	later  bool
}

// Versions follows a note under all of its names. What another machine wrote to the old name before it heard
// of a rename is included. The reader must be indexed.
func (r *Reader) Versions(name string) Versions {
	versions := Versions{}
	aliases := []alias{{name: name}}
	for i := 0; i < len(aliases); i++ {
		a := aliases[i]
		beyond := r.beyond(a)
		for place, commit := range r.index.commits {
			at := slices.IndexFunc(commit.changes, func(c change) bool { return c.path == a.name })
			if at < 0 || beyond[place] && commit.hash != a.rename {
				continue
			}
			if !slices.Contains(versions[commit.hash], a.name) {
				versions[commit.hash] = append(versions[commit.hash], a.name)
			}
			next, ok := r.renamed(commit, commit.changes[at])
			if ok && (a.rename.IsZero() || next.later == a.later) && !slices.Contains(aliases, next) {
				aliases = append(aliases, next)
			}
		}
	}
	return versions
}

// beyond marks the commits on the far side of the rename, where the name is some other note's.
func (r *Reader) beyond(a alias) []bool {
	switch {
	case a.rename.IsZero():
		return make([]bool, len(r.index.commits))
	case a.later:
		return r.index.ancestors(a.rename)
	}
	return r.index.descendants(a.rename)
}

// renamed returns the file's other name, if the change is one half of a rename.
func (r *Reader) renamed(in indexed, own change) (alias, bool) {
	otherHalf := func(c change) bool { return c.addsOrRemoves() && c.to.IsZero() != own.to.IsZero() }
	if !own.addsOrRemoves() || !slices.ContainsFunc(in.changes, otherHalf) {
		return alias{}, false
	}
	moves := r.moves(r.Graph.Get(in.hash))
	if to := moves[own.path]; to != "" {
		return alias{to, in.hash, true}, true
	}
	from := moves.Reversed()[own.path]
	return alias{from, in.hash, false}, from != ""
}

// Select puts a note's versions in order.
func (r *Reader) Select(versions Versions) Selection {
	return func(yield func(object.Hash, []string) bool) {
		for _, commit := range r.index.newestFirst() {
			if paths := versions[commit.hash]; paths != nil && !yield(commit.hash, paths) {
				return
			}
		}
	}
}

// Original is a note, or some text, as the brain's first commit has it. That commit is not a row.
type Original struct {
	Commit object.Hash `json:"commit"`
	Date   time.Time   `json:"date"`
	Paths  []string    `json:"paths"`
}

// Original returns the note's version in the first commit, or nil if it came later.
func (r *Reader) Original(versions Versions) *Original {
	first := r.index.commits[0].hash
	if versions[first] == nil {
		return nil
	}
	return &Original{first, r.Graph.Get(first).Author.When, versions[first]}
}

// VersionAt is the note as it was in a commit, with the path that it had there.
func (r *Reader) VersionAt(commit *oplog.Commit, name string) (string, patch.Version) {
	versions, under := r.Versions(name), r.index.ancestors(commit.Hash)
	names := versions[r.index.commits[0].hash]
	for h, paths := range r.Select(versions) {
		if under[r.index.place[h]] {
			names = paths
			break
		}
	}
	for _, then := range append(names, name) {
		if r.Graph.Entry(commit.Tree, then).Exists() {
			return then, r.read(commit.Tree, then, then)
		}
	}
	return name, patch.Version{}
}

// PastPaths lists every path that a commit has had. The reader must be indexed.
func (r *Reader) PastPaths() []string {
	paths := map[string]bool{}
	for _, commit := range r.index.commits {
		for _, c := range commit.changes {
			paths[c.path] = true
		}
	}
	return slices.Sorted(maps.Keys(paths))
}

// Deleted is a note that is gone. Point is the last commit that had it.
type Deleted struct {
	Path      string      `json:"path"`
	Point     object.Hash `json:"point"`
	DeletedBy Entry       `json:"deleted_by"`
}

// Deleted yields the notes that were deleted and are not back, the last deleted first. If only is not empty, it
// looks for just that file. The reader must be indexed.
func (r *Reader) Deleted(only string) iter.Seq[Deleted] {
	return func(yield func(Deleted) bool) {
		tree, seen := r.Graph.Get(r.Head).Tree, map[string]bool{}
		brain := r.brain()
		for _, commit := range r.index.newestFirst() {
			for _, c := range commit.changes {
				if !c.to.IsZero() || seen[c.path] || only != "" && c.path != only {
					continue
				}
				seen[c.path] = true
				_, isCopy := note.CopyOf(c.path)
				if only == "" && (isCopy || !note.IsMarkdown(c.path)) || brain.Generated(c.path) {
					continue
				}
				if _, moved := r.renamed(*commit, c); moved || r.Graph.Entry(tree, c.path).Exists() {
					continue
				}
				row, state, _ := r.row(commit.hash)
				if !yield(Deleted{c.path, commit.parents[0], r.entry([]listed{{row, state, []string{c.path}}})}) {
					return
				}
			}
		}
	}
}
