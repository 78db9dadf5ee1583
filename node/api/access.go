package api

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/problem"
	"cabecao-node/node"
	"cabecao-node/node/engine"
)

// access is whether one process can use the remote. It has only the names of that process's variables.
type access struct {
	Problem *problem.Problem `json:"problem"`
	Set     []string         `json:"set"`
}

// credentialVariables are those through which git, SSH and credential helpers find a login or a way out.
var credentialVariables = strings.Fields(`SSH_AUTH_SOCK GIT_SSH GIT_SSH_COMMAND GH_TOKEN GITHUB_TOKEN
	GITLAB_TOKEN GCM_CREDENTIAL_STORE DBUS_SESSION_BUS_ADDRESS GNUPGHOME GIT_SSL_CAINFO SSL_CERT_FILE
	HTTPS_PROXY https_proxy http_proxy ALL_PROXY all_proxy`)

var remoteAccess = Define("remote-access", node.Reads, tryRemote)

func tryRemote(n *node.Node, ctx context.Context, _ None) (out access, err error) {
	out.Set = slices.DeleteFunc(slices.Clone(credentialVariables), func(name string) bool {
		return os.Getenv(name) == ""
	})
	var hasRemote bool
	if err := n.Read(func(e *engine.Engine) error {
		hasRemote = e.Status().Remote.Name != ""
		return nil
	}); err != nil {
		return out, err
	}
	if !hasRemote {
		out.Problem = new(problem.New(problem.NoRemote, n.Tree().Synced))
		return out, nil
	}
	if err := n.Remote().Probe(ctx); err != nil {
		out.Problem = &problem.Problem{Code: problem.RemoteUnreachable,
			Message: "The remote cannot be used: " + strings.Join(strings.Fields(err.Error()), " "),
			Fix:     "Check the network and `git remote -v`, and make `git fetch` and `git push` work without a prompt.",
			Paths:   []string{}}
		return out, ctx.Err()
	}
	if n.Running() { // a hook on the remote refuses only a real push, such as the enrolment
		n.Until(ctx, time.Minute, func(e *engine.Engine) bool {
			return n.RosterSyncs() > 0 && (e.Status().Remote.Reachable || e.Withholding())
		})
	}
	return out, n.Read(func(e *engine.Engine) error {
		for _, p := range e.Status().Problems {
			if p.Code == problem.RemoteDenied || p.Code == problem.UnrelatedHistory {
				out.Problem = &p
			}
		}
		return ctx.Err()
	})
}

// CheckRemote says what keeps the node from using the remote, or nil. A running node tries from its own
// environment; if it fails where this process succeeds, the fix names what it lacks.
func CheckRemote(ctx context.Context, b node.Brain) (*problem.Problem, error) {
	there, err := remoteAccess.Call(ctx, b, None{})
	if err != nil || there.Problem == nil || there.Problem.Code != problem.RemoteUnreachable || !b.Running() {
		return there.Problem, err
	}
	n, err := node.Peek(ctx, b, node.Options{})
	if err != nil {
		return nil, err
	}
	defer n.Close()
	here, err := remoteAccess.On(n, ctx, None{})
	if err != nil || here.Problem != nil {
		return there.Problem, err
	}
	lacking := slices.DeleteFunc(here.Set, func(name string) bool { return slices.Contains(there.Set, name) })
	there.Problem.Fix = "It works from this terminal, so the node's environment differs. " +
		"If your PATH or SSH agent has changed, run `cabecao-node service install` again; " +
		"--env NAME gives the service one of this terminal's variables."
	if len(lacking) > 0 {
		there.Problem.Fix = "It works from this terminal, and the node lacks " + strings.Join(lacking, ", ") +
			". Run `cabecao-node service install --env " + strings.Join(lacking,
			" --env ") + "`, with the flags that you gave before."
	}
	if slices.Contains(lacking, "SSH_AUTH_SOCK") {
		there.Problem.Fix += " If the agent's socket changes at each login, use a key that needs no agent: " +
			"`git config core.sshCommand 'ssh -i KEY'`."
	}
	return there.Problem, nil
}
