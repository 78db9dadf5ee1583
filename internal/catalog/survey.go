package catalog

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// digest stands for a set of rows. It is zero if there are none.
type digest [sha256.Size]byte

func digestOf(rows []byte) digest {
	if len(rows) == 0 {
		return digest{}
	}
	return sha256.Sum256(rows)
}

// label is all that a note's content adds to its row: its type, and whether it has expired.
type label byte

const (
	unlisted label = 0
	expired  label = 0x80
)

func labelOf(meta note.Meta) label {
	l := label(slices.Index(note.Types, meta.Type) + 1)
	if l != unlisted && meta.Expired {
		l |= expired
	}
	return l
}

// rank is the place of the note's type in note.Types.
func (l label) rank() int { return int(l&^expired) - 1 }

// noteKey is what a label depends on within one folder: the blob, and a checksum of the name, which picks the filter.
type noteKey [keySize]byte

const keySize = len(object.Hash{}) + crc32.Size

func keyOf(n object.Named) (key noteKey) {
	binary.BigEndian.PutUint32(key[copy(key[:], n.Hash[:]):], crc32.ChecksumIEEE([]byte(n.Name)))
	return key
}

// folder is what was learned of one tree at one path. Its exported fields are saved.
type folder struct {
	Tree       object.Hash
	Attributes digest // Of the .gitattributes here and above, which say what filter each note has.
	Complete   bool   // Every note here and below was read. If not, only Keys, Labels and Folders mean anything.
	Keys       []byte // Those of the candidates that were read, end to end, in the tree's order.
	Labels     []byte // One for each of them.
	Own, All   digest // Of the rows of this folder alone, and with those below it.
	Folders    map[string]*folder

	rows []row // Of this folder alone; nil until a catalog needs them.
}

// survey is one pass over a tree. It goes on past a note that cannot be read, and keeps all that it can learn:
// filters run in the background, and each try should start as many of them as it can.
type survey struct {
	*Builder
	root   object.Hash
	unread int
	// failure is why a note was not read. If that is its filter, no catalog can be made, and no more are asked for.
	failure error
}

// visit returns what there is to know of tree, reading only what differs from old, which may be nil. Dir is
// spelled as in the tree. Above is the digest of the attributes above it, and same says that they are as for old.
func (s *survey) visit(old *folder, tree object.Hash, dir string, above digest, same bool) (*folder, error) {
	if old == nil {
		old = &folder{}
	}
	if same && old.Complete && old.Tree == tree {
		return old, nil
	}
	if strings.Count(dir, "/") > object.MaxDepth {
		return nil, fmt.Errorf("%.80q… nests more than %d folders", dir, object.MaxDepth)
	}
	entries, err := object.ReadTree(s.store, tree)
	if err != nil {
		return nil, err
	}
	f := &folder{Tree: tree, Attributes: withAttributes(above, dir, entries), Folders: map[string]*folder{}}
	unread := s.unread
	s.labelNotes(f, old, dir, s.memo.Scope.candidates(normalize(dir), entries))
	var all []byte
	if f.Own != (digest{}) {
		all = append(append(all, 0), f.Own[:]...)
	}
	for _, e := range entries {
		if e.Mode != object.Dir || e.Name[0] == '.' || !s.memo.Scope.enters(below(dir, e.Name)) {
			continue
		}
		child, err := s.visit(old.Folders[e.Name], e.Hash, dir+e.Name+"/", f.Attributes, f.Attributes == old.Attributes)
		if err != nil {
			return nil, err
		}
		f.Folders[strings.Clone(e.Name)] = child
		if child.All != (digest{}) {
			all = append(append(append(all, e.Name...), 0), child.All[:]...)
		}
	}
	f.All, f.Complete = digestOf(all), s.unread == unread
	return f, nil
}

func withAttributes(above digest, dir string, entries []object.Named) digest {
	for _, e := range entries {
		if e.Name == ".gitattributes" {
			return digestOf(slices.Concat(above[:], e.Hash[:], []byte(dir)))
		}
	}
	return above
}

func below(dir, name string) string { return normalize(dir+name) + "/" }

// labelNotes fills in f's own part, reading the notes that old did not have.
func (s *survey) labelNotes(f, old *folder, dir string, notes []object.Named) {
	labels := make(map[noteKey]label, len(old.Labels))
	if f.Attributes == old.Attributes {
		for i, l := range old.Labels {
			labels[noteKey(old.Keys[i*keySize:])] = label(l)
		}
	}
	f.Keys, f.Labels = make([]byte, 0, len(notes)*keySize), make([]byte, 0, len(notes))
	rows := make([]byte, 0, len(notes)*32)
	for _, n := range notes {
		key := keyOf(n)
		l, known := labels[key]
		if !known {
			l, known = s.read(dir+n.Name, n.Hash)
		}
		if !known {
			s.unread++
			continue
		}
		f.Keys, f.Labels = append(f.Keys, key[:]...), append(f.Labels, byte(l))
		if l != unlisted {
			rows = append(append(rows, n.Name...), 0, byte(l))
		}
	}
	f.Own = digestOf(rows)
	if f.Own == old.Own {
		f.rows = old.rows
	}
}

func (s *survey) read(path string, blob object.Hash) (l label, ok bool) {
	if errors.Is(s.failure, object.ErrFilter) {
		return unlisted, false
	}
	data, err := s.contents.Read(s.root, path, blob)
	if err != nil {
		if s.failure == nil || errors.Is(err, object.ErrFilter) {
			s.failure = err
		}
		return unlisted, false
	}
	s.unsaved++
	return labelOf(note.Parse(data)), true
}

// appendRows adds the rows of f and of the folders below it, in no order.
func (b *Builder) appendRows(all []*row, f *folder, dir string) ([]*row, error) {
	if f.rows == nil && f.Own != (digest{}) {
		entries, err := object.ReadTree(b.store, f.Tree)
		if err != nil {
			return nil, err
		}
		f.rows = newRows(b.memo.Scope, dir, b.memo.Scope.candidates(dir, entries), f.Labels)
	}
	for i := range f.rows {
		all = append(all, &f.rows[i])
	}
	for name, child := range f.Folders {
		var err error
		if all, err = b.appendRows(all, child, below(dir, name)); err != nil {
			return nil, err
		}
	}
	return all, nil
}
