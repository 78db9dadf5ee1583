package claims

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"cabecao-node/replication/roster"
)

type attempt struct {
	by      roster.Key
	name    string
	release bool
}

// holderModel is one name's holder. An attempt with no output may take effect at any later time, or never.
func holderModel() porcupine.Model {
	return porcupine.Model{
		Partition: func(history []porcupine.Operation) (parts [][]porcupine.Operation) {
			byName := map[string][]porcupine.Operation{}
			for _, op := range history {
				name := op.Input.(attempt).name
				byName[name] = append(byName[name], op)
			}
			for _, part := range byName {
				parts = append(parts, part)
			}
			return parts
		},
		Init: func() any { return roster.Key("") },
		Step: func(state, input, output any) (bool, any) {
			holder, a := state.(roster.Key), input.(attempt)
			if a.release && holder == a.by {
				holder = ""
			} else if !a.release && holder == "" {
				holder = a.by
			}
			return a.release || output == nil || output == holder, holder
		},
	}
}

func TestClaimsAreLinearizableUnderPartitionsAndLeaderChanges(t *testing.T) {
	t.Parallel()
	w := newWorld(t, 5)
	var (
		clock, answered, round atomic.Int64
		mu                     sync.Mutex
		history                []porcupine.Operation
		clients                sync.WaitGroup
	)
	ctx, stop := context.WithCancel(t.Context())
	defer clients.Wait()
	defer stop()
	for _, m := range w.machines {
		clients.Go(func() {
			for pause := time.Millisecond; ctx.Err() == nil; time.Sleep(pause) {
				// A name spans two rounds, which keeps its unanswered attempts few enough to check.
				a := attempt{m.key, fmt.Sprint(round.Load() - rand.Int64N(2)), rand.N(3) == 0}
				g := m.group()
				if _, found := g.Leader(); !found {
					continue
				}
				op := porcupine.Operation{Input: a, Call: clock.Add(1)}
				var err error
				if a.release {
					err = g.Release(ctx, a.name)
				} else {
					op.Output, err = g.Claim(ctx, a.name, time.Hour)
				}
				if op.Return, pause = clock.Add(1), time.Millisecond; err != nil {
					op.Output, op.Return, pause = nil, math.MaxInt64, 500*time.Millisecond
				} else {
					answered.Add(1)
				}
				mu.Lock()
				history = append(history, op)
				mu.Unlock()
			}
		})
	}
	progress := func() {
		target := answered.Load() + 40
		until(t, "claims are answered", func() bool { return answered.Load() >= target })
	}

	for n := range 6 {
		round.Add(1)
		progress()
		leader := awaitLeader(w.machines...)
		w.mu.Lock()
		w.unaware = n%2 == 0
		w.mu.Unlock()
		if n%3 == 2 {
			leader.stop()
			leader.start()
		} else {
			leader.moveTo(1)
			w.machines[rand.N(5)].moveTo(1)
		}
		progress()
		for _, m := range w.machines {
			m.moveTo(0)
		}
	}
	stop()
	clients.Wait()
	if result := porcupine.CheckOperationsTimeout(holderModel(), history, time.Minute); result != porcupine.Ok {
		t.Errorf("%s: %+v", result, history)
	}
}
