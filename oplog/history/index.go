package history

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// index says which files each commit under a head changed. Git has to compare two trees for every commit to
// tell that, so the answer is kept in a file. It holds paths and hashes, and nothing of what a note says.
type index struct {
	commits []indexed // parents before their children; the head is last
	place   map[object.Hash]int
	naming  map[string][]object.Hash // the commits that have it among their names
	undos   map[oplog.ID]object.Hash
}

type indexed struct {
	hash    object.Hash
	parents []object.Hash
	when    int64 // the newest date among it and its ancestors
	// undo is its id, if it reverts any.
	undo oplog.ID
	// names holds the ids that it reverts, and the session that it closes.
	names []string
	// changes is empty for a merge.
	changes []change
}

// change has a zero hash for the side on which there is no file.
type change struct {
	path     string
	from, to object.Hash
}

func (c change) addsOrRemoves() bool { return c.from.IsZero() || c.to.IsZero() }

// loadIndex brings what the file has up to the head.
func loadIndex(ctx context.Context, g git.Runner, file string, head object.Hash) *index {
	commits, wanted := readIndex(file), []string{head.String()}
	if len(commits) > 0 && commits[len(commits)-1].hash != head {
		old := commits[len(commits)-1].hash.String()
		dropped, err := g.Run(ctx, "rev-list", old, "^"+head.String(), "--")
		if err == nil {
			commits, wanted = without(commits, dropped), append(wanted, "^"+old)
		} else { // git no longer has the old head
			commits = nil
		}
	}
	kept := len(commits)
	if kept == 0 || commits[kept-1].hash != head {
		commits = append(commits, readLog(ctx, g, wanted)...)
	}
	x := &index{commits, make(map[object.Hash]int, len(commits)), map[string][]object.Hash{}, map[oplog.ID]object.Hash{}}
	for i, c := range commits {
		x.place[c.hash] = i
		for _, name := range c.names {
			x.naming[name] = append(x.naming[name], c.hash)
		}
		if _, twin := x.undos[c.undo]; c.undo != "" && !twin {
			x.undos[c.undo] = c.hash
		}
		if i >= kept {
			for _, parent := range c.parents {
				commits[i].when = max(commits[i].when, commits[x.place[parent]].when)
			}
		}
	}
	if len(commits)-kept > savedAfter {
		writeCache(file, indexFormat, encodeIndex(commits))
	}
	return x
}

func without(commits []indexed, hashes string) []indexed {
	dropped := map[object.Hash]bool{}
	for text := range strings.FieldsSeq(hashes) {
		dropped[abort.Must(object.ParseHash(text))] = true
	}
	return slices.DeleteFunc(commits, func(c indexed) bool { return dropped[c.hash] })
}

// readLog asks git what the commits changed, oldest first.
func readLog(ctx context.Context, g git.Runner, revisions []string) (commits []indexed) {
	args := []string{"log", "-z", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-relative", "--no-color",
		"--no-show-signature", "--no-notes", "--diff-merges=off", "--ignore-submodules", "--encoding=none",
		"--date-order", "--format=%ct %H %P%n%B"}
	out := abort.Must(g.With("GIT_FLUSH=0").Pipe(ctx, nil, slices.Concat(args, revisions, []string{"--"})...))
	for rest := string(out); rest != ""; {
		var field string
		field, rest, _ = strings.Cut(rest, "\x00")
		header, message, _ := strings.Cut(strings.TrimPrefix(field, "\n"), "\n")
		words := strings.Fields(header)
		if !strings.HasPrefix(header, ":") {
			commits = append(commits, newIndexed(words, oplog.Parse(message)))
			continue
		}
		// ":mode mode from to status", and the path in the next field.
		c := change{from: abort.Must(object.ParseHash(words[2])), to: abort.Must(object.ParseHash(words[3]))}
		c.path, rest, _ = strings.Cut(rest, "\x00")
		last := &commits[len(commits)-1]
		last.changes = append(last.changes, c)
	}
	slices.Reverse(commits)
	return commits
}

// newIndexed takes a date, a hash and the parents' hashes.
func newIndexed(words []string, message oplog.Message) (c indexed) {
	when, err := strconv.ParseInt(words[0], 10, 64)
	if err == nil { // git prints no date for one that it cannot read
		c.when, words = when, words[1:]
	}
	c.hash = abort.Must(object.ParseHash(words[0]))
	for _, parent := range words[1:] {
		c.parents = append(c.parents, abort.Must(object.ParseHash(parent)))
	}
	for _, id := range message.Reverts {
		c.undo, c.names = message.Op, append(c.names, string(id))
	}
	if message.Action() == "consolidate" && message.Session != "" {
		c.names = append(c.names, message.Session)
	}
	return c
}

// generation is a number greater than that of each of the commit's ancestors.
func (x *index) generation(h object.Hash) (uint64, bool) {
	i, known := x.place[h]
	if !known {
		return 0, false
	}
	return uint64(i) + 1, true
}

// newestFirst lists the commits that have one parent, by date where ancestry leaves the order open.
func (x *index) newestFirst() []*indexed {
	var list []*indexed
	for i := range slices.Backward(x.commits) {
		if len(x.commits[i].parents) == 1 {
			list = append(list, &x.commits[i])
		}
	}
	slices.SortStableFunc(list, func(a, b *indexed) int { return cmp.Compare(b.when, a.when) })
	return list
}

// ancestors marks, by place, the commits that the given one contains.
func (x *index) ancestors(h object.Hash) []bool {
	marked := make([]bool, len(x.commits))
	marked[x.place[h]] = true
	for i := x.place[h]; i >= 0; i-- {
		for _, parent := range x.commits[i].parents {
			marked[x.place[parent]] = marked[x.place[parent]] || marked[i]
		}
	}
	return marked
}

// descendants marks, by place, the commits that contain the given one.
func (x *index) descendants(h object.Hash) []bool {
	marked := make([]bool, len(x.commits))
	marked[x.place[h]] = true
	for i := x.place[h] + 1; i < len(marked); i++ {
		marked[i] = slices.ContainsFunc(x.commits[i].parents, func(p object.Hash) bool { return marked[x.place[p]] })
	}
	return marked
}

// indexFormat is the file's own, because gob reads a hash byte by byte.
const indexFormat = "cabecao-node history 1\n"

func encodeIndex(commits []indexed) []byte {
	var data []byte
	number := func(n int64) { data = binary.AppendVarint(data, n) }
	text := func(s string) { data = append(binary.AppendVarint(data, int64(len(s))), s...) }
	hash := func(h object.Hash) { data = append(data, h[:]...) }
	number(int64(len(commits)))
	for _, c := range commits {
		hash(c.hash)
		number(c.when)
		text(string(c.undo))
		number(int64(len(c.parents)))
		for _, parent := range c.parents {
			hash(parent)
		}
		number(int64(len(c.names)))
		for _, name := range c.names {
			text(name)
		}
		number(int64(len(c.changes)))
		for _, changed := range c.changes {
			text(changed.path)
			hash(changed.from)
			hash(changed.to)
		}
	}
	return data
}

func readIndex(file string) []indexed {
	data := readCache(file, indexFormat)
	if len(data) == 0 {
		return nil
	}
	take := func(n int) (taken []byte) {
		taken, data = data[:n], data[n:]
		return taken
	}
	number := func() int64 {
		n, size := binary.Varint(data)
		take(size)
		return n
	}
	text := func() string { return string(take(int(number()))) }
	hash := func() object.Hash { return object.Hash(take(len(object.Hash{}))) }
	commits := make([]indexed, number())
	for i := range commits {
		c := &commits[i]
		c.hash, c.when, c.undo = hash(), number(), oplog.ID(text())
		for range number() {
			c.parents = append(c.parents, hash())
		}
		for range number() {
			c.names = append(c.names, text())
		}
		c.changes = make([]change, number())
		for j := range c.changes {
			c.changes[j] = change{text(), hash(), hash()}
		}
	}
	return commits
}
