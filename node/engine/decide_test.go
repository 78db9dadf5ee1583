package engine

import (
	"testing"
	"time"

	"cabecao-node/replication/roster"
)

func TestDecide(t *testing.T) {
	now := time.Unix(1e9, 0)
	in := now.Add
	ahead, missing := Source{From: "ahead", Relation: Ahead}, Source{From: "missing", Relation: Missing}
	diverged := func(since time.Time) []Source { return []Source{{From: "diverged", Relation: Diverged, Since: since}} }
	busy := func(f Facts) Facts {
		f.Unpublished, f.Sources, f.PushAt, f.EditsAt = true, []Source{missing, ahead}, now, now
		return f
	}
	for name, c := range map[string]struct {
		facts Facts
		kind  Kind
		from  roster.Key
		until time.Time
	}{
		"nothing to do":                           {},
		"waits for what comes first":              {facts: Facts{FetchAt: in(time.Minute), EditsAt: in(time.Second)}, until: in(time.Second)},
		"recovers before all else":                {facts: busy(Facts{Unfinished: true, Rewritten: true, Paused: true}), kind: Recover},
		"rejoins before sending":                  {facts: busy(Facts{Rewritten: true}), kind: Rejoin},
		"adopts before sending":                   {facts: busy(Facts{Dropped: true, Halted: true}), kind: Adopt},
		"publishes before taking in":              {facts: busy(Facts{}), kind: Publish},
		"a fast-forward before a merge":           {facts: Facts{Sources: append(diverged(now), missing, ahead)}, kind: TakeIn, from: "ahead"},
		"pulls what is missing":                   {facts: Facts{Sources: []Source{missing}, PushAt: now}, kind: Pull, from: "missing"},
		"ignores what it has":                     {facts: Facts{Sources: []Source{{Relation: Contained}}}},
		"leaves a refused source for later":       {facts: Facts{Sources: []Source{{NotBefore: in(time.Second)}}}, until: in(time.Second)},
		"holds a consolidation":                   {facts: Facts{Unpublished: true, HeldUntil: in(time.Minute)}, until: in(time.Minute)},
		"a hold lapses":                           {facts: Facts{Unpublished: true, HeldUntil: now}, kind: Publish},
		"an incoming change ends a hold":          {facts: Facts{Unpublished: true, HeldUntil: in(time.Minute), Sources: []Source{ahead}}, kind: Publish},
		"a change that is not here does not":      {facts: Facts{Unpublished: true, HeldUntil: in(time.Minute), Sources: []Source{missing}}, kind: Pull, from: "missing"},
		"the lowest key merges at once":           {facts: Facts{Sources: diverged(now)}, kind: TakeIn, from: "diverged"},
		"the others give it a moment":             {facts: Facts{Sources: diverged(now), MergerSince: in(-time.Hour)}, until: in(mergerGrace)},
		"and then merge":                          {facts: Facts{Sources: diverged(in(-mergerGrace)), MergerSince: in(-time.Hour)}, kind: TakeIn, from: "diverged"},
		"longer while it makes progress":          {facts: Facts{Sources: diverged(in(-mergerGrace)), MergerSince: now}, until: in(mergerGrace)},
		"longer each time that it merged instead": {facts: Facts{Sources: diverged(now), MergerSince: now, MergedInstead: 2}, until: in(16 * mergerGrace)},
		"two alone need not wait":                 {facts: Facts{Sources: []Source{{Relation: Diverged, Since: now, Together: true}}, MergerSince: now}, kind: TakeIn},
		"but not for ever":                        {facts: Facts{Sources: diverged(in(-mergerPatience)), MergerSince: now}, kind: TakeIn, from: "diverged"},
		"touches nothing under the lock":          {facts: Facts{Locked: true, Unpublished: true, Sources: []Source{ahead}, EditsAt: now, SweepAt: now}, until: in(lockRecheck)},
		"pushes what is published, lock or no":    {facts: Facts{Locked: true, Unpublished: true, PushAt: now}, kind: Push},
		"backs off after a failure":               {facts: Facts{Unpublished: true, RetryAt: in(time.Second)}, until: in(time.Second)},
		"which does not delay the network":        {facts: Facts{Unpublished: true, RetryAt: in(time.Second), PushAt: now}, kind: Push},
		"halted, it only fetches":                 {facts: busy(Facts{Halted: true, FetchAt: now}), kind: Fetch},
		"unusable, it changes nothing":            {facts: busy(Facts{Unusable: true, Unfinished: true, SweepAt: now})},
		"paused, nothing goes in or out":          {facts: busy(Facts{Paused: true, Rewritten: true, Dropped: true, FetchAt: now})},
		"paused, a late save is still kept":       {facts: Facts{Paused: true, SweepAt: now}, kind: Sweep},
		"commits edits that are due":              {facts: Facts{EditsAt: in(-time.Second), FetchAt: in(time.Second)}, kind: CommitEdits},
	} {
		c.facts.Now = now
		if got := Decide(c.facts); got.Kind != c.kind || got.From != c.from || got.Kind == Wait && !got.At.Equal(c.until) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
