package worktree

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/durable"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// plans reads the moves that have a plan of that name.
func (t *Tree) plans(name string) ([]*plan, error) {
	dirs, err := os.ReadDir(t.Scratch("moves"))
	if err != nil && !absent(err) {
		return nil, err
	}
	var plans []*plan
	for _, dir := range dirs {
		p := &plan{dir: t.Scratch("moves", dir.Name())}
		whole, err := p.read(name)
		if err != nil && !absent(err) {
			return nil, err
		}
		if whole {
			if p.Version != planVersion {
				return nil, fmt.Errorf("%s was written by a newer cabecao-node; upgrade this one", p.dir)
			}
			plans = append(plans, p)
		} else if _, err := os.Lstat(filepath.Join(p.dir, finishedPlan)); name == unfinishedPlan && absent(err) {
			// With no whole plan, no file was touched.
			if err := os.RemoveAll(p.dir); err != nil {
				return nil, err
			}
		}
	}
	return plans, nil
}

// read fills the plan from its file of that name, and reports whether that was whole.
func (p *plan) read(name string) (whole bool, err error) {
	file, err := os.Open(filepath.Join(p.dir, name))
	if err != nil {
		return false, err
	}
	defer file.Close()
	values := json.NewDecoder(file)
	if err = values.Decode(p); err == nil && p.Version == planVersion && name == unfinishedPlan {
		if err = values.Decode(&p.objects); errors.Is(err, io.EOF) {
			err = nil
		}
	}
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return false, err
	}
	return err == nil, nil
}

// Unfinished reports whether Recover may have something to do.
func (t *Tree) Unfinished() bool {
	dirs, err := os.ReadDir(t.Scratch("moves"))
	return err != nil && !absent(err) || slices.ContainsFunc(dirs, func(dir fs.DirEntry) bool {
		_, err := os.Lstat(t.Scratch("moves", dir.Name(), finishedPlan))
		return err != nil
	})
}

// Recover finishes the moves that a kill or a failure cut short, under the caller's worktree.lock. If the
// branch has gone elsewhere meanwhile, it takes back the files that they changed.
func (t *Tree) Recover(contains func(tip, commit object.Hash) bool) error {
	plans, err := t.plans(unfinishedPlan)
	if err != nil {
		return err
	}
	for _, p := range plans {
		for _, raw := range p.objects {
			if _, err := t.Write(raw.Kind, raw.Data); err != nil {
				return err
			}
		}
		if err := errors.Join(t.Keep(p.Move.To, p.Move.Files), t.readProgress(p)); err != nil {
			return err
		}
	}
	for _, p := range plans {
		head, err := t.Ref(t.BranchRef())
		if err != nil {
			return err
		}
		m := p.Move
		m.Missing = true
		switch {
		case head == m.From:
			// A file that was swapped and differs again holds an edit of the new content. A recovery
			// that was itself cut short has left a second plan for the same move.
			err = t.move(m, func(name string) bool {
				return slices.ContainsFunc(plans, func(p *plan) bool { return p.Move.To == m.To && !p.pending[name] })
			})
		case contains(head, m.To):
			err = t.publish(m)
		default:
			err = t.takeBack(p, head)
		}
		if err != nil {
			return fmt.Errorf("finishing an interrupted change: %w", err)
		}
		if err := p.retire(); err != nil {
			return err
		}
	}
	return nil
}

// readProgress finds, from the slots, the swaps that the plan had yet to make. It never guesses: a changed file
// that is taken for an unchanged one would be committed as the person's edit.
func (t *Tree) readProgress(p *plan) error {
	p.pending = map[string]bool{}
	for n, s := range p.Swaps {
		switch data, _, err := t.read(p.slot(n)); {
		case absent(err):
			p.pending[s.Path] = s.New.IsZero()
		case err == nil:
			p.pending[s.Path] = object.Sum(object.KindBlob, data) == s.New
		case !errors.Is(err, errFolder):
			return fmt.Errorf("finishing an interrupted change: %w", err)
		}
	}
	return nil
}

func (t *Tree) takeBack(p *plan, head object.Hash) error {
	now, err := object.ReadCommit(t, head)
	if err != nil {
		return err
	}
	target, err := object.ReadCommit(t, p.Move.To)
	if err != nil {
		return err
	}
	changes, err := object.Diff(t, p.Move.Files, target.Tree)
	if err != nil {
		return err
	}
	edits := map[string]object.Entry{}
	for _, c := range changes {
		if !p.pending[c.Path] {
			edits[c.Path] = c.To
		}
	}
	files, err := object.Edit(t, now.Tree, edits)
	if err != nil {
		return err
	}
	// The commit may hold edits that are now nowhere else; the files that it took them from get them back.
	if _, err := t.Rescue(p.Move.To); err != nil {
		return err
	}
	for _, c := range changes {
		if _, changed := edits[c.Path]; changed && c.From.Mode.IsFile() && slices.Contains(p.Move.Taken, c.Path) {
			data, err := object.ReadBlob(t, c.From.Hash)
			if err == nil {
				err = t.setAside(c.Path, func(file string) error { return create(file, c.From.Mode, data) })
			}
			if err != nil {
				return err
			}
		}
	}
	// What was saved over a changed file would carry the half-made change into an edit, so it is set aside,
	// unless that file has been committed since.
	before, err := object.ReadCommit(t, p.Move.From)
	if err != nil {
		return err
	}
	committed, err := object.Diff(t, before.Tree, now.Tree)
	if err != nil {
		return err
	}
	stays := map[string]bool{}
	for _, c := range committed {
		stays[c.Path] = true
	}
	return t.move(Move{From: head, To: head, Files: files, Taken: object.Paths(changes), Missing: true}, func(name string) bool { return stays[name] })
}

const (
	// settled is how long a replaced file is watched for a save that was already on its way.
	settled = time.Second
	// forgotten is how long it is watched where the system cannot tell whether it is still open.
	forgotten = time.Hour
)

// Sweep looks at the files that moves replaced. One that has changed since holds a late save, and goes
// back into the work tree as a conflict copy; the others are deleted once nobody can write to them. It
// returns how many copies it made, and whether any file is still being watched.
func (t *Tree) Sweep() (copies int, watching bool, err error) {
	plans, err := t.plans(finishedPlan)
	for _, p := range plans {
		info, err := os.Lstat(filepath.Join(p.dir, finishedPlan))
		if err != nil {
			return copies, true, err
		}
		age, left := time.Since(info.ModTime()).Abs(), false
		for n, s := range p.Swaps {
			if err := t.Faults.At(fault.SweepFile); err != nil {
				return copies, true, err
			}
			for _, slot := range []string{p.slot(n), p.slot(n) + disk.DisplacedSuffix} {
				open, known := disk.InUse(slot)
				data, _, err := t.read(slot)
				switch h := object.Sum(object.KindBlob, data); {
				case absent(err):
					err = nil
				case errors.Is(err, errFolder) || err == nil && h != s.Old && h != s.New:
					copies++
					err = t.setAside(s.Path, func(file string) error { return disk.RenameNew(slot, file) })
				case err != nil:
				case open || age < settled || !known && age < forgotten:
					left = true
				default:
					err = os.Remove(slot)
				}
				if err != nil {
					return copies, true, err
				}
			}
		}
		if watching = watching || left; !left {
			if err := os.RemoveAll(p.dir); err != nil {
				return copies, true, err
			}
		}
	}
	return copies, watching, err
}

// setAside has put make a conflict copy of the path, under the first name that is free.
func (t *Tree) setAside(name string, put func(file string) error) error {
	if t.fileAbove(name, map[string]string{}) != "" {
		name = path.Base(name)
	}
	for n, now := 1, time.Now(); ; n++ {
		file := t.abs(note.CopyPath(name, t.Machine, now, n))
		if err := os.MkdirAll(filepath.Dir(file), 0o777); err != nil {
			return err
		}
		if err := put(file); err == nil {
			return durable.SyncDir(filepath.Dir(file))
		} else if !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
}
