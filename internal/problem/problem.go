// Package problem declares everything that can need the person: a stable code, what is wrong, and a fix
// that can be pasted. docs/problems.md explains each.
package problem

import (
	"fmt"
	"strconv"
	"strings"
)

// Code is a problem's stable name.
type Code string

// The codes.
const (
	Secret           Code = "secret"
	LargeFile        Code = "large_file"
	MassDelete       Code = "mass_delete"
	Rewound          Code = "rewound"
	RemoteRewritten  Code = "remote_rewritten"
	LocalFile        Code = "local_file"
	GitOperation     Code = "git_operation"
	WrongBranch      Code = "wrong_branch"
	SchemaTooNew     Code = "schema_too_new"
	BadConfig        Code = "bad_config"
	BadPath          Code = "bad_path"
	UnreadableFile   Code = "unreadable_file"
	NoRemote         Code = "no_remote"
	NoIdentity       Code = "no_identity"
	RemoteDenied     Code = "remote_denied"
	UnrelatedHistory Code = "unrelated_history"
	DeadSync         Code = "dead_sync"
	DiskFull         Code = "disk_full"
	LocalError       Code = "local_error"
	PeerVersion      Code = "peer_version"
	PeerMessage      Code = "peer_message"
	BadRoster        Code = "bad_roster"
	Removed          Code = "removed"
	NoGuard          Code = "no_guard"
)

// Declaration is the wording of one problem. Message takes the detail, where it has %s. Accept and Reject
// say what those answers do, and are empty if the problem has no such answer.
type Declaration struct{ Message, Fix, Accept, Reject string }

// Declared holds every problem.
var Declared = map[Code]Declaration{
	Secret: {
		Message: "What looks like a secret is being kept on this machine: %s.",
		Fix: "Take it out of the file. If it is already in a commit, run `cabecao-node reject secret` first. " +
			"If it is not a secret, run `cabecao-node accept secret`.",
		Accept: "Send it to the other machines and the remote, where it stays in the history for good.",
		Reject: "Rebuild the unpublished commits without it. The file stays as it is, as an uncommitted edit.",
	},
	LargeFile: {
		Message: "A file over 50 MB is not being committed: %s.",
		Fix:     "Move it out of the brain or add it to .gitignore. To send it all the same, run `cabecao-node accept large_file`.",
		Accept:  "Commit and send it. It stays in the history for good, and some remotes refuse files this big.",
	},
	MassDelete: {
		Message: "%s files were removed at once, and the removals are not being committed.",
		Fix:     "To remove them everywhere, run `cabecao-node accept mass_delete`. To bring them back, run `cabecao-node reject mass_delete`.",
		Accept:  "Remove them on every machine.",
		Reject:  "Bring them back on this machine.",
	},
	Rewound: {
		Message: "The branch lost %s that other machines or the remote already have. Nothing goes in or out.",
		Fix:     "To take those changes back everywhere, run `cabecao-node accept rewound`. To bring them back here, run `cabecao-node reject rewound`.",
		Accept:  "Take those changes back on every machine, as a restore that can be undone.",
		Reject:  "Bring those changes back on this machine, keeping what was written since.",
	},
	RemoteRewritten: {
		Message: "The remote's branch lost %s, as after a force push. Nothing goes to or from the remote.",
		Fix: "To drop them on every machine, run `cabecao-node accept remote_rewritten`. " +
			"To push them back, run `cabecao-node reject remote_rewritten`.",
		Accept: "Adopt the remote's history on every machine, keeping work that it never had. The dropped commits stay under a rescue ref for 90 days.",
		Reject: "Push the lost commits back to the remote.",
	},
	LocalFile: {
		Message: "An incoming change would replace a file that is ignored or held here: %s. Nothing comes in.",
		Fix:     "Move the file out of the way, or settle the problem that holds it; `cabecao-node status` then shows the change arriving.",
	},
	GitOperation: {
		Message: "A git %s is unfinished. Nothing goes in or out.",
		Fix:     "Finish it or abort it; `git status` says how.",
	},
	WrongBranch: {
		Message: "The synced branch is not checked out: %s. Nothing goes in or out.",
		Fix:     "Go back to it with `git switch -`, or sync another with `cabecao-node run --branch NAME`.",
	},
	SchemaTooNew: {
		Message: "The brain was upgraded by a newer Cabeção (%s). Nothing goes in or out.",
		Fix:     "Install a newer cabecao-node; `cabecao-node --version` shows this one's.",
	},
	BadConfig: {
		Message: "The change to .cabecao.json is not being committed: %s.",
		Fix:     "Mend the file, or get the last good one back with `git restore .cabecao.json`.",
	},
	BadPath: {
		Message: "This machine cannot hold a file of that name: %s.",
		Fix:     "Rename or remove it on the machine that has it, with `git mv` or `git rm`.",
	},
	UnreadableFile: {
		Message: "A file cannot be read, so it is not being committed: %s.",
		Fix:     "Give yourself access to it, for example with `chmod u+r FILE`.",
	},
	NoRemote: {
		Message: "The branch %s has no remote, so other machines cannot find this one.",
		Fix:     "Add the brain's remote with `git remote add origin URL`.",
	},
	NoIdentity: {
		Message: "%s, so edits cannot be committed.",
		Fix:     "Run `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`.",
	},
	RemoteDenied: {
		Message: "The remote refuses this machine. Git says: %s",
		Fix:     "Make `git fetch` and `git push` work without a prompt, then run `cabecao-node sync`.",
	},
	UnrelatedHistory: {
		Message: "This brain shares no commit with %s, so nothing is taken from there.",
		Fix:     "Check the address with `git remote -v`. To join that brain, clone it and copy your notes in.",
	},
	DeadSync: {
		Message: "A `cabecao sync` was interrupted while changing files, and only Cabeção can repair that (%s). Nothing goes in or out.",
		Fix:     "Run `cabecao sync`.",
	},
	DiskFull: {
		Message: "The disk is full: %s.",
		Fix:     "Free some space; `df -h` shows where. The node then goes on by itself.",
	},
	LocalError: {
		Message: "The node cannot work on the brain: %s.",
		Fix:     "Mend the cause; `cabecao-node doctor` and `git fsck` may name it. The node keeps trying.",
	},
	PeerVersion: {
		Message: "%s runs a cabecao-node whose messages this one cannot read.",
		Fix:     "Install the same release on both; `cabecao-node machines` shows the versions.",
	},
	PeerMessage: {
		Message: "A message was refused: %s.",
		Fix:     "Restart or upgrade that machine's node. If it is not yours, run `cabecao-node machines remove NAME`.",
	},
	BadRoster: {
		Message: "The list of machines on the remote cannot be used: %s.",
		Fix:     "Install a newer cabecao-node. If the list is damaged, run `git push origin :cabecao/node-roster`; the nodes write it again.",
	},
	Removed: {
		Message: "This machine (%s) was removed from the brain's machines, so peers refuse it.",
		Fix:     "To enrol it again under a new key, run `cabecao-node machines join`.",
	},
	NoGuard: {
		Message: "The guard's hook could not be installed, so a reset of published commits is not refused: %s.",
		Fix:     "Mend the cause, then run `cabecao-node guard install`.",
	},
}

// Problem is one thing that needs the person now.
type Problem struct {
	Code    Code     `json:"code"`
	Message string   `json:"message"`
	Fix     string   `json:"fix"`
	Paths   []string `json:"paths"`
}

// New words a problem. Without a detail, the paths are the detail.
func New(code Code, detail string, paths ...string) Problem {
	if detail == "" {
		quoted := make([]string, len(paths))
		for i, path := range paths {
			quoted[i] = strconv.Quote(path)
		}
		detail = Some(quoted)
	}
	declared := Declared[code]
	return Problem{code, fmt.Sprintf(declared.Message, detail), declared.Fix, append([]string{}, paths...)}
}

// Some lists the first few items, and counts the rest.
func Some(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// Count is "1 thing" or "n things".
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}
