//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

var soak = flag.Duration("soak", 0, "how long TestSoak lasts; an hour makes its bounds mean something")

// TestSoak keeps two nodes at work, with a third that comes and goes, and watches what could pile up.
func TestSoak(t *testing.T) {
	if *soak == 0 {
		t.Skip("give -soak a duration")
	}
	w := testbed.New(t, testbed.Options{Notes: 200})
	flags := []string{"--remote-poll", "30s", "--edit-quiet", "2s"}
	metrics := map[*testbed.Machine]string{}
	for _, name := range []string{"laptop", "desktop"} {
		m := w.Machine(name)
		metrics[m] = freeAddress(t)
		m.Start(append([]string{"--metrics", metrics[m]}, flags...)...)
	}
	visitor := w.Machine("visitor")
	visitor.Start(flags...)
	w.AwaitConnected()
	typed, _ := testbed.Seeded(100)
	typing := startTyping(w, 1, func() time.Duration { return 2 * time.Minute }, typed)

	const samples = 12
	var early, late usage
	start, turn, beat := time.Now(), 0, time.Tick(3*time.Second)
	for sample := 1; sample <= samples; sample++ {
		for ; time.Since(start) < *soak*time.Duration(sample)/samples; turn++ {
			<-beat
			m := w.Machines[turn%2]
			name, text := testbed.Seeded(turn % 100)
			if op := m.Write(name, testbed.WithLine(text, 1, fmt.Sprint("turn ", turn))); turn%3 != 0 {
				m.Agent("undo", "--op", op).OK()
			}
			if apart := turn%60 > 20 && turn%60 <= 25; !apart { // so that a busy machine does less, and does not fall behind
				head := m.Head()
				for _, peer := range w.Running() {
					w.Until(peer.Name+" has the write", func() bool { return peer.Contains("HEAD", head) })
				}
			}
			switch turn % 60 {
			case 20:
				w.Apart()
			case 25:
				w.Network(true, true)
			case 40:
				visitor.Kill()
			case 45:
				visitor.Start(flags...)
			}
		}
		for m, address := range metrics {
			now := measure(t, m, address)
			t.Logf("after %v and %d writes, %s: %v", time.Since(start).Round(time.Second), turn, m.Name, now)
			if sample <= samples/3 {
				early = early.most(now)
			} else {
				late = late.most(now)
			}
		}
	}
	typing.end()
	w.Settle()
	typing.awaitKept()
	t.Logf("most in the first third: %v\nmost after it: %v", early, late)
	for what, bound := range map[string]int{
		"resident kB": early["resident kB"]*3/2 + 5000, "goroutines": early["goroutines"] + 30, "threads": early["threads"] + 10,
		"descriptors": early["descriptors"] + 20, "loose objects": 6000, "packs": 60, "files in flight": 100,
		"Raft kB": 2*early["Raft kB"] + 256, "roster commits": early["roster commits"],
	} {
		if late[what] > bound || late[what] == 0 && what != "files in flight" {
			t.Errorf("%s reached %d, want 1 to %d", what, late[what], bound)
		}
	}
}

// usage is how much there is of each thing.
type usage map[string]int

func (u usage) most(other usage) usage {
	most := usage{}
	for what, n := range other {
		most[what] = max(n, u[what])
	}
	return most
}

func measure(t *testing.T, m *testbed.Machine, metrics string) usage {
	t.Helper()
	number := func(text, label string) (n int) {
		_, rest, _ := strings.Cut("\n"+text, "\n"+label)
		if _, err := fmt.Sscan(rest, &n); err != nil {
			t.Fatalf("no %q in:\n%s", label, text)
		}
		return n
	}
	var exported []byte
	m.World.Until("the metrics are served", func() bool {
		response, err := http.Get("http://" + metrics + "/metrics")
		check(t, err)
		defer response.Body.Close()
		exported, err = io.ReadAll(response.Body)
		return err == nil && response.StatusCode == http.StatusOK
	})
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", m.PID()))
	check(t, err)
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", m.PID()))
	check(t, err)
	objects := m.Git("count-objects", "-v")
	inFlight, _ := weigh(m.Path(".git/cabecao-node/moves"))
	_, raft := weigh(filepath.Join(m.StateDir(), "raft"))
	return usage{"resident kB": number(string(status), "VmRSS:"), "threads": number(string(status), "Threads:"),
		"goroutines": number(string(exported), "go_goroutines "), "descriptors": len(descriptors),
		"loose objects": number(objects, "count:"), "packs": number(objects, "packs:"), "files in flight": inFlight, "Raft kB": raft / 1000,
		"roster commits": number(m.World.Remote.Git("rev-list", "--count", "cabecao/node-roster"), "")}
}

func weigh(dir string) (files, bytes int) {
	_ = filepath.WalkDir(dir, func(file string, _ fs.DirEntry, _ error) error {
		if info, err := os.Lstat(file); err == nil && !info.IsDir() {
			files, bytes = files+1, bytes+int(info.Size())
		}
		return nil
	})
	return files, bytes
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return listener.Addr().String()
}
