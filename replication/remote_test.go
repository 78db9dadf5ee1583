package replication

import (
	"errors"
	"testing"

	"cabecao-node/internal/git"
)

func TestAFailureIsBlamedOnTheRightParty(t *testing.T) {
	for stderr, want := range map[string]string{
		"error: unable to create temporary file: Read-only file system\nfatal: failed to write object":             "this disk",
		"fatal: write error: No space left on device\nfatal: fetch-pack: invalid index-pack output":                "this disk",
		"fatal: sha1 file '.git/objects/pack/tmp_idx_x' write error. Out of diskspace":                             "this disk",
		"error: cannot lock ref 'refs/x': Unable to create '/b/.git/refs/x.lock': Permission denied":               "this disk",
		"error: insufficient permission for adding an object to repository database .git/objects":                  "this disk",
		"remote: fatal: write error: No space left on device\n ! [remote rejected] a -> main (unpacker error)":     "the remote",
		"remote: error: unable to create temporary file: Read-only file system\nerror: failed to push some refs":   "the remote",
		"git@example.invalid: Permission denied (publickey).\nfatal: Could not read from remote repository.":       "the remote",
		"error: cannot lock ref 'refs/remotes/origin/main': is at 1 but expected 2":                                "a race",
		"ssh: connect to host example.invalid port 22: Connection refused\nfatal: Could not read from remote repo": "nobody",
	} {
		err, got := classify(&git.Error{Command: "fetch", Code: 128, Stderr: stderr}), "nobody"
		if _, is := errors.AsType[*StoreError](err); is {
			got = "this disk"
		} else if _, is := errors.AsType[*DeniedError](err); is {
			got = "the remote"
		} else if errors.Is(err, ErrMoved) {
			got = "a race"
		}
		if got != want {
			t.Errorf("%q is blamed on %s, want %s", stderr, got, want)
		}
	}
}
