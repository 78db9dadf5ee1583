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

// BenchmarkPolling watches an idle node with 10,000 notes and the default timers. As on macOS, it has enough
// watches for git's folders, and too few for the notes'.
func BenchmarkPolling(b *testing.B) {
	const window = 2 * time.Minute
	m := testbed.New(b, testbed.Options{Notes: 10_000}).Machine("mac")
	m.Wrap = []string{"unshare", "--map-root-user", "sh", "-c", `echo 20 >/proc/sys/user/max_inotify_watches && exec "$@"`, "sh"}
	m.Start("--edit-quiet", "10s", "--remote-poll", "30s")
	m.World.Until("it polls", func() bool { return m.Status().Polling != "" })
	time.Sleep(window / 3)
	before := cpuTime(m.PID())
	time.Sleep(window)
	b.ReportMetric(100*float64(cpuTime(m.PID())-before)/float64(window), "%core")
}
