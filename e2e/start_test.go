//go:build unix

package e2e

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"cabecao-node/internal/testbed"
)

func TestBadInputAtTheStartNamesTheCauseAndTheFix(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, code, cause string
		spoil             func(*testing.T, *testbed.Machine)
	}{
		{"not a brain", "not_a_brain", ".cabecao.json", func(_ *testing.T, m *testbed.Machine) { m.Remove(".cabecao.json") }},
		{"not a repository", "not_a_brain", "not a git repository", func(_ *testing.T, m *testbed.Machine) { m.Remove(".git") }},
		{"no git", "no_git", "PATH", func(_ *testing.T, m *testbed.Machine) { m.Env = append(m.Env, "PATH="+m.Home) }},
		{"old git", "no_git", "2.39", func(_ *testing.T, m *testbed.Machine) { m.Script("git", "echo git version 2.30.2") }},
		{"no identity", "no_identity", "user.name", func(_ *testing.T, m *testbed.Machine) { m.Save("../.gitconfig", "[user]\nuseConfigOnly = true\n") }},
		{"broken settings", "bad_config", ".cabecao.json", func(_ *testing.T, m *testbed.Machine) { m.Save(".cabecao.json", `{"schemaVersion": 1,`) }},
		{"a bad machine name", "bad_config", "config.json", func(_ *testing.T, m *testbed.Machine) { m.Save("../config/config.json", `{"machine": "Meu PC"}`) }},
		{"a detached head", "wrong_branch", "detached", func(_ *testing.T, m *testbed.Machine) { m.Git("switch", "-q", "--detach") }},
		{"a shallow clone", "bad_repository", "shallow", func(_ *testing.T, m *testbed.Machine) { m.Save(".git/shallow", m.Head()+"\n") }},
		{"a second node", "already_running", "already running", func(_ *testing.T, m *testbed.Machine) { m.Start() }},
		{"a state folder that is a file", "bad_state", "state", func(t *testing.T, m *testbed.Machine) {
			check(t, os.WriteFile(filepath.Join(m.Home, "node"), nil, 0o644))
		}},
		{"a port in use", "port_in_use", "127.0.0.1:", func(t *testing.T, m *testbed.Machine) {
			listener, err := net.Listen("tcp", m.Address())
			check(t, err)
			t.Cleanup(func() { _ = listener.Close() })
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, testbed.Options{Notes: 2})
			laptop := w.Machine("laptop")
			c.spoil(t, laptop)
			result := laptop.Agent("run", "--listen", laptop.Address()).Fails(1, c.code)
			refusal := result.Envelope().Error
			mentions(t, refusal.Message, c.cause)
			mentions(t, result.Stderr, refusal.Message)
			equal(t, "whether there is a hint", refusal.Hint != "", true)
			equal(t, "the note", laptop.Read(note), right)
		})
	}
}

func TestWithNoRemoteTheNodeWorksAndSaysSo(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	laptop.Git("remote", "remove", "origin")
	laptop.Start()
	desktop.Start()
	mentions(t, laptop.AwaitProblem("no_remote").Fix, "git remote add origin")
	laptop.Save(note, wrong)
	committed(laptop)
	laptop.Git("remote", "add", "origin", laptop.RemoteURL())
	w.AwaitConnected()
	w.Settle()
	equal(t, "the note", desktop.Read(note), wrong)
}

func TestAnEmptyRemoteIsFilled(t *testing.T) {
	w := newWorld(t)
	laptop := w.Machine("laptop")
	w.Remote.Git("update-ref", "-d", "refs/heads/"+testbed.Branch)
	laptop.Git("update-ref", "-d", "refs/remotes/origin/"+testbed.Branch)
	laptop.Start()
	w.Until("the branch is pushed", func() bool { return w.Remote.Git("branch", "--list", testbed.Branch) != "" })
	w.Settle()
}

func TestANodeStartsWhileTheSocketOfAKilledOneLingers(t *testing.T) {
	w := newWorld(t)
	laptop := w.Machine("laptop")
	laptop.Start()
	laptop.Stop()
	listener, err := net.Listen("unix", filepath.Join(laptop.StateDir(), "node.sock"))
	check(t, err)
	defer listener.Close()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			_, _ = listener.Close(), conn.Close()
		}
	}()
	laptop.Start()
	equal(t, "whether it runs", laptop.Status().Running, true)
}
