//go:build unix

package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// processorTime is the milliseconds that a process and its ended children have used, where Linux tells.
// Unlike the clock, it says little of how busy the machine is.
func processorTime(pid int) (ms float64, ok bool) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, false
	}
	const userTime, tick = 11, 10
	for _, field := range strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))[userTime : userTime+4] {
		ticks, _ := strconv.ParseFloat(field, 64)
		ms += ticks * tick
	}
	return ms, true
}

// BenchmarkPage times the page's calls in a brain of 1,000 notes and 50,000 operations.
func BenchmarkPage(b *testing.B) {
	m := testbed.New(b, testbed.Options{Notes: 1000, Operations: 50_000}).Machine("laptop")
	m.Start()
	m.AwaitState("synced")
	origin, key, _ := strings.Cut(link(m), "/#")
	call := func(b *testing.B, name, body string) json.RawMessage {
		request, _ := http.NewRequest(http.MethodPost, origin+"/api/"+name, strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer "+key)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			b.Fatal(err)
		}
		defer response.Body.Close()
		var answer struct{ Data, Error json.RawMessage }
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Error != nil {
			b.Fatalf("%s: %v %s", name, err, answer.Error)
		}
		return answer.Data
	}
	key = strings.Trim(string(call(b, "enter", "{}")), `"`)
	for _, c := range []struct{ what, name, body string }{
		{"first page", "timeline", `{"limit":50}`},
		{"search with no match", "timeline", `{"limit":50,"search":"absent"}`},
		{"note that never changed", "timeline", `{"limit":50,"note":"wiki/d000/Nota 7.md"}`},
		{"note that always changed", "timeline", `{"limit":50,"note":"` + testbed.History + `"}`},
		{"diff", "diff", `{"commit":"` + m.Head() + `"}`},
		{"preview", "preview", `{}`},
		{"restore points", "points", `{}`},
	} {
		b.Run(c.what, func(b *testing.B) {
			before, measured := processorTime(m.PID())
			for b.Loop() {
				call(b, c.name, c.body)
			}
			if after, _ := processorTime(m.PID()); measured {
				b.ReportMetric((after-before)/float64(b.N), "cpu-ms/op")
			}
		})
	}
}

// typeInNotes adds that many operations, each of which rewrites a paragraph of one of the seeded notes. They
// leave the journal alone, since reading it in every commit would slow only `git log -S`.
func typeInNotes(m *testbed.Machine, notes, operations int) {
	words := strings.Fields("a reunião é em Lisboa sobre consolidação de notas e decisões que ficaram por tomar ontem")
	random, texts := rand.New(rand.NewPCG(1, 2)), map[string]string{}
	var stream strings.Builder
	for i := range operations {
		name, seeded := testbed.Seeded(random.IntN(notes))
		paragraph := make([]string, 40)
		for j := range paragraph {
			paragraph[j] = words[random.IntN(len(words))]
		}
		if i == 10 {
			paragraph[0] = "agulha no palheiro"
		}
		texts[name] = testbed.WithLine(cmp.Or(texts[name], seeded), 1+random.IntN(20), strings.Join(paragraph, " "))
		message := testbed.Message{Op: testbed.NewID(), Machine: "seed", Client: "codex", Body: []string{"update: note"}}.String()
		fmt.Fprintf(&stream, "commit refs/heads/typed\ncommitter seed <seed@example.invalid> %d +0000\ndata %d\n%s\n",
			time.Now().Unix(), len(message), message)
		if i == 0 {
			fmt.Fprintf(&stream, "from %s\n", m.Head())
		}
		fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(texts[name]), texts[name])
	}
	m.GitInput(stream.String(), "fast-import", "--quiet")
	m.Git("merge", "-q", "--ff-only", "typed")
}

// BenchmarkPast compares `history` with git in a brain of 10,000 notes and 50,000 operations, with no node
// running. The figures are processor time, with that of the git processes that the command starts.
func BenchmarkPast(b *testing.B) {
	const notes, operations = 10_000, 50_000
	m := testbed.New(b, testbed.Options{Notes: notes}).Machine("laptop")
	typeInNotes(m, notes, operations)
	m.Git("update-ref", "refs/remotes/origin/"+testbed.Branch, "HEAD") // as if they were pushed
	m.Git("commit-graph", "write", "--reachable")
	spent := func(want, program string, args ...string) float64 {
		cmd := m.Command(program, args...)
		out, err := cmd.Output()
		if err != nil || !strings.Contains(string(out), want) {
			b.Fatalf("%q: %v\n%s", args, err, out)
		}
		return float64((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Milliseconds())
	}
	search := func() float64 { return spent("codex", m.World.Binary, "history", "--text", "agulha no palheiro") }
	first := search() // it also fills the caches
	name, _ := testbed.Seeded(7)
	var git, text, versions float64
	for b.Loop() {
		git += spent("codex", "git", "log", "-Sagulha no palheiro")
		text += search()
		versions += spent("codex", m.World.Binary, "history", name)
	}
	n := float64(b.N)
	b.ReportMetric(git/n, "git-log-S-cpu-ms")
	b.ReportMetric(text/git, "text/git")
	b.ReportMetric(first*n/git, "first-text/git")
	b.ReportMetric(versions/n, "versions-cpu-ms")
}
