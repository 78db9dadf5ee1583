package worktree

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/object"
)

// A move must wait for a flush before a file changes, or a power cut could leave that file short, with nothing to say
// why. For an undo, the flush can be made beforehand. After a write has come in, Sweep puts a spare of the file as it
// was on the disk, with a record of it. If the write's undo comes, the two files are exchanged at once, and the rest
// of the move follows. Until its plan is on the disk, a spare that no longer holds what its record says is the sign
// of that exchange, and Recover takes it back.

// spare is the record of a file that a move replaced or added. For one that it added, Old is zero and there is no file.
type spare struct {
	Version int `json:"version"`
	swap
	// Blob is what the branch had for the file after the move.
	Blob object.Hash `json:"blob"`

	file string
}

const (
	spareVersion = 1
	sparesDir    = Scratch + "/spares"
	recordSuffix = ".json"
	mostSpares   = 32
	largestSpare = 256 << 10
	// Spares are for moves of that many files at most, each of that size at most, since they are staged under the lock.
	mostEarlySwaps   = 8
	largestEarlySwap = 4 << 20
)

func (s spare) remove(d Disk) error {
	return errors.Join(d.RemoveAll(s.file+recordSuffix), d.RemoveAll(s.file))
}

// noteSpares remembers the files of a finished move that Sweep should make spares of.
func (v *Mover) noteSpares(p *plan) {
	for n, s := range p.Swaps {
		same := func(other spare) bool { return other.Path == s.Path }
		v.spares, v.wanted = slices.DeleteFunc(v.spares, same), slices.DeleteFunc(v.wanted, same)
		if len(p.Swaps) <= mostEarlySwaps && !p.Move.Undoes && isPlainFile(s, largestSpare) && s.change.To.Mode == object.Regular {
			v.wanted = append(v.wanted, spare{spareVersion, s, s.change.To.Hash, path.Join(sparesDir, path.Base(p.dir)+"-"+strconv.Itoa(n))})
		}
	}
	v.wanted = v.wanted[max(0, len(v.wanted)-mostSpares):]
}

// isPlainFile reports whether a swap replaces nothing, or an ordinary file within that size, which no filter converts.
func isPlainFile(s swap, size int64) bool {
	return s.Old == s.change.From.Hash && (s.Old.IsZero() || s.change.From.Mode == object.Regular && s.seen.Size() <= size)
}

// makeSpares puts the wanted spares on the disk, each file before its record, and removes those that are of no more use.
func (v *Mover) makeSpares() error {
	wanted := v.wanted
	v.wanted = nil
	if len(wanted) > 0 {
		if err := v.writeSpares(wanted); err == nil { // without them an undo is only slower
			v.spares = append(v.spares, wanted...)
			v.spares = v.spares[max(0, len(v.spares)-mostSpares):]
		}
	}
	names, _ := v.Disk.List(sparesDir)
	used, err := v.usedSpares()
	for _, name := range names {
		old := spare{file: path.Join(sparesDir, strings.TrimSuffix(name, recordSuffix))}
		if err == nil && !slices.ContainsFunc(slices.Concat(v.spares, used), func(s spare) bool { return s.file == old.file }) {
			err = old.remove(v.Disk)
		}
	}
	return err
}

func (v *Mover) writeSpares(spares []spare) error {
	if err := v.Disk.MkdirAll(sparesDir); err != nil {
		return err
	}
	files, records := map[string]bool{Scratch: true, sparesDir: true}, map[string]bool{sparesDir: true}
	for _, s := range spares {
		if s.Old.IsZero() {
			continue
		}
		content, err := object.ReadBlob(v.Git, s.Old)
		if err == nil {
			err = v.Disk.Create(s.file, object.Regular, bytes.NewReader(content))
		}
		if files[s.file] = true; err != nil {
			return err
		}
	}
	if err := v.Disk.Order(files); err != nil {
		return err
	}
	for _, s := range spares {
		record, _ := json.Marshal(s)
		if err := v.Disk.Create(s.file+recordSuffix, object.Regular, bytes.NewReader(record)); err != nil {
			return err
		}
		records[s.file+recordSuffix] = true
	}
	return v.Disk.Order(records)
}

// matchSpares gives each swap of an undo the spare that it can be made with, and reports whether there was any.
func (v *Mover) matchSpares(p *plan) (some bool) {
	quick := func(s swap) bool {
		if !s.change.To.Exists() {
			return !s.Old.IsZero()
		}
		size, err := v.Git.Size(s.change.To.Hash)
		return err == nil && size <= largestEarlySwap && !s.Old.IsZero() && isPlainFile(s, largestEarlySwap)
	}
	if !p.Move.Undoes || len(p.Swaps) > mostEarlySwaps || len(p.deferred) > 0 ||
		slices.ContainsFunc(p.Swaps, func(s swap) bool { return !quick(s) }) {
		return false
	}
	for n, s := range p.Swaps {
		i := slices.IndexFunc(v.spares, func(kept spare) bool {
			return kept.Path == s.Path && kept.New == s.Old && kept.change.From == s.change.To
		})
		if i >= 0 {
			p.Swaps[n].spare, some = v.spares[i].file, true
			v.spares = slices.Delete(v.spares, i, i+1)
		}
	}
	return some
}

// swapSpares makes the swaps that have a spare. What was at the path is then where the spare was.
func (v *Mover) swapSpares(p *plan) error {
	for n, s := range p.Swaps {
		if s.spare == "" {
			continue
		}
		if err := v.Faults.At(fault.SwapFile); err != nil {
			return err
		}
		held, err := v.content(s.spare)
		switch {
		case err != nil || held != s.change.To.Hash:
			continue
		case held.IsZero():
			err = v.Disk.Rename(s.Path, s.spare)
		default:
			_ = v.Disk.Inherit(s.Path, s.spare) // some file systems have no permissions to keep
			if p.written[s.Path], err = v.Disk.Touch(s.spare); err == nil {
				err = v.Disk.ExchangeAtOnce(s.spare, s.Path)
			}
		}
		if err == nil { // or else it is made in the ordinary way
			p.Swaps[n].Early, p.Swaps[n].New, p.Swaps[n].seen = true, held, nil
		}
	}
	return nil
}

// usedSpares lists the spares that were exchanged for a move that did not get as far as taking them over.
func (v *Mover) usedSpares() (used []spare, err error) {
	names, err := v.Disk.List(sparesDir)
	if absent(err) {
		return nil, nil
	}
	for _, name := range names {
		file, isRecord := strings.CutSuffix(path.Join(sparesDir, name), recordSuffix)
		if !isRecord || slices.ContainsFunc(v.spares, func(s spare) bool { return s.file == file }) {
			continue
		}
		s := spare{file: file}
		record, err := v.readAll(file + recordSuffix)
		held, heldErr := v.content(file)
		if err = errors.Join(err, heldErr); err != nil {
			return nil, err
		}
		if json.Unmarshal(record, &s) == nil && !held.IsZero() && held != s.Old { // a short record's spare was never used
			used = append(used, s)
		}
	}
	return used, err
}

func (v *Mover) readAll(name string) ([]byte, error) {
	file, err := v.Disk.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// takeBackSpares puts back the files that used spares replaced. What was saved over one since becomes a conflict copy.
func (v *Mover) takeBackSpares() error {
	used, err := v.usedSpares()
	for _, s := range used {
		if err == nil {
			err = v.takeBackSpare(s)
		}
	}
	return err
}

func (v *Mover) takeBackSpare(s spare) error {
	if s.Version != spareVersion {
		return fmt.Errorf("%s was written by a newer cabecao-node; upgrade this one", s.file)
	}
	head, err := v.Git.Head()
	if err != nil {
		return err
	}
	commit, commitErr := object.ReadCommit(v.Git, head)
	now, nowErr := fileIn(v.Git, commit.Tree, s.Path)
	file, err := v.content(s.Path)
	if err = errors.Join(commitErr, nowErr, err); err != nil {
		return err
	}
	// A file that has been committed, renamed or removed since is the person's own.
	if now.Hash == s.Blob && (!file.IsZero() || s.Old.IsZero()) && file != s.New && v.fileAbove(s.Path, map[string]string{}) == "" {
		if err := v.place(s.file, s.swap); err != nil {
			return err
		}
	}
	held, err := v.content(s.file)
	if err == nil && !held.IsZero() && held != s.Old && held != s.New {
		err = v.setAside(s.Path, func(name string) error { return v.Disk.RenameNew(s.file, name) })
	}
	if err == nil {
		err = v.Disk.Flush(map[string]bool{sparesDir: true, path.Dir(s.Path): true})
	}
	if err != nil {
		return err
	}
	return s.remove(v.Disk)
}
