package roster

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"cabecao-node/internal/git"
	"cabecao-node/internal/object"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// repository is a new one, whose user has no identity and signs everything with a program that fails.
func repository(t testing.TB, args ...string) git.Runner {
	config := filepath.Join(t.TempDir(), "config")
	must(t, os.WriteFile(config, []byte("[user]\nuseConfigOnly=true\n[commit]\ngpgSign=true\n[push]\ngpgSign=true\n[gpg]\nprogram=false\n"), 0o600))
	r := git.Runner{Dir: t.TempDir(), Env: []string{"GIT_CONFIG_GLOBAL=" + config, "GIT_CONFIG_NOSYSTEM=1"}}
	run(t, r, append([]string{"init", "-q"}, args...)...)
	return r
}

func run(t testing.TB, r git.Runner, args ...string) string {
	t.Helper()
	out, err := r.Run(t.Context(), args...)
	must(t, err)
	return out
}

// put makes the remote's roster a parentless commit with that file.
func put(t *testing.T, remote git.Runner, data string) {
	script := fmt.Sprintf("commit %s\ncommitter a <a@b> 1 +0000\ndata 0\nM 100644 inline %s\ndata %d\n%s\n", remoteRef, fileName, len(data), data)
	_, err := remote.Pipe(t.Context(), []byte(script), "fast-import", "--quiet", "--force")
	must(t, err)
}

type machine struct {
	*Store
	t    testing.TB
	id   *Identity
	name string
	git  git.Runner
}

func newMachine(t testing.TB, remote git.Runner, name string) *machine {
	m := &machine{t: t, id: NewIdentity(), name: name, git: repository(t)}
	run(t, m.git, "remote", "add", "origin", remote.Dir)
	m.open(filepath.Join(t.TempDir(), "roster.json"))
	m.enrol()
	return m
}

func (m *machine) open(path string) {
	var err error
	m.Store, err = Open(path)
	must(m.t, err)
}

func (m *machine) enrol(addresses ...string) {
	must(m.t, m.Enrol(m.id, Member{Machine: m.name, Branch: "trunk", Addresses: addresses}))
}

func (m *machine) trySync() error { return m.Sync(m.t.Context(), m.git, "origin") }

func syncAll(machines ...*machine) {
	for _, m := range machines {
		m.t.Helper()
		must(m.t, m.trySync())
	}
}

func (m *machine) knows(want ...string) {
	m.t.Helper()
	var names []string
	for _, member := range m.Roster().Members {
		names = append(names, strings.Join(append([]string{member.Machine}, member.Addresses...), " "))
	}
	if slices.Sort(names); !slices.Equal(names, want) {
		m.t.Fatalf("%s knows %q, want %q", m.name, names, want)
	}
}

func TestMachinesFindEachOtherAndGoQuiet(t *testing.T) {
	remote := repository(t, "--bare")
	a, b := newMachine(t, remote, "a"), newMachine(t, remote, "b")
	if <-a.Changed(); !a.Pending() {
		t.Error("an enrolment is not pending")
	}
	syncAll(a, b, a)
	a.knows("a", "b")
	<-a.Changed()
	tip := run(t, remote, "rev-parse", Branch)
	cache, _ := os.Stat(a.path)

	a.open(a.path)
	a.knows("a", "b")
	a.enrol()
	syncAll(a, b)
	if a.Pending() || len(a.Changed()) > 0 || a.Tip().String() != tip || b.Tip().String() != tip || a.Roster().Digest() != b.Roster().Digest() {
		t.Errorf("not at rest on %s: %+v", tip, a.current().header)
	}
	if now, _ := os.Stat(a.path); !os.SameFile(cache, now) {
		t.Error("the cache was written again")
	}
	if _, err := os.Stat(filepath.Join(a.git.Dir, ".git", "FETCH_HEAD")); err == nil {
		t.Error("FETCH_HEAD was written")
	}
	if refs := run(t, a.git, "for-each-ref", "--format=%(refname)", "refs/cabecao-node", "refs/heads"); refs != localRef {
		t.Errorf("refs: %s", refs)
	}
}

func enrolAtOnce(t testing.TB, machines []*machine) {
	var group sync.WaitGroup
	for _, m := range machines {
		group.Go(func() {
			if err := m.trySync(); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
}

func twenty(t testing.TB) (machines []*machine) {
	remote := repository(t, "--bare")
	for n := range 20 {
		machines = append(machines, newMachine(t, remote, fmt.Sprint("m", n)))
	}
	return machines
}

func TestTwentyMachinesEnrolAtOnce(t *testing.T) {
	machines := twenty(t)
	enrolAtOnce(t, machines)
	syncAll(machines[0])
	if n := len(machines[0].Roster().Members); n != 20 {
		t.Errorf("%d members", n)
	}
}

func BenchmarkTwentyMachinesEnrolAtOnce(b *testing.B) {
	for b.Loop() {
		b.StopTimer()
		machines := twenty(b)
		b.StartTimer()
		enrolAtOnce(b, machines)
	}
}

func TestAnOlderRosterUndoesNothing(t *testing.T) {
	remote := repository(t, "--bare")
	a, b, lost := newMachine(t, remote, "a"), newMachine(t, remote, "b"), newMachine(t, remote, "lost")
	syncAll(a, b, lost)
	old := run(t, remote, "rev-parse", Branch)
	b.enrol("127.0.0.1:2")
	must(t, a.Remove(lost.id.Key()))
	must(t, a.AddDrop(Drop{"d", []object.Hash{{2}, {1}}, []object.Hash{{3}}}))
	must(t, a.AddDrop(Drop{"d", nil, []object.Hash{{4}, {3}}}))
	syncAll(b, a)

	for _, damage := range []func(){
		func() { run(t, remote, "update-ref", remoteRef, old) },
		func() { run(t, remote, "update-ref", "-d", remoteRef) },
		func() { put(t, remote, "<<<<<<<") },
	} {
		damage()
		fresh := newMachine(t, remote, "fresh")
		must(t, fresh.Remove(fresh.id.Key()))
		syncAll(a, fresh)
		fresh.knows("a", "b 127.0.0.1:2")
		if r := fresh.Roster(); !r.IsRemoved(lost.id.Key()) || len(r.Drops) != 1 || len(r.Drops[0].Commits) != 2 ||
			len(r.Drops[0].Files) != 2 {
			t.Errorf("%+v", r)
		}
	}
	syncAll(lost)
	lost.enrol("127.0.0.1:3")
	lost.knows("a", "b 127.0.0.1:2")
	if lost.Pending() {
		t.Error("a removed key enrolled")
	}
}

func TestADamagedCacheIsRefilled(t *testing.T) {
	remote := repository(t, "--bare")
	a, b := newMachine(t, remote, "a"), newMachine(t, remote, "b")
	a.enrol("127.0.0.1:1")
	syncAll(a, b)
	must(t, os.WriteFile(a.path, []byte(`{"version":1,"mem`), 0o600))
	a.open(a.path)
	a.knows()
	a.enrol("127.0.0.1:2")
	syncAll(a, b)
	a.knows("a 127.0.0.1:2", "b")
	b.knows("a 127.0.0.1:2", "b")
}

func TestOpenWritesNothing(t *testing.T) {
	dir := t.TempDir()
	_, err := Open(filepath.Join(dir, "state", "roster.json"))
	if files, _ := os.ReadDir(dir); err != nil || len(files) > 0 {
		t.Errorf("%v, %v", err, files)
	}
}

func TestWhatCannotBeReadIsNeverOverwritten(t *testing.T) {
	const newer = `{"version":2,"members":"elsewhere"}`
	remote := repository(t, "--bare")
	a := newMachine(t, remote, "a")
	for data, want := range map[string]error{newer: ErrVersion, strings.Repeat(" ", MaxBytes+1): ErrTooLarge} {
		put(t, remote, data)
		tip := run(t, remote, "rev-parse", Branch)
		if err := a.trySync(); !errors.Is(err, want) || run(t, remote, "rev-parse", Branch) != tip {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	must(t, os.WriteFile(a.path, []byte(newer), 0o600))
	if _, err := Open(a.path); !errors.Is(err, ErrVersion) {
		t.Errorf("the cache: %v", err)
	}
}

func TestFailuresAreGitsOwn(t *testing.T) {
	remote := repository(t, "--bare")
	a, b := newMachine(t, remote, "a"), newMachine(t, remote, "b")
	syncAll(a)
	must(t, os.WriteFile(filepath.Join(remote.Dir, "hooks", "pre-receive"), []byte("#!/bin/sh\necho read-only key\nexit 1\n"), 0o700))
	if failed, ok := errors.AsType[*git.Error](b.trySync()); !ok || !strings.Contains(failed.Stderr, "read-only key") {
		t.Errorf("got %v", failed)
	}
	must(t, os.RemoveAll(remote.Dir))
	if failed, ok := errors.AsType[*git.Error](b.trySync()); !ok || failed.Command != "fetch" {
		t.Errorf("got %v", failed)
	}
	b.open(b.path)
	if b.knows("a", "b"); !b.Pending() {
		t.Error("the enrolment is no longer pending")
	}
}

func TestHistoryIsCutUnlessTheRemoteRefuses(t *testing.T) {
	for refuses, want := range map[bool]string{false: "2", true: "4"} {
		remote := repository(t, "--bare")
		run(t, remote, "config", "receive.denyNonFastForwards", strconv.FormatBool(refuses))
		put(t, remote, string(document{header: header{Depth: maxDepth - 1}}.encode()))
		a := newMachine(t, remote, "a")
		for port := range 3 {
			a.enrol(fmt.Sprint("127.0.0.1:", port+1))
			syncAll(a)
		}
		if got := run(t, remote, "rev-list", "--count", Branch); got != want {
			t.Errorf("refuses=%v: %s commits, want %s", refuses, got, want)
		}
	}
}

func TestOfTwoMachinesWithOneKeyTheCopyGivesWay(t *testing.T) {
	for _, originalWasOff := range []bool{false, true} {
		remote := repository(t, "--bare")
		original, twin := newMachine(t, remote, "original"), newMachine(t, remote, "copy")
		syncAll(original)
		cache, err := os.ReadFile(original.path)
		must(t, err)
		must(t, os.WriteFile(twin.path, cache, 0o600))
		twin.id = original.id
		twin.open(twin.path)
		twin.enrol("10.0.0.2:1")
		syncAll(twin)
		if originalWasOff {
			original.open(original.path)
			original.enrol()
		}
		syncAll(original, twin)
		tip := run(t, remote, "rev-parse", Branch)
		syncAll(original, twin, original)
		if original.Copied() || !twin.Copied() || run(t, remote, "rev-parse", Branch) != tip {
			t.Fatalf("the original is a copy: %v; the copy is: %v; or they go on writing", original.Copied(), twin.Copied())
		}
		original.knows("original")

		// Having won a contest, it can still lose its cache.
		original.open(filepath.Join(t.TempDir(), "roster.json"))
		original.enrol("10.0.0.3:1")
		syncAll(original, original)
		original.knows("original 10.0.0.3:1")
	}
}
