package history

import (
	"encoding/binary"
	"math/bits"

	"cabecao-node/internal/object"
)

// trigrams has a bit set for every three bytes in a row of some searchable text. It can tell that the text does
// not hold a phrase, which spares a search nearly all of its reading. Its length is a power of two.
type trigrams []byte

// mostTrigramBytes bounds the file. A long note's bits fill up, and it is then read more often.
const mostTrigramBytes = 2048

func trigramsOf(text []byte) trigrams {
	t := make(trigrams, min(1<<bits.Len(uint(len(text)/8)), mostTrigramBytes))
	for i := 0; i+3 <= len(text); i++ {
		at, bit := t.place(text[i:])
		t[at] |= bit
	}
	return t
}

func (t trigrams) mayHold(phrase []byte) bool {
	for i := 0; i+3 <= len(phrase); i++ {
		if at, bit := t.place(phrase[i:]); t[at]&bit == 0 {
			return false
		}
	}
	return true
}

func (t trigrams) place(text []byte) (at int, bit byte) {
	const goldenRatio = 0x9e3779b1
	hash := (uint32(text[0])<<16 | uint32(text[1])<<8 | uint32(text[2])) * goldenRatio >> 16
	return int(hash>>3) & (len(t) - 1), 1 << (hash & 7)
}

// trigramsFormat must change with the way that Searchable folds text.
const trigramsFormat = "cabecao-node trigrams 1\n"

// readTrigrams reads what earlier searches kept, by blob. No filtered file's is ever among them.
func readTrigrams(file string, expected int) map[object.Hash]trigrams {
	all := make(map[object.Hash]trigrams, expected)
	const header = len(object.Hash{}) + 2
	for data := readCache(file, trigramsFormat); len(data) > 0; {
		end := header + int(binary.BigEndian.Uint16(data[header-2:]))
		all[object.Hash(data)], data = data[header:end], data[end:]
	}
	return all
}

// writeTrigrams keeps those of the blobs that the history still has. It empties the map.
func writeTrigrams(file string, all map[object.Hash]trigrams, x *index) {
	var data []byte
	for _, commit := range x.commits {
		for _, c := range commit.changes {
			for _, blob := range [2]object.Hash{c.from, c.to} {
				if t := all[blob]; t != nil {
					data = append(binary.BigEndian.AppendUint16(append(data, blob[:]...), uint16(len(t))), t...)
					delete(all, blob)
				}
			}
		}
	}
	writeCache(file, trigramsFormat, data)
}
