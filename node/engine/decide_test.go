package engine

import (
	"cmp"
	"testing"
	"time"

	"cabecao-node/replication/roster"
)

func TestDecide(t *testing.T) {
	now := time.Unix(1e9, 0)
	in := now.Add
	ahead, missing := Source{From: "ahead", Relation: Ahead}, Source{From: "missing", Relation: Missing}
	diverged := func(s Source) []Source {
		s.From, s.Relation = "diverged", Diverged
		return []Source{s}
	}
	fresh, second := diverged(Source{Since: now, Writes: true}), Merger{Rank: 1}
	busy := func(f Facts) Facts {
		f.Unreleased, f.Sources, f.PushAt, f.EditsAt = true, []Source{missing, ahead}, now, now
		return f
	}
	for name, c := range map[string]struct {
		facts Facts
		kind  Kind
		from  roster.Key
		until time.Time
	}{
		"nothing to do":                              {},
		"waits for what comes first":                 {facts: Facts{FetchAt: in(time.Minute), EditsAt: in(time.Second)}, until: in(time.Second)},
		"recovers before all else":                   {facts: busy(Facts{Unfinished: true, Rewritten: true, Paused: true}), kind: Recover},
		"rejoins before sending":                     {facts: busy(Facts{Rewritten: true}), kind: Rejoin},
		"adopts before sending":                      {facts: busy(Facts{Dropped: true, Halted: true}), kind: Adopt},
		"releases before taking in":                  {facts: busy(Facts{}), kind: Release},
		"a fast-forward before a merge":              {facts: Facts{Sources: append(fresh, missing, ahead)}, kind: TakeIn, from: "ahead"},
		"pulls what is missing":                      {facts: Facts{Sources: []Source{missing}, PushAt: now}, kind: Pull, from: "missing"},
		"ignores what it has":                        {facts: Facts{Sources: []Source{{Relation: Contained}}}},
		"leaves a refused source for later":          {facts: Facts{Sources: []Source{{NotBefore: in(time.Second)}}}, until: in(time.Second)},
		"holds a consolidation":                      {facts: Facts{Unreleased: true, HeldUntil: in(time.Minute)}, until: in(time.Minute)},
		"a hold lapses":                              {facts: Facts{Unreleased: true, HeldUntil: now}, kind: Release},
		"an incoming change ends a hold":             {facts: Facts{Unreleased: true, HeldUntil: in(time.Minute), Sources: []Source{ahead}}, kind: Release},
		"a change that is not here does not":         {facts: Facts{Unreleased: true, HeldUntil: in(time.Minute), Sources: []Source{missing}}, kind: Pull, from: "missing"},
		"the lowest key merges at once":              {facts: Facts{Sources: fresh}, kind: TakeIn, from: "diverged"},
		"but at its pace":                            {facts: Facts{Sources: fresh, Merger: Merger{NextMerge: in(mergePace)}}, until: in(mergePace)},
		"the others give it a moment":                {facts: Facts{Sources: fresh, Merger: second}, until: in(mergerGrace)},
		"one at a time":                              {facts: Facts{Sources: fresh, Merger: Merger{Rank: 3}}, until: in(3 * mergerGrace)},
		"and then merge":                             {facts: Facts{Sources: diverged(Source{Since: in(-mergerGrace)}), Merger: second}, kind: TakeIn, from: "diverged"},
		"longer while it makes progress":             {facts: Facts{Sources: diverged(Source{Since: in(-mergerGrace)}), Merger: Merger{Rank: 1, Progress: now}}, until: in(mergerGrace)},
		"longer each time that it stepped in":        {facts: Facts{Sources: fresh, Merger: Merger{Rank: 1, SteppedIn: 2}}, until: in(16 * mergerGrace)},
		"but not for ever":                           {facts: Facts{Sources: diverged(Source{Since: in(-time.Minute)}), Merger: Merger{Rank: 1, Progress: now}}, kind: TakeIn, from: "diverged"},
		"everyone merges an undo at once":            {facts: Facts{Sources: diverged(Source{Since: now, Undoes: true}), Merger: Merger{Rank: 4, NextMerge: in(time.Second)}}, kind: TakeIn, from: "diverged"},
		"unless machines have only just met":         {facts: Facts{Sources: diverged(Source{Since: now, Undoes: true}), Merger: Merger{Rank: 1, Settled: in(time.Second)}}, until: in(mergerGrace)},
		"a machine that keeps writing merges":        {facts: Facts{Sources: diverged(Source{Since: in(-time.Millisecond), Writes: true}), Merger: Merger{Rank: 4, Wrote: now}}, kind: TakeIn, from: "diverged"},
		"publishes for a peer":                       {facts: Facts{Unsent: true, Listening: true}, kind: Publish},
		"or for a push":                              {facts: Facts{Unsent: true, PushAt: now}, kind: Publish},
		"but not for nobody":                         {facts: Facts{Unsent: true}},
		"an open commit keeps edits and writes back": {facts: Facts{Composing: true, EditsAt: now, Sources: []Source{ahead}}, until: in(recheck)},
		"but no undo":                                {facts: Facts{Composing: true, Sources: []Source{{Undoes: true}}}, kind: TakeIn},
		"touches nothing under the lock":             {facts: Facts{Locked: true, Unreleased: true, Sources: []Source{ahead}, EditsAt: now, SweepAt: now}, until: in(recheck)},
		"pushes what is published, lock or no":       {facts: Facts{Locked: true, Unreleased: true, PushAt: now}, kind: Push},
		"backs off after a failure":                  {facts: Facts{Unreleased: true, RetryAt: map[Kind]time.Time{Release: in(time.Second)}}, until: in(time.Second)},
		"which does not delay the network":           {facts: Facts{Unreleased: true, RetryAt: map[Kind]time.Time{Release: in(time.Second)}, PushAt: now}, kind: Push},
		"halted, it only fetches":                    {facts: busy(Facts{Halted: true, FetchAt: now}), kind: Fetch},
		"unusable, it changes nothing":               {facts: busy(Facts{Unusable: true, Unfinished: true, SweepAt: now})},
		"paused, nothing goes in or out":             {facts: busy(Facts{Paused: true, Rewritten: true, Dropped: true, FetchAt: now})},
		"paused, a late save is still kept":          {facts: Facts{Paused: true, SweepAt: now}, kind: Sweep},
		"commits edits that are due":                 {facts: Facts{EditsAt: in(-time.Second), FetchAt: in(time.Second)}, kind: CommitEdits},
	} {
		c.facts.Now = now
		if got := Decide(c.facts); got.Kind != cmp.Or(c.kind, Wait) || got.From != c.from || got.Kind == Wait && !got.At.Equal(c.until) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
