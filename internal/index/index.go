// Package index reads and changes git's index in process, in the one case where that is plainly right: the
// index has the ordinary format and holds exactly a known tree. In any other it declines, and git does the job.
// That spares an undo three processes, each of which would read and write every entry: at 10,000 notes,
// BenchmarkUndoCommand takes 30 ms with this package and 40 ms without it.
package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"cabecao-node/internal/object"
)

// Holds reports whether the index file certainly holds that tree and nothing else.
func Holds(file string, tree object.Hash) bool {
	data, _ := os.ReadFile(file)
	entries, _, ok := parse(data)
	if !ok {
		return false
	}
	held, _ := sum(entries, "", 0)
	return held == tree
}

// Update is a change to the index of a work tree whose files have been changed already.
type Update struct {
	File, Root string
	// Entries is what to set or, if zero, remove, by path. Tree is what the index must hold then.
	Entries map[string]object.Entry
	Tree    object.Hash
	// Has reports whether the file at the path holds exactly the blob's bytes.
	Has func(path string, blob object.Hash) bool
}

// Apply makes the update under git's lock, and returns once it is on the disk. If it reports false, whatever
// the reason, nothing has changed.
func (u Update) Apply() bool {
	info, err := os.Lstat(u.File)
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	lock, err := os.OpenFile(u.File+".lock", os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return false
	}
	data, err := u.updated()
	if err == nil {
		_, err = lock.Write(data)
		err = errors.Join(err, lock.Chmod(info.Mode().Perm()), lock.Sync())
	}
	if errors.Join(err, lock.Close()) != nil || os.Rename(lock.Name(), u.File) != nil {
		_ = os.Remove(lock.Name())
		return false
	}
	return true
}

var errDeclined = errors.New("left to git")

func (u Update) updated() ([]byte, error) {
	info, err := os.Lstat(u.File)
	data, _ := os.ReadFile(u.File)
	old, kept, ok := parse(data)
	if err != nil || !ok {
		return nil, errDeclined
	}
	entries := make([]entry, 0, len(old)+len(u.Entries))
	for _, name := range slices.Sorted(maps.Keys(u.Entries)) {
		at, found := slices.BinarySearchFunc(old, []byte(name), func(e entry, name []byte) int { return bytes.Compare(e.path(), name) })
		if entries, old = append(entries, old[:at]...), old[at:]; found {
			old = old[1:]
		}
		if to := u.Entries[name]; to.Exists() {
			// The dates are taken first, so that a save after the reading shows in them.
			stat, err := statOf(filepath.Join(u.Root, filepath.FromSlash(name)))
			if err != nil || !u.Has(name, to.Hash) {
				return nil, errDeclined
			}
			entries = append(entries, newEntry(name, to, stat))
		}
	}
	entries = append(entries, old...)
	tree, cache := sum(entries, "", 0)
	if tree != u.Tree || slices.ContainsFunc(entries, func(e entry) bool { return u.hidesASave(e, info) }) {
		return nil, errDeclined
	}
	return encode(entries, cache, kept), nil
}

// hidesASave reports whether a newer index would make git overlook a change to the entry's file. A file that
// was saved twice in one second looks the same, so git reads those that are no older than the index.
func (u Update) hidesASave(e entry, index fs.FileInfo) bool {
	if int64(binary.BigEndian.Uint32(e[modifiedAt:])) < index.ModTime().Unix() {
		return false
	}
	_, set := u.Entries[string(e.path())]
	return !set && !u.Has(string(e.path()), e.hash())
}
