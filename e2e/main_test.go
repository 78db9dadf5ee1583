//go:build unix

package e2e

import (
	"flag"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// TestMain runs more stories at once than there are cores, since each spends most of its time waiting.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	m.Run()
}

// The stories are about one seeded note, which an agent gets wrong, and another that has no part in that.
var (
	note, right      = testbed.Seeded(1)
	wrong            = testbed.WithLine(right, 3, "Um engano do agente.")
	other, otherText = testbed.Seeded(2)
	otherEdited      = testbed.WithLine(otherText, 1, "Entretanto.")
)

// moment is how long a story watches for something that must not happen. It is several of the nodes' timers.
const moment = 1500 * time.Millisecond

// neverQuiet keeps the nodes from committing edits by themselves.
var neverQuiet = []string{"--edit-quiet", "1h"}

// solo is a machine whose node runs, with no other.
func solo(w *testbed.World, flags ...string) *testbed.Machine {
	w.T.Helper()
	return w.Cluster([]string{"laptop"}, flags...)[0]
}

// pushFirst lets one machine reach the remote, and waits until its commits are there.
func pushFirst(m *testbed.Machine) {
	m.World.T.Helper()
	m.ReachRemote(true)
	m.World.Until("the remote has all of "+m.Name, func() bool { return m.World.Remote.Head() == m.Head() })
}

func committed(m *testbed.Machine) {
	m.World.T.Helper()
	m.World.Until(m.Name+" commits its edits", func() bool { return m.Dirty() == "" })
}

// copiesHold checks the text of the conflict copies, in any order.
func copiesHold(m *testbed.Machine, want ...string) {
	m.World.T.Helper()
	var got []string
	for _, name := range m.Copies() {
		got = append(got, m.Read(name))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		m.World.T.Fatalf("the conflict copies %q hold %.2000q, want %.2000q", m.Copies(), got, want)
	}
}

// newWorld begins a story, which runs beside the others.
func newWorld(t *testing.T, options ...testbed.Options) *testbed.World {
	t.Helper()
	t.Parallel()
	return testbed.New(t, options...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(text, word) }); i >= 0 {
		t.Fatalf("%q is not in:\n%s", words[i], text)
	}
}
