package node

import (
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
	"cabecao-node/internal/service"
	"cabecao-node/undo"
)

// ServiceFailed is the code of a service whose node does not start.
const ServiceFailed refusal.Code = "service_failed"

// Running reports whether a node answers on this brain.
func (b Brain) Running() bool {
	conn := b.dial()
	if conn != nil {
		_ = conn.Close()
	}
	return conn != nil
}

// Service is a brain's node as the system keeps it running.
type Service struct {
	brain  Brain
	system service.System
}

// ServiceOf is the brain's service, installed or not.
func ServiceOf(b Brain) (Service, error) {
	system, err := service.Local()
	return Service{b, system}, err
}

// LocateService is Locate, but also finds a brain that was moved or deleted while it had a service.
func LocateService(given string) (Service, error) {
	b, err := Locate(given)
	if err == nil {
		return ServiceOf(b)
	}
	root, _ := filepath.Abs(given)
	if top, topErr := Locate(string(filepath.Separator)); topErr == nil && given != "" {
		home := filepath.Dir(top.State)
		states, _ := os.ReadDir(home)
		for _, state := range states {
			if s, err := service.Load(filepath.Join(home, state.Name())); err == nil && s.Brain == root {
				return ServiceOf(Brain{Root: root, State: s.Dir})
			}
		}
	}
	return Service{}, err
}

func (s Service) named() service.Service {
	return service.Service{Name: "cabecao-node-" + filepath.Base(s.brain.State), Dir: s.brain.State, Brain: s.brain.Root}
}

// ServiceReport says how a service is doing.
type ServiceReport struct {
	Name  string `json:"name"`
	Brain string `json:"brain"`
	service.State
	Running bool `json:"running"`
	// Problems is filled in by Install.
	Problems []problem.Problem `json:"problems,omitempty"`
}

// Status asks the system and the node.
func (s Service) Status(ctx context.Context) ServiceReport {
	return ServiceReport{Name: s.named().Name, Brain: s.brain.Root, State: s.system.State(ctx, s.named()), Running: s.brain.Running()}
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
func (s Service) Install(ctx context.Context, in InstallRequest) (ServiceReport, error) {
	if err := in.Caller.OnlyPerson("install the service"); err != nil {
		return ServiceReport{}, err
	}
	wanted, err := s.define(in)
	if err != nil {
		return ServiceReport{}, err
	}
	var missing *problem.Problem
	var status Report
	if err := s.replace(ctx, func() (err error) {
		if err := s.start(ctx, wanted, in.Wait); err != nil {
			return err
		}
		if missing, err = CheckRemote(ctx, s.brain); err == nil {
			status, err = Status.Call(ctx, s.brain, None{})
		}
		if refusal.Is(err, refusal.NotRunning) || err == nil && !status.Running {
			// A node logs why only once it has closed everything.
			for end := time.Now().Add(10 * time.Second); !s.system.State(ctx, wanted).Failing && time.Now().Before(end) && ctx.Err() == nil; {
				sleep(ctx, 100*time.Millisecond)
			}
			return s.failure(ctx, "stopped right after it started")
		}
		return err
	}); err != nil {
		return ServiceReport{}, err
	}
	if missing != nil {
		return ServiceReport{}, refusal.New(refusal.Code(missing.Code), "the service is installed and keeps trying, but it is not syncing. %s", missing.Message).
			Try("%s", missing.Fix)
	}
	report := s.Status(ctx)
	report.Problems = status.Problems
	return report, nil
}

// carried are the variables that decide which programs and settings the node finds. Logins are not among
// them: an SSH agent's socket often lasts only as long as the terminal, and would prove nothing.
var carried = []string{"PATH", "CABECAO_CONFIG_DIR", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"}

func (s Service) define(in InstallRequest) (service.Service, error) {
	wanted := s.named()
	if err := s.brain.checkConfig(true); err != nil {
		return wanted, err
	}
	program, err := Program()
	if err != nil {
		return wanted, err
	}
	if strings.HasPrefix(filepath.Base(filepath.Dir(filepath.Dir(filepath.Dir(program)))), "go-build") {
		return wanted, refusal.New(refusal.InvalidArgument, "`go run` keeps this program only for a while").Try("Run `go install ./cmd/cabecao-node`, and use that one.")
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
		if env[name] = value; !ok || name == "" {
			return wanted, refusal.New(refusal.InvalidArgument, "--env: %.80q is not a variable that is set here", name).Try("Give its value too: --env NAME=value")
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
	earlier, unknown := service.Load(s.brain.State)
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

func (s Service) start(ctx context.Context, wanted service.Service, wait time.Duration) error {
	// Another node's answers would be taken for the service's. One that was just stopped gets a moment to go.
	for deadline := time.Now().Add(time.Second); s.brain.Running(); {
		if !sleep(ctx, 50*time.Millisecond) || time.Now().After(deadline) {
			return refusal.New(refusal.AlreadyRunning, "a node is already running on %s, outside the service", s.brain.Root).Try("Stop that `cabecao-node run` first.")
		}
	}
	if err := wanted.Save(); err != nil {
		return err
	}
	if err := s.system.Start(ctx, wanted); err != nil {
		return err
	}
	for deadline := time.Now().Add(wait); !s.brain.Running(); {
		switch {
		case !sleep(ctx, 100*time.Millisecond):
			return refusal.New(refusal.Declined, "the install was interrupted")
		case s.system.State(ctx, wanted).Failing:
			return s.failure(ctx, "did not start")
		case time.Now().After(deadline):
			return s.failure(ctx, "did not answer within "+wait.String())
		}
	}
	return nil
}

func (s Service) failure(ctx context.Context, what string) error {
	var log strings.Builder
	if err := s.Logs(ctx, 8, false, func(line string) { log.WriteString("\n  " + line) }); err != nil {
		log.WriteString("\n  " + err.Error())
	}
	return refusal.New(ServiceFailed, "the service's node %s. Its log ends:%s", what, &log).Try("Mend that, and install again.")
}
