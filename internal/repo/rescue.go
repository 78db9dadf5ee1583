package repo

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"cabecao-node/internal/durable"
	"cabecao-node/internal/object"
)

const (
	rescuePrefix = "refs/cabecao-node/rescue/"
	rescueKept   = 90 * 24 * time.Hour
)

func rescueName(commit object.Hash) string {
	return fmt.Sprintf("%s%d-%s", rescuePrefix, time.Now().Unix(), commit.Short())
}

// Rescue keeps a commit that is leaving the branch under a ref, whose name it returns.
func (r *Repo) Rescue(commit object.Hash) (string, error) {
	if err := r.Keep(commit); err != nil {
		return "", err
	}
	name := rescueName(commit)
	return name, r.SetOwnRef(name, commit)
}

// RescueInHook is Rescue for the guard, which runs while git holds its locks. A reftable has one lock for all refs,
// so there the command is left in a file, which the guard's script gives to git when the move is over.
func (r *Repo) RescueInHook(commit object.Hash) error {
	if _, oneLock := r.refs.(*tableRefs); !oneLock {
		_, err := r.Rescue(commit)
		return err
	}
	if err := os.MkdirAll(r.Scratch(), 0o777); err != nil {
		return err
	}
	waiting, _ := os.ReadFile(r.Scratch("rescue")) // from a git that was killed
	return durable.Replace(r.Scratch("rescue"), fmt.Appendf(waiting, "update %s %s\n", rescueName(commit), commit))
}

// ExpireRescues removes the rescue refs that are older than 90 days.
func (r *Repo) ExpireRescues(now time.Time) error {
	refs, err := r.Refs(rescuePrefix)
	var commands []string
	for name := range refs {
		made, _, _ := strings.Cut(strings.TrimPrefix(name, rescuePrefix), "-")
		if seconds, err := strconv.ParseInt(made, 10, 64); err == nil && now.Sub(time.Unix(seconds, 0)) > rescueKept {
			commands = append(commands, "delete "+name)
		}
	}
	if len(commands) == 0 {
		return err
	}
	return r.UpdateRefs("", commands...)
}
