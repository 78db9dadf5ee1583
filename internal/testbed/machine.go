//go:build unix

package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// Machine is a clone of the brain, in a home folder of its own.
type Machine struct {
	Repo
	World *World
	Name  string
	// Home holds the clone, bin (first in PATH), config (Cabeção's) and node (the state).
	Home string
	// Wrap is a program and its arguments that run the node, such as strace.
	Wrap []string

	relay  *relay
	node   *process
	locked bool
}

type process struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

// home fills a home folder, and returns an environment that knows nothing of the real one.
func (w *World) home(dir, name string) []string {
	w.T.Helper()
	w.must(os.MkdirAll(filepath.Join(dir, "bin"), 0o755))
	w.write(filepath.Join(dir, "config", "config.json"), fmt.Sprintf(`{"machine": %q}`, name))
	w.write(filepath.Join(dir, ".gitconfig"), fmt.Sprintf("[user]\nname = %s\nemail = %s@example.invalid\n", name, name))
	env := []string{"HOME=" + dir, "PATH=" + filepath.Join(dir, "bin") + ":" + os.Getenv("PATH"), "LANG=C.UTF-8", "GIT_CONFIG_NOSYSTEM=1",
		"CABECAO_CONFIG_DIR=" + filepath.Join(dir, "config"), "CABECAO_NODE_HOME=" + filepath.Join(dir, "node"),
		"FAULT_FILE=" + filepath.Join(dir, "faults"), "CABECAO_NODE_NOTIFY=false", "GORACE=atexit_sleep_ms=0",
		"CABECAO_NODE_PUSH_EVERY=0s", "DBUS_SYSTEM_BUS_ADDRESS=unix:path=" + filepath.Join(dir, "no-bus")}
	if cover := os.Getenv("TESTBED_COVERDIR"); cover != "" {
		env = append(env, "GOCOVERDIR="+cover)
	}
	return env
}

func (w *World) write(file, text string) {
	w.T.Helper()
	w.must(os.MkdirAll(filepath.Dir(file), 0o755))
	w.must(os.WriteFile(file, []byte(text), 0o644))
}

// Machine makes a clone, with these git settings ("key=value") and no node running yet.
func (w *World) Machine(name string, settings ...string) *Machine {
	w.T.Helper()
	home := filepath.Join(w.Dir, fmt.Sprint(name, "-", len(w.Machines)))
	m := &Machine{World: w, Name: name, Home: home, Repo: Repo{t: w.T, Root: home, Env: w.home(home, name)}}
	var err error
	m.relay, err = newRelay()
	w.must(err)
	w.Machines = append(w.Machines, m)
	m.ReachRemote(true)
	if _, err := exec.LookPath("setsid"); err == nil {
		// A real server's end of a push outlives the machine that is killed.
		settings = append([]string{"remote.origin.receivepack=setsid -w git-receive-pack"}, settings...)
	}
	// A local clone copies files, and fails if a node pushes meanwhile.
	clone := []string{"clone", "-q", "--no-local"}
	for _, setting := range settings {
		clone = append(clone, "--config", setting)
	}
	m.Git(append(clone, m.RemoteURL(), "meu cérebro")...)
	m.Root = filepath.Join(home, "meu cérebro")
	return m
}

// RemoteURL is this machine's way to the remote: a link that ReachRemote takes away.
func (m *Machine) RemoteURL() string { return filepath.Join(m.Home, "remote.git") }

// Address is where the node listens. Other machines are told of a relay to it.
func (m *Machine) Address() string { return m.relay.target }

// ReachRemote says whether this machine can reach the remote from now on.
func (m *Machine) ReachRemote(can bool) {
	m.t.Helper()
	switch _, missing := os.Lstat(m.RemoteURL()); {
	case can && missing != nil:
		m.World.must(os.Symlink(m.World.Remote.Root, m.RemoteURL()))
	case !can && missing == nil:
		m.World.must(os.Remove(m.RemoteURL()))
	}
}

// Reachable says whether others can connect to this machine. Two machines are apart when neither is reachable.
func (m *Machine) Reachable(is bool) { m.relay.set(is) }

// Faults replaces the faults that the node acts out, such as "kill swap-file 2" or "full write-objects".
func (m *Machine) Faults(lines ...string) {
	m.t.Helper()
	file := filepath.Join(m.Home, "faults")
	m.World.write(file+".new", strings.Join(lines, "\n"))
	m.World.must(os.Rename(file+".new", file))
}

// Script puts a shell script in the machine's PATH, and returns where.
func (m *Machine) Script(name, body string) string {
	m.t.Helper()
	file := filepath.Join(m.Home, "bin", name)
	m.World.WriteScript(file, body)
	return file
}

// WriteScript writes an executable shell script.
func (w *World) WriteScript(file, body string) {
	w.T.Helper()
	w.WriteProgram(file, []byte("#!/bin/sh\n"+body+"\n"))
}

// WriteProgram writes an executable file.
func (w *World) WriteProgram(file string, data []byte) {
	w.T.Helper()
	w.must(os.MkdirAll(filepath.Dir(file), 0o755))
	// A child that another test forks while the file is open would make it "busy" to execute.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	w.must(os.WriteFile(file, data, 0o755))
}

// Launch starts the node with quick timers, which flags can override, and does not wait for it.
// With "--advertise", m.Address() peers skip the relay, which is faster and cannot be cut.
func (m *Machine) Launch(flags ...string) {
	m.t.Helper()
	if m.node != nil {
		m.t.Fatalf("the node on %s was already started", m.Name)
	}
	args := slices.Concat(m.Wrap, []string{m.World.Binary, "run", "--brain", m.Root, "--listen", m.Address(),
		"--remote-poll", "1s", "--edit-quiet", "300ms"}, flags)
	if !slices.Contains(flags, "--advertise") {
		args = append(args, "--advertise", m.relay.listener.Addr().String())
	}
	log, err := os.OpenFile(m.logFile(), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o644)
	m.World.must(err)
	defer log.Close()
	p := &process{m.Command(args[0], args[1:]...), make(chan struct{})}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.SysProcAttr = m.Home, log, log, ownGroup()
	m.World.must(p.cmd.Start())
	m.node = p
	go func() {
		_ = p.cmd.Wait()
		close(p.ended)
	}()
}

// Start is Launch, and waits until the node answers.
func (m *Machine) Start(flags ...string) {
	m.t.Helper()
	before := len(m.Log())
	m.Launch(flags...)
	m.World.Until("the node on "+m.Name+" runs", func() bool {
		if !m.Alive() {
			m.t.Fatalf("the node on %s ended: %v", m.Name, m.node.cmd.ProcessState)
		}
		log := m.Log()[before:]
		return strings.Contains(log, "INFO running") || strings.Contains(log, `"msg":"running"`)
	})
}

// Ended is closed when the node that was started has ended.
func (m *Machine) Ended() <-chan struct{} { return m.node.ended }

// Alive reports whether a node was started and has not ended.
func (m *Machine) Alive() bool {
	if m.node == nil {
		return false
	}
	select {
	case <-m.node.ended:
		return false
	default:
		return true
	}
}

// PID is the node's process.
func (m *Machine) PID() int { return m.node.cmd.Process.Pid }

// Signal signals the node and the processes that it started. SIGSTOP and SIGCONT act out sleep.
func (m *Machine) Signal(signal syscall.Signal) { _ = syscall.Kill(-m.PID(), signal) }

// Stop ends the node with SIGTERM, and checks that it exits with 0.
func (m *Machine) Stop() {
	m.t.Helper()
	_ = m.node.cmd.Process.Signal(syscall.SIGTERM)
	if code := m.AwaitExit(); code != 0 {
		m.t.Fatalf("the node on %s exited with %d after SIGTERM", m.Name, code)
	}
}

// AwaitExit waits for the node to end, and returns its exit code, which is -1 if it was killed.
func (m *Machine) AwaitExit() int {
	m.t.Helper()
	m.World.Until("the node on "+m.Name+" ends", func() bool { return !m.Alive() })
	return m.Kill()
}

// Kill ends the node and the processes that it started, with no warning. It returns the exit code, which is -1
// unless the node had already exited.
func (m *Machine) Kill() int {
	if m.node == nil {
		return -1
	}
	m.Signal(syscall.SIGKILL)
	<-m.node.ended
	code := m.node.cmd.ProcessState.ExitCode()
	m.node = nil
	return code
}

func (m *Machine) logFile() string { return filepath.Join(m.Home, "node.log") }

// Log is everything that this machine's nodes have printed.
func (m *Machine) Log() string {
	data, _ := os.ReadFile(m.logFile())
	return string(data)
}

// StateDir is the folder of the node's key and other state, once a node has run.
func (m *Machine) StateDir() string {
	m.t.Helper()
	found, _ := filepath.Glob(filepath.Join(m.Home, "node", "meu-cerebro-*"))
	if len(found) != 1 {
		m.t.Fatalf("%s has these state folders: %q", m.Name, found)
	}
	return found[0]
}

// Save writes a file as an editor does: no lock, no commit.
func (m *Machine) Save(name, text string) {
	m.t.Helper()
	m.World.write(m.Path(name), text)
}

// Remove deletes a file or a folder as an editor does.
func (m *Machine) Remove(name string) {
	m.t.Helper()
	m.World.must(os.RemoveAll(m.Path(name)))
}

// AwaitText waits until the file holds text.
func (m *Machine) AwaitText(name, text string) {
	m.t.Helper()
	m.World.await(func() string {
		if got := m.Read(name); got != text || !m.Exists(name) {
			return fmt.Sprintf("%s on %s holds %.600q, not %.600q", name, m.Name, text, got)
		}
		return ""
	})
}

// AwaitGone waits until the file is not there.
func (m *Machine) AwaitGone(name string) {
	m.t.Helper()
	m.World.Until(name+" is gone from "+m.Name, func() bool { return !m.Exists(name) })
}
