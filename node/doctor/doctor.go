// Package doctor looks for what keeps a brain from syncing well, and says how to fix each thing. It
// changes nothing, and works with the node running or stopped.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/hook"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/refusal"
	"cabecao-node/internal/repo"
	"cabecao-node/node"
	"cabecao-node/node/api"
	"cabecao-node/node/service"
)

// Level is how much a finding matters.
type Level string

// The levels. An Error keeps notes from syncing, or can damage the brain.
const (
	OK      Level = "ok"
	Warning Level = "warning"
	Error   Level = "error"
)

// Finding is one result of a check. Any that is not OK has a fix.
type Finding struct {
	Check   string `json:"check"`
	Level   Level  `json:"level"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
}

func found(check string, level Level, format string, args ...any) Finding {
	return Finding{Check: check, Level: level, Message: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(format string, args ...any) Finding {
	f.Fix = fmt.Sprintf(format, args...)
	return f
}

func failed(check string, err error) Finding {
	refused := refusal.From(err)
	return Finding{check, Error, refused.Message,
		cmp.Or(refused.Hint, "Fix that, and run doctor again; `git fsck` may say more.")}
}

// Report is the answer of Examine.
type Report struct {
	Findings []Finding `json:"findings"`
}

// Unhealthy is the code of a report that has an Error.
const Unhealthy refusal.Code = "unhealthy"

// Examine runs every check. It returns the report also with the refusal that says that some failed.
func Examine(ctx context.Context, b node.Brain) (Report, error) {
	report := Report{examine(ctx, b)}
	if bad := slices.DeleteFunc(slices.Clone(report.Findings),
		func(f Finding) bool { return f.Level != Error }); len(bad) > 0 {
		return report, refusal.New(Unhealthy, "doctor found %s", problem.Count(len(bad), "error"))
	}
	return report, nil
}

func examine(ctx context.Context, b node.Brain) []Finding {
	r, err := repo.Open(ctx, b.Root, nil)
	if refusal.Is(err, refusal.NoGit) {
		return []Finding{failed("git", err)}
	} else if err != nil {
		return []Finding{failed("brain", err)}
	}
	defer r.Close()
	version, _ := r.Git.Run(ctx, "version")
	findings := append([]Finding{found("git", OK, "%s", version), identity(r)}, signing(r)...)
	status, err := api.Status.Call(ctx, b, api.None{})
	if err != nil {
		return append(findings, failed("brain", err))
	}
	var unit service.Report
	if s, err := service.Of(b); err == nil {
		unit = s.Status(ctx)
	}
	findings = append(findings, running(unit, status), remote(ctx, b, status), guard(r))
	for _, p := range status.Problems {
		if !slices.ContainsFunc(findings, func(f Finding) bool { return f.Message == p.Message }) {
			findings = append(findings, Finding{"problem", Error, p.Message, p.Fix})
		}
	}
	if list, err := api.Machines.Call(ctx, b, api.None{}); err != nil {
		findings = append(findings, failed("peer", err))
	} else {
		if !status.Running {
			tryAddresses(ctx, list.Machines[1:])
		}
		findings = slices.Concat(findings, peers(list, time.Now()),
			clocks(list.Machines[1:], newestCommit(ctx, r), time.Now()))
		if runtime.GOOS == "darwin" {
			findings = append(findings, localNetwork(list.Machines[1:])...)
		}
	}
	if home, _ := os.UserHomeDir(); runtime.GOOS == "darwin" && (!unit.Installed || !status.Running) {
		findings = append(findings, protectedFolder(home, b.Root)...)
	}
	return slices.Concat(findings, []Finding{watching(b.Root, status.Polling, watchLimit())}, otherTools(ctx, b.Root))
}

func identity(r *repo.Repo) Finding {
	who, err := r.Identity()
	if err != nil {
		return failed("identity", err)
	}
	return found("identity", OK, "Commits are made as %s <%s>.", who.Name, who.Email)
}

func signing(r *repo.Repo) []Finding {
	if settings, _ := r.Settings(); !settings.Bool("commit.gpgsign", false) {
		return nil
	}
	return []Finding{found("signing", Warning,
		"commit.gpgsign is set, but the node's commits are not signed, nor are Cabeção's.").
		fix("Let the remote's branch take unsigned commits, and run `git config commit.gpgsign false` in the brain.")}
}

func running(unit service.Report, status api.Report) Finding {
	switch {
	case !status.Running && unit.Installed:
		return found("node", Error, "The service is installed, but its node is not running.").
			fix("See why with `cabecao-node service logs`, then run `cabecao-node service install`.")
	case !status.Running:
		return found("node", Warning, "The node is not running, so nothing syncs by itself.").
			fix("Run `cabecao-node service install`, or `cabecao-node run`.")
	case status.Paused:
		return found("node", Warning, "The node is paused.").fix("Run `cabecao-node resume`.")
	case status.Version != node.Version:
		return found("node", Warning, "The running node is release %s, and this program is %s.", status.Version,
			node.Version).
			fix("Restart the node; `cabecao-node service install` restarts a service.")
	}
	return found("node", OK, "Running as %s, release %s.", status.Machine, status.Version)
}

func remote(ctx context.Context, b node.Brain, status api.Report) Finding {
	switch p, err := api.CheckRemote(ctx, b); {
	case err != nil:
		return failed("remote", err)
	case p != nil:
		return Finding{"remote", Error, p.Message, p.Fix}
	case status.Running:
		return found("remote", OK, "The node can fetch and push.")
	}
	return found("remote", OK, "Fetching and pushing work from this terminal.")
}

func guard(r *repo.Repo) Finding {
	const fix = "Run `cabecao-node guard install`."
	if !hook.Installed(r) {
		return found("hook", Warning, "The guard is not installed, so a reset of published commits is not refused.").
			fix(fix)
	}
	if _, err := os.Stat(hook.Program(r)); err != nil {
		return found("hook", Warning, "The guard runs %s, which is gone, so it refuses nothing.", hook.Program(r)).
			fix(fix)
	}
	return found("hook", OK, "The guard is installed.")
}

// newestCommit is the latest date among the recent commits, or the zero time.
func newestCommit(ctx context.Context, r *repo.Repo) (newest time.Time) {
	dates, _ := r.Git.Run(ctx, "log", "--max-count=50", "--no-show-signature", "--format=%cI")
	for date := range strings.FieldsSeq(dates) {
		if when, _ := time.Parse(time.RFC3339, date); when.After(newest) {
			newest = when
		}
	}
	return newest
}
