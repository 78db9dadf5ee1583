package worktree

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/durable"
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
	// Publish, if set, becomes the published mark together with the move.
	Publish object.Hash `json:"publish"`
	// Missing lets a file that someone removed be written again.
	Missing bool   `json:"missing"`
	Reason  string `json:"reason"`
}

// DirtyError means that nothing was changed, because those paths do not hold what Move.Files says.
type DirtyError struct{ Paths []string }

func (e *DirtyError) Error() string { return fmt.Sprintf("uncommitted changes in %q", e.Paths) }

// plan is a move's record on the disk, written before any file changes. Beside it, slot n holds the new
// bytes of swap n until they are exchanged for the old ones.
type plan struct {
	Version int    `json:"version"`
	Move    Move   `json:"move"`
	Swaps   []swap `json:"swaps"`

	// objects are those of the move that are not stored yet. Flushing one file is several times quicker than
	// flushing one for each, so they follow the record, as a second JSON value that only a recovery reads.
	objects []object.Raw
	dir     string
	unheld  []string
	pending map[string]bool // in a recovery, the paths that were not changed yet
}

// swap is one file to replace. Old and New are hashes of bytes as they are on the disk, or zero for none.
type swap struct {
	Path string      `json:"path"`
	Old  object.Hash `json:"old"`
	New  object.Hash `json:"new"`

	to object.Entry
}

const (
	planVersion = 1
	// mostCarried is how many bytes of objects a plan holds. More are stored before it is written.
	mostCarried = 1 << 20
	// The plan has the first name until the branch has moved, and then the second.
	unfinishedPlan = "plan.json"
	finishedPlan   = "done.json"
)

func (p *plan) slot(n int) string { return filepath.Join(p.dir, strconv.Itoa(n)) }

// Move makes the move, under the caller's worktree.lock. After any error but a DirtyError, an UnsafeError
// or repo.ErrBusy before the first file, it may be half made: Recover finishes it.
func (t *Tree) Move(m Move) error {
	if err := t.ClearLocks(t.BranchRef()); err != nil {
		return err
	}
	return t.move(m, nil)
}

// move is Move. In a recovery, leave is not nil, and says which of the files that hold neither the old
// nor the new content stay; the others are set aside as conflict copies.
func (t *Tree) move(m Move, leave func(path string) bool) error {
	target, err := object.ReadCommit(t, m.To)
	if err != nil {
		return err
	}
	f, err := t.filters()
	if err != nil {
		return err
	}
	p := &plan{Version: planVersion, Move: m, dir: t.Scratch("moves", rand.Text())}
	changes, err := t.holdable(p, f.settings, target.Tree)
	if err != nil {
		return err
	}
	if p.Swaps, err = f.inspect(m, changes, leave); err != nil {
		return err
	}
	if err := t.prepare(p, f, changes); err != nil {
		_ = os.RemoveAll(p.dir)
		return err
	}
	dirs, err := t.swapAll(p)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.Go(func() error { return durable.SyncAll(dirs) })
	if err := errors.Join(t.Keep(m.To, m.Files), group.Wait()); err != nil {
		return err
	}
	return t.finish(p, target.Tree)
}

// prepare puts on the disk the new files and the plan, which gets its name only after that.
func (t *Tree) prepare(p *plan, f *filters, changes []object.Change) error {
	if err := os.MkdirAll(p.dir, 0o777); err != nil {
		return err
	}
	smudged := filepath.Join(p.dir, "smudged")
	byGit := slices.ContainsFunc(changes, func(c object.Change) bool {
		return isAttributes(c) || c.To.Exists() && f.smudges(c.Path, c.To)
	})
	if byGit {
		defer os.RemoveAll(smudged)
		if err := f.smudge(smudged, changes); err != nil {
			return err
		}
	}
	var group errgroup.Group
	group.SetLimit(16)
	for n := range p.Swaps {
		s := &p.Swaps[n]
		if s.New = s.to.Hash; !s.to.Exists() {
			continue
		}
		var data []byte
		var err error
		if !byGit { // read here, where Keep is not yet holding the store
			data, err = object.ReadBlob(t, s.to.Hash)
		}
		group.Go(func() error {
			switch err := errors.Join(err, t.Faults.At(fault.StageFile)); {
			case err != nil:
				return err
			case byGit:
				s.New, err = t.adopt(filepath.Join(smudged, filepath.FromSlash(s.Path)), p.slot(n))
				return err
			}
			return create(p.slot(n), s.to.Mode, data)
		})
	}
	group.Go(func() error { return durable.SyncDir(filepath.Dir(p.dir)) })
	err := t.carry(p)
	if byGit { // the plan names the bytes that git wrote
		err = errors.Join(err, group.Wait())
	}
	file := filepath.Join(p.dir, unfinishedPlan)
	if err == nil {
		record, _ := json.Marshal(p)
		objects, _ := json.Marshal(p.objects)
		err = durable.Create(file+".new", append(record, objects...), 0o666)
	}
	if err := errors.Join(err, group.Wait(), t.Faults.At(fault.WritePlan)); err != nil {
		return err
	}
	if err := os.Rename(file+".new", file); err != nil {
		return err
	}
	return durable.SyncDir(p.dir)
}

// carry puts the move's new objects in the plan or, if they are too big for that, in the store.
func (t *Tree) carry(p *plan) error {
	drafts, err := t.Drafts(p.Move.To, p.Move.Files)
	size := 0
	for _, raw := range drafts {
		if size += len(raw.Data); size > mostCarried {
			p.objects = nil
			return t.Keep(p.Move.To, p.Move.Files)
		}
		p.objects = append(p.objects, raw)
	}
	return err
}

func create(file string, mode object.Mode, data []byte) error {
	switch mode {
	case object.Symlink:
		return os.Symlink(string(data), file)
	case object.Executable:
		return durable.Create(file, data, 0o777)
	}
	return durable.Create(file, data, 0o666)
}

// adopt moves a file that git wrote into its slot, and returns the hash of its bytes.
func (t *Tree) adopt(file, slot string) (object.Hash, error) {
	data, info, err := t.read(file)
	if err == nil && info.Mode().IsRegular() {
		err = durable.SyncDir(file)
	}
	return object.Sum(object.KindBlob, data), errors.Join(err, os.Rename(file, slot))
}

// swapAll changes the files, removals first, and returns the folders to flush. Whatever is at a path ends in
// its slot, never overwritten.
func (t *Tree) swapAll(p *plan) (map[string]bool, error) {
	dirs := map[string]bool{p.dir: true}
	for _, removing := range []bool{true, false} {
		for n, s := range p.Swaps {
			if removing != s.New.IsZero() {
				continue
			}
			err := t.Faults.At(fault.SwapFile)
			if err == nil && removing {
				err = t.remove(s.Path, p.slot(n))
			} else if err == nil {
				err = t.place(p.slot(n), s)
			}
			if err != nil {
				return nil, fmt.Errorf("changing %s: %w", s.Path, err)
			}
			for dir := s.Path; dir != "." && (dir == s.Path || s.Old.IsZero() || removing); {
				dir = path.Dir(dir)
				dirs[t.abs(dir)] = true
			}
		}
	}
	return dirs, nil
}

func (t *Tree) remove(name, slot string) error {
	if err := os.Rename(t.abs(name), slot); err != nil && !absent(err) {
		return err
	}
	for dir := path.Dir(name); dir != "." && disk.RemoveEmpty(t.abs(dir)) == nil; {
		dir = path.Dir(dir)
	}
	return nil
}

func (t *Tree) place(slot string, s swap) error {
	file := t.abs(s.Path)
	if s.Old.IsZero() {
		pruneEmpty(file)
	}
	err := disk.Exchange(slot, file)
	for try := 0; try < 3 && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist)); try++ {
		if err = os.MkdirAll(filepath.Dir(file), 0o777); err == nil {
			if err = disk.RenameNew(slot, file); errors.Is(err, fs.ErrExist) {
				err = disk.Exchange(slot, file)
			}
		}
	}
	return err
}

// pruneEmpty removes a folder that holds only empty folders.
func pruneEmpty(dir string) {
	if info, err := os.Lstat(dir); err == nil && info.IsDir() {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			pruneEmpty(filepath.Join(dir, entry.Name()))
		}
		_ = disk.RemoveEmpty(dir)
	}
}
