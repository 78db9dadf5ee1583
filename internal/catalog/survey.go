package catalog

import (
	"crypto/sha256"
	"fmt"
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

const hashSize = len(object.Hash{})

// folder is what was learned of one tree at one path. Its exported fields are saved.
type folder struct {
	Tree     object.Hash
	Blobs    []byte // The hashes of the candidates, end to end, in the tree's order.
	Labels   []byte // One for each of them.
	Own, All digest // Of the rows of this folder alone, and with those below it.
	Folders  map[string]*folder

	rows []row // Of this folder alone; nil until a catalog needs them.
}

// survey returns what there is to know of tree, reading only what differs from old, which may be nil.
func (b *Builder) survey(old *folder, tree object.Hash, dir string, depth int) (*folder, error) {
	switch {
	case old == nil:
		old = &folder{}
	case old.Tree == tree:
		return old, nil
	}
	if depth > object.MaxDepth {
		return nil, fmt.Errorf("%.80q… nests more than %d folders", dir, object.MaxDepth)
	}
	entries, err := object.ReadTree(b.store, tree)
	if err != nil {
		return nil, err
	}
	f := &folder{Tree: tree, Folders: map[string]*folder{}}
	if err := b.labelNotes(f, old, b.memo.Scope.candidates(dir, entries)); err != nil {
		return nil, err
	}
	var all []byte
	if f.Own != (digest{}) {
		all = append(append(all, 0), f.Own[:]...)
	}
	for _, e := range entries {
		if e.Mode != object.Dir || e.Name[0] == '.' || !b.memo.Scope.enters(below(dir, e.Name)) {
			continue
		}
		child, err := b.survey(old.Folders[e.Name], e.Hash, below(dir, e.Name), depth+1)
		if err != nil {
			return nil, err
		}
		if f.Folders[strings.Clone(e.Name)] = child; child.All != (digest{}) {
			all = append(append(append(all, e.Name...), 0), child.All[:]...)
		}
	}
	f.All = digestOf(all)
	return f, nil
}

func below(dir, name string) string { return dir + normalize(name) + "/" }

// labelNotes fills in f's own part, reading the notes that old did not have.
func (b *Builder) labelNotes(f, old *folder, notes []object.Named) error {
	labels := make(map[object.Hash]byte, len(old.Labels))
	for i, l := range old.Labels {
		labels[object.Hash(old.Blobs[i*hashSize:])] = l
	}
	f.Blobs, f.Labels = make([]byte, 0, len(notes)*hashSize), make([]byte, 0, len(notes))
	rows := make([]byte, 0, len(notes)*32)
	for _, n := range notes {
		l, ok := labels[n.Hash]
		if !ok {
			data, err := object.ReadBlob(b.store, n.Hash)
			if err != nil {
				return err
			}
			l = byte(labelOf(note.Parse(data)))
			b.unsaved++
		}
		f.Blobs, f.Labels = append(f.Blobs, n.Hash[:]...), append(f.Labels, l)
		if label(l) != unlisted {
			rows = append(append(rows, n.Name...), 0, l)
		}
	}
	if f.Own = digestOf(rows); f.Own == old.Own {
		f.rows = old.rows
	}
	return nil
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
