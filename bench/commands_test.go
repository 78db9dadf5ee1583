//go:build linux

package bench

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"cabecao-node/internal/testbed"
)

// BenchmarkUndoCommand times `undo --op` from start to exit, against finding the commit and reverting it
// with git, whose search reads the whole history or, with -1, stops at the first hit. The operation is the
// newest, or has 25,000 commits on top of it.
func BenchmarkUndoCommand(b *testing.B) {
	w := world(b, testbed.Options{Notes: 10_000, Operations: 25_000})
	old := make([][2]string, 2*(*rounds+1))
	laptop := w.Machine("laptop")
	write := func(m *testbed.Machine, note int) string {
		name, text := testbed.Seeded(note)
		op := operation(m, "update concept: Nota")
		m.Locked(func() { m.Save(name, testbed.WithLine(text, 7, op.Op)); commit(m, op, name) })
		return op.Op
	}
	for n := range old {
		old[n] = [2]string{write(laptop, 2*n), write(laptop, 2*n+1)}
	}
	bury(laptop, 25_000, func(n int) (string, string) { return "raw/pilha.txt", fmt.Sprintln(n) })
	laptop.Git("push", "-q")
	plain := w.Machine("plain")
	for _, m := range []*testbed.Machine{laptop, plain} {
		m.Git("gc", "-q")
	}
	for i, state := range []string{"stopped", "running"} {
		if state == "running" {
			start(w, laptop)
		}
		b.Run(state, func(b *testing.B) {
			var times [2]struct{ node, search, firstHit, revert samples } // by age
			for n := range *rounds + 1 {
				at := i*(*rounds+1) + n
				for age, ops := range [][2]string{{write(laptop, 1000+at), write(plain, 1000+at)}, old[at]} {
					if laptop.Alive() {
						rest(laptop)
					}
					t := &times[age]
					t.node.time(func() { laptop.Agent("undo", "--op", ops[0]).OK() })
					if laptop.Alive() {
						rest(laptop)
					}
					var found string
					t.search.time(func() { plain.Git("log", "--format=%H", "--grep", "Cabecao-Op: "+ops[1]) })
					t.firstHit.time(func() { found = plain.Git("log", "-1", "--format=%H", "--grep", "Cabecao-Op: "+ops[1]) })
					t.revert.time(func() { plain.Git("revert", "--no-edit", found) })
				}
			}
			metrics := map[string]float64{}
			for age, name := range []string{"new", "old"} {
				t := times[age]
				metrics[name+"-ms"] = t.node.median()
				metrics[name+"/git"] = t.node.median() / (t.search.median() + t.revert.median())
				metrics[name+"/git-1"] = t.node.median() / (t.firstHit.median() + t.revert.median())
			}
			report(b, metrics)
		})
	}
}

// bury puts that many operations on the branch, each writing one file.
func bury(m *testbed.Machine, commits int, file func(n int) (name, text string)) {
	var stream strings.Builder
	for n := range commits {
		name, text := file(n)
		message := operation(m, "update: "+name).String()
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter bench <bench@example.invalid> now\ndata %d\n%s\n", testbed.Branch, len(message), message)
		if n == 0 {
			fmt.Fprintf(&stream, "from %s\n", m.Head())
		}
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s\n", name, len(text), text)
	}
	m.GitInput(stream.String(), "fast-import", "--quiet", "--date-format=now")
	m.Git("reset", "-q", "--hard")
}

// BenchmarkLongHistory times what reads history, and the MCP undo, at 50,000 commits against 100.
func BenchmarkLongHistory(b *testing.B) {
	var machines [2]*testbed.Machine
	var agents [2]*mcp.ClientSession
	for i, commits := range []int{100, 50_000} {
		w := world(b, testbed.Options{Notes: 1_000, Operations: commits})
		machines[i] = w.Machine("laptop")
		start(w, machines[i])
		session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).
			Connect(context.Background(), &mcp.CommandTransport{Command: machines[i].Command(w.Binary, "mcp")}, nil)
		if err != nil {
			b.Fatal(err)
		}
		defer session.Close()
		agents[i] = session
	}
	tool := func(i int, name string, arguments map[string]any) {
		if result, err := agents[i].CallTool(b.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments}); err != nil || result.IsError {
			b.Fatalf("%s: %v %v", name, err, result)
		}
	}
	var session string
	metrics := map[string]float64{}
	measure := func(name string, before, do func(i int)) {
		var times [2]samples
		for range *rounds + 1 {
			for i := range machines {
				before(i)
				times[i].time(func() { do(i) })
			}
		}
		metrics[name+"-ms"], metrics[name+"-50000/100"] = times[1].median(), times[1].median()/times[0].median()
	}
	rest(machines[:]...)
	nothing := func(int) {}
	measure("list", nothing, func(i int) { machines[i].Agent("undo", "--list").OK() })
	measure("status", nothing, func(i int) { machines[i].Agent("status").OK() })
	measure("mcp-history", nothing, func(i int) { tool(i, "history", nil) })
	measure("mcp-status", nothing, func(i int) { tool(i, "status", nil) })
	measure("mcp-undo", func(i int) {
		session = testbed.NewID()
		name, text := testbed.Seeded(1)
		machines[i].WriteAs(testbed.AgentClient, session, name, testbed.WithLine(text, 3, session))
		rest(machines[i])
	}, func(i int) { tool(i, "undo", map[string]any{"session": session}) })
	for _, m := range machines {
		m.Stop()
	}
	measure("stopped-list", nothing, func(i int) { machines[i].Agent("undo", "--list").OK() })
	measure("stopped-status", nothing, func(i int) { machines[i].Agent("status").OK() })
	report(b, metrics)
}

// BenchmarkGuard times `git commit` and `git fetch` with the hook, against without it.
func BenchmarkGuard(b *testing.B) {
	w := world(b, testbed.Options{Notes: 1_000})
	machines, other := [2]*testbed.Machine{w.Machine("guarded"), w.Machine("plain")}, w.Machine("other")
	machines[0].Agent("guard", "install").OK()
	name, text := testbed.Seeded(1)
	var commits, fetches [2]samples
	for n := range 3**rounds + 1 {
		other.Save(name, testbed.WithLine(text, 1, fmt.Sprint(n)))
		other.Git("commit", "-q", "-a", "-m", "edit")
		other.Git("push", "-q")
		for i, m := range machines {
			m.Save(name, testbed.WithLine(text, 2, fmt.Sprint(n)))
			commits[i].time(func() { m.Git("commit", "-q", "-a", "-m", "edit") })
			fetches[i].time(func() { m.Git("fetch", "-q") })
		}
	}
	report(b, map[string]float64{"commit-ms": commits[0].median(), "commit/plain": commits[0].median() / commits[1].median(),
		"fetch-ms": fetches[0].median(), "fetch/plain": fetches[0].median() / fetches[1].median()})
}
