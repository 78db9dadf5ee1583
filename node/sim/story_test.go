package sim

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"
)

// step is one thing that happens to a machine. N chooses among the ways of doing it, and wait follows it.
type step struct {
	machine int
	verb    string
	n       int
	wait    time.Duration
}

type story struct {
	setting
	steps []step
}

// verb is a kind of step, with how often it comes in the simulation and in the test of the merge alone.
type verb struct {
	name       string
	live, bare int
	do         func(m *machine, n int)
}

func verbs() []verb {
	other := func(m *machine, n int) *machine { return m.w.machines[(m.index+1+n%(m.w.size-1))%m.w.size] }
	writes := func(how way) func(*machine, int) {
		return func(m *machine, n int) { m.operate(how, n, []string{"", "SESSION-ONE", "SESSION-TWO"}[n%3]) }
	}
	return []verb{
		{"write", 7, 7, writes((*machine).setLine)},
		{"append", 4, 4, writes((*machine).appendLine)},
		{"same-text", 2, 3, writes((*machine).sameLine)},
		{"reword", 3, 3, writes((*machine).setWords)},
		{"remove", 3, 3, writes((*machine).removeLine)},
		{"age", 0, 0, func(m *machine, _ int) { m.age() }},
		{"undo-anyway", 2, 2, (*machine).undoAnyway},
		{"undo", 8, 9, func(m *machine, n int) { m.undoOne(n, false) }},
		{"redo", 5, 7, func(m *machine, n int) { m.undoOne(n, true) }},
		{"undo-session", 2, 3, (*machine).undoSession},
		{"sync", 6, 6, func(m *machine, _ int) {
			if !m.syncing {
				m.cabecaoSync(5)
			}
		}},
		{"take", 0, 14, func(m *machine, n int) { m.take(other(m, n)) }},
		{"type", 4, 0, func(m *machine, n int) { m.setLine(n) }},
		{"type-more", 3, 0, func(m *machine, n int) {
			ways := []way{(*machine).appendLine, (*machine).sameLine, (*machine).setWords}
			if m.w.clashes { // removing a line and appending one, in one commit, is writing over it
				ways = append(ways, (*machine).removeLine)
			}
			ways[n/15%len(ways)](m, n)
		}},
		{"rearrange", 1, 0, (*machine).rearrange},
		{"git-commit", 1, 0, func(m *machine, n int) { m.setLine(n); m.gitCommit() }},
		{"consolidate", 4, 0, (*machine).consolidate},
		{"finish", 3, 0, (*machine).finish},
		{"restore", 2, 0, (*machine).restore},
		{"reset", 1, 0, func(m *machine, _ int) { m.reset() }},
		{"secret", 1, 0, func(m *machine, n int) {
			if m.holdsSecret() {
				m.dropSecret()
			} else if n%3 == 0 {
				m.pasteSecret(n)
			}
		}},
		{"cut", 3, 0, func(m *machine, n int) { m.w.cut[pair(m, other(m, n))] = true; m.w.reconnect() }},
		{"isolate", 3, 0, func(m *machine, n int) { m.connect(false, n%2 == 0) }},
		{"connect", 5, 0, func(m *machine, n int) { m.connect(true, n%2 == 0) }},
		{"remote-down", 2, 0, func(m *machine, _ int) {
			for _, each := range m.w.machines {
				each.noRemote = true
			}
		}},
		{"remote-up", 2, 0, func(m *machine, _ int) { m.noRemote = false }},
		{"overload", 1, 0, func(m *machine, n int) {
			for _, each := range m.w.machines {
				if each == m || n%2 == 0 {
					each.slow = time.Duration(1+n%5) * time.Second
				}
			}
		}},
		{"sleep", 1, 0, func(m *machine, _ int) { m.asleep = true; m.w.reconnect() }},
		{"stop", 2, 0, func(m *machine, _ int) { m.stop() }},
		{"start", 3, 0, func(m *machine, _ int) { m.start() }},
		{"crash", 4, 0, func(m *machine, n int) { m.fuse = 1 + n%12 }},
		{"power-cut", 1, 0, func(m *machine, _ int) {
			if !m.syncing {
				m.stop()
				m.clone.losePower()
				m.later(5*time.Second, m.start)
			}
		}},
	}
}

func (m *machine) connect(peers, remote bool) {
	for _, other := range m.w.machines {
		m.w.cut[pair(m, other)] = !peers
	}
	m.noRemote = !remote
	m.w.reconnect()
}

// invent makes the story of a seed. Each leaves out some kinds of step, so that the others meet more often.
func invent(seed uint64, bare bool) story {
	rng := rand.New(rand.NewPCG(seed, 0))
	s := story{setting: setting{seed: seed, size: 2 + rng.IntN(4), clashes: rng.IntN(2) == 0, faults: rng.IntN(4) > 0, skew: rng.IntN(2) == 0, bare: bare}}
	if bare {
		s.size, s.faults = 2+rng.IntN(3), false
	}
	var urn []string
	for _, v := range verbs() {
		weight := v.live
		if bare {
			weight = v.bare
		}
		if v.name == "write" || v.name == "take" || rng.IntN(5) > 0 {
			urn = append(urn, slices.Repeat([]string{v.name}, weight)...)
		}
	}
	waits := []time.Duration{0, 5 * time.Millisecond, 50 * time.Millisecond, 300 * time.Millisecond, time.Second, 3 * time.Second, 15 * time.Second}
	at := 0
	for range 10 + rng.IntN(30) {
		if rng.IntN(2) == 0 {
			at = rng.IntN(s.size)
		}
		s.steps = append(s.steps, step{at, urn[rng.IntN(len(urn))], rng.IntN(60), waits[rng.IntN(len(waits))]})
	}
	if seed%50 == 0 { // such a run costs many times more
		s.steps[rng.IntN(len(s.steps))].verb = "age"
	}
	return s
}

// run acts the story out, and returns the first promise that broke.
func (s story) run(trace *strings.Builder) (w *world, failure *broken) {
	defer func() {
		if cause := recover(); cause != nil {
			var known bool
			if failure, known = cause.(*broken); !known {
				panic(fmt.Sprintf("seed %d: %v", s.seed, cause))
			}
		}
	}()
	w = newWorld(s.setting, trace)
	for _, m := range w.machines {
		m.start()
	}
	w.pass(time.Second)
	all := verbs()
	for _, next := range s.steps {
		m := w.machines[next.machine]
		for m.wake(); m.clone.locked || w.bare && m.syncing; {
			w.pass(50 * time.Millisecond)
		}
		w.logf("%s: == %s %d", m.name, next.verb, next.n)
		all[slices.IndexFunc(all, func(v verb) bool { return v.name == next.verb })].do(m, next.n)
		w.pass(next.wait)
	}
	if w.logf("== the end"); w.bare {
		w.checkEveryOrder()
	} else {
		w.heal()
		w.checkRest()
	}
	return w, nil
}

// shrink leaves out every step, and every kind of trouble, without which the same promise still breaks.
func (s story) shrink(promise string) story {
	try := func(next story) bool {
		_, failure := next.run(nil)
		if failure == nil || failure.promise != promise {
			return false
		}
		s = next
		return true
	}
	for smaller := true; smaller; {
		calm, punctual := s, s
		calm.faults, punctual.skew = false, false
		smaller = s.faults && try(calm) || s.skew && try(punctual)
		for i := range slices.Backward(s.steps) {
			next := s
			next.steps = slices.Delete(slices.Clone(s.steps), i, i+1)
			smaller = try(next) || smaller
		}
	}
	return s
}

// String gives the story as a line of testdata/stories.txt.
func (s story) String() string {
	text := fmt.Sprintf("seed=%d size=%d clashes=%t faults=%t skew=%t bare=%t", s.seed, s.size, s.clashes, s.faults, s.skew, s.bare)
	for _, next := range s.steps {
		text += fmt.Sprintf("; %c %s %d %d", 'a'+next.machine, next.verb, next.n, next.wait.Milliseconds())
	}
	return text
}

func parseStory(text string) (s story, err error) {
	parts := strings.Split(text, "; ")
	_, err = fmt.Sscanf(parts[0], "seed=%d size=%d clashes=%t faults=%t skew=%t bare=%t", &s.seed, &s.size, &s.clashes, &s.faults, &s.skew, &s.bare)
	for _, part := range parts[1:] {
		var next step
		if err == nil {
			_, err = fmt.Sscanf(part, "%c %s %d %d", &next.machine, &next.verb, &next.n, &next.wait)
		}
		next.machine, next.wait = next.machine-'a', next.wait*time.Millisecond
		s.steps = append(s.steps, next)
	}
	return s, err
}
