package sim

import (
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
		w.require(w.clashed || maps.Equal(w.contents(end), w.contents(ends[0])), "every order", "two orders end on different files:\n%v\n%v\n%q",
			w.show(end), w.show(ends[0]), []string{w.contents(end)[config.Journal], w.contents(ends[0])[config.Journal]})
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

// contents gives a commit's files. Lines that machines added at one place have no order of their own, so those
// and the journal are given as sets. An undo takes out its write's line in the journal only if it can, so the
// lines of undone writes are left out.
func (w *world) contents(commit object.Hash) map[string]string {
	texts := map[string]string{}
	for name, entry := range w.flat(w.git.Graph.Get(commit).Tree) {
		fixed, appended, _ := strings.Cut(w.text(entry), logHeading)
		if name == config.Journal {
			fixed, appended = "", fixed
		}
		texts[name] = fixed + strings.Join(slices.Compact(slices.Sorted(strings.Lines(appended))), "")
	}
	state := w.git.Graph.At(commit)
	for c := range w.git.Graph.Log(commit) {
		if c.IsOperation() && state.Undone(c.Op) {
			texts[config.Journal] = strings.ReplaceAll(texts[config.Journal], "- "+c.Changes[0]+"\n", "")
		}
	}
	return texts
}
