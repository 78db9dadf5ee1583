//go:build linux

package bench

import (
	"flag"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

var rounds = flag.Int("rounds", 20, "how many times each thing is timed, after one that warms up")

// samples are the times that one thing took. The first is a warm-up.
type samples []time.Duration

func (s *samples) time(do func()) {
	start := time.Now()
	do()
	*s = append(*s, time.Since(start))
}

// ms is a quantile, in milliseconds.
func (s samples) ms(quantile float64) float64 {
	sorted := slices.Sorted(slices.Values(s[1:]))
	return float64(sorted[int(quantile*float64(len(sorted)-1)+0.5)]) / 1e6
}

func (s samples) median() float64 { return s.ms(0.5) }

func report(b *testing.B, metrics map[string]float64) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

// start runs nodes as people do: default timers, and nothing between them.
func start(w *testbed.World, machines ...*testbed.Machine) {
	for _, m := range machines {
		m.Start("--remote-poll", "30s", "--edit-quiet", "10s", "--advertise", m.Address())
	}
	w.AwaitConnected()
}

// pair makes a world with two running nodes, and waits for what they do at first to end.
func pair(b *testing.B, o testbed.Options) (w *testbed.World, laptop, desktop *testbed.Machine) {
	w = world(b, o)
	laptop, desktop = w.Machine("laptop"), w.Machine("desktop")
	start(w, laptop, desktop)
	rest(laptop, desktop)
	return w, laptop, desktop
}

func world(b *testing.B, o testbed.Options) *testbed.World {
	o.Binary = *program
	w := testbed.New(b, o)
	w.Patience = 10 * time.Minute
	return w
}

// program is the one that people run, without the tests' fault points.
var program = flag.String("program", "", "the program to time (default: a new build)")

func TestMain(m *testing.M) {
	flag.Parse()
	if *program == "" && flag.Lookup("test.bench").Value.String() != "" {
		dir, err := os.MkdirTemp("", "bench-")
		if err == nil {
			defer os.RemoveAll(dir)
			*program, err = testbed.Build(dir, "-tags=")
		}
		if err != nil {
			panic(err)
		}
	}
	m.Run()
}

// rest waits until the nodes have used no processor time for a moment.
func rest(machines ...*testbed.Machine) {
	syscall.Sync()
	for used := -time.Hour; ; time.Sleep(300 * time.Millisecond) {
		var now time.Duration
		for _, m := range machines {
			now += footprintOf(m.PID()).cpu
		}
		if now-used <= 10*time.Millisecond {
			return
		}
		used = now
	}
}

// await polls closely until the file holds the text.
func await(b *testing.B, m *testbed.Machine, name, text string) {
	for deadline := time.Now().Add(2 * time.Minute); ; {
		if info, err := os.Stat(m.Path(name)); err == nil && info.Size() == int64(len(text)) && (len(text) > 1<<20 || m.Read(name) == text) {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("%s did not reach %s", name, m.Name)
		}
		_ = syscall.Nanosleep(&syscall.Timespec{Nsec: 200_000}, nil) // Go's own sleep lasts a millisecond
	}
}

// commit makes an operation of files that are saved already, under the caller's lock.
func commit(m *testbed.Machine, message testbed.Message, paths ...string) {
	m.Save(testbed.Journal, m.Read(testbed.Journal)+"- "+message.Body[0]+"\n")
	paths = append(paths, testbed.Journal)
	m.Git(append([]string{"add", "--"}, paths...)...)
	m.GitInput(message.String(), append([]string{"commit", "-q", "--only", "--no-verify", "-F", "-", "--"}, paths...)...)
}

func operation(m *testbed.Machine, line string, reverts ...string) testbed.Message {
	return testbed.Message{Op: testbed.NewID(), Machine: m.Name, Client: testbed.AgentClient, Body: []string{line}, Reverts: reverts}
}
