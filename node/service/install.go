package service

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/state"
	"cabecao-node/undo"
)

// Failed is the code of a service whose node does not start.
const Failed refusal.Code = "service_failed"

// Service is a brain's node as the system keeps it running.
type Service struct {
	brain  node.Brain
	system System
}

// Of is the brain's service, installed or not.
func Of(b node.Brain) (Service, error) {
	system, err := Local()
	return Service{b, system}, err
}

// Locate is node.Locate, but also finds a brain that was moved or deleted while it had a service.
func Locate(given string) (Service, error) {
	b, err := node.Locate(given)
	if err == nil {
		return Of(b)
	}
	if installed, found := installedFor(given); found {
		return Of(node.Brain{Root: installed.Brain, State: installed.Dir})
	}
	return Service{}, err
}

// Follow returns where the brain is now if it was moved from the given path after its service was
// installed, and otherwise that path.
func Follow(given string) string {
	if _, err := os.Stat(given); errors.Is(err, fs.ErrNotExist) {
		if installed, found := installedFor(given); found {
			return cmp.Or(state.Folder(installed.Dir).Owner(), given)
		}
	}
	return given
}

// installedFor finds the service that was installed for a brain at that path.
func installedFor(given string) (Definition, bool) {
	root, _ := filepath.Abs(given)
	home, _ := state.Home()
	folders, _ := os.ReadDir(home)
	for _, folder := range folders {
		if s, err := Load(filepath.Join(home, folder.Name())); err == nil && given != "" && s.Brain == root {
			return s, true
		}
	}
	return Definition{}, false
}

func (s Service) named() Definition {
	return Definition{Name: "cabecao-node-" + filepath.Base(s.brain.State), Dir: s.brain.State, Brain: s.brain.Root}
}

// Report says how a service is doing.
type Report struct {
	Name  string `json:"name"`
	Brain string `json:"brain"`
	State
	Running bool `json:"running"`
	// Problems is filled in by Install.
	Problems []problem.Problem `json:"problems,omitempty"`
}

// Status asks the system and the node.
func (s Service) Status(ctx context.Context) Report {
	return Report{Name: s.named().Name, Brain: s.brain.Root, State: s.system.State(ctx, s.named()),
		Running: s.brain.Running()}
}

// Logs passes the service's last lines to each and, to follow, new ones until ctx ends.
func (s Service) Logs(ctx context.Context, last int, follow bool, each func(line string)) error {
	if last < 0 {
		return refusal.New(refusal.Usage, "--lines cannot be negative")
	}
	return s.system.Logs(ctx, s.named(), last, follow, each)
}

// Uninstall stops the node and removes the service. It reports whether there was one.
func (s Service) Uninstall(ctx context.Context, caller undo.Caller) (bool, error) {
	if err := caller.OnlyPerson("remove the service"); err != nil {
		return false, err
	}
	return s.Status(ctx).Installed, s.remove(ctx)
}

func (s Service) remove(ctx context.Context) error {
	if err := s.system.Remove(ctx, s.named()); err != nil {
		return err
	}
	return s.named().Forget()
}

// InstallRequest is what to install.
type InstallRequest struct {
	// Flags are those of `run`. Env holds NAME=value, or a NAME whose value is this process's.
	Flags, Env []string
	// Wait is how long the node has to start.
	Wait   time.Duration
	Caller undo.Caller
}

// Install makes the service, or replaces it, and succeeds once its node runs and has used the remote. If
// the node does not start, the service is put back as it was. If only the remote fails, it stays.
func (s Service) Install(ctx context.Context, in InstallRequest) (Report, error) {
	if err := in.Caller.OnlyPerson("install the service"); err != nil {
		return Report{}, err
	}
	wanted, err := s.define(in)
	if err != nil {
		return Report{}, err
	}
	var missing *problem.Problem
	var status api.Report
	if err := s.replace(ctx, func() (err error) {
		if err := s.start(ctx, wanted, in.Wait); err != nil {
			return err
		}
		if missing, err = api.CheckRemote(ctx, s.brain); err == nil {
			status, err = api.Status.Call(ctx, s.brain, api.None{})
		}
		if refusal.Is(err, refusal.NotRunning) || err == nil && !status.Running {
			// A node logs why only once it has closed everything.
			end := time.Now().Add(10 * time.Second)
			for !s.system.State(ctx, wanted).Failing && time.Now().Before(end) && ctx.Err() == nil {
				wait.Sleep(ctx, 100*time.Millisecond)
			}
			return s.failure(ctx, "stopped right after it started")
		}
		return err
	}); err != nil {
		return Report{}, err
	}
	if missing != nil {
		return Report{}, refusal.New(refusal.Code(missing.Code),
			"the service is installed and keeps trying, but it is not syncing. %s", missing.Message).
			Try("%s", missing.Fix)
	}
	report := s.Status(ctx)
	report.Problems = status.Problems
	return report, nil
}

// carried are the variables that decide which programs and settings the node finds. Logins are not among
// them: an SSH agent's socket often lasts only as long as the terminal, and would prove nothing.
var carried = []string{"PATH", "CABECAO_CONFIG_DIR", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"}

func (s Service) define(in InstallRequest) (Definition, error) {
	wanted := s.named()
	if err := s.brain.CheckConfig(true); err != nil {
		return wanted, err
	}
	program, err := node.Program()
	if err != nil {
		return wanted, err
	}
	if strings.HasPrefix(filepath.Base(filepath.Dir(filepath.Dir(filepath.Dir(program)))), "go-build") {
		return wanted, refusal.New(refusal.InvalidArgument, "`go run` keeps this program only for a while").
			Try("Run `go install ./cmd/cabecao-node`, and use that one.")
	}
	env := map[string]string{}
	for _, name := range carried {
		if value := os.Getenv(name); value != "" {
			env[name] = value
		}
	}
	for _, entry := range in.Env {
		name, value, ok := strings.Cut(entry, "=")
		if !ok {
			value, ok = os.LookupEnv(name)
		}
		env[name] = value
		if !ok || name == "" {
			return wanted, refusal.New(refusal.InvalidArgument, "--env: %.80q is not a variable that is set here",
				name).
				Try("Give its value too: --env NAME=value")
		}
	}
	env["CABECAO_NODE_HOME"] = filepath.Dir(s.brain.State)
	for _, name := range slices.Sorted(maps.Keys(env)) {
		wanted.Env = append(wanted.Env, name+"="+env[name])
	}
	wanted.Command = append([]string{program, "run", "--brain=" + s.brain.Root}, in.Flags...)
	return wanted, nil
}

// replace removes any earlier service and runs install. If that fails, the earlier one is put back.
func (s Service) replace(ctx context.Context, install func() error) error {
	earlier, unknown := Load(s.brain.State)
	if !s.Status(ctx).Installed {
		unknown = fs.ErrNotExist
	} else if err := s.system.Remove(ctx, s.named()); err != nil {
		return err
	}
	err := install()
	if err == nil {
		return nil
	}
	ctx = context.WithoutCancel(ctx) // an interrupted install is taken back too
	refused, outcome := *refusal.From(err), "Nothing is installed."
	if err = s.remove(ctx); err == nil && unknown == nil {
		outcome, err = "The earlier service is back.", errors.Join(earlier.Save(), s.system.Start(ctx, earlier))
	}
	if err != nil {
		outcome = "The service could not be put back as it was: " + err.Error()
	}
	return refused.Try("%s", strings.TrimSpace(refused.Hint+" "+outcome))
}

func (s Service) start(ctx context.Context, wanted Definition, patience time.Duration) error {
	// Another node's answers would be taken for the service's. One that was just stopped gets a moment to go.
	for deadline := time.Now().Add(time.Second); s.brain.Running(); {
		if !wait.Sleep(ctx, 50*time.Millisecond) || time.Now().After(deadline) {
			return refusal.New(refusal.AlreadyRunning, "a node is already running on %s, outside the service",
				s.brain.Root).
				Try("Stop that `cabecao-node run` first.")
		}
	}
	if err := wanted.Save(); err != nil {
		return err
	}
	if err := s.system.Start(ctx, wanted); err != nil {
		return err
	}
	for deadline := time.Now().Add(patience); !s.brain.Running(); {
		switch {
		case !wait.Sleep(ctx, 100*time.Millisecond):
			return refusal.New(refusal.Declined, "the install was interrupted")
		case s.system.State(ctx, wanted).Failing:
			return s.failure(ctx, "did not start")
		case time.Now().After(deadline):
			return s.failure(ctx, "did not answer within "+patience.String())
		}
	}
	return nil
}

func (s Service) failure(ctx context.Context, what string) error {
	var log strings.Builder
	if err := s.Logs(ctx, 8, false, func(line string) { log.WriteString("\n  " + line) }); err != nil {
		log.WriteString("\n  " + err.Error())
	}
	return refusal.New(Failed, "the service's node %s. Its log ends:%s", what, &log).
		Try("Mend that, and install again.")
}
