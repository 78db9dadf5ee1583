// Package merge joins two versions that grew from a third: of one file (Text) or of a tree (Trees). It owns
// what counts as a clash and what counts as a rename, and leaves each clash for its caller to settle.
package merge

import (
	"cmp"
	"errors"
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

// Side is one of the two sides of a merge.
type Side int

// The sides.
const (
	Ours Side = iota
	Theirs
)

// Result is our tree with their changes, and with our version of each clash until Keep says otherwise.
type Result struct {
	Clashes []Clash

	store        object.Store
	contents     object.Contents
	content      Content
	base         object.Hash
	ours, theirs side
	attributes   object.Hash             // A tree with the attributes that the result will have.
	edits        map[string]object.Entry // To our tree.
}

// side is one side's tree, and how it differs from the base.
type side struct {
	tree    object.Hash
	changes map[string]object.Change
	moves   Moves // Of the files that the other side changed too.
	folders Moves
}

func sideOf(s object.Store, base, tree object.Hash, skip []string) (side, error) {
	changes, err := object.Diff(s, base, tree)
	byPath := make(map[string]object.Change, len(changes))
	for _, change := range changes {
		if !slices.Contains(skip, change.Path) {
			byPath[change.Path] = change
		}
	}
	return side{tree: tree, changes: byPath}, err
}

// Trees merges, taking each side's changes for one commit. The paths in skip stay as they are on our side.
func Trees(s object.Store, contents object.Contents, base, ours, theirs object.Hash, content Content,
	skip ...string) (*Result, error) {
	return TreesWithMoves(s, contents, base, ours, theirs, content, nil, skip...)
}

// TreesWithMoves is Trees for sides of several commits, in which a removal and a later addition are no rename.
// moves gives a side's renames since the base, and is asked only if they could matter.
func TreesWithMoves(s object.Store, contents object.Contents, base, ours, theirs object.Hash, content Content,
	moves func(Side) (Moves, error), skip ...string) (r *Result, err error) {
	r = &Result{store: s, contents: contents, content: content, base: base, attributes: ours}
	r.edits = map[string]object.Entry{}
	if r.ours, err = sideOf(s, base, ours, skip); err != nil {
		return nil, err
	}
	if r.theirs, err = sideOf(s, base, theirs, skip); err != nil {
		return nil, err
	}
	if err := r.findMoves(moves); err != nil {
		return nil, err
	}
	// The attributes come first, since they say how the other files are stored.
	names := slices.Sorted(maps.Keys(r.theirs.changes))
	if err := r.takeIn(names, isAttributes); err != nil {
		return nil, err
	}
	if len(r.edits) > 0 {
		if r.attributes, err = object.Edit(s, ours, r.edits); err != nil {
			return nil, err
		}
	}
	if err := r.takeIn(names, func(name string) bool { return !isAttributes(name) }); err != nil {
		return nil, err
	}
	if err := errors.Join(r.refilter(Ours), r.refilter(Theirs)); err != nil {
		return nil, err
	}
	return r, errors.Join(r.followFolders(Ours), r.followFolders(Theirs))
}

// sides gives one side and the other.
func (r *Result) sides(which Side) (own, other *side) {
	if which == Ours {
		return &r.ours, &r.theirs
	}
	return &r.theirs, &r.ours
}

func (r *Result) takeIn(names []string, wanted func(string) bool) error {
	movedHere := r.theirs.moves.Reversed()
	for _, name := range names {
		if !wanted(name) || movedHere[name] != "" {
			continue
		}
		change := r.theirs.changes[name]
		if !r.ours.changed(name) {
			r.edits[name] = change.To
			continue
		}
		if err := r.join(Clash{file(name, change.From), r.ours.follow(name), r.theirs.follow(name)}); err != nil {
			return err
		}
	}
	return nil
}

func file(path string, entry object.Entry) File {
	if !entry.Exists() {
		return File{}
	}
	return File{path, entry}
}

func (s side) changed(name string) bool { return s.changes[name].Path != "" }

func (s side) follow(name string) File {
	name = cmp.Or(s.moves[name], name)
	return file(name, s.changes[name].To)
}

func (r *Result) join(c Clash) error {
	if c.Ours == c.Theirs {
		return nil
	}
	var f File
	var clean bool
	var err error
	if c.Ours.Mode.IsFile() && c.Theirs.Mode.IsFile() {
		f, clean, err = r.joinFiles(c, Ours, false)
	}
	if clean {
		r.Keep(c, f)
	} else {
		r.Clashes = append(r.Clashes, c)
	}
	return unlessFilter(err)
}

// Settle gives the file that remains of a clash: the winner's version of what clashes, with every other
// change of both sides.
func (r *Result) Settle(c Clash, winner Side) (File, error) {
	won := c.Ours
	if winner == Theirs {
		won = c.Theirs
	}
	if c.Ours.Mode.IsFile() && c.Theirs.Mode.IsFile() {
		f, _, err := r.joinFiles(c, winner, true)
		if f.Exists() || unlessFilter(err) != nil {
			return f, err
		}
	}
	own, _ := r.sides(winner)
	f, err := r.place(own.tree, won, won.Path)
	return cmp.Or(f, won), unlessFilter(err)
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
	for name, change := range r.ours.changes {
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
	tree, err = object.Edit(r.store, r.ours.tree, r.edits)
	return tree, displaced, err
}
