package worktree

import (
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/object"
)

// A big folder that comes or goes as a whole does so by one rename, which keeps the lock short. The slots of its files
// are laid out as the folder is, so that all else holds for them as for any slot.

// fewestInFolder is how many files make that worthwhile.
const fewestInFolder = 64

// folder is one that a move adds or removes whole.
type folder struct {
	Path  string `json:"path"`
	Added bool   `json:"added"`
}

func (p *plan) folderSlot(n int) string { return p.file("f" + strconv.Itoa(n)) }

// findFolders lists in the plan the folders to rename whole, and says which of them each swap is in.
func (v *Mover) findFolders(p *plan) {
	if len(p.Swaps) < fewestInFolder {
		return
	}
	in, comesOrGoes := inspection{Mover: v, going: map[string]bool{}}, map[folder]bool{}
	for _, s := range p.Swaps {
		in.going[s.Path] = !s.change.To.Exists()
	}
	isWhole := func(f folder) bool {
		info, err := v.Disk.Lstat(f.Path)
		if f.Added {
			return errors.Is(err, fs.ErrNotExist)
		}
		next, lookupErr := object.Lookup(v.Git, p.tree, f.Path)
		return err == nil && info.IsDir() && lookupErr == nil && next.Mode != object.Dir && in.emptiesTo(f.Path)
	}
	members := map[folder][]int{}
	for n, s := range p.Swaps {
		for i := range len(s.Path) { // the outermost first
			if s.Path[i] != '/' {
				continue
			}
			f := folder{s.Path[:i], s.change.To.Exists()}
			if _, known := comesOrGoes[f]; !known {
				comesOrGoes[f] = isWhole(f)
			}
			if comesOrGoes[f] {
				members[f] = append(members[f], n)
				break
			}
		}
	}
	for _, f := range slices.SortedFunc(maps.Keys(members), func(a, b folder) int { return strings.Compare(a.Path, b.Path) }) {
		displaced := func(n int) bool { return strings.Contains(p.Swaps[n].Path+"/", disk.DisplacedSuffix+"/") }
		if len(members[f]) < fewestInFolder || slices.ContainsFunc(members[f], displaced) { // it would pass for another's
			continue
		}
		p.Folders = append(p.Folders, f)
		for _, n := range members[f] {
			p.Swaps[n].Folder = len(p.Folders)
		}
	}
}

// swapFolders renames the folders that are added, or else those that are removed, and returns the numbers of those
// for which that worked. The files of the others are changed one by one.
func (v *Mover) swapFolders(p *plan, added bool) map[int]bool {
	done := map[int]bool{}
	for i, f := range p.Folders {
		from, to := p.folderSlot(i+1), f.Path
		if !added {
			from, to = to, from
		}
		done[i+1] = f.Added == added && v.Disk.RenameNew(from, to) == nil
	}
	return done
}

// returnStrays puts back the files that were saved into a folder just as it was removed, and counts them.
func (v *Mover) returnStrays(p *plan) (count int, err error) {
	planned := map[string]bool{}
	for n := range p.Swaps {
		planned[p.slot(n)] = true
	}
	var visit func(slot, name string) error
	visit = func(slot, name string) error {
		info, err := v.Disk.Lstat(slot)
		switch {
		case absent(err):
			return nil
		case err != nil:
			return err
		case info.IsDir():
			children, err := v.Disk.List(slot)
			for _, child := range children {
				if err == nil && !planned[path.Join(slot, child)] {
					err = visit(path.Join(slot, child), path.Join(name, child))
				}
			}
			return err
		}
		count++
		put := func(file string) error { return v.Disk.RenameNew(slot, file) }
		if v.fileAbove(name, map[string]string{}) == "" && v.Disk.MkdirAll(path.Dir(name)) == nil && put(name) == nil {
			return v.Disk.Flush(foldersAbove(name))
		}
		return v.setAside(name, put)
	}
	for i, f := range p.Folders {
		if err == nil && !f.Added {
			err = visit(p.folderSlot(i+1), f.Path)
		}
	}
	return count, err
}

func foldersAbove(name string) map[string]bool {
	dirs := map[string]bool{}
	for dir := name; dir != "."; {
		dir = path.Dir(dir)
		dirs[dir] = true
	}
	return dirs
}
