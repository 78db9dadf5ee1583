package merge

import (
	"maps"
	"path"
	"slices"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

const (
	// alike is how much of its content a file must keep to count as moved, as in git.
	alike = 0.5
	// mostComparisons bounds the search by content; past it, only exact moves are found.
	mostComparisons = 100_000
)

// renames finds, for each side, where it moved the files that the other side changed too.
func renames(s object.Store, ours, theirs side) (ourMoves, theirMoves map[string]string, err error) {
	if ourMoves, err = ours.moves(s, theirs); err != nil {
		return nil, nil, err
	}
	if theirMoves, err = theirs.moves(s, ours); err != nil {
		return nil, nil, err
	}
	// A move onto a path that the other side filled with something else is a clash of two new files.
	taken := func(other side, otherMoves map[string]string) func(string, string) bool {
		return func(from, to string) bool { return other[to].To.Exists() && otherMoves[from] != to }
	}
	maps.DeleteFunc(ourMoves, taken(theirs, theirMoves))
	maps.DeleteFunc(theirMoves, taken(ours, ourMoves))
	return ourMoves, theirMoves, nil
}

func (s side) moves(store object.Store, other side) (map[string]string, error) {
	matters := func(name string) bool { _, both := other[name]; return both }
	var gone, added []string
	for name, change := range s {
		if !change.To.Exists() && change.From.Mode.IsFile() {
			gone = append(gone, name)
		} else if _, isCopy := note.CopyOf(name); !isCopy && !change.From.Exists() && change.To.Mode.IsFile() {
			// A conflict copy is where a note lost its path, not where it went.
			added = append(added, name)
		}
	}
	if len(added) == 0 || !slices.ContainsFunc(gone, matters) {
		return nil, nil
	}
	slices.Sort(gone)
	slices.Sort(added)
	found := finder{side: s, store: store, moves: map[string]string{}, used: map[string]bool{}, contents: map[object.Hash][]byte{}}
	for _, key := range []func(string, object.Entry) string{
		func(name string, e object.Entry) string { return e.Hash.String() + path.Base(name) },
		func(_ string, e object.Entry) string { return e.Hash.String() },
		func(name string, _ object.Entry) string { return path.Base(name) },
		func(string, object.Entry) string { return "" },
	} {
		if err := found.pair(gone, added, key, matters); err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(found.moves, func(from, _ string) bool { return !matters(from) })
	return found.moves, nil
}

type finder struct {
	side        side
	store       object.Store
	moves       map[string]string
	used        map[string]bool
	contents    map[object.Hash][]byte
	comparisons int
}

// pair gives each file that is gone the most alike new file with the same key.
func (f *finder) pair(gone, added []string, key func(string, object.Entry) string, matters func(string) bool) error {
	candidates := map[string][]string{}
	for _, name := range added {
		k := key(name, f.side[name].To)
		candidates[k] = append(candidates[k], name)
	}
	for _, from := range gone {
		old, best, score := f.side[from].From, "", 0.0
		for _, to := range candidates[key(from, old)] {
			if f.moves[from] != "" || score == 1 {
				break
			}
			if f.used[to] {
				continue
			}
			similarity, err := f.similarity(old.Hash, f.side[to].To.Hash, matters(from))
			if err != nil {
				return err
			}
			if similarity >= alike && similarity > score {
				best, score = to, similarity
			}
		}
		if best != "" {
			f.moves[from], f.used[best] = best, true
		}
	}
	return nil
}

func (f *finder) similarity(a, b object.Hash, byContent bool) (float64, error) {
	if a == b {
		return 1, nil
	}
	if !byContent || f.comparisons >= mostComparisons {
		return 0, nil
	}
	f.comparisons++
	for _, h := range []object.Hash{a, b} {
		if _, read := f.contents[h]; !read {
			data, err := object.ReadBlob(f.store, h)
			if err != nil {
				return 0, err
			}
			if IsBinary(data) {
				data = nil
			}
			f.contents[h] = data
		}
	}
	if len(f.contents[a]) == 0 {
		return 0, nil
	}
	return Similarity(f.contents[a], f.contents[b]), nil
}
