package merge

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"cabecao-node/internal/object"
)

// Moves gives the new path of each renamed file, by its old path.
type Moves map[string]string

// Then gives the moves of m followed by those of a later commit.
func (m Moves) Then(next Moves) Moves {
	all, origin := Moves{}, m.Reversed()
	maps.Copy(all, m)
	for from, to := range next {
		if replaced := origin[to]; all[replaced] == to { // That file was removed, or has moved on.
			delete(all, replaced)
		}
		first, movedBefore := origin[from]
		if movedBefore {
			all[first] = to
		} else if m[from] == "" { // Otherwise this is a newer file, at a path that the first had left.
			all[from] = to
		}
	}
	maps.DeleteFunc(all, func(from, to string) bool { return from == to })
	return all
}

// Reversed gives each file's old path by its new one.
func (m Moves) Reversed() Moves {
	back := make(Moves, len(m))
	for from, to := range m {
		back[to] = from
	}
	return back
}

// findMoves finds what each side renamed, as far as that bears on the other's changes.
func (r *Result) findMoves(given func(Side) (Moves, error)) error {
	if err := errors.Join(r.findMovesOf(Ours, given), r.findMovesOf(Theirs, given)); err != nil {
		return err
	}
	// A move onto a path that the other side filled with something else is a clash of two new files.
	taken := func(other side) func(string, string) bool {
		return func(from, to string) bool { return other.changes[to].To.Exists() && other.moves[from] != to }
	}
	maps.DeleteFunc(r.ours.moves, taken(r.theirs))
	maps.DeleteFunc(r.theirs.moves, taken(r.ours))
	return nil
}

func (r *Result) findMovesOf(which Side, given func(Side) (Moves, error)) (err error) {
	own, other := r.sides(which)
	matters := false
	removed := map[string]int{} // How many files with text each folder lost.
	for name, change := range own.changes {
		if !change.To.Exists() && !blankBlobs[change.From.Hash] {
			matters = matters || other.changed(name)
			for _, folder := range foldersOf(name) {
				removed[folder]++
			}
		}
	}
	gone, err := r.goneFolders(own, other, removed)
	if err != nil || !matters && len(gone) == 0 {
		return err
	}
	var moves Moves
	if given != nil {
		moves, err = given(which)
	} else {
		changes := slices.SortedFunc(maps.Values(own.changes), func(a, b object.Change) int {
			return strings.Compare(a.Path, b.Path)
		})
		moves, err = Renames(r.store, r.contents, r.base, own.tree, changes)
	}
	if err != nil {
		return err
	}
	own.moves, own.folders = Moves{}, Moves{}
	votes := map[[2]string]int{}
	for from, to := range moves {
		was, is := own.changes[from], own.changes[to]
		if !was.From.Mode.IsFile() || was.To.Exists() || is.From.Exists() || !is.To.Mode.IsFile() {
			continue // A later commit took the file away again, or filled its old path.
		}
		if other.changed(from) {
			own.moves[from] = to
		}
		for path.Dir(from) != "." && path.Dir(to) != "." {
			from, to = path.Dir(from), path.Dir(to)
			votes[[2]string{from, to}]++
			if path.Base(from) != path.Base(to) {
				break
			}
		}
	}
	return r.findFolders(own, votes, removed, gone)
}

// findFolders takes a folder for renamed if it is gone and most of its files went to one that is new. votes counts
// the files that went from one folder to another. Forgetting a folder's last note makes the archive: no rename.
func (r *Result) findFolders(own *side, votes map[[2]string]int, removed map[string]int, gone map[string]bool) error {
	for move, count := range votes {
		from, to := move[0], move[1]
		if !gone[from] || 2*count <= removed[from] || path.Base(to) == "_archive" {
			continue
		}
		before, err := object.Lookup(r.store, r.base, to)
		if err != nil {
			return err
		}
		if !before.Exists() {
			own.folders[from] = min(to, cmp.Or(own.folders[from], to))
		}
	}
	return nil
}

// goneFolders finds the folders that one side no longer has, and that the other added a file to.
func (r *Result) goneFolders(own, other *side, removed map[string]int) (map[string]bool, error) {
	gone, seen := map[string]bool{}, map[string]bool{}
	for name, change := range other.changes {
		if change.From.Exists() || len(removed) == 0 {
			continue
		}
		for _, folder := range foldersOf(name) {
			if removed[folder] == 0 || seen[folder] {
				continue
			}
			seen[folder] = true
			entry, err := object.Lookup(r.store, own.tree, folder)
			if err != nil {
				return nil, err
			}
			if entry.Mode != object.Dir {
				gone[folder] = true
			}
		}
	}
	return gone, nil
}

// foldersOf lists the folders that a path is in, the innermost first.
func foldersOf(name string) (folders []string) {
	for i := strings.LastIndexByte(name, '/'); i > 0; i = strings.LastIndexByte(name[:i], '/') {
		folders = append(folders, name[:i])
	}
	return folders
}

// followFolders moves the files that one side added to a folder that the other renamed. A file stays if its new
// path is taken, or lacks its filter.
func (r *Result) followFolders(which Side) error {
	own, other := r.sides(which)
	if len(other.folders) == 0 {
		return nil
	}
	clashing := map[string]bool{}
	for _, c := range r.Clashes {
		clashing[c.Ours.Path], clashing[c.Theirs.Path] = true, true
	}
	for _, name := range slices.Sorted(maps.Keys(own.changes)) {
		folders := foldersOf(name)
		i := slices.IndexFunc(folders, func(folder string) bool { return other.folders[folder] != "" })
		entry, edited := r.edits[name]
		if !edited {
			entry = own.changes[name].To
		}
		if i < 0 || own.changes[name].From.Exists() || clashing[name] || !entry.Exists() {
			continue
		}
		target := other.folders[folders[i]] + name[len(folders[i]):]
		if own.changed(target) || other.changed(target) || r.edits[target].Exists() {
			continue
		}
		if err := unlessFilter(r.move(File{name, entry}, target)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Result) move(f File, target string) error {
	had, _, errHad := r.filterFor(f.Path)
	has, errHas := r.contents.Filter(r.attributes, target)
	if err := errors.Join(errHad, errHas); err != nil || had != "" && had != has {
		return err
	}
	moved, err := r.place(r.attributes, f, target)
	if err == nil {
		r.edits[f.Path], r.edits[target] = object.Entry{}, moved.Entry
	}
	return err
}
