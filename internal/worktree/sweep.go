package worktree

import (
	"errors"
	"io/fs"
	"path"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

const (
	// shortestWatch is how long a replaced file is watched for a save that was already on its way.
	shortestWatch = time.Second
	// longestWatch is how long it is watched where the system cannot tell whether it is still open.
	longestWatch = time.Hour
)

// Sweep looks at the files that moves replaced. One that has changed since holds a late save, and goes
// back into the work tree as a conflict copy; the others are deleted once nobody can write to them. It
// returns how many copies it made, and whether any file is still being watched.
func (v *Mover) Sweep() (copies int, watching bool, err error) {
	plans, err := v.plans(finishedPlan)
	if len(plans) == 0 || v.swept == nil {
		v.swept = map[string]fs.FileInfo{}
	}
	for _, p := range plans {
		made, left, err := v.sweep(p)
		copies, watching = copies+made, watching || left
		if err == nil && !left {
			err = v.Disk.RemoveAll(p.dir)
		}
		if err != nil {
			return copies, true, err
		}
	}
	return copies, watching, errors.Join(err, v.makeSpares())
}

func (v *Mover) sweep(p *plan) (copies int, left bool, err error) {
	info, err := v.Disk.Lstat(p.file(finishedPlan))
	if err != nil {
		return 0, true, err
	}
	age := v.Disk.Now().Sub(info.ModTime()).Abs()
	if copies, err = v.returnStrays(p); err != nil {
		return copies, true, err
	}
	for n, s := range p.Swaps {
		if err := v.Faults.At(fault.SweepFile); err != nil {
			return copies, true, err
		}
		for _, slot := range []string{p.slot(n), p.slot(n) + disk.DisplacedSuffix} {
			open, known := v.Disk.InUse(slot) // first, so that all that was written before it was closed is read
			saved, err := v.holdsASave(slot, s)
			switch {
			case absent(err):
				err = nil
			case saved:
				copies++
				err = v.setAside(s.Path, func(file string) error { return v.Disk.RenameNew(slot, file) })
			case open || age < shortestWatch || !known && age < longestWatch:
				left = true
			}
			if err != nil {
				return copies, true, err
			}
		}
	}
	return copies, left, nil
}

// holdsASave reports whether a slot holds neither side of its swap. A big one is read again only if it looks changed.
func (v *Mover) holdsASave(slot string, s swap) (bool, error) {
	if info, err := v.Disk.Lstat(slot); err != nil || sameStat(info, v.swept[slot]) {
		return false, err
	}
	bytes, info, err := sum(v.Disk, slot)
	if errors.Is(err, errFolder) {
		return true, nil
	}
	if err == nil && info.Size() > bigFile && (bytes == s.Old || bytes == s.New) {
		v.swept[slot] = info
	}
	return err == nil && bytes != s.Old && bytes != s.New, err
}

// copyAside makes a conflict copy of the path, with that version of it.
func (v *Mover) copyAside(tree object.Hash, name string, entry object.Entry) error {
	return v.setAside(name, func(file string) error { return v.write(file, tree, name, entry) })
}

// setAside has put make a conflict copy of the path, under the first name that is free.
func (v *Mover) setAside(name string, put func(file string) error) error {
	if v.fileAbove(name, map[string]string{}) != "" {
		name = path.Base(name)
	}
	if err := v.Disk.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	for n, now := 1, v.Disk.Now(); ; n++ {
		file := note.CopyPath(name, v.Machine, now, n)
		if err := put(file); err == nil {
			return v.Disk.Flush(map[string]bool{file: true, path.Dir(file): true})
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
