//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

// systemCall is one that succeeded, and the lines of the trace at which it began and returned.
type systemCall struct {
	text         string
	began, ended int
}

type trace struct {
	t     *testing.T
	calls []systemCall
}

func readTrace(t *testing.T, text string) trace {
	tr, open := trace{t: t}, map[string]systemCall{}
	for n, line := range strings.Split(text, "\n") {
		thread, said, _ := strings.Cut(line, " ")
		call := systemCall{strings.TrimSpace(said), n, n}
		if start, unfinished := strings.CutSuffix(call.text, "<unfinished ...>"); unfinished {
			open[thread] = systemCall{text: strings.TrimSpace(start), began: n}
			continue
		}
		if _, end, resumed := strings.Cut(call.text, " resumed>"); resumed {
			call.text, call.began = open[thread].text+end, open[thread].began
		}
		if !strings.Contains(call.text, "= -1") {
			tr.calls = append(tr.calls, call)
		}
	}
	return tr
}

// inOrder checks that the first call to match the last pattern began only after calls that match the others had
// returned, each before the next began.
func (tr trace) inOrder(patterns ...string) {
	tr.t.Helper()
	last := regexp.MustCompile(patterns[len(patterns)-1])
	after := -1
	for i, pattern := range patterns {
		wanted, found := regexp.MustCompile(pattern), false
		for _, call := range tr.calls {
			if !found && wanted.MatchString(call.text) && call.began > after {
				after, found = call.ended, true
			} else if !found && i == len(patterns)-1 && last.MatchString(call.text) {
				tr.t.Fatalf("%.200s came before the end of %q", call.text, patterns[:i])
			}
		}
		if !found {
			tr.t.Fatalf("no %s after %q", pattern, patterns[:i])
		}
	}
}

// TestObjectsReachTheDiskBeforeRefsAndRefsBeforeAnythingIsSent watches the system calls of both ends of one write.
func TestObjectsReachTheDiskBeforeRefsAndRefsBeforeAnythingIsSent(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	for _, m := range w.Machines {
		wrap(t, m, "strace", "-f", "--seccomp-bpf", "-qq", "-yy", "-s", "40", "--abbrev=none", "-e", "signal=none",
			"-e", "trace=/^(fsync|fdatasync|rename.*|write|execve)$", "-o", filepath.Join(m.Home, "trace"))
		m.Start("--remote-poll", "1h")
	}
	w.AwaitConnected()
	w.Converge()
	read := func(m *testbed.Machine) string {
		text, err := os.ReadFile(filepath.Join(m.Home, "trace"))
		check(t, err)
		return string(text)
	}
	skipSent, skipReceived := len(read(laptop)), len(read(desktop))
	long := right
	for n := 0; len(long) < 100_000; n++ {
		long += fmt.Sprintln("linha", n*7919)
	}
	laptop.Write(note, long)
	w.Converge()
	sent, received := readTrace(t, read(laptop)[skipSent:]), readTrace(t, read(desktop)[skipReceived:])

	// What a peer is sent is encrypted, but the note is far longer than all the pings and votes together.
	total, written := 0, regexp.MustCompile(`^write\(\d+<TCP.* = (\d+)$`)
	for i, call := range sent.calls {
		if found := written.FindStringSubmatch(call.text); found != nil {
			n, _ := strconv.Atoi(found[1])
			if total += n; total > len(long)/3 {
				sent.calls[i].text = "the note leaves"
			}
		}
	}
	const (
		flush       = `^f(data)?sync\(\d+<.*`
		flushMark   = flush + `/refs/cabecao-node/published/trunk\.lock>`
		moveMark    = `^rename.*/refs/cabecao-node/published/trunk"`
		flushMarks  = flush + `/refs/cabecao-node/published>`
		moveBranch  = `^rename.*/refs/heads/trunk"`
		flushBranch = flush + `/refs/heads/trunk(\.lock)?>`
		namePlan    = `^rename.*/plan\.json"`
		replaceNote = `^rename.*/Nota 1\.md"`
	)
	for id := range strings.FieldsSeq(laptop.Git("rev-list", "--objects", "--no-object-names", "HEAD", "^HEAD^")) {
		object := flush + "/objects/" + id[:2]
		sent.inOrder(object+"/.*"+id[2:], moveMark)
		sent.inOrder(object+">", moveMark)
		received.inOrder(object+"/.*"+id[2:], object+">", moveBranch)
	}
	sent.inOrder(flushBranch, moveMark)
	sent.inOrder(flushMark, moveMark, flushMarks, "the note leaves")
	sent.inOrder(flushMark, moveMark, flushMarks, `^execve.*"push"`)
	received.inOrder(flush+`/moves/\w+/\d+>`, namePlan)
	received.inOrder(flush+`/plan\.json\.new>`, namePlan, replaceNote)
	received.inOrder(flush+`/moves/\w+>`, namePlan)
	received.inOrder(flush+`/moves>`, namePlan)
	received.inOrder(replaceNote, flush+`/moves/\w+>`, moveBranch)
	received.inOrder(replaceNote, flush+`/wiki/d000>`, moveBranch)
	received.inOrder(flushBranch, moveBranch, flush+`/refs/heads>`, moveMark)
}
