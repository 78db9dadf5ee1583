package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/oplog/reconcile"
)

// The merge alone: random histories with no engine, joined in every order.
func TestMergeSeeds(t *testing.T) { runSeeds(t, true) }

func (w *world) reconciler() *reconcile.Reconciler {
	return &reconcile.Reconciler{Graph: w.git.Graph, Writer: w.git}
}

// publish does what a node does with its own commits before anyone may have them.
func (m *machine) publish() object.Hash {
	for m.syncing {
		m.w.pass(50 * time.Millisecond)
	}
	c, r := m.clone, m.w.reconciler()
	head, published := c.head, c.marks[repo.Published]
	if !r.Graph.Contains(head, published) {
		m.w.require(r.Replaces(head, published), "no false alarm", "%s takes a replay for a rewind", m.name)
		head = r.Rejoin(head, published)
	}
	m.goTo(r.Settle(head, published))
	return c.head
}

func (m *machine) goTo(to object.Hash) {
	if to != m.clone.head {
		for _, commit := range m.w.git.Graph.Range(to, m.clone.head) {
			if !m.w.ledger.left[commit.Hash] {
				m.w.logf("%s:   new %v", m.name, m.w.show(commit.Hash))
			}
		}
		m.clone.checkout(to)
	}
	m.clone.marks[repo.Published] = to
	m.w.published(m, to)
}

func (m *machine) take(from *machine) {
	theirs := from.publish()
	m.goTo(m.w.reconciler().Integrate(m.publish(), theirs, m.clone.upstream))
}

func (w *world) checkEveryOrder() {
	var heads []object.Hash
	for _, m := range w.machines {
		heads = append(heads, m.publish())
	}
	r := w.reconciler()
	var ends []object.Hash
	var join func(at object.Hash, rest []object.Hash)
	join = func(at object.Hash, rest []object.Hash) {
		if len(rest) == 0 && !slices.Contains(ends, at) {
			ends = append(ends, at)
		}
		for i, next := range rest {
			if !at.IsZero() {
				next = r.Integrate(at, next, w.remote)
			}
			join(next, slices.Delete(slices.Clone(rest), i, i+1))
		}
	}
	join(object.Hash{}, heads)

	check := func(end object.Hash) {
		defer func() {
			if cause := recover(); cause != nil {
				for _, commit := range w.git.Graph.Range(end, heads...) {
					w.logf("joined: %v", w.show(commit.Hash))
				}
				panic(cause)
			}
		}()
		w.checkFiles(end)
		// A redo that lost a race, or that cannot be traced, may do so in one order only.
		raced := slices.ContainsFunc(w.ledger.lines, func(f fate) bool {
			return f.op != "" && (w.restated(end, f.op) || w.restated(ends[0], f.op) || w.ledger.untraceable(f.op))
		})
		w.require(w.clashed || raced || maps.Equal(w.contents(end), w.contents(ends[0])), "every order", "two orders end on different files:\n%v %q\n%v %q",
			w.show(end), w.contents(end)[config.Journal], w.show(ends[0]), w.contents(ends[0])[config.Journal])
	}
	for _, end := range ends {
		check(end)
	}
	// Two machines that went different ways make the same commit of them, and then have no more to do.
	a, b := ends[0], ends[len(ends)-1]
	met := r.Integrate(a, b, w.remote)
	w.require(met == r.Integrate(b, a, w.remote), "converge", "two machines make different merges of the same heads")
	for _, head := range heads {
		taken := r.Integrate(head, met, w.remote)
		w.require(taken == met, "at rest", "a machine adds %v to %v, which all agreed on", w.show(taken), w.show(met))
	}
	check(met)
}

// contents gives a commit's files, with the journal as a set of lines. An undo takes out its write's line
// only if it can, so those are left out.
func (w *world) contents(commit object.Hash) map[string]string {
	texts := map[string]string{}
	for name, entry := range w.flat(w.git.Graph.Get(commit).Tree) {
		texts[name] = w.text(entry)
	}
	journal, state := slices.Compact(slices.Sorted(strings.Lines(texts[config.Journal]))), w.git.Graph.At(commit)
	for n, f := range w.ledger.lines {
		if state.Undone(f.op) {
			journal = slices.DeleteFunc(journal, func(line string) bool { return line == fmt.Sprintln("- update concept:", n) })
		}
	}
	texts[config.Journal] = strings.Join(journal, "")
	return texts
}
