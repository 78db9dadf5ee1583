package service

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

// host is a machine with a stand-in for the user's systemd.
type host struct {
	*testbed.Machine
	t *testing.T
}

func newHost(t *testing.T) host {
	t.Parallel()
	h := host{testbed.New(t).Machine("laptop"), t}
	self, err := os.Executable()
	check(t, err)
	systemctl := h.Script("systemctl", `[ "$1" = --user ] && ACT_AS_SYSTEMCTL=1 exec '`+self+`' "$@"`)
	h.Script("journalctl", `tail -n "${5#*=}" "$HOME/.config/systemd/user/${1#*=}.log"`)
	h.Env = append(h.Env, "CABECAO_NODE_LISTEN=127.0.0.1:0", "CABECAO_NODE_NOTIFY=false")
	t.Cleanup(func() {
		for _, unit := range h.units() {
			check(t, h.Command(systemctl, "--user", "disable", filepath.Base(unit)).Run())
		}
	})
	return h
}

func (h host) units() []string {
	units, _ := filepath.Glob(filepath.Join(h.Home, ".config/systemd/user/*.service"))
	return units
}

func (h host) install(flags ...string) testbed.Result {
	h.t.Helper()
	return h.Person(append([]string{"service", "install"}, flags...)...)
}

func (h host) service(flags ...string) (report struct{ Installed, Running, Failing bool }) {
	h.t.Helper()
	h.Agent(append([]string{"service", "status"}, flags...)...).OK().Decode(&report)
	return report
}

func (h host) says(r testbed.Result, texts ...string) {
	h.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.Stdout+r.Stderr, text) {
			h.t.Errorf("no %q in:\n%s%s", text, r.Stdout, r.Stderr)
		}
	}
}

func TestEachBrainHasItsOwnService(t *testing.T) {
	h := newHost(t)
	other := filepath.Join(h.Home, filepath.Base(awkward))
	h.Git("clone", "-q", "--no-local", h.RemoteURL(), other)
	h.install("--edit-quiet", "100ms", "--advertise", "127.0.0.1:1,127.0.0.1:2").OK()
	h.install("--brain", other).OK()
	if first, second := h.service(), h.service("--brain", other); !first.Running || !second.Running || first.Failing || len(h.units()) != 2 {
		t.Fatalf("%+v, %+v, %q", first, second, h.units())
	}
	h.says(h.Agent("machines"), `"machine":"laptop"`, `["127.0.0.1:1","127.0.0.1:2"]`)
	h.says(h.Agent("service", "logs"), "running", "meu cérebro")

	h.Save("wiki/New.md", testbed.Note("New"))
	h.World.Until("the edit reaches the other brain", func() bool { return exists(filepath.Join(other, "wiki/New.md")) })

	h.says(h.Person("service", "uninstall").OK(), `"removed":true`)
	h.says(h.Person("service", "uninstall").OK(), `"removed":false`)
	if first, second := h.service(), h.service("--brain", other); first.Installed || first.Running || !second.Running {
		t.Fatalf("%+v, %+v", first, second)
	}

	check(t, os.Rename(other, other+" moved"))
	h.says(h.Person("service", "uninstall", "--brain", other).OK(), `"removed":true`)
	if len(h.units()) != 0 {
		t.Errorf("left: %q", h.units())
	}
}

func TestTheServiceFollowsABrainThatWasMoved(t *testing.T) {
	h := newHost(t)
	h.install().OK()
	first, moved := h.Root, h.Root+" moved"
	check(t, os.Rename(first, moved))
	h.Root = moved
	h.World.Until("the service's node ends", func() bool { return !h.service().Running })
	if !h.service().Installed {
		t.Fatal("the moved brain has no service")
	}
	h.Root = first // as the service's command has it
	h.Start()
	h.Root = moved
	if !h.service().Running {
		t.Error("the node does not run on the moved brain")
	}
}

func TestOnlyThePersonInstallsOrUninstalls(t *testing.T) {
	h := newHost(t)
	h.Agent("service", "install").Fails(4, "human_only")
	if h.service().Installed {
		t.Fatal("an agent installed it")
	}
	h.install().OK()
	h.Agent("service", "uninstall").Fails(4, "human_only")
	if !h.service().Running {
		t.Fatal("an agent stopped it")
	}
}

func TestInstallNamesWhatTheServiceLacks(t *testing.T) {
	h := newHost(t)
	h.Script("ssh", `[ -n "$SSH_AUTH_SOCK" ] || { echo 'Permission denied (publickey).' >&2; exit 255; }; for last; do :; done; exec sh -c "$last"`)
	h.Git("remote", "set-url", "origin", "127.0.0.1:"+h.World.Remote.Root)
	h.Env = append(h.Env, "SSH_AUTH_SOCK="+filepath.Join(h.Home, "agent"))

	h.says(h.install().Fails(1, "remote_unreachable"), "Permission denied (publickey)", "--env SSH_AUTH_SOCK")
	h.says(h.Agent("doctor").Fails(1, "unhealthy"), "--env SSH_AUTH_SOCK")
	h.install("--env", "UNSET").Fails(1, "invalid_argument")
	h.install("--env", "SSH_AUTH_SOCK").OK()
	h.World.Remote.Git("rev-parse", "cabecao/node-roster")
}

func TestInstallFailsWithoutAUsableRemote(t *testing.T) {
	h := newHost(t)
	h.World.WriteScript(h.World.Remote.Path("hooks/pre-receive"), "echo this key is read-only; exit 1")
	h.says(h.install().Fails(1, "remote_denied"), "this key is read-only")
	h.ReachRemote(false)
	h.says(h.install().Fails(1, "remote_unreachable"), "does not appear to be a git repository", "git remote -v")
	h.Git("remote", "remove", "origin")
	h.install().Fails(1, "no_remote")
	if !h.service().Running {
		t.Error("the service does not keep trying")
	}
}

func TestAServiceThatDoesNotStartIsTakenBack(t *testing.T) {
	h := newHost(t)
	h.says(h.install("--env", "PATH=/nowhere").Fails(1, "service_failed"), "git was not found on the PATH", "Nothing is installed")
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer busy.Close()
	h.says(h.install("--metrics", busy.Addr().String()).Fails(1, "service_failed"), busy.Addr().String(), "Nothing is installed")
	if len(h.units()) != 0 {
		t.Fatalf("left: %q", h.units())
	}

	h.install("--advertise", "127.0.0.1:1").OK()
	h.says(h.install("--nats", "tls://127.0.0.1:1", "--nats-ca", "missing.pem").Fails(1, "service_failed"), h.Path("missing.pem"), "The earlier service is back")
	h.World.Until("the earlier service runs", func() bool { return h.service().Running })
	h.says(h.Agent("machines"), `["127.0.0.1:1"]`)
}

func TestANodeStartedByHandIsNotTakenForTheService(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.install().Fails(1, "already_running")
	if len(h.units()) != 0 || !h.Alive() {
		t.Errorf("left: %q", h.units())
	}
}

func TestInstallSaysWhenThereIsNoSystemd(t *testing.T) {
	h := newHost(t)
	h.Script("systemctl", "echo 'Failed to connect to bus: No medium found' >&2; exit 1")
	h.says(h.install().Fails(1, "service_unavailable"), "No medium found", "log in directly")
	if len(h.units()) != 0 {
		t.Errorf("left: %q", h.units())
	}
}
