package history

import (
	"context"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
)

// alias is a name that a note had before a rename or, if later is set, after it. The name that was asked
// for has no rename.
type alias struct {
	name   string
	rename object.Hash
	later  bool
}

// Versions finds every commit that changed a note under any of its names, with those names.
// What another machine wrote to the old name before it heard of a rename is included.
func (r *Reader) Versions(ctx context.Context, name string) map[object.Hash][]string {
	commits := map[object.Hash][]string{}
	touching := map[string][]touch{}
	aliases := []alias{{name: name}}
	for i := 0; i < len(aliases); i++ {
		a := aliases[i]
		if _, asked := touching[a.name]; !asked {
			touching[a.name] = r.touches(ctx, a.name)
		}
		for _, t := range touching[a.name] {
			h := t.commit
			if r.beyond(a, h) {
				continue
			}
			if !slices.Contains(commits[h], a.name) {
				commits[h] = append(commits[h], a.name)
			}
			if !t.addsOrRemoves {
				continue
			}
			next, ok := r.renamed(h, a.name)
			if ok && (a.rename.IsZero() || next.later == a.later) && !slices.Contains(aliases, next) {
				aliases = append(aliases, next)
			}
		}
	}
	return commits
}

// beyond reports whether the commit is on the far side of the rename, where the name is some other note's.
func (r *Reader) beyond(a alias, commit object.Hash) bool {
	switch {
	case a.rename.IsZero() || commit == a.rename:
		return false
	case a.later:
		return r.Graph.Contains(a.rename, commit)
	}
	return r.Graph.Contains(commit, a.rename)
}

// touch is a commit that changed a path.
type touch struct {
	commit        object.Hash
	addsOrRemoves bool
}

// touches asks git for the commits that changed the path, on every side of every merge.
func (r *Reader) touches(ctx context.Context, name string) (found []touch) {
	out, err := r.git.With("GIT_FLUSH=0").Run(ctx, "log", "--no-follow", "--no-show-signature", "--no-color",
		"--no-renames", "--full-history", "--no-merges", "--min-parents=1", "--format=%H", "--name-status",
		r.Head.String(), "--", name)
	abort.If(err)
	for line := range strings.SplitSeq(out, "\n") {
		if len(found) > 0 && (strings.HasPrefix(line, "A\t") || strings.HasPrefix(line, "D\t")) {
			found[len(found)-1].addsOrRemoves = true
		} else if h, err := object.ParseHash(line); err == nil {
			found = append(found, touch{commit: h})
		}
	}
	return found
}

// renamed returns the note's other name, if the commit renamed it from or to this one.
func (r *Reader) renamed(h object.Hash, name string) (alias, bool) {
	commit := r.Graph.Get(h)
	from, to := r.Graph.Entry(r.Graph.Before(commit), name), r.Graph.Entry(commit.Tree, name)
	own := object.Change{Path: name, From: from, To: to}
	if own.From.Exists() == own.To.Exists() {
		return alias{}, false
	}
	// The note comes first, so that it is read however many files the commit moved.
	others := slices.DeleteFunc(r.Graph.Changes(commit), func(c object.Change) bool {
		return c.Path == name || c.From.Exists() && c.To.Exists()
	})
	if !slices.ContainsFunc(others, func(c object.Change) bool { return c.To.Exists() != own.To.Exists() }) {
		return alias{}, false
	}
	for _, file := range r.compare(commit, append([]object.Change{own}, others...)) {
		switch {
		case file.Status != patch.Renamed:
		case file.Path == name:
			return alias{file.From, h, false}, true
		case file.From == name:
			return alias{file.Path, h, true}, true
		}
	}
	return alias{}, false
}
