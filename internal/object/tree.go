package object

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Mode is git's mode of a tree entry.
type Mode uint32

// The modes that git writes.
const (
	Dir        Mode = 0o40000
	Regular    Mode = 0o100644
	Executable Mode = 0o100755
	Symlink    Mode = 0o120000
	Submodule  Mode = 0o160000
)

// IsFile reports whether the mode is that of an ordinary file.
func (m Mode) IsFile() bool { return m&0o170000 == 0o100000 }

// Entry is what a tree holds under one name. The zero Entry is "nothing there".
type Entry struct {
	Mode Mode
	Hash Hash
}

// Exists reports whether there is anything.
func (e Entry) Exists() bool { return e.Mode != 0 }

// Named is an entry with its name in its folder.
type Named struct {
	Name string
	Entry
}

// compareNames is git's order, in which a folder's name ends in a slash.
func compareNames(a, b Named) int {
	n := min(len(a.Name), len(b.Name))
	if order := strings.Compare(a.Name[:n], b.Name[:n]); order != 0 {
		return order
	}
	next := func(e Named) int {
		switch {
		case len(e.Name) > n:
			return int(e.Name[n])
		case e.Mode == Dir:
			return '/'
		}
		return 0
	}
	return cmp.Compare(next(a), next(b))
}

// ReadTree lists one folder, in git's order. The names share one string: on the path that an undo
// takes, an allocation for each entry costs more than all the rest.
func ReadTree(s Store, h Hash) ([]Named, error) {
	if h.IsZero() {
		return nil, nil
	}
	data, err := Read(s, KindTree, h)
	if err != nil {
		return nil, err
	}
	entries := make([]Named, 0, len(data)/36)
	for rest := string(data); rest != ""; {
		var entry Named
		if rest = entry.read(rest); !entry.Exists() || strings.IndexByte(entry.Name, '/') >= 0 {
			return nil, fmt.Errorf("tree %s is malformed", h)
		}
		name := entry.Name
		if n := len(entries); n > 0 && compareNames(entries[n-1], entry) >= 0 {
			return nil, fmt.Errorf("tree %s is malformed: %q is out of order", h, name)
		}
		// A folder sorts apart from a file or link of the same name, so the order does not rule that out.
		if entry.Mode == Dir {
			if _, twice := slices.BinarySearchFunc(entries, Named{Name: name}, compareNames); twice {
				return nil, fmt.Errorf("tree %s is malformed: %q is there twice", h, name)
			}
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

// read fills the entry from the start of a tree's data, and returns the rest. It leaves a malformed one as zero.
func (e *Named) read(data string) (rest string) {
	const longestMode = 10
	mode, at := Mode(0), 0
	for ; at < min(len(data), longestMode) && '0' <= data[at] && data[at] <= '7'; at++ {
		mode = mode<<3 | Mode(data[at]-'0')
	}
	end := strings.IndexByte(data, 0)
	if end <= at+1 || data[at] != ' ' || len(data) < end+1+len(e.Hash) {
		*e = Named{}
		return ""
	}
	e.Mode, e.Name = mode, data[at+1:end]
	return data[end+1+copy(e.Hash[:], data[end+1:]):]
}

func writeTree(s Store, entries []Named) (Hash, error) {
	slices.SortFunc(entries, compareNames)
	var data bytes.Buffer
	for _, e := range entries {
		data.Write(strconv.AppendUint(data.AvailableBuffer(), uint64(e.Mode), 8))
		data.WriteByte(' ')
		data.WriteString(e.Name)
		data.WriteByte(0)
		data.Write(e.Hash[:])
	}
	return s.Write(KindTree, data.Bytes())
}

// Lookup returns what the tree holds at path, which may be a folder or nothing.
func Lookup(s Store, tree Hash, path string) (Entry, error) {
	at := Entry{Dir, tree}
	for name := range strings.SplitSeq(path, "/") {
		if at.Mode != Dir {
			return Entry{}, nil
		}
		var err error
		if at, err = find(s, at.Hash, name); err != nil {
			return Entry{}, err
		}
	}
	return at, nil
}

// find returns one entry of a folder, without listing the others.
func find(s Store, tree Hash, name string) (Entry, error) {
	if tree.IsZero() {
		return Entry{}, nil
	}
	data, err := Read(s, KindTree, tree)
	for len(data) > 0 {
		end := bytes.IndexByte(data, 0)
		next := min(end+1+len(Hash{}), len(data))
		if end < 0 || end >= len(name) && string(data[end-len(name):end]) == name || next == len(data) {
			var entry Named
			if entry.read(string(data[:next])); !entry.Exists() {
				return Entry{}, fmt.Errorf("tree %s is malformed", tree)
			} else if entry.Name == name {
				return entry.Entry, nil
			}
		}
		data = data[next:]
	}
	return Entry{}, err
}

// ReadFile returns the content at path, or nil if no ordinary file is there.
func ReadFile(s Store, tree Hash, path string) ([]byte, error) {
	entry, err := Lookup(s, tree, path)
	if err != nil || !entry.Mode.IsFile() {
		return nil, err
	}
	return ReadBlob(s, entry.Hash)
}

// Edit returns the tree with those paths set, or removed where the entry is zero. Folders come and go
// as needed; files put under a path replace a file at that path.
func Edit(s Store, tree Hash, edits map[string]Entry) (Hash, error) {
	edited, err := edit(s, tree, edits)
	if err == nil && edited.IsZero() {
		return writeTree(s, nil)
	}
	return edited, err
}

func edit(s Store, tree Hash, edits map[string]Entry) (Hash, error) {
	if len(edits) == 0 {
		return tree, nil
	}
	entries, err := ReadTree(s, tree)
	if err != nil {
		return Hash{}, err
	}
	here, below := map[string]Entry{}, map[string]map[string]Entry{}
	for path, entry := range edits {
		name, rest, nested := strings.Cut(path, "/")
		switch {
		case !nested:
			here[name] = entry
		case below[name] == nil:
			below[name] = map[string]Entry{rest: entry}
		default:
			below[name][rest] = entry
		}
	}
	folders := map[string]Hash{}
	entries = slices.DeleteFunc(entries, func(e Named) bool {
		entry, set := here[e.Name]
		if e.Mode != Dir {
			return set
		}
		if below[e.Name] != nil {
			folders[e.Name] = e.Hash
			return true
		}
		return entry.Exists()
	})
	for _, name := range slices.Sorted(maps.Keys(below)) {
		folder, err := edit(s, folders[name], below[name])
		if err != nil {
			return Hash{}, err
		}
		if !folder.IsZero() {
			entries = slices.DeleteFunc(entries, func(e Named) bool { return e.Name == name })
			here[name] = Entry{Dir, folder}
		}
	}
	for name, entry := range here {
		if entry.Exists() {
			entries = append(entries, Named{name, entry})
		}
	}
	if len(entries) == 0 {
		return Hash{}, nil
	}
	return writeTree(s, entries)
}
