package sim

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"
	"strings"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/catalog"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/replication/roster"
)

const branch = "main"

// world is everything in one run. All that happens is an event in one queue, and all chance comes from the seed.
type world struct {
	setting
	rng     *rand.Rand
	entropy *rand.ChaCha8
	clock   time.Duration
	queue   []event
	events  int
	trace   *strings.Builder

	// store holds every object that any disk ever had, and git works on it for Cabeção and for the checks.
	store object.Memory
	git   *oplog.Writer
	flats map[object.Hash]map[string]object.Entry

	machines []*machine
	remote   object.Hash
	cut      map[[2]int]bool
	healed   bool

	ledger ledger
	// activity counts commits, pushes and messages; clashed says that a conflict copy has a reason to exist.
	activity int
	clashed  bool
}

// setting is what a run is given besides its steps.
type setting struct {
	seed uint64
	size int
	// clashes lets people change the same lines; without it, no conflict copy may ever appear.
	clashes bool
	// faults makes the network and the disks misbehave, and skew sets the clocks hours apart.
	faults, skew bool
	// bare leaves the engine out: machines exchange by calling the merge, when a step says so.
	bare          bool
	skipSaveCheck bool
}

type event struct {
	at time.Duration
	do func()
}

// broken is a promise that did not hold.
type broken struct{ promise, detail string }

func (b *broken) Error() string { return b.promise + ": " + b.detail }

func (w *world) require(holds bool, promise, format string, args ...any) {
	if !holds {
		panic(&broken{promise, fmt.Sprintf(format, args...)})
	}
}

func (w *world) logf(format string, args ...any) {
	if w.trace != nil {
		fmt.Fprintf(w.trace, "%9.3f %s\n", w.clock.Seconds(), fmt.Sprintf(format, args...))
	}
}

func brief(id oplog.ID) string { return string(id[max(0, len(id)-4):]) }

func newWorld(s setting, trace *strings.Builder) *world {
	var key [32]byte
	binary.LittleEndian.PutUint64(key[:], s.seed)
	w := &world{setting: s, rng: rand.New(rand.NewPCG(s.seed, 1)), entropy: rand.NewChaCha8(key), trace: trace, store: object.Memory{},
		flats: map[object.Hash]map[string]object.Entry{}, cut: map[[2]int]bool{}, clashed: s.clashes}
	w.git = &oplog.Writer{Graph: oplog.NewGraph(w.store), Catalog: catalog.New(w.store, object.Unfiltered{Store: w.store}), Entropy: w.entropy}
	w.ledger = newLedger(w)

	files := map[string]object.Entry{config.FileName: w.blob(`{"schemaVersion": 1, "noteDirs": ["wiki", "memory", "raw"], "indexMd": "index.md"}`), config.Journal: w.blob("# Diário\n\n")}
	for n := range firstNotes {
		files[fmt.Sprintf("wiki/n%d.md", n)] = w.blob(blankNote(fmt.Sprint("n", n), slots))
	}
	who := object.Signature{Name: "Person", Email: "person@example.com", When: epoch.Add(-24 * time.Hour)}
	w.remote = w.git.Put(object.Commit{Tree: w.git.WithCatalog(w.git.Edit(object.Hash{}, files)), Author: who, Committer: who, Message: "init\n"}).Hash

	for i, rank := range w.rng.Perm(s.size) {
		m := &machine{w: w, index: i, name: string(rune('a' + i)), key: roster.Key(fmt.Sprint("key", rank)), links: make([]link, s.size)}
		m.clone = newClone(m)
		if s.skew {
			m.skew = w.between(-3*time.Hour, 3*time.Hour)
		}
		w.machines = append(w.machines, m)
	}
	return w
}

var epoch = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

func (w *world) between(least, most time.Duration) time.Duration {
	return least + time.Duration(w.rng.Int64N(int64(most-least)))
}

// unlucky is true once in n times, while there are faults.
func (w *world) unlucky(n int) bool { return w.faults && !w.healed && w.rng.IntN(n) == 0 }

func (w *world) after(wait time.Duration, do func()) {
	at := w.clock + max(wait, 0)
	w.queue = slices.Insert(w.queue, sort.Search(len(w.queue), func(i int) bool { return w.queue[i].at > at }), event{at, do})
}

// These are far more than any run needs that comes to rest.
const (
	mostEvents  = 50_000
	mostCommits = 150
)

func (w *world) pass(wait time.Duration) {
	end := w.clock + wait
	for len(w.queue) > 0 && w.queue[0].at <= end {
		next := w.queue[0]
		w.queue, w.clock = w.queue[1:], next.at
		w.events++
		w.require(w.events < mostEvents, "quiet", "the machines never come to rest")
		next.do()
	}
	w.clock = end
}

func (w *world) blob(text string) object.Entry { return w.git.File(object.Hash{}, "", []byte(text)) }

func (w *world) text(entry object.Entry) string { return string(w.store[entry.Hash].Data) }

// flat gives a tree's files by path. Callers do not change it.
func (w *world) flat(tree object.Hash) map[string]object.Entry {
	if w.flats[tree] == nil {
		files := map[string]object.Entry{}
		for _, change := range w.git.Graph.Diff(object.Hash{}, tree) {
			files[change.Path] = change.To
		}
		w.flats[tree] = files
	}
	return w.flats[tree]
}

// links lists the objects that an object names.
func (w *world) links(h object.Hash) (links []object.Hash) {
	switch w.store[h].Kind {
	case object.KindCommit:
		for line := range strings.Lines(string(w.store[h].Data)) {
			key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
			if key != "tree" && key != "parent" {
				break
			}
			link, _ := object.ParseHash(value)
			links = append(links, link)
		}
	case object.KindTree:
		entries, err := object.ReadTree(w.store, h)
		abort.If(err)
		for _, entry := range entries {
			links = append(links, entry.Hash)
		}
	}
	return links
}
