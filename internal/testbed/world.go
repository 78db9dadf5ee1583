//go:build unix

package testbed

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// Branch is the branch that is synced.
const Branch = "trunk"

// Options shape a World. The zero value is a brain of 40 notes and one commit.
type Options struct {
	// Notes is how many notes the brain starts with: see Seeded.
	Notes int
	// Operations is how many operations follow the first commit. Each changes a last line of the note History.
	Operations int
	// Files are added to the first commit, or replace its files.
	Files map[string]string
	// Binary replaces the program under test.
	Binary string
}

// World is a remote and the machines that cloned it.
type World struct {
	T      testing.TB
	Dir    string
	Binary string
	// Remote is the bare repository.
	Remote   Repo
	Machines []*Machine
	// Patience is how long a wait may last before it fails the test.
	Patience time.Duration

	usual string // the program that this package built, if that is the one under test
}

// New makes a remote that holds a new brain, under $TMPDIR. All of it is removed when the test ends.
func New(t testing.TB, options ...Options) *World {
	t.Helper()
	var o Options
	if len(options) > 0 {
		o = options[0]
	}
	var usual string
	if o.Binary == "" {
		usual = Binary(t)
	}
	w := &World{T: t, Binary: cmp.Or(o.Binary, usual), usual: usual, Patience: 90 * time.Second}
	if patience, err := time.ParseDuration(os.Getenv("TESTBED_PATIENCE")); err == nil {
		w.Patience = patience
	}
	dir, err := os.MkdirTemp("", "cn-") //nolint:usetesting // t.TempDir's names are too long for a socket's path.
	w.must(err)
	t.Cleanup(w.close)
	w.Dir, err = filepath.EvalSymlinks(dir)
	w.must(err)
	w.Remote = Repo{t: t, Root: filepath.Join(w.Dir, "remote.git"), Env: w.home(filepath.Join(w.Dir, "server"), "server")}
	w.seed(cmp.Or(o.Notes, 40), o.Operations, o.Files)
	return w
}

func (w *World) must(err error) {
	w.T.Helper()
	if err != nil {
		w.T.Fatal(err)
	}
}

func (w *World) close() {
	for _, m := range w.Machines {
		m.Kill()
		m.relay.close()
		log := m.Log()
		for _, mark := range []string{"WARNING: DATA RACE", "\npanic: ", "\nfatal error: "} {
			if at := strings.Index("\n"+log, mark); at >= 0 {
				w.T.Errorf("the node on %s broke:\n%.8000s", m.Name, log[max(at-1, 0):])
			}
		}
	}
	if w.T.Failed() {
		for _, m := range w.Machines {
			lines := strings.SplitAfter(m.Log(), "\n")
			w.T.Logf("the log of %s ends:\n%s", m.Name, strings.Join(lines[max(0, len(lines)-25):], ""))
		}
		if os.Getenv("TESTBED_KEEP") != "" {
			w.T.Logf("kept %s", w.Dir)
			return
		}
	}
	_ = os.RemoveAll(w.Dir)
}

// Until waits for check to hold.
func (w *World) Until(what string, check func() bool) {
	w.T.Helper()
	w.await(func() string {
		if check() {
			return ""
		}
		return what
	})
}

// await waits until nothing is missing. It asks less often as time passes, to leave the cores to the nodes.
func (w *World) await(missing func() string) {
	w.T.Helper()
	for start := time.Now(); ; time.Sleep(min(2*time.Millisecond+time.Since(start)/4, 400*time.Millisecond)) {
		what := missing()
		if what == "" {
			return
		}
		if time.Since(start) > w.Patience {
			for _, m := range w.Running() {
				w.T.Logf("the status of %s: %s", m.Name, m.Agent("status").Stdout)
			}
			w.T.Fatalf("not within %v: %s", w.Patience, what)
		}
	}
}

// Stays fails if check stops holding within d.
func (w *World) Stays(what string, d time.Duration, check func() bool) {
	w.T.Helper()
	for end := time.Now().Add(d); ; time.Sleep(d / 8) {
		if !check() {
			w.T.Fatalf("did not stay true: %s", what)
		}
		if time.Now().After(end) {
			return
		}
	}
}

// Cluster makes machines whose nodes run and see each other.
func (w *World) Cluster(names []string, flags ...string) []*Machine {
	w.T.Helper()
	machines := make([]*Machine, len(names))
	for i, name := range names {
		machines[i] = w.Machine(name)
		machines[i].Start(flags...)
	}
	w.AwaitConnected()
	return machines
}

// Pair is a Cluster of a laptop and a desktop.
func (w *World) Pair(flags ...string) (laptop, desktop *Machine) {
	w.T.Helper()
	machines := w.Cluster([]string{"laptop", "desktop"}, flags...)
	return machines[0], machines[1]
}

// Running lists the machines whose node was started, and not stopped since.
func (w *World) Running() []*Machine {
	return slices.DeleteFunc(slices.Clone(w.Machines), func(m *Machine) bool { return m.node == nil })
}

// AwaitConnected waits until each running node sees all the others, and no more.
func (w *World) AwaitConnected() {
	w.T.Helper()
	running := w.Running()
	for _, m := range running {
		w.Until(m.Name+" sees the others", func() bool { return m.Status().Online() == len(running)-1 })
	}
}

// Network says what every machine can reach from now on.
func (w *World) Network(peers, remote bool) {
	w.T.Helper()
	for _, m := range w.Machines {
		m.ReachRemote(remote)
		m.Reachable(peers)
	}
}

// Apart cuts every machine off from the others and from the remote.
func (w *World) Apart() {
	w.T.Helper()
	w.Network(false, false)
}

// Converge waits until the running machines and the remote are on one commit, with nothing left to commit or
// to exchange.
func (w *World) Converge() {
	w.T.Helper()
	w.converge(true)
}

// ConvergePeers is Converge without the remote.
func (w *World) ConvergePeers() {
	w.T.Helper()
	w.converge(false)
}

func (w *World) converge(remote bool) {
	w.T.Helper()
	heads := func() map[string]string {
		all := map[string]string{}
		for _, m := range w.Running() {
			all[filepath.Base(m.Home)] = m.Head()
		}
		if remote {
			all["remote"] = w.Remote.Head()
		}
		return all
	}
	w.await(func() string {
		before := heads()
		if len(slices.Compact(slices.Sorted(maps.Values(before)))) > 1 {
			return fmt.Sprint("one head, not ", before)
		}
		for _, m := range w.Running() {
			if dirty := m.Dirty(); dirty != "" {
				return m.Name + " commits its edits:\n" + dirty
			}
			if status := m.Status(); !status.Running || status.State == "syncing" {
				return m.Name + " runs and has nothing more to exchange"
			}
		}
		if !maps.Equal(before, heads()) {
			return "the heads stop moving"
		}
		return ""
	})
}

// Settle restores the network, waits for every node to be synced, and checks what must always hold.
func (w *World) Settle() {
	w.T.Helper()
	w.Network(true, true)
	w.Converge()
	for _, m := range w.Running() {
		w.Until(m.Name+" is synced", func() bool { return m.Status().State == "synced" })
		m.Git("fsck", "--no-dangling")
		if got, want := strings.ReplaceAll(m.Read(Catalog), "\r\n", "\n"), m.WantCatalog(); got != want {
			w.T.Fatalf("the catalog on %s is\n%.3000s\nwant\n%.3000s", m.Name, got, want)
		}
	}
	if found := w.Remote.TryGit("grep", "-lE", "^(<{7}|>{7}) ", Branch); found.Stdout != "" {
		w.T.Fatalf("conflict markers in %s", found.Stdout)
	}
	for _, name := range w.Remote.Files() {
		if strings.Contains("/"+name, "/.cabecao/") || strings.Contains("/"+name, "/.cabecao-") {
			w.T.Fatalf("%s was committed", name)
		}
	}
	if tags := w.Remote.Git("tag", "--list"); strings.Contains(tags, "cabecao/restore/") {
		w.T.Fatalf("a restore tag was pushed: %s", tags)
	}
	former := w.Remote.Git("reflog", "--format=%H", Branch)
	if lost := w.Remote.GitInput(former+"\n^"+Branch+"\n", "rev-list", "--stdin"); former != "" && lost != "" {
		w.T.Fatalf("the remote's branch lost commits:\n%s", lost)
	}
}

// Leaked reports whether any object on the remote or on another machine than source holds text, reachable or not.
func (w *World) Leaked(source *Machine, text string) bool {
	w.T.Helper()
	places := []Repo{w.Remote}
	for _, m := range w.Machines {
		if m != source {
			places = append(places, m.Repo)
		}
	}
	return slices.ContainsFunc(places, func(r Repo) bool {
		return strings.Contains(r.Git("cat-file", "--batch-all-objects", "--batch"), text)
	})
}
