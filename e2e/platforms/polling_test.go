//go:build platforms && linux

package platforms

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// cpuTime is what a process and its ended children have used.
func cpuTime(pid int) (total time.Duration) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	_, afterName, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(afterName)[11:15] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

// BenchmarkPolling compares two idle nodes, each alone with 10,000 notes and the default timers. As on macOS, one
// has enough watches for git's folders, and too few for the notes'.
func BenchmarkPolling(b *testing.B) {
	const window = 3 * time.Minute
	nodes := map[string]*testbed.Machine{}
	for name, watches := range map[string]string{"polling": "20", "watching": "1000"} {
		m := testbed.New(b, testbed.Options{Notes: 10_000}).Machine(name)
		m.Wrap = []string{"unshare", "--map-root-user", "sh", "-c", `echo $0 >/proc/sys/user/max_inotify_watches && exec "$@"`, watches}
		m.Start("--edit-quiet", "10s", "--remote-poll", "30s")
		nodes[name] = m
	}
	time.Sleep(window / 4)
	before := map[string]time.Duration{}
	for name, m := range nodes {
		if polls := m.Status().Polling != ""; polls != (name == "polling") {
			b.Fatalf("%s: polls is %v", name, polls)
		}
		before[name] = cpuTime(m.PID())
	}
	time.Sleep(window)
	for name, m := range nodes {
		b.ReportMetric(100*float64(cpuTime(m.PID())-before[name])/float64(window), "%core-"+name)
	}
}
