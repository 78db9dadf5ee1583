//go:build unix

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"cabecao-node/internal/fault"
	"cabecao-node/internal/testbed"
)

var (
	kills       = flag.Int("kills", 40, "how many times TestTorture kills a node")
	tortureSeed = flag.Uint64("seed", 1, "the seed of TestTorture's first round")
)

// killsInARound bounds a brain's history, and how far back a failure's cause can be.
const killsInARound = 100

// TestTorture kills nodes at each fault point and at random times, while people type, write and undo on both
// machines. A seed fixes the choices, but not the timing of real processes.
func TestTorture(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	total, start := map[string]int{}, time.Now()
	for left, seed := *kills, *tortureSeed; left > 0; left, seed = left-killsInARound, seed+1 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			counts := tortureRound(t, seed, min(left, killsInARound))
			if t.Failed() {
				return
			}
			mu.Lock()
			defer mu.Unlock()
			for what, n := range counts {
				total[what] += n
			}
			t.Logf("survived after %v: %v", time.Since(start).Round(time.Second), total)
		})
	}
}

// torture is one round.
type torture struct {
	*testbed.World
	*rand.Rand
	counts  map[string]int
	written []*written
	// tick is about how long a short git command takes now. Every pause is so many ticks, so that a busy
	// machine sees the same run, only slower.
	tick atomic.Int64
}

func (r *torture) ticks(n int) time.Duration { return time.Duration(n) * time.Duration(r.tick.Load()) }

// written is an operation that added a note which nobody else touches.
type written struct {
	op, note string
	on       *testbed.Machine
	// undo is set once an undo was acknowledged. Unsure means that a node died before it answered.
	undo                 string
	twin, redone, unsure bool
}

var tortureFlags = []string{"--edit-quiet", "40ms", "--remote-poll", "2s"}

func tortureRound(t *testing.T, seed uint64, kills int) map[string]int {
	r := &torture{World: testbed.New(t, testbed.Options{Notes: 3}), Rand: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}}
	r.tick.Store(int64(20 * time.Millisecond))
	r.Pair(tortureFlags...)
	published := r.write(r.Machines[0]) // so that each round has a twin whose original has surely left
	r.Converge()
	r.twin(published)
	first, _ := testbed.Seeded(0)
	second, _ := testbed.Seeded(1)
	typing := startTyping(r.World, seed, func() time.Duration { return r.ticks(8) }, first, second)
	dooms := [2]doom{r.doom(0), r.doom(1)}
	for r.counts["kills"] < kills {
		victim := 0
		select {
		case <-r.Machines[0].Ended():
		case <-dooms[0].at:
		case <-r.Machines[1].Ended():
			victim = 1
		case <-dooms[1].at:
			victim = 1
		case <-time.After(r.ticks(25)):
			r.act()
			continue
		}
		r.kill(victim, dooms[victim].point)
		dooms[victim] = r.doom(victim)
		r.Machines[victim].Launch(tortureFlags...)
		if r.IntN(3) == 0 {
			r.act()
		}
	}
	typing.end()
	for _, m := range r.Machines {
		m.Faults()
		m.Kill()
		ageLocks(m)
		m.Start(tortureFlags...)
	}
	r.Settle()
	typing.awaitKept()
	r.Settle()
	r.checkOperations()
	r.counts["typed lines"] = len(typing.lines)
	return r.counts
}

// doom is how a node's life is to end: at a fault point or, failing that, at a time.
type doom struct {
	point fault.Point
	at    <-chan time.Time
}

func (r *torture) doom(machine int) doom {
	m, point := r.Machines[machine], fault.All[r.IntN(len(fault.All))]
	m.ReachRemote(point == fault.Push || r.IntN(4) == 0)
	switch r.IntN(10) {
	case 0: // while it copes with a disk that fails
		m.Faults([]string{"full ", "io "}[r.IntN(2)] + string(point))
		r.counts["disk failures"]++
	case 1, 2:
	default:
		m.Faults(fmt.Sprint("kill ", point, " ", 1+r.IntN(4)/3))
		return doom{point, time.After(r.ticks(250))}
	}
	return doom{at: time.After(r.ticks(r.IntN(40)))}
}

func (r *torture) kill(machine int, point fault.Point) {
	victim, where := r.Machines[machine], "at random"
	if !victim.Alive() {
		where = "at " + string(point)
	}
	if code := victim.Kill(); code != -1 {
		r.T.Fatalf("the node on %s exited by itself, with %d", victim.Name, code)
	}
	if strings.Contains(victim.Log(), "problem "+victim.Name+" rewound") {
		r.T.Fatalf("%s took a twin or a kill for a rewind", victim.Name)
	}
	victim.Faults()
	r.counts["kills"]++
	r.counts[where]++
	start := time.Now()
	r.checkMark(victim)
	r.tick.Store(int64(r.ticks(3)+time.Since(start)) / 4)
	ageLocks(victim)
	if r.IntN(12) == 0 { // Cabeção goes on, over whatever the node left half made
		r.write(victim)
	}
}

var gitLocks = []string{".git/index.lock", ".git/HEAD.lock", ".git/refs/heads/" + testbed.Branch + ".lock"}

// ageLocks spares the 30 s for which a node waits before it clears a lock of git's.
func ageLocks(m *testbed.Machine) {
	for _, lock := range gitLocks {
		_ = os.Chtimes(m.Path(lock), time.Time{}, time.Now().Add(-time.Minute))
	}
}

func (r *torture) act() {
	switch m := r.Machines[r.IntN(2)]; r.IntN(10) {
	case 0, 1, 2:
		r.write(m)
	case 3:
		r.rewrite(m)
	case 4:
		r.undoWithCabecao(m)
	default:
		r.undoWithNode(m)
	}
}

// asCabecao runs f under worktree.lock. A lock of git's that is there then is a dead node's.
func (r *torture) asCabecao(m *testbed.Machine, f func()) {
	m.Locked(func() {
		for _, lock := range gitLocks {
			m.Remove(lock)
		}
		f()
	})
}

func (r *torture) write(m *testbed.Machine) *written {
	n := len(r.written)
	w := &written{note: fmt.Sprintf("memory/f%d/Op %d.md", n%7, n), on: m}
	r.asCabecao(m, func() { w.op = m.Write(w.note, testbed.Note(w.note)) })
	r.written = append(r.written, w)
	r.counts["operations"]++
	return w
}

// rewrite writes, and then replaces the commit with a twin, as a replay does. The original may have left by then.
func (r *torture) rewrite(m *testbed.Machine) {
	w := r.write(m)
	time.Sleep(r.ticks(r.IntN(4)))
	r.twin(w)
}

func (r *torture) twin(w *written) {
	m := w.on
	r.asCabecao(m, func() {
		if head := m.Git("cat-file", "commit", "HEAD"); strings.Contains(head, "Cabecao-Op: "+w.op) {
			twin := m.GitInput(strings.Replace(head, "\ncommitter ", "\ncommitter again ", 1)+"\n", "hash-object", "-w", "-t", "commit", "--stdin")
			m.Git("update-ref", "HEAD", twin)
			w.twin = true
			r.counts["twins"]++
		}
	})
}

// pick chooses one of the latest operations whose fate is known.
func (r *torture) pick(fits func(*written) bool) *written {
	recent := slices.Clone(r.written[max(0, len(r.written)-6):])
	if recent = slices.DeleteFunc(recent, func(w *written) bool { return w.unsure || w.redone || !fits(w) }); len(recent) == 0 {
		return nil
	}
	return recent[r.IntN(len(recent))]
}

func (r *torture) undoWithCabecao(m *testbed.Machine) {
	w := r.pick(func(w *written) bool { return w.on == m && w.undo == "" && !w.twin })
	if w == nil {
		return
	}
	r.asCabecao(m, func() {
		// Cabeção refuses when anything is staged, or a file that it would change is edited.
		if m.TryGit("diff", "--cached", "--quiet").Code == 0 && m.TryGit("diff", "--quiet", "--", w.note, testbed.Catalog, testbed.Journal).Code == 0 {
			w.undo = m.Undo(w.op)
			r.counts["undos"]++
		}
	})
}

// undoWithNode undoes or redoes, on a machine that may not have the operation yet.
func (r *torture) undoWithNode(m *testbed.Machine) {
	w := r.pick(func(w *written) bool { return w.undo == "" || r.IntN(3) == 0 })
	if w == nil {
		return
	}
	target := w.op
	if w.undo != "" {
		target = w.undo
	}
	// If the node dies first the command does its work, and would wait out a lock that the node left.
	stop := make(chan struct{})
	defer close(stop)
	go func(ended <-chan struct{}) {
		select {
		case <-ended:
			ageLocks(m)
		case <-stop:
		}
	}(m.Ended())
	switch result := m.Person("undo", "--yes", "--op", target); {
	case result.Code == 0 && w.undo == "":
		w.undo = result.Data().Op
		r.counts["undos"]++
	case result.Code == 0:
		w.redone = true
		r.counts["redos"]++
	case result.Code < 0:
		w.unsure = true
		ageLocks(m)
	case result.Envelope().Error.Code != "not_found":
		w.unsure = true
	}
}

// checkMark holds a dead node to the rule that a commit is marked as published before it is sent.
func (r *torture) checkMark(victim *testbed.Machine) {
	other := r.Machines[1-slices.Index(r.Machines, victim)]
	all := victim.Repo
	all.Env = append(slices.Clone(all.Env), "GIT_ALTERNATE_OBJECT_DIRECTORIES="+other.Path(".git/objects")+":"+r.Remote.Path("objects"))
	ref := func(repo testbed.Repo, file string) string {
		if id := strings.TrimSpace(repo.Read(file)); id != "" {
			return id
		}
		return repo.Head()
	}
	branch := "refs/heads/" + testbed.Branch
	left := func(actions string, marks ...string) string {
		return all.Git(append([]string{"rev-list", "--no-merges", "--all-match", "--grep=^Cabecao-Machine: " + victim.Name, "--grep=^" + actions + "[ :]",
			ref(other.Repo, ".git/"+branch), ref(r.Remote, branch), "--not", "--glob=refs/cabecao-node/published/*"}, marks...)...)
	}
	// Until its flush, an undo's mark is a file of its own.
	unmarked := left(`\(add\|edit\)`) + left("revert", strings.Fields(victim.Read(".git/cabecao-node/sending"))...)
	if unmarked != "" {
		r.T.Fatalf("commits left %s before they were marked as published:\n%s", victim.Name, unmarked)
	}
}

func (r *torture) checkOperations() {
	listed := map[string]bool{}
	for _, c := range r.Remote.History("--topo-order") {
		listed[c.Op] = c.Undone
		if c.Client == "manual" && strings.Contains(strings.Join(c.Body, "\n"), "memory/") {
			r.T.Errorf("a half-made change was taken for an edit, in %s: %q", c.Hash, c.Body)
		}
	}
	for _, w := range r.written {
		undone, known := listed[w.op]
		if !known || !w.unsure && undone != (w.undo != "" && !w.redone) {
			r.T.Errorf("the history disagrees with what was acknowledged: in it %v, undone %v, for %+v", known, undone, *w)
		}
		for _, m := range r.Machines {
			if text := m.Read(w.note); undone && m.Exists(w.note) || !undone && text != testbed.Note(w.note) {
				r.T.Errorf("the files disagree with the list on %s: undone %v, %d bytes, for %+v", m.Name, undone, len(text), *w)
			}
		}
	}
	for _, name := range r.Remote.Copies() {
		if !strings.HasPrefix(name, "wiki/") {
			r.T.Errorf("a conflict copy of a file that nobody typed in: %s", name)
		}
	}
}
