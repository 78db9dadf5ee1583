package sim

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"cabecao-node/node/engine"
)

var (
	seeds = flag.Uint64("seeds", 100, "how many seeds to run")
	first = flag.Uint64("first", 1, "the first of them")
	only  = flag.Uint64("seed", 0, "run only this seed, and print its trace")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(1000) // a run holds almost nothing, so by default it would spend half its time collecting
	m.Run()
}

// heal ends all trouble, and gives the machines time to agree.
func (w *world) heal() {
	w.healed = true
	for _, m := range w.machines {
		m.fuse = 0
		m.wake()
		m.connect(true, true)
		m.start()
	}
	w.pass(10 * time.Second)
	for _, m := range w.machines {
		m.dropSecret()
	}
	w.pass(2 * time.Minute)
	if slices.ContainsFunc(w.machines, func(m *machine) bool { return m.slow > 0 }) { // which they stay
		w.pass(5 * time.Minute)
	}
}

// checkRest checks that the machines agree and stay quiet, and then what they agree on.
func (w *world) checkRest() {
	before := w.activity
	w.pass(time.Minute)
	w.require(w.activity == before, "quiet", "the machines still commit, push or send")
	for _, m := range w.machines {
		c, status := m.clone, m.engine.Status()
		w.require(c.head == w.remote, "converge", "%s is at %s and the remote at %s: %s %v", m.name, c.head.Short(), w.remote.Short(), status.State, status.Problems)
		w.require(c.upstream == w.remote, "converge", "the tracking ref on %s is behind", m.name)
		w.require(len(c.dirty()) == 0 && len(c.late) == 0 && c.plan == nil, "converge", "%s is left with %v %v", m.name, c.dirty(), c.late)
		w.require(status.State == engine.Synced, "converge", "%s is %s: %v", m.name, status.State, status.Problems)
	}
	// An undo leaves before its mark is flushed. If a power cut takes the mark and nobody got the undo, it never left.
	history := w.git.Graph.At(w.remote)
	for h := range w.ledger.left {
		sender := w.ledger.unmarked[h]
		reached := sender == nil || slices.ContainsFunc(w.machines, func(m *machine) bool { return m != sender && m.clone.has[h] })
		w.require(!reached || history.Has(w.git.Graph.Get(h)), "grows", "a commit that was published is not in the history")
	}
	w.checkFiles(w.remote)
}

func explain(s story, failure *broken) string {
	var trace strings.Builder
	small := s.shrink(failure.promise)
	_, again := small.run(&trace)
	return fmt.Sprintf("%v\nas a story for testdata/stories.txt:\n%v\n%s%v", failure, small, &trace, again)
}

func runSeeds(t *testing.T, bare bool) {
	if *only != 0 {
		var trace strings.Builder
		_, _ = invent(*only, bare).run(&trace)
		t.Log("\n", &trace)
		*first, *seeds = *only, 1
	}
	failed := 0
	for seed := *first; seed < *first+*seeds; seed++ {
		s := invent(seed, bare)
		if _, failure := s.run(nil); failure != nil {
			report := failure.Error()
			if failed++; failed <= 8 && failure.promise != "quiet" { // a run that never rests is slow to shrink
				report = explain(s, failure)
			}
			t.Errorf("replay with -run %s -seed %d: %s", t.Name(), seed, report)
			if flag.Lookup("test.failfast").Value.String() == "true" {
				return
			}
		}
	}
	t.Logf("%d seeds, %d failed", *seeds, failed)
}

func TestSimulationSeeds(t *testing.T) { runSeeds(t, false) }

// Each story once broke a promise.
func TestStories(t *testing.T) {
	text, err := os.ReadFile("testdata/stories.txt")
	if err != nil {
		t.Fatal(err)
	}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(strings.ReplaceAll(string(text), "\r", "")), "\n\n") {
		title, steps, _ := strings.Cut(paragraph, "\n")
		t.Run(title, func(t *testing.T) {
			s, err := parseStory(steps)
			if err != nil {
				t.Fatal(err)
			}
			var trace strings.Builder
			if _, failure := s.run(&trace); failure != nil {
				t.Errorf("%v\n%s", failure, &trace)
			}
		})
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range min(*seeds/8, 500) {
		var traces [2]strings.Builder
		for i := range traces {
			_, _ = invent(seed, seed%4 == 0).run(&traces[i])
		}
		if traces[0].String() != traces[1].String() {
			t.Fatalf("seed %d ran in two ways:\n%s\n%s", seed, &traces[0], &traces[1])
		}
	}
}
