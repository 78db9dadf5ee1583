package service

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
)

const (
	restartAfter = 5 * time.Second
	stopPatience = 30 * time.Second
	poll         = 100 * time.Millisecond
)

func (s Definition) hostLock() *flock.Flock { return flock.New(filepath.Join(s.Dir, "service.lock")) }

func (s Definition) failedMark() string { return filepath.Join(s.Dir, "service.failed") }

// hosted reports whether a Host is running.
func (s Definition) hosted() bool {
	lock := s.hostLock()
	defer lock.Close()
	free, err := lock.TryLock()
	return err == nil && !free
}

// Host does for a Windows task what systemd does for a unit: it runs the service recorded in the encoded
// folder, with its environment and log, and again after each failure, until ctx ends.
func Host(ctx context.Context, encodedDir string) error {
	dir, err := base64.RawURLEncoding.DecodeString(encodedDir)
	if err != nil {
		return refusal.New(refusal.Usage, "only the task that `service install` makes runs this command")
	}
	s, err := Load(string(dir))
	if err != nil {
		return err
	}
	_ = remove(s.failedMark())
	lock := s.hostLock()
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return err
	}
	log, err := os.OpenFile(s.log(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	attributes, err := withdraw()
	if err != nil {
		fmt.Fprintln(log, err)
		return err
	}
	for ctx.Err() == nil {
		_ = remove(s.failedMark())
		cmd := exec.CommandContext(ctx, s.Command[0], s.Command[1:]...)
		cmd.Env, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = append(os.Environ(), s.Env...), log, log, attributes
		err := cmd.Run()
		if err == nil || ctx.Err() != nil {
			break
		}
		fmt.Fprintf(log, "%v; starting again in %v\n", err, restartAfter)
		_ = write(s.failedMark(), nil)
		wait.Sleep(ctx, restartAfter)
	}
	return nil
}

// until waits for something to stop.
func until(ctx context.Context, stopped func() bool) bool {
	for deadline := time.Now().Add(stopPatience); !stopped(); {
		if !wait.Sleep(ctx, poll) || time.Now().After(deadline) {
			return false
		}
	}
	return ctx.Err() == nil
}

func stillRunning(s Definition, cause error) error {
	return refusal.New(Unavailable, "%v", errors.Join(fmt.Errorf("%s did not stop", s.Name), cause)).Try("End its process, and try again.")
}
