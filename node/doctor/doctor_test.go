//go:build unix

package doctor

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
)

func machine(t *testing.T) *testbed.Machine {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	m.Script("crontab", "exit 1")
	return m
}

// examined runs the real command, and holds it to what is always true.
func examined(t *testing.T, m *testbed.Machine) []Finding {
	t.Helper()
	var report Report
	result := m.Agent("doctor")
	result.Decode(&report)
	for _, f := range report.Findings {
		if (f.Level == OK) != (f.Fix == "") {
			t.Errorf("a fix goes with each finding that is not ok, and no other: %+v", f)
		}
	}
	if bad := slices.ContainsFunc(report.Findings, func(f Finding) bool { return f.Level == Error }); bad != (result.Code == 1) {
		t.Errorf("exit %d for %+v", result.Code, report)
	}
	return report.Findings
}

func has(findings []Finding, check string, level Level, texts ...string) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool {
		return f.Check == check && f.Level == level &&
			!slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(f.Message+" "+f.Fix, text) })
	})
}

func want(t *testing.T, findings []Finding, check string, level Level, texts ...string) {
	t.Helper()
	if !has(findings, check, level, texts...) {
		t.Errorf("no %s for %s with %q in %+v", level, check, texts, findings)
	}
}

func TestAPairRunningAndStopped(t *testing.T) {
	laptop := machine(t)
	w := laptop.World
	desktop := w.Machine("desktop")
	laptop.Start()
	desktop.Start("--advertise", desktop.Address())
	w.AwaitConnected()
	refs := w.Remote.Git("for-each-ref", "--format=%(refname)")
	findings := examined(t, laptop)
	for _, check := range []string{"git", "identity", "node", "remote", "hook", "peer", "clock", "watch", "tools"} {
		want(t, findings, check, OK)
	}
	if len(findings) != 9 || w.Remote.Git("for-each-ref", "--format=%(refname)") != refs {
		t.Errorf("a healthy pair has more findings, or the remote a new branch: %+v", findings)
	}

	laptop.Stop()
	findings = examined(t, laptop)
	want(t, findings, "node", Warning, "service install")
	want(t, findings, "peer", OK, "desktop", desktop.Address()+" (answers)")

	desktop.Stop()
	refused := desktop.Address() + " (connection refused)"
	want(t, examined(t, laptop), "peer", Warning, refused, "Start its node")
	laptop.Start()
	w.Until("the running node reports the address", func() bool { return has(examined(t, laptop), "peer", Warning, refused) })
}

func moveToDocuments(m *testbed.Machine) (documents string) {
	documents = filepath.Join(m.Home, "Documents")
	expect.NoError(m.World.T, errors.Join(os.Mkdir(documents, 0o755), os.Rename(m.Root, filepath.Join(documents, "brain"))))
	m.Root = filepath.Join(documents, "brain")
	return documents
}

func TestEachFaultIsFound(t *testing.T) {
	home := func(m *testbed.Machine, name, text string) { m.Save("../"+name, text) }
	asDefault := func(m *testbed.Machine) { home(m, "config/config.json", fmt.Sprintf(`{"defaultBrain": %q}`, m.Root)) }
	obsidian := func(enabled, settings string) func(*testbed.Machine) {
		return func(m *testbed.Machine) {
			m.Save(".obsidian/community-plugins.json", enabled)
			m.Save(".obsidian/plugins/obsidian-git/data.json", settings)
		}
	}
	for _, c := range []struct {
		name, check string
		level       Level
		text        string
		cause       func(*testbed.Machine)
	}{
		{"old git", "git", Error, "2.39", func(m *testbed.Machine) { m.Script("git", "echo git version 2.30.1") }},
		{"no git", "git", Error, "PATH", func(m *testbed.Machine) { m.Env = append(m.Env, "PATH=/nowhere") }},
		{"no brain", "brain", Error, "not a brain", func(m *testbed.Machine) { m.Remove(".cabecao.json") }},
		{"no identity", "identity", Error, "user.email", func(m *testbed.Machine) { home(m, ".gitconfig", "[user]\nuseConfigOnly = true\n") }},
		{"no remote", "remote", Error, "git remote add", func(m *testbed.Machine) { m.Git("remote", "remove", "origin") }},
		{"remote away", "remote", Error, "git remote -v", func(m *testbed.Machine) { m.ReachRemote(false) }},
		{"read-only remote", "remote", Error, "may only read", func(m *testbed.Machine) {
			m.Git("config", "remote.origin.receivepack", m.Script("refuse", "echo you may only read >&2; exit 1"))
		}},
		{"no hook", "hook", Warning, "not installed", func(*testbed.Machine) {}},
		{"hook without its program", "hook", Warning, "/it's gone, which is gone", func(m *testbed.Machine) {
			m.Agent("guard", "install").OK()
			const file = ".git/hooks/reference-transaction"
			m.Save(file, strings.Replace(m.Read(file), m.World.Binary, `/it'\''s gone`, 1))
		}},
		{"a problem", "problem", Error, "git switch", func(m *testbed.Machine) { m.Start(); m.Git("switch", "-q", "--detach") }},
		{"paused", "node", Warning, "resume", func(m *testbed.Machine) { m.Start(); m.Person("pause").OK() }},
		{"NATS away", "nats", Warning, "--nats-creds", func(m *testbed.Machine) { m.Start("--nats", "nats://"+m.World.Machine("off").Address()) }},
		{"commit from the future", "clock", Warning, "from now", func(m *testbed.Machine) {
			m.Env = append(m.Env, "GIT_COMMITTER_DATE="+time.Now().Add(48*time.Hour).Format(time.RFC3339))
			m.Git("commit", "-q", "--allow-empty", "-m", "later")
		}},
		{"signing", "signing", Warning, "not signed", func(m *testbed.Machine) { m.Git("config", "commit.gpgSign", "yes") }},
		{"Documents in iCloud", "tools", Error, "iCloud", func(m *testbed.Machine) {
			documents, link := moveToDocuments(m), filepath.Join(m.Home, iCloudDrive, "Documents")
			expect.NoError(m.World.T, errors.Join(os.MkdirAll(filepath.Dir(link), 0o755), os.Symlink(documents, link)))
		}},
		{"Documents beside iCloud's own", "tools", OK, "", func(m *testbed.Machine) {
			home(m, iCloudDrive+"/Documents/letter.txt", "")
			moveToDocuments(m)
		}},
		{"Syncthing", "tools", Error, "Syncthing", func(m *testbed.Machine) { m.Save(".stfolder/marker", "") }},
		{"Dropbox above", "tools", Error, "Dropbox", func(m *testbed.Machine) { home(m, ".dropbox", "{}") }},
		{"only Dropbox's settings", "tools", OK, "", func(m *testbed.Machine) { home(m, ".dropbox/info.json", "{}") }},
		{"obsidian-git", "tools", Warning, "Obsidian", obsidian(`["obsidian-git"]`, `{"autoSaveInterval": 5}`)},
		{"obsidian-git by hand", "tools", OK, "", obsidian(`["obsidian-git"]`, `{"autoSaveInterval": 0}`)},
		{"obsidian-git off", "tools", OK, "", obsidian(`[]`, `{"autoSaveInterval": 5}`)},
		{"schedule", "tools", Warning, "cabecao schedule off", func(m *testbed.Machine) {
			asDefault(m)
			home(m, "Library/LaunchAgents/dev.cabecao.sync.plist", "")
		}},
		{"schedule in cron", "tools", Warning, "cabecao schedule off", func(m *testbed.Machine) {
			asDefault(m)
			m.Script("crontab", `echo "0,30 * * * * '/usr/bin/node' '/lib/cabecao.mjs' 'sync' '--log'"`)
		}},
		{"the node in cron", "tools", OK, "", func(m *testbed.Machine) { asDefault(m); m.Script("crontab", `echo "0 * * * * cabecao-node sync"`) }},
		{"another brain's schedule", "tools", OK, "", func(m *testbed.Machine) { home(m, "Library/LaunchAgents/dev.cabecao.sync.plist", "") }},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := machine(t)
			c.cause(m)
			want(t, examined(t, m), c.check, c.level, c.text)
		})
	}
}

func TestAbsenceClocksAndAddresses(t *testing.T) {
	now := time.Now()
	away := func(name string, days int, failure string) api.Machine {
		return api.Machine{Peer: engine.Peer{Machine: name, Key: "0123456789abcdef0123"}, LastSeen: new(now.AddDate(0, 0, -days)),
			Addresses: []string{name + ":1"}, Failures: map[string]string{name + ":1": failure}}
	}
	findings := peers(api.MachineList{Machines: []api.Machine{{Self: true}, away("old", 90, "no answer"),
		away("new", 2, "another node answers there"), away("wary", 2, "this machine is not on its roster"), {Peer: engine.Peer{Machine: "hidden"}}}}, now)
	want(t, findings, "absent", Warning, "old", "machines remove 0123")
	want(t, findings, "peer", Warning, "old:1 (no answer)", "firewall")
	want(t, findings, "peer", Warning, "new:1", "set up anew")
	want(t, findings, "peer", Warning, "wary:1", "machines join")
	want(t, findings, "peer", Warning, "hidden", "--advertise")
	if len(findings) != 5 {
		t.Errorf("only one machine is long absent: %+v", findings)
	}

	skewed := func(by time.Duration) []Finding {
		return clocks([]api.Machine{{Peer: engine.Peer{Machine: "desktop", Online: true}, ClockSkew: by}}, now, now)
	}
	want(t, skewed(-3*time.Minute), "clock", Warning, "desktop is 3m0s behind")
	want(t, skewed(time.Hour), "clock", Warning, "ahead")
	want(t, skewed(time.Second), "clock", OK, "agree")
}

func TestWatchLimits(t *testing.T) {
	if runtime.GOOS == "darwin" {
		t.Skip("edits are always polled for on macOS")
	}
	root := t.TempDir()
	for _, dir := range []string{"a/b/c", ".git/objects/00"} {
		if err := os.MkdirAll(filepath.Join(root, dir), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	want(t, []Finding{watching(root, "", 8192)}, "watch", OK, "4 of the 8192")
	want(t, []Finding{watching(root, "", 6)}, "watch", Warning, "sysctl")
	want(t, []Finding{watching(root, "too many open files", 8192)}, "watch", Warning, "too many open files", "max_user_instances")
}

func TestWhatMacOSMustBeAskedFor(t *testing.T) {
	for root, protected := range map[string]bool{
		"/Users/ana/Documents/brain": true, "/Users/ana/Desktop": true, "/Volumes/disk/brain": true,
		"/Users/ana/brain": false, "/Users/ana/Documents 2/brain": false, "/Users/ana/work/Documents": false,
	} {
		if got := protectedFolder("/Users/ana", root); has(got, "access", Warning, "Files & Folders") != protected {
			t.Errorf("%s: %+v", root, got)
		}
	}
	for failure, blocked := range map[string]bool{"connect: no route to host": true, "connection refused": false} {
		got := localNetwork([]api.Machine{{Failures: map[string]string{"192.168.1.2:7422": failure}}})
		if has(got, "access", Warning, "Local Network") != blocked {
			t.Errorf("%s: %+v", failure, got)
		}
	}
}
