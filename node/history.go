package node

import (
	"context"
	"path"
	"slices"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/patch"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
)

// alias is a name that a note had before a rename or, if later is set, after it. The name that was asked
// for has no rename.
type alias struct {
	name   string
	rename object.Hash
	later  bool
}

// follow finds a note, and every commit that changed it under any of its names, with those names.
// What another machine wrote to the old name before it heard of a rename is included.
func (p past) follow(ctx context.Context, given string) (name string, commits map[object.Hash][]string, err error) {
	if name, err = p.findNote(given); err != nil {
		return "", nil, err
	}
	commits = map[object.Hash][]string{}
	touching := map[string][]touch{}
	aliases := []alias{{name: name}}
	for i := 0; i < len(aliases); i++ {
		a := aliases[i]
		if _, asked := touching[a.name]; !asked {
			touching[a.name] = p.touches(ctx, a.name)
		}
		for _, t := range touching[a.name] {
			h := t.commit
			// On the far side of the rename, the name is some other note's.
			if !a.rename.IsZero() && h != a.rename && (a.later && p.Graph.Contains(a.rename, h) || !a.later && p.Graph.Contains(h, a.rename)) {
				continue
			}
			if !slices.Contains(commits[h], a.name) {
				commits[h] = append(commits[h], a.name)
			}
			if !t.addsOrRemoves {
				continue
			}
			if next, ok := p.renamed(h, a.name); ok && (a.rename.IsZero() || next.later == a.later) && !slices.Contains(aliases, next) {
				aliases = append(aliases, next)
			}
		}
	}
	if len(commits) == 0 && !p.Graph.Entry(p.Graph.Get(p.Head).Tree, name).Exists() {
		return "", nil, noSuchNote(given)
	}
	return name, commits, nil
}

// touch is a commit that changed a path.
type touch struct {
	commit        object.Hash
	addsOrRemoves bool
}

// touches asks git for the commits that changed the path, on every side of every merge.
func (p past) touches(ctx context.Context, name string) (found []touch) {
	out, err := p.repo.Git.With("GIT_FLUSH=0").Run(ctx, "log", "--no-follow", "--no-show-signature", "--no-color", "--no-renames", "--full-history", "--no-merges",
		"--min-parents=1", "--format=%H", "--name-status", p.Head.String(), "--", name)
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

func noSuchNote(given string) error {
	return refusal.New(refusal.NotFound, "no note has or had the path, name or id %.200q", given).
		Try("Give its path in the brain. For a note that was just saved, run `cabecao-node sync` first.")
}

// renamed returns the note's other name, if the commit renamed it from or to this one.
func (p past) renamed(h object.Hash, name string) (alias, bool) {
	commit := p.Graph.Get(h)
	own := object.Change{Path: name, From: p.Graph.Entry(p.Graph.Before(commit), name), To: p.Graph.Entry(commit.Tree, name)}
	if own.From.Exists() == own.To.Exists() {
		return alias{}, false
	}
	// The note comes first, so that it is read however many files the commit moved.
	others := slices.DeleteFunc(p.Graph.Changes(commit), func(c object.Change) bool { return c.Path == name || c.From.Exists() && c.To.Exists() })
	if !slices.ContainsFunc(others, func(c object.Change) bool { return c.To.Exists() != own.To.Exists() }) {
		return alias{}, false
	}
	set, err := patch.Load(patch.Source{Store: p.store, Contents: p.Graph.Contents}, p.Graph.Before(commit), commit.Tree, append([]object.Change{own}, others...))
	abort.If(err)
	for _, file := range set.Files() {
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

// findNote gives the path of the note with that path, id or file name. Anything else may be a past path.
func (p past) findNote(given string) (string, error) {
	if note.Unsafe(given) {
		return "", noSuchNote(given)
	}
	tree := p.Graph.Get(p.Head).Tree
	if p.Graph.Entry(tree, given).Mode == object.Dir {
		return "", refusal.New(refusal.InvalidArgument, "%s is a folder", given).Try("Give a note's path.")
	}
	if name, err := p.Note(given); !refusal.Is(err, refusal.NotFound) {
		return name, err
	}
	var found []string
	wanted := strings.TrimSuffix(note.Fold(given), ".md")
	for _, file := range p.Graph.Diff(object.Hash{}, tree) {
		if strings.TrimSuffix(note.Fold(path.Base(file.Path)), ".md") == wanted {
			found = append(found, file.Path)
		}
	}
	if len(found) > 1 {
		return "", refusal.New(refusal.InvalidArgument, "%s is ambiguous: it fits %s", given, problem.Some(found)).Try("Give the note's path.")
	}
	return append(found, given)[0], nil
}
