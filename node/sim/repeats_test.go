package sim

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
	"cabecao-node/undo"
)

// The simulation writes each line once. People write the same text again, and a merge must not take that for an
// undone write that has come back: joining work on other notes changes none of theirs.
func TestRepeatedTextSeeds(t *testing.T) {
	for seed := *first; seed < *first+*seeds; seed++ {
		var trace strings.Builder
		w, rng := newWorld(setting{seed: seed, size: 2, clashes: true, bare: true}, &trace), rand.New(rand.NewPCG(seed, 2))
		m, other := w.machines[0], w.machines[1]
		var points []object.Hash
		for range 30 {
			points = append(points, m.clone.head)
			switch n := rng.IntN(60); rng.IntN(10) {
			case 0, 1, 2, 3:
				m.repeatText(rng)
			case 4, 5:
				m.undoOne(n, false)
			case 6:
				m.undoOne(n, true)
			case 7:
				m.undoSession(n)
			case 8:
				if n%2 == 0 {
					m.make(func(p undo.Planner) (undo.Plan, error) {
						return p.Restore(undo.Point{Commit: points[n%len(points)]}), nil
					})
				}
			default:
				before := w.contents(m.publish())
				other.write(4, "")
				m.take(other)
				after := w.contents(m.clone.head)
				for _, files := range []map[string]string{before, after} {
					maps.DeleteFunc(files, func(name, _ string) bool { return !strings.HasPrefix(name, "wiki/same") })
				}
				if !maps.Equal(before, after) {
					t.Fatalf("replay with -run %s -first %d -seeds 1: a merge made %q of %q\n%s", t.Name(), seed, after, before, &trace)
				}
			}
		}
	}
}

// repeatText gives a note one of a very few texts, or removes it, in an operation or by hand.
func (m *machine) repeatText(rng *rand.Rand) {
	name, entry := fmt.Sprintf("wiki/same%d.md", rng.IntN(2)), object.Entry{}
	if rng.IntN(5) > 0 {
		entry = m.w.blob(fmt.Sprintf("%d\n\n%d\n", rng.IntN(2), rng.IntN(2)))
	}
	if m.clone.files[name] == entry {
		return
	}
	m.w.logf("%s: %s now holds %q", m.name, name, m.w.text(entry))
	m.clone.put(name, entry)
	message := oplog.Message{Changes: []string{"update: " + name}, Client: agent, Session: []string{"", "SESSION-ONE"}[rng.IntN(2)]}
	if rng.IntN(4) == 0 {
		message = oplog.Message{Changes: []string{"edit: " + name}, Client: oplog.ClientManual}
	}
	m.commitFiles([]string{name}, message)
}
