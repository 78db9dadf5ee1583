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
	Secret            Code = "secret"
	LargeFile         Code = "large_file"
	MassDelete        Code = "mass_delete"
	Rewound           Code = "rewound"
	RemoteRewritten   Code = "remote_rewritten"
	LocalFile         Code = "local_file"
	GitOperation      Code = "git_operation"
	WrongBranch       Code = "wrong_branch"
	SchemaTooNew      Code = "schema_too_new"
	BadConfig         Code = "bad_config"
	BadPath           Code = "bad_path"
	UnreadableFile    Code = "unreadable_file"
	NoRemote          Code = "no_remote"
	NoIdentity        Code = "no_identity"
	RemoteDenied      Code = "remote_denied"
	UnrelatedHistory  Code = "unrelated_history"
	DeadSync          Code = "dead_sync"
	DiskFull          Code = "disk_full"
	LocalError        Code = "local_error"
	PeerVersion       Code = "peer_version"
	PeerMessage       Code = "peer_message"
	BadRoster         Code = "bad_roster"
	Removed           Code = "removed"
	NoGuard           Code = "no_guard"
	RefusedCommit     Code = "refused_commit"
	RefusedFile       Code = "refused_file"
	NoFilter          Code = "no_filter"
	FileNotFetched    Code = "file_not_fetched"
	FileNotUploaded   Code = "file_not_uploaded"
	OutOfSight        Code = "out_of_sight"
	CommitOpen        Code = "commit_open"
	RemoteUnreachable Code = "remote_unreachable"
	EndlessRepair     Code = "endless_repair"
)

// Stops is a set of things that do not happen while a problem lasts.
type Stops uint8

// What a problem can stop.
const (
	// Exchange is all that goes in or out.
	Exchange Stops = 1 << iota
	// Receiving means that some commits cannot come in, so nobody should wait for them to.
	Receiving
	// Pushing is all that goes to the remote.
	Pushing
	// Files means that the files which it names are kept back, and all others flow.
	Files
)

// Declaration is all that is known of one problem. Message takes the detail, where it has %s. Accept and Reject
// say what those answers do, and are empty if the problem has no such answer.
type Declaration struct {
	Message, Fix, Accept, Reject string
	Stops                        Stops
}

// Stopped is all that the problems stop between them.
func Stopped(problems []Problem) (stops Stops) {
	for _, p := range problems {
		stops |= Declared[p.Code].Stops
	}
	return stops
}

// Any reports whether the two sets share anything.
func (s Stops) Any(others Stops) bool { return s&others != 0 }

// Declared holds every problem.
var Declared = map[Code]Declaration{
	Secret: {
		Stops:   Files,
		Message: "What looks like a secret is being kept on this machine: %s.",
		Fix: "Take it out of the file. If it is already in a commit, run `cabecao-node reject secret` first. " +
			"If it is not a secret, run `cabecao-node accept secret`.",
		Accept: "Send it to the other machines and the remote, where it stays in the history for good.",
		Reject: "Rebuild the unpublished commits without it. The file stays as it is, as an uncommitted edit.",
	},
	LargeFile: {
		Stops:   Files,
		Message: "A file over 50 MB is being kept on this machine: %s.",
		Fix: "Move it out of the brain or add it to .gitignore. If it is already in a commit, run `cabecao-node reject large_file` first. " +
			"To send it all the same, run `cabecao-node accept large_file`.",
		Reject: "Rebuild the unpublished commits without it. The file stays as it is, as an uncommitted edit.",
		Accept: "Send it. It stays in the history for good, and some remotes refuse files this big.",
	},
	MassDelete: {
		Stops:   Files,
		Message: "%s files were removed, emptied or moved to the trash at once, and that is not being committed.",
		Fix:     "To remove them everywhere, run `cabecao-node accept mass_delete`. To bring them back, run `cabecao-node reject mass_delete`.",
		Accept:  "Remove them on every machine.",
		Reject:  "Bring them back on this machine.",
	},
	Rewound: {
		Stops:   Exchange,
		Message: "The branch lost %s that other machines or the remote already have. Nothing goes in or out.",
		Fix:     "To take those changes back everywhere, run `cabecao-node accept rewound`. To bring them back here, run `cabecao-node reject rewound`.",
		Accept:  "Take those changes back on every machine, as a restore that can be undone.",
		Reject:  "Bring those changes back on this machine, keeping what was written since.",
	},
	RemoteRewritten: {
		Stops:   Pushing,
		Message: "The remote's branch lost %s, as after a force push. Nothing goes to or from the remote.",
		Fix: "To drop them on every machine, run `cabecao-node accept remote_rewritten`. " +
			"To push them back, run `cabecao-node reject remote_rewritten`.",
		Accept: "Adopt the remote's history on every machine, keeping work that it never had. The dropped commits stay under a rescue ref for 90 days.",
		Reject: "Push the lost commits back to the remote.",
	},
	LocalFile: {
		Stops:   Files,
		Message: "An incoming change would replace a file that is ignored or held here: %s. That file stays as it is, and all else comes in.",
		Fix:     "Move the file out of the way, or settle the problem that holds it; `cabecao-node status` then shows the change arriving.",
	},
	GitOperation: {
		Stops:   Exchange,
		Message: "A git %s is unfinished. Nothing goes in or out.",
		Fix:     "Finish it or abort it; `git status` says how.",
	},
	WrongBranch: {
		Stops:   Exchange,
		Message: "The synced branch is not checked out: %s. Nothing goes in or out.",
		Fix:     "Go back to it with `git switch -`, or sync another with `cabecao-node run --branch NAME`.",
	},
	SchemaTooNew: {
		Stops:   Exchange,
		Message: "The brain was upgraded by a newer Cabeção (%s). Nothing goes in or out.",
		Fix:     "Install a newer cabecao-node; `cabecao-node --version` shows this one's.",
	},
	BadConfig: {
		Stops:   Files,
		Message: "The change to the brain's settings is not being committed: %s.",
		Fix:     "Mend the file, or get the last good one back with `git restore '.cabecao*.json'`.",
	},
	BadPath: {
		Message: "This machine cannot hold a file of that name: %s.",
		Fix:     "Rename or remove it on the machine that has it, with `git mv` or `git rm`.",
	},
	UnreadableFile: {
		Stops:   Files,
		Message: "A file cannot be read, so it is not being committed: %s.",
		Fix:     "Give yourself access to it, for example with `chmod u+r FILE`.",
	},
	NoRemote: {
		Stops:   Pushing,
		Message: "The branch %s has no remote, so other machines cannot find this one.",
		Fix:     "Add the brain's remote with `cabecao-node init --remote URL`, or `git remote add origin URL`.",
	},
	NoIdentity: {
		Stops:   Receiving,
		Message: "%s, so edits cannot be committed.",
		Fix:     "Run `git config --global user.name \"Your Name\"` and `git config --global user.email you@example.com`.",
	},
	RemoteDenied: {
		Stops:   Pushing,
		Message: "The remote refuses this machine. Git says: %s",
		Fix:     "Make `git fetch` and `git push` work without a prompt, then run `cabecao-node sync`.",
	},
	UnrelatedHistory: {
		Stops:   Receiving,
		Message: "This brain shares no commit with %s, so nothing is taken from there.",
		Fix:     "Check the address with `git remote -v`. To join that brain, clone it and copy your notes in.",
	},
	DeadSync: {
		Stops:   Exchange,
		Message: "A `cabecao sync` was interrupted while changing files, and only Cabeção can repair that (%s). Nothing goes in or out.",
		Fix:     "Run `cabecao sync`.",
	},
	DiskFull: {
		Stops:   Receiving,
		Message: "The disk is full: %s.",
		Fix:     "Free some space; `df -h` shows where. The node then goes on by itself.",
	},
	LocalError: {
		Stops:   Receiving,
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
	RefusedCommit: {
		Stops:   Pushing,
		Message: "The remote will never take a commit, so nothing goes there; the machines still sync with each other. %s",
		Fix: "To rebuild the history since then without that file, run `cabecao-node accept refused_commit`. " +
			"If the remote's rule has changed, run `cabecao-node sync`.",
		Accept: "Rebuild the history since then without that file, on every machine. The file stays on the disk, and is not committed again.",
	},
	RefusedFile: {
		Stops:   Files,
		Message: "A version of a file that the remote refused is not being committed again: %s.",
		Fix: "Take out what the remote refused, or get the committed version back with `git restore FILE`. " +
			"If it is already in a commit, run `cabecao-node reject refused_file` first.",
		Reject: "Rebuild the unpublished commits without it. The file stays as it is, as an uncommitted edit.",
	},
	NoFilter: {
		Stops:   Files,
		Message: "A file cannot go through its filter, and is being kept here so that no plain text leaves: %s.",
		Fix: "Set the filter up in this clone, as with `git-crypt unlock` or `git lfs install`. " +
			"If the file is already in a commit, run `cabecao-node reject no_filter` too.",
		Reject: "Rebuild the unpublished commits without it. The file stays as it is, as an uncommitted edit.",
	},
	FileNotFetched: {
		Stops:   Files,
		Message: "A file cannot be written yet, since its filter fails or its LFS object is not to be had: %s. All else comes in.",
		Fix:     "Run `cabecao-node sync` on the machine that added it. `git cat-file --filters HEAD:FILE >/dev/null` shows the cause.",
	},
	FileNotUploaded: {
		Stops:   Pushing,
		Message: "Nothing goes to the remote until an LFS file is there: %s.",
		Fix:     "Run `cabecao-node sync` on the machine that added it. If that is this one, run `git lfs install` first.",
	},
	OutOfSight: {
		Stops:   Files,
		Message: "Files that nobody removed are out of git's sight, behind a link or no longer tracked: %s. The other machines keep them.",
		Fix:     "Put the folder back, or add the files to .gitignore. To remove them from the other machines, run `cabecao-node accept out_of_sight`.",
		Accept:  "Commit it as git sees it, which removes those files from the other machines.",
	},
	CommitOpen: {
		Stops:   Receiving,
		Message: "A `git commit` has been waiting for its message for %s. Until it ends, edits stay here and only undos come in.",
		Fix:     "Finish the message, or close the editor.",
	},
	RemoteUnreachable: {
		Stops:   Pushing,
		Message: "The remote has been out of reach for a day, although the network works. Git says: %s",
		Fix:     "Check the address with `git remote -v`, and make `git fetch` work.",
	},
	EndlessRepair: {
		Stops:   Exchange,
		Message: "The node has made %s in a row with nothing new in them, which is a fault of its own. Nothing goes in or out.",
		Fix:     "Install the same release on every machine, and run `cabecao-node sync`. If it happens again, report it with `git log -30`.",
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
