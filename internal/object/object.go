// Package object owns git's objects as values: stores, commits, and reading, comparing and editing trees.
package object

import (
	"crypto/sha1"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/go-git/go-git/v5/plumbing"
)

// Hash names an object. The zero Hash is "none"; as a tree it is the empty tree.
type Hash [20]byte

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// Short is the abbreviation shown to people.
func (h Hash) Short() string { return h.String()[:10] }

// IsZero reports whether h names nothing.
func (h Hash) IsZero() bool { return h == Hash{} }

// MarshalText gives hex, or nothing for the zero Hash.
func (h Hash) MarshalText() ([]byte, error) {
	if h.IsZero() {
		return nil, nil
	}
	return []byte(h.String()), nil
}

// UnmarshalText is the inverse of MarshalText.
func (h *Hash) UnmarshalText(text []byte) (err error) {
	if *h = (Hash{}); len(text) > 0 {
		*h, err = ParseHash(string(text))
	}
	return err
}

// ParseHash reads 40 hex digits.
func ParseHash(text string) (h Hash, err error) {
	if len(text) == hex.EncodedLen(len(h)) {
		if _, err = hex.Decode(h[:], []byte(text)); err == nil {
			return h, nil
		}
	}
	return Hash{}, fmt.Errorf("%.50q is not a git object id", text)
}

// Kind is the type of an object.
type Kind = plumbing.ObjectType

// The kinds of object that a brain's history holds.
const (
	KindCommit = plumbing.CommitObject
	KindTree   = plumbing.TreeObject
	KindBlob   = plumbing.BlobObject
)

// Sum is the name that data has as an object of that kind.
func Sum(kind Kind, data []byte) Hash {
	sum := sha1.New()
	sum.Write(Header(kind, len(data)))
	sum.Write(data)
	return Hash(sum.Sum(nil))
}

// Header is what precedes an object's data when it is hashed or stored loose.
func Header(kind Kind, size int) []byte { return fmt.Appendf(nil, "%s %d\x00", kind, size) }

// ErrMissing is wrapped by Store.Read for an object that the store does not have.
var ErrMissing = errors.New("missing git object")

// Store holds objects. Callers never change the bytes that they get or give.
type Store interface {
	Read(h Hash) (Kind, []byte, error)
	Write(kind Kind, data []byte) (Hash, error)
}

// Read returns an object that must be of the given kind.
func Read(s Store, kind Kind, h Hash) ([]byte, error) {
	found, data, err := s.Read(h)
	if err == nil && found != kind {
		err = fmt.Errorf("object %s is a %s, not a %s", h, found, kind)
	}
	return data, err
}

// ReadBlob returns a file's content; the zero Hash is an empty file.
func ReadBlob(s Store, h Hash) ([]byte, error) {
	if h.IsZero() {
		return nil, nil
	}
	return Read(s, KindBlob, h)
}

// Raw is an object outside any store.
type Raw struct {
	Kind Kind   `json:"kind"`
	Data []byte `json:"data"`
}

// Memory is a Store in a map, for one goroutine.
type Memory map[Hash]Raw

// Read implements Store.
func (m Memory) Read(h Hash) (Kind, []byte, error) {
	raw, ok := m[h]
	if !ok {
		return 0, nil, fmt.Errorf("%w %s", ErrMissing, h)
	}
	return raw.Kind, raw.Data, nil
}

// Write implements Store.
func (m Memory) Write(kind Kind, data []byte) (Hash, error) {
	h := Sum(kind, data)
	m[h] = Raw{kind, data}
	return h, nil
}
