package worktree

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"cabecao-node/internal/disk"
	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

// Unfinished reports whether Recover may have something to do.
func (v *Mover) Unfinished() bool {
	dirs, err := v.Disk.List(movesDir)
	used, usedErr := v.usedSpares()
	return err != nil && !absent(err) || len(used) > 0 || usedErr != nil || slices.ContainsFunc(dirs, func(dir string) bool {
		_, err := v.Disk.Lstat(path.Join(movesDir, dir, finishedPlan))
		return err != nil
	})
}

// Recover finishes the moves that a kill, a power cut or a failure cut short, under the caller's worktree.lock.
// If the branch has gone elsewhere meanwhile, it takes back the files that they changed.
func (v *Mover) Recover(contains func(tip, commit object.Hash) bool) error {
	if err := v.recover(contains); err != nil {
		return fmt.Errorf("finishing an interrupted change: %w", err)
	}
	return nil
}

func (v *Mover) recover(contains func(tip, commit object.Hash) bool) error {
	if err := v.takeBackSpares(); err != nil {
		return err
	}
	if err := v.dropUnbegun(); err != nil {
		return err
	}
	plans, err := v.plans(unfinishedPlan)
	if err != nil {
		return err
	}
	for _, p := range plans {
		for _, raw := range p.objects {
			if _, err := v.Git.Write(raw.Kind, raw.Data); err != nil {
				return err
			}
		}
		// The files that were already changed will not be changed again, and may not be on the disk yet.
		dirs := map[string]bool{p.dir: true}
		for _, s := range p.Swaps {
			maps.Copy(dirs, foldersAbove(s.Path))
		}
		if err := errors.Join(v.Disk.Flush(dirs), v.Git.Keep(p.Move.To, p.Move.Files), v.readProgress(p)); err != nil {
			return err
		}
	}
	locked := func() error { return nil }
	for _, p := range plans {
		head, err := v.Git.Head()
		mark, markErr := v.Git.Published()
		if err = errors.Join(err, markErr); err == nil && contains(mark, p.Move.Publish) { // it has gone further since
			p.Move.Publish = object.Hash{}
		}
		m := p.Move
		m.Missing = true
		switch {
		case err != nil:
		case head == m.From:
			// A file that was swapped and differs again holds an edit of the new content. A recovery
			// that was itself cut short has left a second plan for the same move.
			err = v.move(m, locked, func(name string) bool {
				return slices.ContainsFunc(plans, func(p *plan) bool { return p.Move.To == m.To && !p.pending[name] })
			})
		case !contains(head, m.To):
			p.Move.Publish = object.Hash{}
			err = v.takeBack(p, head, locked)
		}
		if err == nil {
			err = v.retire(p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropUnbegun removes the moves that changed no file. Their slots may be short, or missing.
//
// A plan is renamed before its first file changes, but nobody waits for that to reach the disk. So after a power
// cut the files must tell. If any has changed, the flush before it had ended, and the plan and slots are whole.
func (v *Mover) dropUnbegun() error {
	staged, err := v.plans(stagedPlan)
	if err != nil {
		return err
	}
	for _, p := range staged {
		begun, err := v.begun(p)
		if begun {
			err = v.Disk.Rename(p.file(stagedPlan), p.file(unfinishedPlan))
		}
		if err != nil {
			return err
		}
	}
	live, err := v.plans(unfinishedPlan, finishedPlan)
	dirs, _ := v.Disk.List(movesDir)
	for _, dir := range dirs {
		dir = path.Join(movesDir, dir)
		if err == nil && !slices.ContainsFunc(live, func(p *plan) bool { return p.dir == dir }) {
			err = v.Disk.RemoveAll(dir)
		}
	}
	return err
}

func (v *Mover) begun(p *plan) (bool, error) {
	for n, s := range p.Swaps {
		file, fileErr := v.content(s.Path)
		slot, slotErr := v.content(p.slot(n))
		displaced, displacedErr := v.content(p.slot(n) + disk.DisplacedSuffix)
		if err := errors.Join(fileErr, slotErr, displacedErr); err != nil {
			return false, err
		}
		removed := s.New.IsZero() && !slot.IsZero()
		placed := !s.New.IsZero() && !s.Early && file == s.New && slot != s.New
		editedSince := !s.Old.IsZero() && slot == s.Old && file != s.Old
		if removed || placed || editedSince || !displaced.IsZero() {
			return true, nil
		}
	}
	return false, nil
}

// content is the hash of a file's bytes, or zero if no file is there.
func (v *Mover) content(name string) (object.Hash, error) {
	if err := v.Faults.At(fault.ReadFile); err != nil {
		return object.Hash{}, err
	}
	bytes, _, err := sum(v.Disk, name)
	if absent(err) || errors.Is(err, errFolder) {
		return object.Hash{}, nil
	}
	return bytes, err
}

// readProgress finds, from the slots, the swaps that the plan had yet to make. It never guesses: a changed file
// that is taken for an unchanged one would be committed as the person's edit.
func (v *Mover) readProgress(p *plan) error {
	p.pending = map[string]bool{}
	for n, s := range p.Swaps {
		slot, err := v.content(p.slot(n))
		if err != nil {
			return err
		}
		p.pending[s.Path] = slot == s.New || s.Early && slot.IsZero()
	}
	return nil
}

// takeBack gives the files that the plan changed what the branch has for them now.
func (v *Mover) takeBack(p *plan, head object.Hash, lock func() error) error {
	var trees [3]object.Hash
	for i, h := range []object.Hash{p.Move.From, p.Move.To, head} {
		commit, err := object.ReadCommit(v.Git, h)
		if err != nil {
			return err
		}
		trees[i] = commit.Tree
	}
	before, target, now := trees[0], trees[1], trees[2]
	changes, err := object.Diff(v.Git, p.Move.Files, target)
	if err != nil {
		return err
	}
	// The commit may hold edits that are now nowhere else; the files that it took them from get them back.
	if _, err := v.Git.Rescue(p.Move.To); err != nil {
		return err
	}
	changed, taken := map[string]object.Entry{}, setOf(p.Move.Taken)
	for _, c := range changes {
		if p.pending[c.Path] {
			continue
		}
		changed[c.Path] = c.To
		if c.From.Mode.IsFile() && taken[c.Path] {
			if err := v.copyAside(p.Move.Files, c.Path, c.From); err != nil {
				return err
			}
		}
	}
	files, err := object.Edit(v.Git, now, changed)
	if err != nil {
		return err
	}
	// What was saved over a changed file would carry the half-made change into an edit, so it is set aside,
	// unless that file has been committed since.
	committed, err := object.Diff(v.Git, before, now)
	if err != nil {
		return err
	}
	stays := setOf(object.Paths(committed))
	back := Move{From: head, To: head, Files: files, Taken: object.Paths(changes), Missing: true}
	return v.move(back, lock, func(name string) bool { return stays[name] })
}
