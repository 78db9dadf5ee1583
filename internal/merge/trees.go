// Package merge joins two trees that grew from a third, in the object store. It follows renames, and
// leaves what clashes for its caller to settle.
package merge

import (
	"cmp"
	"maps"
	"path"
	"slices"

	"cabecao-node/internal/object"
)

// File is an entry at a path. The zero File is a file that is not there.
type File struct {
	Path string
	object.Entry
}

// Clash is one file that both sides changed in ways that do not join.
type Clash struct{ Base, Ours, Theirs File }

// Path is a name for the clash: where the file is on our side, or else where it was or is.
func (c Clash) Path() string { return cmp.Or(c.Ours.Path, c.Base.Path, c.Theirs.Path) }

// Content joins two versions of one file. If they clash, merged has our version of what clashes and every
// other change of both sides, or is nil if the file clashes as a whole.
type Content func(path string, base, ours, theirs []byte) (merged []byte, clean bool, err error)

// Result is our tree with their changes, and with our version of each clash until Keep says otherwise.
type Result struct {
	Clashes []Clash

	store    object.Store
	contents object.Contents
	content  Content
	tree     object.Hash
	ours     side
	edits    map[string]object.Entry
}

// side is what one side changed, by path.
type side map[string]object.Change

func changesOf(s object.Store, base, tree object.Hash, skip []string) (side, error) {
	changes, err := object.Diff(s, base, tree)
	changed := make(side, len(changes))
	for _, change := range changes {
		if !slices.Contains(skip, change.Path) {
			changed[change.Path] = change
		}
	}
	return changed, err
}

// Trees merges. The paths in skip stay as they are on our side.
func Trees(s object.Store, contents object.Contents, base, ours, theirs object.Hash, content Content, skip ...string) (*Result, error) {
	r := &Result{store: s, contents: contents, content: content, tree: ours, edits: map[string]object.Entry{}}
	incoming, err := changesOf(s, base, theirs, skip)
	if err != nil {
		return nil, err
	}
	if r.ours, err = changesOf(s, base, ours, skip); err != nil {
		return nil, err
	}
	ourMoves, theirMoves, err := renames(s, r.ours, incoming)
	if err != nil {
		return nil, err
	}
	moved := map[string]bool{}
	for target := range maps.Values(theirMoves) {
		moved[target] = true
	}
	for _, name := range slices.Sorted(maps.Keys(incoming)) {
		change := incoming[name]
		if _, both := r.ours[name]; moved[name] {
			continue
		} else if !both {
			r.edits[name] = change.To
			continue
		}
		clash := Clash{file(name, change.From), r.ours.follow(name, ourMoves), incoming.follow(name, theirMoves)}
		if err := r.join(clash); err != nil {
			return nil, err
		}
	}
	return r, nil
}

func file(path string, entry object.Entry) File {
	if !entry.Exists() {
		return File{}
	}
	return File{path, entry}
}

func (s side) follow(name string, moves map[string]string) File {
	name = cmp.Or(moves[name], name)
	return file(name, s[name].To)
}

// pick is the three-way choice between plain values.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

func (r *Result) join(c Clash) error {
	if c.Ours == c.Theirs {
		return nil
	}
	name, agreed := pick(c.Base.Path, c.Ours.Path, c.Theirs.Path)
	if !agreed {
		name = min(c.Ours.Path, c.Theirs.Path)
	}
	mode, sameMode := pick(c.Base.Mode, c.Ours.Mode, c.Theirs.Mode)
	hash, clean := pick(c.Base.Hash, c.Ours.Hash, c.Theirs.Hash)
	files := c.Ours.Mode.IsFile() && c.Theirs.Mode.IsFile()
	if !sameMode && files {
		mode, sameMode = object.Regular, true
	}
	if !clean && files {
		var err error
		if hash, clean, err = r.blobs(name, c.Base.Entry, c.Ours.Entry, c.Theirs.Entry, false); err != nil {
			return err
		}
	}
	if clean && sameMode && c.Ours.Exists() && c.Theirs.Exists() && (files || c.Ours.Mode == c.Theirs.Mode) {
		r.Keep(c, File{name, object.Entry{Mode: mode, Hash: hash}})
	} else {
		r.Clashes = append(r.Clashes, c)
	}
	return nil
}

// Side is one of the two sides of a merge.
type Side int

// The sides.
const (
	Ours Side = iota
	Theirs
)

// Settle gives the file that remains of a clash: the winner's version of what clashes, with every other
// change of both sides.
func (r *Result) Settle(c Clash, winner Side) (File, error) {
	won, lost := c.Ours, c.Theirs
	if winner == Theirs {
		won, lost = lost, won
	}
	if !won.Mode.IsFile() || !lost.Mode.IsFile() {
		return won, nil
	}
	hash, _, err := r.blobs(c.Path(), c.Base.Entry, won.Entry, lost.Entry, true)
	won.Path, won.Hash = c.Path(), cmp.Or(hash, won.Hash)
	return won, err
}

// blobs joins the contents of ordinary files, and stores the result if it is clean or wanted anyway.
func (r *Result) blobs(path string, base, ours, theirs object.Entry, anyway bool) (object.Hash, bool, error) {
	var versions [3][]byte
	for i, entry := range []object.Entry{base, ours, theirs} {
		if !entry.Mode.IsFile() {
			continue
		}
		var err error
		if versions[i], err = r.contents.Read(r.tree, path, entry.Hash); err != nil {
			return object.Hash{}, false, err
		}
	}
	merged, clean, err := r.content(path, versions[0], versions[1], versions[2])
	if !clean && (!anyway || merged == nil) || err != nil {
		return object.Hash{}, false, err
	}
	h, err := r.contents.Write(r.tree, path, merged)
	return h, clean, err
}

// Keep settles a clash: f, which may be no file, is what remains of it.
func (r *Result) Keep(c Clash, f File) {
	if c.Ours.Exists() {
		r.edits[c.Ours.Path] = object.Entry{}
	}
	if f.Exists() {
		r.edits[f.Path] = f.Entry
	}
}

// Tree writes the result. Where one side has a file and the other a folder, the folder stays and the
// file is returned as displaced.
func (r *Result) Tree() (tree object.Hash, displaced []File, err error) {
	live := map[string]object.Entry{}
	for name, change := range r.ours {
		live[name] = change.To
	}
	maps.Copy(live, r.edits)
	for _, name := range slices.Sorted(maps.Keys(live)) {
		for dir := path.Dir(name); live[name].Exists() && dir != "." && dir != "/"; dir = path.Dir(dir) {
			if entry := live[dir]; entry.Exists() {
				displaced = append(displaced, File{dir, entry})
				live[dir], r.edits[dir] = object.Entry{}, object.Entry{}
			}
		}
	}
	tree, err = object.Edit(r.store, r.tree, r.edits)
	return tree, displaced, err
}
