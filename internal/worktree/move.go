package worktree

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"sync"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

// Move takes the files, the index and the branch from one commit to another.
type Move struct {
	From object.Hash `json:"from"`
	To   object.Hash `json:"to"`
	// Files is the tree that the files hold now: From's, with any edits that To takes in.
	Files object.Hash `json:"files"`
	// Taken lists the paths whose edits, staged or not, To takes in.
	Taken []string `json:"taken"`
	// Leave has the files that stay as they are if they are in the way, and why. What should replace them is deferred.
	Leave map[string]Delay `json:"leave,omitempty"`
	// Publish, if set, becomes the published mark together with the move.
	Publish object.Hash `json:"publish"`
	// Missing lets a file that someone removed be written again.
	Missing bool `json:"missing"`
	// Undoes means that the move brings only undos that another machine has too, so it may use spares.
	Undoes bool   `json:"-"`
	Reason string `json:"reason"`
}

// DirtyError means that nothing was changed, because those paths do not hold what Move.Files says.
type DirtyError struct{ Paths []string }

func (e *DirtyError) Error() string { return fmt.Sprintf("uncommitted changes in %q", e.Paths) }

// UnsafeError is an incoming commit with paths that reach outside the work tree or into .git.
type UnsafeError struct{ Paths []string }

func (e *UnsafeError) Error() string { return fmt.Sprintf("unsafe paths: %q", e.Paths) }

// Git is the repository as a Mover uses it.
type Git interface {
	object.Store
	Size(object.Hash) (int64, error)
	// Drafts and Keep are those of repo.Objects, and Rescue that of repo.Repo.
	Drafts(tips ...object.Hash) (object.Memory, error)
	Keep(tips ...object.Hash) error
	Rescue(commit object.Hash) (string, error)
	Head() (object.Hash, error)
	Traits() (Traits, error)
	// Staged lists what the index holds that the commit does not.
	Staged(head object.Hash) ([]object.Change, error)
	// Ignored reports whether the rules in the tree leave out an untracked file of that name.
	Ignored(tree object.Hash, name string) (bool, error)
	// Checkout gives the bytes of the file for a blob, by the attributes in the tree. Converted is the inverse, for
	// a file whose bytes are not the blob's: it reports whether the file holds that blob all the same. Both fail
	// as package filter does.
	Checkout(tree object.Hash, name string, blob object.Hash) (io.ReadCloser, error)
	Converted(tree object.Hash, name string, blob object.Hash) (bool, error)
	// Finish brings the index and then the branch to where the files already are, and flushes both.
	Finish(Move, Index) error
	// Published reads the published mark, and Publish sets it.
	Published() (object.Hash, error)
	Publish(commit object.Hash) error
}

// Traits is what git has found the file system to be like.
type Traits struct{ IgnoresCase, HasLinks, HasModes bool }

// Index is what git's index must hold after a move.
type Index struct {
	Tree object.Hash
	// Entries has each path that the move bears on; the zero Entry removes one.
	Entries map[string]object.Entry
	// Written is how the files looked when they were known to hold their entries.
	Written map[string]fs.FileInfo
	// Deferred lists the paths whose files git must not take for edits.
	Deferred []string
}

// Mover changes a work tree so that no save is lost, whenever it lands and wherever the node is killed. It is
// for one goroutine.
//
// A move has three parts. Without the lock, the new files are written to slots in .git beside a plan, and all is
// flushed at once. Under the lock, each file is exchanged with its slot, and the index and the branch follow. Later,
// Sweep looks at what the slots then hold. Recover finishes a move that was cut short. An undo may change its files
// before all that: see spares.go.
type Mover struct {
	Disk Disk
	Git  Git
	// Machine names the conflict copies made of saves that land while a file is being replaced.
	Machine string
	Faults  fault.Hook

	deferred map[string]Deferred // nil until read
	// swept is how each slot looked when Sweep last found nothing in it.
	swept map[string]fs.FileInfo
	// spares are on the disk and unused, and wanted are for Sweep to make. Both have the oldest first.
	spares, wanted []spare
}

// Move makes the move. It calls lock when all is ready, to take worktree.lock and check that the branch is still
// at From. An error from after that may leave it half made: Unfinished then says so.
func (v *Mover) Move(m Move, lock func() error) error { return v.move(m, lock, nil) }

// move is Move. In a recovery, stays is not nil, and says which of the files that hold neither the old nor the new
// content are edits of the new; the others are set aside as conflict copies.
func (v *Mover) move(m Move, lock func() error, stays func(name string) bool) error {
	target, err := object.ReadCommit(v.Git, m.To)
	if err != nil {
		return err
	}
	p := &plan{Version: planVersion, Move: m, dir: v.newDir(), tree: target.Tree,
		deferred: map[string]Deferred{}, written: map[string]fs.FileInfo{}}
	lock = sync.OnceValue(lock)
	enter := func() error {
		if err := lock(); err != nil || stays != nil {
			return err
		}
		return v.inspectAgain(p)
	}
	err = v.inspect(p, stays)
	if err == nil && v.matchSpares(p) {
		if err = enter(); err == nil {
			err = v.swapSpares(p)
		}
	}
	if err == nil {
		err = v.stage(p)
	}
	if err == nil {
		err = enter()
	}
	if err == nil {
		err = v.Disk.Rename(p.file(stagedPlan), p.file(unfinishedPlan))
	}
	if err != nil {
		_ = v.Disk.RemoveAll(p.dir) // or else Recover does, and the next too
		if slices.ContainsFunc(p.Swaps, func(s swap) bool { return s.Early }) {
			_ = v.takeBackSpares()
		}
		if errors.Is(err, errNothingToDo) {
			return nil
		}
		return err
	}
	changed, err := v.swapAll(p)
	if err != nil {
		return err
	}
	if err := errors.Join(v.Disk.Flush(changed), v.Git.Keep(m.To, m.Files)); err != nil {
		return err
	}
	if err = v.finish(p); err == nil {
		v.noteSpares(p)
	}
	return err
}

// newDir names a move's folder for its time, so that moves sort in the order in which they were made.
func (v *Mover) newDir() string {
	for n := v.Disk.Now().UnixMicro(); ; n++ {
		dir := path.Join(movesDir, strconv.FormatInt(n, 36))
		if _, err := v.Disk.Lstat(dir); err != nil {
			return dir
		}
	}
}

// swapAll changes the files, removals first, and returns the folders to flush. Whatever is at a path ends in
// its slot, never overwritten.
func (v *Mover) swapAll(p *plan) (map[string]bool, error) {
	dirs, slotDirs := map[string]bool{}, map[string]bool{p.dir: true}
	for _, removing := range []bool{true, false} {
		if !removing {
			v.removeEmptied(dirs)
		}
		renamed := v.swapFolders(p, !removing)
		for n, s := range p.Swaps {
			if removing != s.New.IsZero() {
				continue
			}
			err := v.Faults.At(fault.SwapFile)
			switch {
			case err != nil || renamed[s.Folder]:
			case s.Early:
				err, slotDirs[sparesDir] = v.Disk.Rename(s.spare, p.slot(n)), true
			case removing:
				err = v.remove(p.slot(n), s)
			default:
				err = v.place(p.slot(n), s)
			}
			for dir := path.Dir(p.slot(n)); s.Folder > 0 && !renamed[s.Folder] && dir != p.dir; dir = path.Dir(dir) {
				slotDirs[dir] = true
			}
			if isBadName(err) && s.Old.IsZero() {
				p.deferred[s.Path], err = Deferred{Path: s.Path, Why: Unsupported}, nil
			}
			if err != nil {
				return nil, fmt.Errorf("changing %s: %w", s.Path, err)
			}
			// Folders come and go with the files that are added and removed.
			for dir := s.Path; dir != "." && (dir == s.Path || s.Old.IsZero() || removing); {
				dir = path.Dir(dir)
				dirs[dir] = true
			}
		}
	}
	// A nested repository is not the node's to change, but without its folder git takes it for deleted.
	for _, c := range p.submodules {
		if c.To.Mode == object.Submodule && v.fileAbove(c.Path, map[string]string{}) == "" {
			_ = v.Disk.MkdirAll(c.Path) // a file that is in its way stays
		} else if !c.To.Exists() {
			_ = v.Disk.RemoveEmpty(c.Path)
		}
	}
	maps.Copy(dirs, slotDirs)
	return dirs, nil
}

// removeEmptied removes those of the folders that hold nothing, the innermost first.
func (v *Mover) removeEmptied(dirs map[string]bool) {
	for _, dir := range slices.Backward(slices.Sorted(maps.Keys(dirs))) {
		if dir != "." {
			_ = v.Disk.RemoveEmpty(dir)
		}
	}
}

func (v *Mover) remove(slot string, s swap) error {
	if s.Folder > 0 {
		if err := v.Disk.MkdirAll(path.Dir(slot)); err != nil {
			return err
		}
	}
	if err := v.Disk.Rename(s.Path, slot); !absent(err) {
		return err
	}
	return nil
}

func (v *Mover) place(slot string, s swap) error {
	err := fs.ErrNotExist
	if !s.Old.IsZero() {
		err = v.Disk.Exchange(slot, s.Path)
	}
	// Someone may be adding or removing this very file.
	for try := 0; try < 3 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist)); try++ {
		err = v.Disk.RenameNew(slot, s.Path)
		if errors.Is(err, fs.ErrNotExist) {
			if err := v.Disk.MkdirAll(path.Dir(s.Path)); err != nil {
				return err
			}
			err = v.Disk.RenameNew(slot, s.Path)
		}
		if errors.Is(err, fs.ErrExist) {
			v.pruneEmpty(s.Path)
			err = v.Disk.Exchange(slot, s.Path)
		}
	}
	return err
}

// pruneEmpty removes a folder that holds only empty folders.
func (v *Mover) pruneEmpty(dir string) {
	if info, err := v.Disk.Lstat(dir); err == nil && info.IsDir() {
		names, _ := v.Disk.List(dir)
		for _, name := range names {
			v.pruneEmpty(path.Join(dir, name))
		}
		_ = v.Disk.RemoveEmpty(dir)
	}
}

// finish brings the index, the branch and the mark to where the files already are.
func (v *Mover) finish(p *plan) error {
	m := p.Move
	index, err := v.indexFor(p)
	if err != nil {
		return err
	}
	if err := v.saveStaged(m, index.Entries); err != nil {
		return err
	}
	if err := v.setDeferred(p.deferred); err != nil {
		return err
	}
	if err := v.Git.Finish(m, index); err != nil {
		return err
	}
	return v.retire(p)
}

// retire sets the mark, which follows the branch: ahead of it, it would look like a rewind.
func (v *Mover) retire(p *plan) error {
	if !p.Move.Publish.IsZero() {
		if err := v.Git.Publish(p.Move.Publish); err != nil {
			return err
		}
	}
	if err := v.Faults.At(fault.FinishMove); err != nil {
		return err
	}
	if err := v.Disk.Rename(p.file(unfinishedPlan), p.file(finishedPlan)); err != nil {
		return err
	}
	return v.Disk.Flush(map[string]bool{p.dir: true}) // or a power cut would have it made again, over later work
}

func (v *Mover) indexFor(p *plan) (Index, error) {
	index := Index{Tree: p.tree, Entries: map[string]object.Entry{}, Written: p.written}
	from, err := object.ReadCommit(v.Git, p.Move.From)
	if err != nil {
		return index, err
	}
	changes, err := object.Diff(v.Git, from.Tree, p.tree)
	for _, c := range changes {
		index.Entries[c.Path] = c.To
	}
	others := slices.Clone(p.Move.Taken)
	for _, d := range v.Deferred() {
		others = append(others, d.Path)
	}
	for _, name := range others {
		if _, known := index.Entries[name]; !known && err == nil {
			index.Entries[name], err = fileIn(v.Git, p.tree, name)
		}
	}
	for name := range p.deferred {
		if index.Entries[name].Exists() {
			index.Deferred = append(index.Deferred, name)
		}
	}
	return index, err
}

// fileIn is what a tree holds at a path, unless that is a folder.
func fileIn(store object.Store, tree object.Hash, name string) (object.Entry, error) {
	entry, err := object.Lookup(store, tree, name)
	if entry.Mode == object.Dir {
		return object.Entry{}, err
	}
	return entry, err
}

// saveStaged writes, as conflict copies, the staged versions that the new entries are about to replace.
func (v *Mover) saveStaged(m Move, entries map[string]object.Entry) error {
	staged, err := v.Git.Staged(m.From)
	taken := setOf(m.Taken)
	for _, c := range staged {
		entry, replaced := entries[c.Path]
		if replaced && entry.Hash != c.To.Hash && c.To.Mode.IsFile() && !taken[c.Path] {
			if err := v.copyAside(m.Files, c.Path, c.To); err != nil {
				return err
			}
		}
	}
	return err
}

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}
