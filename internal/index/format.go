package index

import (
	"bytes"
	"crypto/sha1"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"cabecao-node/internal/object"
)

// This is version 2 of gitformat-index(5), which git writes unless a setting or a special entry calls for another.
const header = "DIRC\x00\x00\x00\x02"

// entry is one file's record, up to the end of its path.
type entry []byte

// stat is the start of an entry: the times of change and modification, each in seconds and nanoseconds, then
// device, inode, mode, user, group and size.
type stat [10]uint32

// Where an entry's fields begin, and the parts of its flags.
const (
	modifiedAt = 8
	modeAt     = 24
	hashAt     = 40
	flagsAt    = 60
	pathAt     = 62

	lengthBits  = 0x0fff
	specialBits = 0x7000 // extended or unmerged
)

func (e entry) path() []byte      { return e[pathAt:] }
func (e entry) hash() object.Hash { return object.Hash(e[hashAt:]) }

// padded is the room that an entry of that length takes in the file.
func padded(length int) int { return (length + 8) &^ 7 }

func newEntry(path string, to object.Entry, s stat) entry {
	s[modeAt/4] = uint32(to.Mode)
	e, _ := binary.Append(nil, binary.BigEndian, s)
	return append(binary.BigEndian.AppendUint16(append(e, to.Hash[:]...), uint16(min(len(path), lengthBits))), path...)
}

// parse returns the entries, and the extension that records resolved conflicts. The other optional extensions
// are caches, which git makes again.
func parse(data []byte) (entries []entry, kept []byte, ok bool) {
	rest, ok := bytes.CutPrefix(data, []byte(header))
	if !ok || len(rest) < 4+sha1.Size {
		return nil, nil, false
	}
	count, rest := binary.BigEndian.Uint32(rest), rest[4:len(rest)-sha1.Size]
	entries = make([]entry, 0, min(uint64(count), uint64(len(rest)/pathAt)))
	for range count {
		if len(rest) <= pathAt || binary.BigEndian.Uint16(rest[flagsAt:])&specialBits != 0 {
			return nil, nil, false
		}
		end := pathAt + bytes.IndexByte(rest[pathAt:], 0)
		if end <= pathAt || padded(end) > len(rest) {
			return nil, nil, false
		}
		entries, rest = append(entries, rest[:end]), rest[padded(end):]
	}
	for len(rest) >= 8 {
		end := 8 + uint64(binary.BigEndian.Uint32(rest[4:]))
		if optional := 'A' <= rest[0] && rest[0] <= 'Z'; !optional || end > uint64(len(rest)) {
			return nil, nil, false
		}
		if string(rest[:4]) == "REUC" {
			kept = rest[:end]
		}
		rest = rest[end:]
	}
	return entries, kept, len(rest) == 0
}

// sum returns the tree of a folder's entries, whose paths share their first skip bytes, and git's cache of it.
func sum(entries []entry, name string, skip int) (tree object.Hash, cache []byte) {
	var data, below []byte
	add := func(mode uint32, name, hash []byte) {
		data = append(strconv.AppendUint(data, uint64(mode), 8), ' ')
		data = append(append(append(data, name...), 0), hash...)
	}
	folders := 0
	for rest := entries; len(rest) > 0; {
		path := rest[0].path()[skip:]
		slash := bytes.IndexByte(path, '/')
		if slash < 0 {
			add(binary.BigEndian.Uint32(rest[0][modeAt:]), path, rest[0][hashAt:flagsAt])
			rest = rest[1:]
			continue
		}
		inside := slices.IndexFunc(rest, func(e entry) bool { return !bytes.HasPrefix(e.path()[skip:], path[:slash+1]) })
		if inside < 0 {
			inside = len(rest)
		}
		folder, its := sum(rest[:inside], string(path[:slash]), skip+slash+1)
		add(uint32(object.Dir), path[:slash], folder[:])
		below, folders, rest = append(below, its...), folders+1, rest[inside:]
	}
	tree = object.Sum(object.KindTree, data)
	return tree, slices.Concat(fmt.Appendf(nil, "%s\x00%d %d\n", name, len(entries), folders), tree[:], below)
}

func encode(entries []entry, cache, kept []byte) []byte {
	size := len(header) + 4
	for _, e := range entries {
		size += padded(len(e))
	}
	data := make([]byte, size, size+8+len(cache)+len(kept)+sha1.Size)
	at := len(binary.BigEndian.AppendUint32(append(data[:0], header...), uint32(len(entries))))
	for _, e := range entries {
		at += padded(copy(data[at:], e))
	}
	data = binary.BigEndian.AppendUint32(append(data, "TREE"...), uint32(len(cache)))
	data = append(append(data, cache...), kept...)
	checksum := sha1.Sum(data)
	return append(data, checksum[:]...)
}
