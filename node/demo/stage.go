package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"cabecao-node/internal/config"
	"cabecao-node/internal/refusal"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/engine"
)

// patience is how long anything may take, on a very busy computer.
const patience = time.Minute

var seed = map[string]string{
	config.FileName:  `{"schemaVersion": 1, "noteDirs": ["wiki", "memory"], "indexMd": "index.md"}` + "\n",
	config.Journal:   "# Diário\n",
	"index.md":       "# Índice\n\nCatálogo gerado. Não edite à mão.\n\n## wiki\n- [[Sourdough]] · concept\n",
	".gitattributes": "log.md merge=union\n",
	".gitignore":     ".cabecao/\n",
	RecipeNote:       recipeText,
}

// stage is the temporary folder, with a remote and two clones of it.
type stage struct {
	Options
	folder   string
	machines []*Machine
}

// Machine is one clone and its node.
type Machine struct {
	Name  string `json:"machine"`
	Brain string `json:"brain"`
	PID   int    `json:"pid"`
	// Launcher is a script that runs cabecao-node as this machine.
	Launcher string `json:"launcher"`

	home   string
	brain  node.Brain
	node   *exec.Cmd
	exited chan struct{}
}

func newStage(o Options) (*stage, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, refusal.New(refusal.NoGit, "git is not installed, or not on the PATH").Try("Install git 2.39 or newer.")
	}
	folder, err := os.MkdirTemp("", "cabecao-demo-")
	if err == nil {
		folder, err = filepath.Abs(folder)
	}
	if err != nil {
		return nil, refusal.New(refusal.Failed, "the demo needs a temporary folder: %v", err).Try("Set TMPDIR to a folder that you can write to.")
	}
	s := &stage{Options: o, folder: folder}
	for _, name := range []string{"laptop", "desktop"} {
		s.machines = append(s.machines, &Machine{Name: name, Brain: filepath.Join(folder, name), home: filepath.Join(folder, ".homes", name),
			Launcher: filepath.Join(folder, "on-"+name+launcherSuffix)})
	}
	return s, nil
}

// build makes the clones and starts their nodes.
func (s *stage) build(ctx context.Context) error {
	first, remote := s.machines[0], filepath.Join(s.folder, "remote.git")
	for _, m := range s.machines {
		if err := m.furnish(s.Program); err != nil {
			return err
		}
	}
	for name, text := range seed {
		if err := first.write(name, text); err != nil {
			return err
		}
	}
	for _, args := range [][]string{{"init", "--bare", remote}, {"init"}, {"add", "."}, {"commit", "-m", "A new brain"},
		{"remote", "add", "origin", remote}, {"push", "-u", "origin", "HEAD"}, {"clone", remote, s.machines[1].Brain}} {
		if output, err := first.git(ctx, args...); err != nil {
			return fmt.Errorf("git %s: %w: %s", args[0], err, output)
		}
	}
	for _, m := range s.machines {
		if err := m.start(ctx, s.Options); err != nil {
			return err
		}
	}
	return nil
}

// strike stops the nodes and removes the folder.
func (s *stage) strike() error {
	started := slices.DeleteFunc(slices.Clone(s.machines), func(m *Machine) bool { return m.exited == nil })
	for _, m := range started {
		if m.node.Process.Signal(syscall.SIGTERM) != nil { // Windows has no such signal
			_ = m.node.Process.Kill()
		}
	}
	for _, m := range started {
		select {
		case <-m.exited:
		case <-time.After(10 * time.Second):
			_ = m.node.Process.Kill()
			<-m.exited
		}
	}
	return os.RemoveAll(s.folder)
}

// settings are the variables that make a process this machine's, whatever the person's own say.
func (m *Machine) settings() []string {
	return []string{"CABECAO_BRAIN=" + m.Brain, "CABECAO_CONFIG_DIR=" + m.home, "CABECAO_NODE_HOME=" + filepath.Join(m.home, "state"),
		"CABECAO_NODE_LISTEN=127.0.0.1:0", "CABECAO_NODE_NOTIFY=false", "CABECAO_NODE_EDIT_QUIET=1s",
		"GIT_CONFIG_GLOBAL=" + filepath.Join(m.home, "gitconfig"), "GIT_CONFIG_NOSYSTEM=1"}
}

func (m *Machine) environment() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, "CABECAO_") || strings.HasPrefix(entry, "GIT_") && !strings.HasPrefix(entry, "GIT_EXEC_PATH=")
	})
	return slices.Concat(inherited, m.settings(), []string{"HOME=" + m.home, "XDG_CONFIG_HOME=" + m.home})
}

// furnish writes the machine's own settings, and its launcher.
func (m *Machine) furnish(program string) error {
	const gitconfig = "[user]\n\tname = Demo\n\temail = demo@example.com\n[init]\n\tdefaultBranch = main\n"
	return errors.Join(os.MkdirAll(m.home, 0o700),
		os.WriteFile(filepath.Join(m.home, "config.json"), fmt.Appendf(nil, `{"machine": %q}`, m.Name), 0o600),
		os.WriteFile(filepath.Join(m.home, "gitconfig"), []byte(gitconfig), 0o600),
		os.WriteFile(m.Launcher, []byte(launcher(program, m.settings())), 0o700))
}

func (m *Machine) write(name, text string) error {
	file := filepath.Join(m.Brain, name)
	if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
		return err
	}
	return os.WriteFile(file, []byte(text), 0o644)
}

// git runs git as the person would, hooks and all.
func (m *Machine) git(ctx context.Context, args ...string) (string, error) {
	cmd := exec.Command("git", args...) // these end in a moment, and a killed one's children would go on writing
	cmd.Dir, cmd.Env = m.Brain, m.environment()
	output, err := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), errors.Join(err, ctx.Err())
}

func (m *Machine) logFile() string { return filepath.Join(m.home, "node.log") }

func (m *Machine) start(ctx context.Context, o Options) error {
	log, err := os.Create(m.logFile())
	if err != nil {
		return err
	}
	defer log.Close()
	m.node = exec.Command(o.Program, "run")
	m.node.Env, m.node.Stdout, m.node.Stderr = m.environment(), log, log
	if o.Keep {
		m.node.SysProcAttr = detached()
	}
	if err := m.node.Start(); err != nil {
		return err
	}
	m.PID, m.exited = m.node.Process.Pid, make(chan struct{})
	go func() { _ = m.node.Wait(); close(m.exited) }()
	return m.await(ctx, "start", 5*time.Millisecond, func() bool {
		states := filepath.Join(m.home, "state")
		clones, _ := os.ReadDir(states)
		if len(clones) == 0 {
			return false
		}
		m.brain = node.Brain{Root: m.Brain, State: filepath.Join(states, clones[0].Name()), Machine: m.Name}
		_, err := os.Lstat(filepath.Join(m.brain.State, "node.sock"))
		return err == nil
	})
}

// settle waits until the machine agrees with the other one and with the remote.
func (m *Machine) settle(ctx context.Context) error {
	return m.await(ctx, "agree with the other one", 10*time.Millisecond, func() bool {
		s, err := api.Status.Call(ctx, m.brain, api.None{})
		return err == nil && s.State == engine.Synced && len(s.Peers) == 1 && s.Peers[0].Online && s.Peers[0].Head == s.Head && s.Remote.Head == s.Head
	})
}

func (m *Machine) await(ctx context.Context, what string, every time.Duration, holds func() bool) error {
	deadline := time.After(patience)
	for !holds() {
		select {
		case <-time.After(every):
			continue
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-m.exited:
		case <-deadline:
		}
		log, _ := os.ReadFile(m.logFile())
		return fmt.Errorf("the %s did not %s. Its node said:\n%s", m.Name, what, strings.TrimSpace(string(log)))
	}
	return nil
}
