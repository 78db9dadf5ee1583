package replication

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"cabecao-node/internal/git"
	"cabecao-node/internal/repo"
	"cabecao-node/oplog"
)

// anyOf matches text that holds one of the patterns, in any letter case.
func anyOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?im)" + strings.Join(patterns, "|"))
}

// What git, OpenSSH, curl, git-lfs and the hosts print.
var (
	// ownDisk is a line in which git itself, not the remote through it, blames a disk.
	ownDisk = anyOf(`^(?:error|fatal): .*(?:no space left|out of diskspace|disk quota exceeded|read-only file system|` +
		`input/output error|insufficient permission for adding|` +
		`(?:unable to|cannot) (?:create|open|write).*: permission denied).*`)

	lostRace = anyOf(`\((?:stale info|fetch first|non-fast-forward)\)`, `couldn't find remote ref`,
		`cannot lock ref.*(?:but expected|file exists|unable to resolve)`, `incorrect old value`,
		`reference already exists`, `reference does not exist`)

	badLogin = anyOf(`permission denied \(`, `permission denied, please try again`, `too many authentication failures`,
		`no supported authentication methods`, `host key verification failed`, `authentication failed`,
		`could not read (?:username|password)`, `unable to get password`, `(?:returned error:|HTTP) 40[13]\b`,
		`(?:key|password|token) (?:has |is )?expired`, `SAML SSO`, `account (?:has been blocked|is suspended)`,
		`bad credentials`, `credentials for \S+ not found`, `authorization error`, `authentication required`)

	// hostDown is the host saying that the trouble is its own, and will pass.
	hostDown = anyOf(`(?:returned error:|HTTP|HTTP code|response|status) (?:408|429|5\d\d)\b`,
		`server (?:connection )?error`,
		`fatal error in commit_refs`, `bad gateway`, `service unavailable`, `internal API (?:unreachable|error \(5)`,
		`too many requests`, `rate limit`, `try again later`)

	outOfReach = anyOf(
		// No name.
		`could(?: not|n't) resolve`, `unable to look up`, `no such host`, `name resolution`, `server misbehaving`,
		`host does not exist`,
		// No route.
		`ssh: connect to host`, `failed to connect`, `could(?: not|n't) connect`, `unable to connect`, `dial tcp`,
		`connection refused`, `network is (?:unreachable|down)`, `no route to host`, `host is down`,
		// No answer.
		`timed out`, `i/o timeout`, `handshake timeout`, `timeout was reached`, `not responding`, `too slow`,
		// A connection that was cut.
		`connection (?:was )?(?:reset|closed|abort)`, `closed by remote host`, `(?:kex|ssh)_exchange_identification`,
		`banner exchange`, `send disconnect`, `empty reply from server`, `(?:recv|send) failure`, `transfer closed`,
		`failure when receiving`, `failed sending data`, `HTTP/2 stream`, `HTTP2 framing`, `unexpected EOF`, `": EOF`,
		// A captive portal, which answers with a page or a certificate of its own.
		`certificate verif`, `SSL certificate (?:problem|OpenSSL verify)`, `certificate subject name`, `x509: `,
		`schannel: `, `gnutls[_ ]`, `TLS connect`, `SSL[_ ](?:connect|read|write|routines|ERROR_SYSCALL)`,
		`not valid: (?:is this a git repository|could not determine hash)`, `url base from redirection`,
		`redirects followed`)

	// hungUp is all that git says of a cut connection, but it also follows any fatal error at the other end.
	hungUp = anyOf(`hung up unexpectedly`, `unexpected disconnect`, `early EOF`, `broken pipe`)
	// explained is a reason for a connection's end that is not the network.
	explained = anyOf(`^remote: *(?:error|fatal)`, `^fatal: remote error`, `^(?-i:ERROR): `,
		`(?:returned error:|HTTP) 4\d\d\b`, `corrupt`, `bad object`, `unable to read [0-9a-f]{40}`)

	// unchanged is git saying that it never got as far as sending, or that the remote said no.
	unchanged = anyOf(`\[(?:remote )?rejected\]`, `could not read from remote repository`, `^fatal: unable to access`,
		`^fatal: authentication failed`, `could not read (?:username|password)`, `^fatal: repository .* not found`,
		`^fatal: unable to (?:look up|connect|update url base)`, `info/refs not valid`, `^fatal: remote error`,
		`RPC failed; HTTP 4\d\d`, `\A[^\n]*failed to push some refs[^\n]*\z`)
)

// classify turns a failure of git into one of this package's errors.
func classify(err error) error {
	failed, ok := errors.AsType[*git.Error](err)
	switch {
	case errors.Is(err, repo.ErrBusy):
		return ErrMoved
	case errors.Is(err, context.DeadlineExceeded):
		return offline("no answer in time")
	case !ok:
		return err
	}
	said := failed.Stderr
	rejected := strings.Contains(said, "[remote rejected]")
	switch {
	case ownDisk.MatchString(said) && !rejected:
		return &StoreError{ownDisk.FindString(said)}
	case lostRace.MatchString(said):
		return ErrMoved
	case hostDown.MatchString(said):
		return offline(said)
	case rejected:
		return &DeniedError{Reason: reason(said)}
	case badLogin.MatchString(said):
		return &DeniedError{Reason: reason(said), Login: true}
	case !explained.MatchString(said) && (outOfReach.MatchString(said) || hungUp.MatchString(said)):
		return offline(said)
	}
	return &DeniedError{Reason: reason(said)}
}

func offline(said string) error { return fmt.Errorf("%w: %s", ErrOffline, reason(said)) }

// decoration is what git and the hosts put around a message.
var decoration = anyOf(`^remote:`, `={4,}`)

// reason is git's message as one short line.
func reason(said string) string {
	line := strings.Join(strings.Fields(oplog.OneLine(decoration.ReplaceAllString(said, ""))), " ")
	return fmt.Sprintf("%.1000s", line)
}
