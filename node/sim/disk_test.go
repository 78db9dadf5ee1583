package sim

import (
	"bytes"
	"io"
	"io/fs"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/internal/worktree"
)

// disk is a worktree.Disk in memory, for the real Mover. The notes are the clone's files, which people and Cabeção
// change too; what is under .git is here. A power cut loses or shortens whatever was not flushed, in any order.
type disk struct {
	c       *clone
	scratch map[string]file
	folders map[string]bool // under .git
	// soft holds the files whose bytes are not flushed, and pending the changes of names that are not.
	soft    map[string]bool
	pending []renaming
}

// file is what is at a name. The zero file is nothing.
type file struct {
	data     []byte
	exists   bool
	modified time.Time
}

func (f file) same(other file) bool {
	return f.exists == other.exists && bytes.Equal(f.data, other.data)
}

// renaming is one change of what names stand for. It happens whole or not at all, and lasts once all its folders
// have been flushed.
type renaming struct {
	names         []string
	before, after []file
	folders       map[string]bool
	// made is a new folder, in place of names.
	made string
}

func inGit(name string) bool { return strings.HasPrefix(name, ".git") }

func (d *disk) get(name string) file {
	if inGit(name) {
		return d.scratch[name]
	}
	entry := d.c.files[name]
	return file{d.c.w.store[entry.Hash].Data, entry.Exists(), d.c.modified[name]}
}

func (d *disk) set(name string, f file) {
	switch {
	case !inGit(name) && f.exists:
		d.c.put(name, d.c.w.blob(string(f.data)))
	case !inGit(name):
		d.c.put(name, object.Entry{})
	case f.exists:
		d.scratch[name] = f
	default:
		delete(d.scratch, name)
	}
}

// change makes the names stand for those files, in one step.
func (d *disk) change(names []string, after ...file) {
	r := renaming{names: names, after: after, folders: map[string]bool{}}
	for i, name := range names {
		r.before, r.folders[path.Dir(name)] = append(r.before, d.get(name)), true
		d.set(name, after[i])
	}
	d.pending = append(d.pending, r)
}

func (d *disk) Now() time.Time          { return d.c.now() }
func (*disk) Supports(string) bool      { return true }
func (*disk) InUse(string) (bool, bool) { return false, true }
func (*disk) Inherit(_, _ string) error { return nil }
func (*disk) RemoveEmpty(string) error  { return fs.ErrExist }

func (d *disk) Lstat(name string) (fs.FileInfo, error) {
	if f := d.get(name); f.exists {
		return info{f}, nil
	}
	if d.folders[name] || !inGit(name) && path.Ext(name) == "" {
		return info{}, nil
	}
	return nil, fs.ErrNotExist
}

func (d *disk) Open(name string) (io.ReadCloser, error) {
	d.c.maySave(name)
	if f := d.get(name); f.exists {
		return io.NopCloser(bytes.NewReader(f.data)), nil
	}
	return nil, fs.ErrNotExist
}

func (d *disk) List(dir string) (names []string, _ error) {
	for _, all := range []iter.Seq[string]{maps.Keys(d.folders), maps.Keys(d.scratch)} {
		for name := range all {
			if rest, inside := strings.CutPrefix(name, dir+"/"); inside && !strings.Contains(rest, "/") {
				names = append(names, rest)
			}
		}
	}
	slices.Sort(names)
	return names, nil
}

func (d *disk) Create(name string, _ object.Mode, content io.Reader) error {
	if d.get(name).exists {
		return fs.ErrExist
	}
	data, err := io.ReadAll(content)
	d.change([]string{name}, file{data, true, d.Now()})
	d.soft[name] = true
	return err
}

func (d *disk) MkdirAll(dir string) error {
	for ; inGit(dir) && dir != worktree.Scratch && !d.folders[dir]; dir = path.Dir(dir) {
		d.folders[dir] = true
		d.pending = append(d.pending, renaming{made: dir, folders: map[string]bool{path.Dir(dir): true}})
	}
	return nil
}

func (d *disk) Rename(from, to string) error {
	d.c.maySave(from)
	f := d.get(from)
	if !f.exists {
		return fs.ErrNotExist
	}
	d.change([]string{from, to}, file{}, f)
	d.soft[from], d.soft[to] = false, d.soft[from]
	d.c.renamed(from, to, f.data)
	return nil
}

func (d *disk) RenameNew(from, to string) error {
	if d.get(to).exists {
		return fs.ErrExist
	}
	return d.Rename(from, to)
}

func (d *disk) Exchange(slot, name string) error {
	d.c.maySave(name)
	incoming, displaced := d.get(slot), d.get(name)
	if !incoming.exists || !displaced.exists {
		return fs.ErrNotExist
	}
	displaced.exists = !d.c.w.skipSaveCheck
	d.change([]string{slot, name}, displaced, incoming)
	d.soft[slot], d.soft[name] = d.soft[name], d.soft[slot]
	d.c.renamed(slot, name, nil)
	return nil
}

func (d *disk) ExchangeAtOnce(spare, name string) error { return d.Exchange(spare, name) }

func (d *disk) Touch(name string) (fs.FileInfo, error) { return d.Lstat(name) }

func (d *disk) RemoveAll(top string) error {
	under := func(name string) bool { return name == top || strings.HasPrefix(name, top+"/") }
	maps.DeleteFunc(d.scratch, func(name string, _ file) bool { return under(name) })
	maps.DeleteFunc(d.folders, func(name string, _ bool) bool { return under(name) })
	d.pending = slices.DeleteFunc(d.pending, func(r renaming) bool { return under(r.made) || slices.ContainsFunc(r.names, under) })
	d.c.removed(top)
	return nil
}

// Order may as well be a flush: a cut that loses what was ordered loses all that followed, as a cut before it does.
func (d *disk) Order(names map[string]bool) error { return d.Flush(names) }

func (d *disk) Flush(names map[string]bool) error {
	if err := d.c.point("flush"); err != nil {
		return err
	}
	maps.DeleteFunc(d.soft, func(name string, _ bool) bool { return names[name] })
	d.pending = slices.DeleteFunc(d.pending, func(r renaming) bool {
		maps.DeleteFunc(r.folders, func(dir string, _ bool) bool { return names[dir] })
		return len(r.folders) == 0
	})
	return nil
}

// losePower takes back some of what was not flushed. A change stays if someone has built on it.
func (d *disk) losePower() {
	rng := d.c.w.rng
	for _, r := range slices.Backward(d.pending) {
		intact := true
		for i, name := range r.names {
			intact = intact && d.get(name).same(r.after[i])
		}
		if !intact || rng.IntN(2) == 0 {
			continue
		}
		d.c.w.logf("%s: the disk forgets %v%s", d.c.name, r.names, r.made)
		if r.made != "" {
			d.pending = nil // RemoveAll must not edit the list that is being read
			_ = d.RemoveAll(r.made)
		}
		for i, name := range r.names {
			d.set(name, r.before[i])
		}
		if len(r.names) == 2 {
			d.soft[r.names[0]], d.soft[r.names[1]] = d.soft[r.names[1]], d.soft[r.names[0]]
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.soft)) {
		if f := d.get(name); d.soft[name] && f.exists {
			f.data = f.data[:rng.IntN(len(f.data)+1)]
			d.set(name, f)
		}
	}
	d.pending = nil
	clear(d.soft)
}

// info describes a file or, if that does not exist, a folder.
type info struct{ file }

func (info) Name() string         { return "" }
func (i info) Size() int64        { return int64(len(i.data)) }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return !i.exists }
func (info) Sys() any             { return nil }

func (i info) Mode() fs.FileMode {
	if i.IsDir() {
		return fs.ModeDir | 0o755
	}
	return 0o644
}
