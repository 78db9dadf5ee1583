package replication

import (
	"errors"
	"testing"

	"cabecao-node/internal/git"
)

// kindOf names an error of a Remote.
func kindOf(err error) string {
	denied, isDenied := errors.AsType[*DeniedError](err)
	switch {
	case err == nil:
		return "fine"
	case isDenied && denied.Login:
		return "login"
	case isDenied:
		return "denied"
	case errors.As(err, new(*RefusedError)):
		return "refused"
	case errors.As(err, new(*StoreError)):
		return "this disk"
	case errors.Is(err, ErrMoved):
		return "moved"
	case errors.Is(err, ErrOffline):
		return "offline"
	case errors.Is(err, ErrFilesMissing):
		return "files missing"
	}
	return "unknown"
}

func TestOnlyTheKnownWaysOfBeingOfflineAreQuiet(t *testing.T) {
	const (
		ssh      = "\nfatal: Could not read from remote repository."
		https    = "fatal: unable to access 'https://example.invalid/brain.git/': "
		rejected = "\n ! [remote rejected] a -> main (pre-receive hook declined)\nerror: failed to push some refs"
		hungUp   = "\nfatal: the remote end hung up unexpectedly"
	)
	for want, messages := range map[string][]string{
		"this disk": {
			"error: unable to create temporary file: Read-only file system\nfatal: failed to write object",
			"fatal: write error: No space left on device\nfatal: fetch-pack: invalid index-pack output",
			"fatal: sha1 file '.git/objects/pack/tmp_idx_x' write error. Out of diskspace",
			"error: cannot lock ref 'refs/x': Unable to create '/b/.git/refs/x.lock': Permission denied",
			"error: insufficient permission for adding an object to repository database .git/objects",
		},
		"moved": {
			"error: cannot lock ref 'refs/remotes/origin/main': is at 1 but expected 2",
			" ! [rejected] a -> main (stale info)",
		},
		"offline": {
			"ssh: connect to host example.invalid port 22: Connection refused" + ssh,
			"ssh: connect to host example.invalid port 22: Undefined error: 0" + ssh,
			"ssh: Could not resolve hostname example.invalid: nodename nor servname provided, or not known" + ssh,
			"kex_exchange_identification: Connection closed by remote host" + ssh,
			"Connection timed out during banner exchange" + ssh,
			"Timeout, server example.invalid not responding." + hungUp,
			"send-pack: unexpected disconnect while reading sideband packet" + hungUp,
			"remote: ERROR: Internal API unreachable" + ssh,
			"remote: Gitea: Internal Server Error" + rejected,
			"remote: fatal error in commit_refs\n ! [remote rejected] a -> main (failure)",
			https + "Could not resolve host: example.invalid",
			https + "Failed to connect to example.invalid port 443 after 2 ms: Couldn't connect to server",
			https + "The requested URL returned error: 429",
			https + "The requested URL returned error: 503",
			https + "CONNECT tunnel failed, response 502",
			https + "server certificate verification failed. CAfile: none CRLfile: none",
			https + "SSL: no alternative certificate subject name matches target host name 'example.invalid'",
			https + "schannel: server closed abruptly (missing close_notify)",
			"fatal: http://example.invalid/brain.git/info/refs not valid: is this a git repository?",
			"fatal: unable to update url base from redirection:\n  asked for: a\n   redirect: b",
		},
		"login": {
			"git@example.invalid: Permission denied (publickey)." + ssh,
			"Received disconnect from 192.0.2.1 port 22:2: Too many authentication failures\nConnection closed" + ssh,
			"remote: ERROR: Your SSH key has expired." + ssh,
			"ERROR: The 'acme' organization has enabled or enforced SAML SSO." + ssh,
			"Host key verification failed." + ssh,
			"fatal: could not read Username for 'https://example.invalid': terminal prompts disabled",
			https + "The requested URL returned error: 403",
		},
		"denied": {
			"remote: fatal: write error: No space left on device\n ! [remote rejected] a -> main (unpacker error)",
			"remote: error: unable to create temporary file: Read-only file system\nerror: failed to push some refs",
			"remote: error: cannot lock ref 'refs/heads/main': Unable to create 'main.lock': Permission denied" + rejected,
			"remote: the check timed out" + rejected,
			"ERROR: Repository not found.\nConnection to example.invalid closed by remote host." + ssh,
			"fatal: 'brain.git' does not appear to be a git repository" + ssh,
			"remote: fatal: out of memory" + hungUp,
			https + "error setting certificate file: /nowhere",
			"words that no host has used yet",
			"",
		},
	} {
		for _, stderr := range messages {
			if got := kindOf(classify(&git.Error{Command: "fetch", Code: 128, Stderr: stderr})); got != want {
				t.Errorf("%q is %s, want %s", stderr, got, want)
			}
		}
	}
}
