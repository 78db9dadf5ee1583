package worktree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"cabecao-node/internal/background"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

// plan is a move's record on the disk, written before any file changes. Beside it, slot n holds the new
// bytes of swap n until they are exchanged for the old ones.
type plan struct {
	Version int      `json:"version"`
	Move    Move     `json:"move"`
	Swaps   []swap   `json:"swaps"`
	Folders []folder `json:"folders,omitempty"`

	// objects are those of the move that are not stored yet. Flushing one file is several times quicker than
	// flushing one for each, so they follow the record, as a second JSON value that only a recovery reads.
	objects []object.Raw
	dir     string
	// tree is that of Move.To. The rest is what the index and the list of deferred files are made from.
	tree       object.Hash
	deferred   map[string]Deferred
	written    map[string]fs.FileInfo
	submodules []object.Change
	// pending is, in a recovery, the paths that were not changed yet.
	pending map[string]bool
}

// swap is one file to replace. Old and New are hashes of bytes as they are on the disk, or zero for none.
type swap struct {
	Path string      `json:"path"`
	Old  object.Hash `json:"old"`
	New  object.Hash `json:"new"`
	// Early means that it was made with a spare, before the plan. What it replaced then goes from there to the slot.
	Early bool `json:"early,omitempty"`
	// Folder is which of the plan's folders the file comes or goes with, from 1.
	Folder int `json:"folder,omitempty"`

	spare  string
	change object.Change
	// seen is the file when it was inspected, or nil if there was none.
	seen fs.FileInfo
}

const (
	// Version 1 had no early swaps and no folders.
	planVersion = 2
	movesDir    = Scratch + "/moves"
	// The plan has the first name until the first file is to change, and the second until the branch has moved.
	stagedPlan     = "plan.json.new"
	unfinishedPlan = "plan.json"
	finishedPlan   = "done.json"
	// A plan holds that many bytes and objects at most. More are stored before it is written.
	mostCarriedBytes   = 1 << 20
	mostCarriedObjects = 100
	// filterGrace is how long a move waits for a file's filter before that file is deferred.
	filterGrace = 500 * time.Millisecond
)

func (p *plan) file(name string) string { return path.Join(p.dir, name) }
func (p *plan) slot(n int) string       { return p.slotOf(p.Swaps[n], n) }

func (p *plan) slotOf(s swap, n int) string {
	if s.Folder < 1 || s.Folder > len(p.Folders) {
		return p.file(strconv.Itoa(n))
	}
	return p.folderSlot(s.Folder) + strings.TrimPrefix(s.Path, p.Folders[s.Folder-1].Path)
}

// stage writes the slots and the plan, and flushes them together: the one wait for the disk before files change.
func (v *Mover) stage(p *plan) error {
	if err := v.Disk.MkdirAll(p.dir); err != nil {
		return err
	}
	flush := map[string]bool{Scratch: true, movesDir: true, p.dir: true, p.file(stagedPlan): true}
	var waiting error
	var staged []swap
	v.findFolders(p)
	for _, s := range p.Swaps {
		err := v.stageFile(p, &s, len(staged), flush)
		if s.Folder > 0 && isBadName(err) { // which is dealt with when the file is to get its name
			s.Folder = 0
			err = v.stageFile(p, &s, len(staged), flush)
		}
		switch {
		case err == nil:
			staged = append(staged, s)
		case v.filterIsLate(p, s.Path, err):
			v.postpone(p, s.change, Filtering, "")
		case background.IsPending(err): // the other filters are started too
			waiting = err
		default:
			return fmt.Errorf("preparing %s: %w", s.Path, err)
		}
	}
	if p.Swaps = staged; waiting != nil {
		return waiting
	}
	if m := p.Move; m.From == m.To && m.Publish.IsZero() && len(p.Swaps)+len(m.Taken) == 0 && maps.Equal(p.deferred, v.deferred) {
		return errNothingToDo
	}
	if err := errors.Join(v.carry(p), v.Faults.At(fault.WritePlan)); err != nil {
		return err
	}
	record, _ := json.Marshal(p)
	objects, _ := json.Marshal(p.objects)
	if err := v.Disk.Create(p.file(stagedPlan), object.Regular, bytes.NewReader(append(record, objects...))); err != nil {
		return err
	}
	return v.Disk.Order(flush)
}

// stageFile fills the slot of swap n, if it needs one, and adds to flush what must then be flushed.
func (v *Mover) stageFile(p *plan, s *swap, n int, flush map[string]bool) (err error) {
	if !s.change.To.Exists() || s.Early {
		return nil
	}
	slot := p.slotOf(*s, n)
	if !flush[path.Dir(slot)] {
		if err := v.Disk.MkdirAll(path.Dir(slot)); err != nil {
			return err
		}
		for dir := path.Dir(slot); !flush[dir]; dir = path.Dir(dir) {
			flush[dir] = true
		}
	}
	s.New, p.written[s.Path], err = v.fill(slot, p.tree, s.change)
	if err == nil && s.change.To.Mode != object.Symlink { // flushing a link would flush its target
		flush[slot] = true
	}
	return err
}

// filterIsLate reports whether a filter has failed, or has kept the other files waiting for long enough.
// No commit waits twice for one file.
func (v *Mover) filterIsLate(p *plan, name string, err error) bool {
	if pending, ok := errors.AsType[*background.Pending](err); ok {
		return pending.Asked > filterGrace || v.deferred[name].Why == Filtering && p.Move.From != p.Move.To
	}
	return errors.Is(err, object.ErrFilter)
}

// errNothingToDo ends a move that only tried the deferred files again, in vain.
var errNothingToDo = errors.New("nothing to do")

// fill writes a change's new file to a slot.
func (v *Mover) fill(slot string, tree object.Hash, c object.Change) (object.Hash, fs.FileInfo, error) {
	if err := v.Faults.At(fault.StageFile); err != nil {
		return object.Hash{}, nil, err
	}
	if err := v.write(slot, tree, c.Path, c.To); err != nil {
		return object.Hash{}, nil, err
	}
	if c.From.Mode.IsFile() {
		_ = v.Disk.Inherit(c.Path, slot) // some file systems have no permissions to keep
	}
	return sum(v.Disk, slot)
}

// write makes a new file with what git would write for that entry at name.
func (v *Mover) write(file string, tree object.Hash, name string, entry object.Entry) error {
	if entry.Mode == object.Symlink {
		target, err := object.ReadBlob(v.Git, entry.Hash)
		traits, traitsErr := v.Git.Traits()
		if err = errors.Join(err, traitsErr); err != nil {
			return err
		}
		if !traits.HasLinks {
			entry.Mode = object.Regular
		}
		return v.Disk.Create(file, entry.Mode, bytes.NewReader(target))
	}
	content, err := v.Git.Checkout(tree, name, entry.Hash)
	if err != nil {
		return err
	}
	defer content.Close()
	return v.Disk.Create(file, entry.Mode, content)
}

// carry puts the move's new objects in the plan or, if they are too many for that, in the store.
func (v *Mover) carry(p *plan) error {
	drafts, err := v.Git.Drafts(p.Move.To, p.Move.Files)
	size := 0
	for _, raw := range drafts {
		size += len(raw.Data)
		p.objects = append(p.objects, raw)
	}
	if err == nil && (size > mostCarriedBytes || len(drafts) > mostCarriedObjects) {
		p.objects = nil
		return v.Git.Keep(p.Move.To, p.Move.Files)
	}
	return err
}

// plans reads the moves that have a whole plan under one of those names.
func (v *Mover) plans(names ...string) ([]*plan, error) {
	dirs, err := v.Disk.List(movesDir)
	if err != nil && !absent(err) {
		return nil, err
	}
	var plans []*plan
	for _, dir := range dirs {
		for _, name := range names {
			p := &plan{dir: path.Join(movesDir, dir)}
			whole, err := v.readPlan(p, name)
			if err != nil && !absent(err) {
				return nil, err
			}
			if whole && (p.Version < 1 || p.Version > planVersion) {
				return nil, fmt.Errorf("%s was written by a newer cabecao-node; upgrade this one", p.dir)
			}
			if whole {
				plans = append(plans, p)
			}
		}
	}
	slices.SortFunc(plans, func(a, b *plan) int { return strings.Compare(a.dir, b.dir) })
	return plans, nil
}

// readPlan fills the plan from its file of that name, and reports whether that was whole.
func (v *Mover) readPlan(p *plan, name string) (whole bool, err error) {
	file, err := v.Disk.Open(p.file(name))
	if err != nil {
		return false, err
	}
	defer file.Close()
	values := json.NewDecoder(file)
	err = values.Decode(p)
	if err == nil && p.Version <= planVersion && name != finishedPlan {
		err = values.Decode(&p.objects)
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return false, err
	}
	return err == nil || errors.Is(err, io.EOF) && name == unfinishedPlan && p.Version != 0, nil
}
