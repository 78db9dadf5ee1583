//go:build deploy

package deploy

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// project is a compose file that is up, until the test ends.
type project struct {
	t       *testing.T
	name    string
	compose []string
	env     []string
}

func newProject(t *testing.T, name string, files []string, env ...string) *project {
	t.Helper()
	p := &project{t: t, name: id + "-" + name, compose: []string{"docker", "compose"},
		env: slices.Concat(env, need(t, buildArguments), []string{"NATS_IMAGE=" + need(t, baseImage)})}
	if _, err := try("", nil, "docker", "compose", "version"); err != nil {
		p.compose = []string{"docker-compose"}
	}
	p.compose = append(p.compose, "--project-name", p.name)
	for _, file := range files {
		p.compose = append(p.compose, "--file", file)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.do("logs", "--no-color", "--timestamps"))
		}
		p.do("down", "--volumes", "--timeout", "2")
		for _, kind := range [][]string{{"ps", "--all"}, {"network", "ls"}, {"volume", "ls"}} {
			if left := docker(t, append(kind, "--quiet", "--filter", "name="+p.name)...); left != "" {
				t.Errorf("docker %s still shows %s", kind[0], left)
			}
		}
	})
	return p
}

func (p *project) do(args ...string) string {
	p.t.Helper()
	return run(p.t, need(p.t, clone), p.env, slices.Concat(p.compose, args)...)
}

func docker(t *testing.T, args ...string) string {
	t.Helper()
	return run(t, "", nil, append([]string{"docker"}, args...)...)
}

// machine is a container with a node.
type machine struct {
	t         *testing.T
	container string
}

func (p *project) machine(service string) machine { return machine{p.t, p.do("ps", "-q", service)} }

func (m machine) try(script string) (string, error) {
	return try("", nil, "docker", "exec", m.container, "sh", "-ec", "cd brain; "+script)
}

func (m machine) sh(script string) string {
	m.t.Helper()
	out, err := m.try(script)
	check(m.t, err)
	return out
}

func (m machine) says(script, want string) bool {
	out, err := m.try(script)
	return err == nil && strings.Contains(out, want)
}

func (m machine) waitUntil(health string) {
	m.t.Helper()
	eventually(m.t, "the container is "+health, func() bool {
		return docker(m.t, "inspect", "--format", "{{.State.Health.Status}}", m.container) == health
	})
}

type operation struct {
	Op      string
	Changes []string
	Undone  bool
}

// added is the operation that added the note.
func (m machine) added(title string) operation {
	m.t.Helper()
	var list struct {
		Data struct{ Operations []operation }
	}
	check(m.t, json.Unmarshal([]byte(m.sh("cabecao-node undo --list --json")), &list))
	for _, op := range list.Data.Operations {
		if strings.HasPrefix(op.Changes[0], "add") && strings.HasSuffix(op.Changes[0], title) {
			return op
		}
	}
	m.t.Fatalf("no operation added %s: %v", title, list)
	return operation{}
}

func (m machine) notes() string {
	return m.sh("find . -name '*.md' -path './*/*/*' | sort | xargs -r basename -a | xargs")
}

func TestTheSampleConvergesAfterUndosOnBothSidesOfACut(t *testing.T) {
	t.Parallel()
	p := newProject(t, "sample", []string{"docker-compose.yml"}, "GIT_PORT=0", "NATS_PORT=0")
	p.do("up", "--detach")
	laptop, desktop, remote := p.machine("laptop"), p.machine("desktop"), p.machine("remote")
	for _, m := range []machine{laptop, desktop} {
		eventually(t, "the machines meet through the NATS server", func() bool { return m.says("cabecao-node machines --json", `"route":"shared"`) })
		if user := m.sh("id -u"); user == "0" {
			t.Error("the node runs as root")
		}
	}
	published := docker(t, "ps", "--filter", "name="+p.name, "--format", "{{.Ports}}")
	if strings.Count(published, "->") != 2 || strings.Count(published, "127.0.0.1:") != 2 {
		t.Errorf("want two ports, both on 127.0.0.1: %s", published)
	}

	// The remote is frozen, so only NATS can carry this undo.
	docker(t, "pause", remote.container)
	_, err := try("", nil, "docker", "exec", "--tty", laptop.container, "cabecao-node", "undo", "--yes", "--wait", "60s")
	docker(t, "unpause", remote.container)
	check(t, err)
	if notes := desktop.notes(); notes != "Coffee.md Raft.md" {
		t.Fatalf("after the laptop's undo the desktop has %q", notes)
	}

	docker(t, "network", "disconnect", p.name+"_home", laptop.container)
	laptop.sh("cabecao-node undo --op " + laptop.added("Coffee").Op)
	desktop.sh("cabecao-node undo --op " + desktop.added("Raft").Op)
	if here, there := laptop.notes(), desktop.notes(); here != "Raft.md" || there != "Coffee.md" {
		t.Fatalf("while apart the laptop has %q and the desktop %q", here, there)
	}

	docker(t, "network", "connect", p.name+"_home", laptop.container)
	eventually(t, "both are synced, at the remote's commit", func() bool {
		head := docker(t, "exec", remote.container, "git", "-C", "brain.git", "rev-parse", "main")
		return !slices.ContainsFunc([]machine{laptop, desktop}, func(m machine) bool {
			return m.sh("git rev-parse HEAD") != head || !m.says("cabecao-node status --json", `"state":"synced"`)
		})
	})
	for _, m := range []machine{laptop, desktop} {
		if notes, edits := m.notes(), m.sh("git status --porcelain"); notes != "" || edits != "" {
			t.Errorf("together again, a machine has the notes %q and the edits %q", notes, edits)
		}
		for _, title := range []string{"Office", "Coffee", "Raft"} {
			if !m.added(title).Undone {
				t.Errorf("%s is not listed as undone", title)
			}
		}
		m.waitUntil("healthy")
	}

	probe := docker(t, "inspect", "--format", "{{index .Config.Healthcheck.Test 1}}", laptop.container)
	laptop.sh("git switch --quiet --detach")
	eventually(t, "a problem fails the health check", func() bool { _, err := laptop.try(probe); return err != nil })
	laptop.sh("git switch --quiet main")
	eventually(t, "the health check passes again", func() bool { _, err := laptop.try(probe); return err == nil })
}

// sshRemote adds to the always-on machine a remote that takes only SSH keys, and knows none yet.
const sshRemote = `
services:
  node:
    depends_on: [remote]
  remote:
    image: ${BASE_IMAGE}
    init: true
    command:
      - sh
      - -ec
      - |
        git init -q -b main /tmp/brain && cd /tmp/brain
        echo '{"schemaVersion": 1, "noteDirs": ["wiki"], "indexMd": "index.md"}' >.cabecao.json
        git add . && git -c user.name=Test -c user.email=test@example.com commit -qm Start
        git clone -q --bare . /root/brain.git
        mkdir -p /run/sshd /root/.ssh
        exec /usr/sbin/sshd -D -e
`

func TestTheAlwaysOnMachineJoinsOnceItsKeyIsAccepted(t *testing.T) {
	t.Parallel()
	extra := filepath.Join(t.TempDir(), "remote.yml")
	check(t, os.WriteFile(extra, []byte(sshRemote), 0o600))
	port := freePort(t)
	p := newProject(t, "server", []string{"deploy/always-on.yml", extra}, "BRAIN_REMOTE=root@remote:brain.git",
		"GIT_NAME=Test", "GIT_EMAIL=test@example.com", "ADDRESS=127.0.0.1", "BIND=127.0.0.1", "PORT="+port)
	p.do("up", "--detach")
	server, remote := p.machine("node"), p.machine("remote")

	var key string
	eventually(t, "the log shows the key to add", func() bool {
		_, rest, found := strings.Cut(docker(t, "logs", server.container), "ssh-ed25519 ")
		key, _, _ = strings.Cut(rest, "\n")
		return found
	})
	docker(t, "exec", remote.container, "sh", "-c", `mkdir -p /root/.ssh; echo "ssh-ed25519 $0" >/root/.ssh/authorized_keys`, key)
	roster := func() string {
		out, _ := try("", nil, "docker", "exec", remote.container, "git", "-C", "/root/brain.git", "show", "cabecao/node-roster:roster.json")
		return out
	}
	eventually(t, "it enrols with its public address", func() bool { return strings.Contains(roster(), `"127.0.0.1:`+port+`"`) })
	before := server.sh("cabecao-node machines | cut -c 1-20")

	p.do("up", "--detach", "--force-recreate", "--no-deps", "node")
	server = p.machine("node")
	server.waitUntil("healthy")
	if after := server.sh("cabecao-node machines | cut -c 1-20"); after != before || !strings.Contains(after, "server") {
		t.Errorf("a new container changed the machines from\n%s\nto\n%s", before, after)
	}
	server.sh("mkdir wiki; echo kept >wiki/Note.md; cabecao-node sync")
	if note := docker(t, "exec", remote.container, "git", "-C", "/root/brain.git", "show", "main:wiki/Note.md"); note != "kept" {
		t.Errorf("the remote has %q", note)
	}
	if !server.says("git lfs version && git config filter.lfs.process", "git-lfs filter-process") {
		t.Error("git-lfs is not set up")
	}
}

func freePort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}
