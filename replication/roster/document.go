package roster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"cabecao-node/internal/object"
)

const (
	formatVersion = 1
	entryPurpose  = "roster entry 1"
)

var errMalformed = errors.New("not a roster")

// entry is a member as its owner signed it. Of two entries for a key, the higher serial is the newer.
type entry struct {
	Member
	Serial    uint64 `json:"serial"`
	Signature []byte `json:"signature,omitempty"`
}

func (e entry) signed() []byte {
	e.Signature = nil
	data, _ := json.Marshal(e)
	return data
}

// content is a roster with its signatures. Values are normal, as merge returns them, and never modified.
type content struct {
	Members []entry `json:"members,omitempty"`
	Removed []Key   `json:"removed,omitempty"`
	Drops   []Drop  `json:"drops,omitempty"`
}

func (e entry) same(other entry) bool { return bytes.Equal(e.Signature, other.Signature) }

// entryOf is the key's entry, or an empty one.
func (c content) entryOf(key Key) entry {
	if i := slices.IndexFunc(c.Members, func(e entry) bool { return e.Key == key }); i >= 0 {
		return c.Members[i]
	}
	return entry{}
}

// header is what a file says besides the roster.
type header struct {
	Version int         `json:"version"`
	Depth   int         `json:"depth,omitempty"`   // on the branch: commits since history was last cut
	Tip     object.Hash `json:"tip,omitzero"`      // in the cache
	Pending bool        `json:"pending,omitempty"` // in the cache
}

// document is the format of both the branch's file and the cache.
type document struct {
	header
	content
}

func (d document) encode() []byte {
	d.Version = formatVersion
	data, _ := json.MarshalIndent(d, "", " ")
	return append(data, '\n')
}

// decode looks at the version first, since another version may give any other field another shape.
func decode(data []byte, into any) error {
	var probe struct {
		Version json.RawMessage `json:"version"`
	}
	if json.Unmarshal(data, &probe) != nil || probe.Version == nil {
		return errMalformed
	}
	if string(probe.Version) != fmt.Sprint(formatVersion) {
		return fmt.Errorf("%w %.20q: upgrade cabecao-node", ErrVersion, probe.Version)
	}
	if json.Unmarshal(data, into) != nil {
		return errMalformed
	}
	return nil
}

// parse reads a document, leaving out the entries that are malformed or not signed by their key.
func parse(data []byte) (document, error) {
	if len(data) > MaxBytes {
		return document{}, errTooManyBytes()
	}
	var raw struct {
		header
		Members, Removed, Drops json.RawMessage
	}
	if err := decode(data, &raw); err != nil {
		return document{}, err
	}
	members, err1 := parseList(raw.Members, MaxMembers, "machines", func(e entry) bool {
		return e.check() == nil && e.Key.Verify(entryPurpose, e.signed(), e.Signature)
	})
	removed, err2 := parseList(raw.Removed, MaxRemoved, "removed keys", func(k Key) bool { return k.Public() != nil })
	drops, err3 := parseList(raw.Drops, MaxDrops, "drops", func(d Drop) bool { return d.check() == nil })
	if err := cmp.Or(err1, err2, err3); err != nil {
		return document{}, err
	}
	normal, err := merge(content{}, content{members, removed, drops})
	return document{raw.header, normal}, err
}

func parseList[T any](data []byte, limit int, what string, valid func(T) bool) ([]T, error) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	if token, _ := decoder.Token(); token != json.Delim('[') {
		return nil, nil
	}
	var list []T
	for n := 0; decoder.More(); n++ {
		if n == limit {
			return nil, errTooMany(limit, what)
		}
		var item T
		if decoder.Decode(&item) == nil && valid(item) {
			list = append(list, item)
		}
	}
	return list, nil
}

func errTooMany(limit int, what string) error {
	return fmt.Errorf("%w: more than %d %s", ErrTooLarge, limit, what)
}

func errTooManyBytes() error { return errTooMany(MaxBytes, "bytes") }

// merge returns all that a and b hold: sorted, with the newest entry of each key that is not removed.
func merge(a, b content) (content, error) {
	var c content
	c.Removed = slices.Concat(a.Removed, b.Removed)
	slices.Sort(c.Removed)
	c.Removed = slices.Compact(c.Removed)

	c.Members = slices.DeleteFunc(slices.Concat(a.Members, b.Members), func(e entry) bool {
		return slices.Contains(c.Removed, e.Key)
	})
	slices.SortFunc(c.Members, func(x, y entry) int {
		return cmp.Or(cmp.Compare(x.Key, y.Key), cmp.Compare(y.Serial, x.Serial), bytes.Compare(y.Signature, x.Signature))
	})
	c.Members = slices.CompactFunc(c.Members, func(x, y entry) bool { return x.Key == y.Key })

	dropped := map[string]Drop{}
	for _, drop := range slices.Concat(a.Drops, b.Drops) {
		known := dropped[drop.ID]
		dropped[drop.ID] = Drop{drop.ID, union(known.Commits, drop.Commits), union(known.Files, drop.Files)}
	}
	commits, files := 0, 0
	for _, drop := range dropped {
		c.Drops = append(c.Drops, drop)
		commits, files = commits+len(drop.Commits), files+len(drop.Files)
	}
	slices.SortFunc(c.Drops, func(x, y Drop) int { return cmp.Compare(x.ID, y.ID) })

	switch {
	case len(c.Members) > MaxMembers:
		return content{}, errTooMany(MaxMembers, "machines")
	case len(c.Removed) > MaxRemoved:
		return content{}, errTooMany(MaxRemoved, "removed keys")
	case len(c.Drops) > MaxDrops:
		return content{}, errTooMany(MaxDrops, "drops")
	case files > MaxDroppedCommits:
		return content{}, errTooMany(MaxDroppedCommits, "dropped files")
	case commits > MaxDroppedCommits:
		return content{}, errTooMany(MaxDroppedCommits, "dropped commits")
	case len(document{content: c}.encode()) > MaxBytes-1024: // leaves room for any header
		return content{}, errTooManyBytes()
	}
	return c, nil
}

// union is the hashes of both lists, sorted, each once.
func union(a, b []object.Hash) []object.Hash {
	all := slices.Concat(a, b)
	slices.SortFunc(all, func(x, y object.Hash) int { return bytes.Compare(x[:], y[:]) })
	return slices.Compact(all)
}

func (c content) equal(other content) bool {
	return slices.Equal(c.Removed, other.Removed) &&
		slices.EqualFunc(c.Members, other.Members, entry.same) &&
		slices.EqualFunc(c.Drops, other.Drops, func(x, y Drop) bool {
			return x.ID == y.ID && slices.Equal(x.Commits, y.Commits) && slices.Equal(x.Files, y.Files)
		})
}

// roster shares no memory with c.
func (c content) roster() Roster {
	r := Roster{Removed: slices.Clone(c.Removed)}
	for _, e := range c.Members {
		e.Addresses = slices.Clone(e.Addresses)
		r.Members = append(r.Members, e.Member)
	}
	for _, drop := range c.Drops {
		r.Drops = append(r.Drops, Drop{drop.ID, slices.Clone(drop.Commits), slices.Clone(drop.Files)})
	}
	return r
}
