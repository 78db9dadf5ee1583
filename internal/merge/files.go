package merge

import (
	"cabecao-node/internal/object"
	"cmp"
	"slices"
)

// Files merges one file that both sides have, as Trees does, with the attributes of one tree. If it is not
// clean, joined has our version of what clashes.
func Files(contents object.Contents, tree object.Hash, content Content, c Clash) (joined File, clean bool, err error) {
	if !c.Ours.Mode.IsFile() || !c.Theirs.Mode.IsFile() {
		joined, clean = pick(c.Base, c.Ours, c.Theirs)
		return joined, clean, nil
	}
	r := Result{contents: contents, content: content, base: tree, attributes: tree}
	r.ours.tree, r.theirs.tree = tree, tree
	joined, clean, err = r.joinFiles(c, Ours, true)
	return cmp.Or(joined, c.Ours), clean, unlessFilter(err)
}

// joinFiles merges two ordinary files. If they clash it gives no file, unless one is wanted anyway and the
// clash is not of the whole file.
func (r *Result) joinFiles(c Clash, winner Side, anyway bool) (f File, clean bool, err error) {
	name, agreed := pick(c.Base.Path, c.Ours.Path, c.Theirs.Path)
	if !agreed {
		if name, err = r.saferPath(c.Ours.Path, c.Theirs.Path); err != nil {
			return File{}, false, err
		}
	}
	mode, agreed := pick(c.Base.Mode, c.Ours.Mode, c.Theirs.Mode)
	if !agreed {
		mode = object.Regular
	}
	files, trees := []File{c.Base, c.Ours, c.Theirs}, []object.Hash{r.base, r.ours.tree, r.theirs.tree}
	if blob, agreed := pick(c.Base.Hash, c.Ours.Hash, c.Theirs.Hash); agreed {
		from := 1 + slices.IndexFunc(files[1:], func(f File) bool { return f.Hash == blob })
		files[from].Mode = mode
		f, err = r.place(trees[from], files[from], name)
		return f, err == nil, err
	}
	var versions [3][]byte
	for i, f := range files {
		if !f.Mode.IsFile() {
			continue
		}
		if versions[i], err = readContent(r.contents, trees[i], f.Path, f.Hash); err != nil {
			return File{}, false, err
		}
	}
	if winner == Theirs {
		slices.Reverse(versions[1:])
	}
	merged, clean, err := r.content(name, versions[0], versions[1], versions[2])
	if err != nil || !clean && (!anyway || merged == nil) {
		return File{}, false, err
	}
	f, err = r.write(name, mode, merged)
	return f, clean && err == nil, err
}
