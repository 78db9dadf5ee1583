package worktree

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"cabecao-node/internal/background"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// inspection is one look at the files that a move would change.
type inspection struct {
	*Mover
	plan   *plan
	traits Traits
	// going holds the paths that the move removes, and above the file over each folder, if any.
	going map[string]bool
	above map[string]string
}

// inspect checks that each file holds what the move expects, and lists in the plan the swaps to make and the
// files to defer. For stays, see Mover.move.
func (v *Mover) inspect(p *plan, stays func(name string) bool) error {
	traits, err := v.Git.Traits()
	if err != nil {
		return err
	}
	in := inspection{Mover: v, plan: p, traits: traits, going: map[string]bool{}, above: map[string]string{}}
	changes, err := in.changes()
	if err != nil {
		return err
	}
	for _, c := range changes {
		if !c.To.Exists() {
			in.going[in.key(c.Path)] = true
		}
	}
	taken := setOf(p.Move.Taken)
	var dirty []string
	var waiting error
	for _, c := range changes {
		s := swap{Path: c.Path, change: c}
		needed, obstacle, err := in.examine(&s)
		why := p.Move.Leave[obstacle]
		if earlier := v.deferred[c.Path].Why; why == "" && earlier != "" && !taken[c.Path] {
			why = map[Delay]Delay{Unsupported: Ignored, Ignored: Ignored, Held: Held, Filtering: Held}[earlier]
		}
		switch {
		case v.filterIsLate(p, c.Path, err):
			v.postpone(p, c, Filtering, "")
		case background.IsPending(err):
			waiting = err
			if c.To.Mode.IsFile() { // so that both of its filters run at once
				_ = closeIfOpen(v.Git.Checkout(p.tree, c.Path, c.To.Hash))
			}
		case errors.Is(err, fs.ErrPermission):
			v.postpone(p, c, Held, obstacle)
		case err != nil:
			return fmt.Errorf("reading %s: %w", c.Path, err)
		case obstacle != "" && why != "":
			v.postpone(p, c, why, obstacle)
		case obstacle != "" && stays == nil:
			dirty = append(dirty, obstacle)
		case obstacle != "" && obstacle != c.Path: // in a recovery, the file above goes aside
			p.Swaps, in.going[in.key(obstacle)] = append(p.Swaps, swap{Path: obstacle}, s), true
		case obstacle != "" && stays(c.Path):
		case needed || obstacle != "":
			p.Swaps = append(p.Swaps, s)
		}
	}
	if len(dirty) > 0 {
		return &DirtyError{slices.Compact(dirty)}
	}
	return waiting
}

// inspectAgain catches the saves that landed while the slots were written and flushed.
func (v *Mover) inspectAgain(p *plan) error {
	var dirty []string
	for _, s := range p.Swaps {
		if s.seen == nil {
			continue
		}
		if now, _ := v.Disk.Lstat(s.Path); !sameStat(s.seen, now) {
			dirty = append(dirty, s.Path)
		}
	}
	if len(dirty) > 0 {
		return &DirtyError{dirty}
	}
	return nil
}

func (in inspection) key(name string) string {
	if in.traits.IgnoresCase {
		return note.Fold(name)
	}
	return name
}

// changes lists what to do to the files, those that were deferred too. It defers the paths that this file system
// cannot hold.
func (in inspection) changes() ([]object.Change, error) {
	p := in.plan
	all, err := in.withDeferred(p)
	if err != nil {
		return nil, err
	}
	var unsafe []string
	// Of several new paths that are one file here, the first gets it.
	unplaced := map[string]bool{}
	for _, c := range all {
		unplaced[c.Path] = !c.From.Exists()
		if note.Unsafe(c.Path) || c.To.Mode == object.Symlink && note.Fold(path.Base(c.Path)) == ".gitmodules" {
			unsafe = append(unsafe, c.Path)
		}
	}
	if len(unsafe) > 0 {
		return nil, &UnsafeError{unsafe}
	}
	var changes []object.Change
	namesakes := newNamesakes(in.Git)
	for _, c := range all {
		if c.From.Mode == object.Submodule || c.To.Mode == object.Submodule {
			p.submodules = append(p.submodules, c)
			c = withoutSubmodule(c)
		}
		var others []string
		var kept bool
		switch {
		case c.From == c.To:
			continue
		case !c.From.Exists() && in.traits.IgnoresCase:
			others, err = namesakes.of(p.tree, c.Path)
		case !c.To.Exists(): // what git only stops tracking stays on the disk
			kept, err = in.Git.Ignored(p.tree, c.Path)
			kept = kept || note.IsLitter(c.Path)
		}
		shadowed := slices.ContainsFunc(others, func(name string) bool { return !unplaced[name] })
		switch supported := !shadowed && !note.IsLocalOnly(c.Path) && in.Disk.Supports(c.Path); {
		case err != nil:
			return nil, err
		case supported && !kept:
			changes, unplaced[c.Path] = append(changes, c), false
		case c.To.Exists():
			in.postpone(p, object.Change{Path: c.Path}, Unsupported, "")
		}
	}
	return changes, nil
}

func withoutSubmodule(c object.Change) object.Change {
	for _, side := range []*object.Entry{&c.From, &c.To} {
		if side.Mode == object.Submodule {
			*side = object.Entry{}
		}
	}
	return c
}

// examine looks at a swap's file, and says whether it has yet to change. If it does not hold what the move
// expects, obstacle is that file, or the one that stands where its folder should be.
func (in inspection) examine(s *swap) (needed bool, obstacle string, err error) {
	c, m := s.change, in.plan.Move
	if file := in.fileAbove(c.Path, in.above); file != "" {
		// Nothing is read or written through a link: it could lead out of the work tree.
		if !c.To.Exists() || in.going[in.key(file)] {
			return c.To.Exists(), "", nil
		}
		return true, file, nil
	}
	if c.To.Exists() && in.going[in.key(c.Path)] { // only the letter case of its name changes
		return true, "", nil
	}
	if err := in.Faults.At(fault.ReadFile); err != nil {
		return false, "", err
	}
	bytes, info, err := sum(in.Disk, c.Path)
	isFolder := errors.Is(err, errFolder)
	switch {
	case isFolder && !c.To.Exists():
		return false, "", nil
	case absent(err) || isFolder && in.emptiesTo(c.Path):
		// A file that someone else removed may have been renamed, so that edit is committed first.
		if c.From.Exists() && !m.Missing {
			return true, c.Path, nil
		}
		return c.To.Exists(), "", nil
	case isFolder:
		return true, c.Path, nil
	case err != nil:
		return true, c.Path, err
	}
	s.seen = info
	holds := func(tree object.Hash, entry object.Entry) (bool, error) {
		if bytes == entry.Hash || !entry.Mode.IsFile() || !info.Mode().IsRegular() || bytes == c.From.Hash || bytes == c.To.Hash {
			return bytes == entry.Hash, nil
		}
		return in.Git.Converted(tree, c.Path, entry.Hash)
	}
	isOld, err := holds(m.Files, c.From)
	isNew := false
	if err == nil && !isOld {
		isNew, err = holds(in.plan.tree, c.To)
	}
	if err != nil || !isOld && !isNew { // Old stays zero, so that Sweep keeps the file if it is replaced after all
		return true, c.Path, err
	}
	s.Old = bytes
	if isNew && in.traits.mode(info, c.To.Mode) == c.To.Mode {
		in.plan.written[c.Path] = info
		return false, "", nil
	}
	return true, "", nil
}

// fileAbove returns the file or link that stands where the path needs a folder, if any.
func (v *Mover) fileAbove(name string, known map[string]string) string {
	dir := path.Dir(name)
	if dir == "." {
		return ""
	}
	file, ok := known[dir]
	if !ok {
		file = v.fileAbove(dir, known)
		if info, err := v.Disk.Lstat(dir); file == "" && err == nil && !info.IsDir() {
			file = dir
		}
		known[dir] = file
	}
	return file
}

// emptiesTo reports whether every file in the folder is going.
func (in inspection) emptiesTo(name string) bool {
	if info, err := in.Disk.Lstat(name); err != nil || !info.IsDir() {
		return in.going[in.key(name)]
	}
	names, err := in.Disk.List(name)
	return err == nil && !slices.ContainsFunc(names, func(child string) bool { return !in.emptiesTo(path.Join(name, child)) })
}

// mode is the mode that git would record for a file that had the given one.
func (t Traits) mode(info fs.FileInfo, had object.Mode) object.Mode {
	switch {
	case info.Mode()&fs.ModeSymlink != 0, had == object.Symlink && !t.HasLinks:
		return object.Symlink
	case !t.HasModes && had.IsFile():
		return had
	case t.HasModes && info.Mode()&0o100 != 0:
		return object.Executable
	}
	return object.Regular
}
