package engine

import (
	"errors"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/oplog"
	"cabecao-node/replication"
)

// remote is what is known of the git remote. One fetch or push is under way at a time.
type remote struct {
	poll, pushEvery time.Duration

	// head is as last seen and trusted, and the lease for a push. Marked is that mark as it is on the disk.
	head, marked object.Hash
	source       source
	// hint is what a peer says that it pushed.
	hint object.Hash

	busy  bool
	began object.Hash // head when the call under way began
	again bool        // a fetch was asked for during that call
	// fresh means that a fetch has begun and ended since one was last asked for.
	fresh, reachable bool
	fetch, push      backoff
	// asked is when this machine last fetched, and lastPush when any machine last pushed.
	asked, lastPush time.Time
	pushes, polls   int

	// wantedAt is when the commits that the remote lacks may first be pushed. Own is the newest of them that was made
	// here, and urgent the newest that does not wait for its turn.
	wantedAt    time.Time
	own, urgent object.Hash
	// heard is the newest undo of another machine's, which is urgent from heardUntil: its maker has the first chance.
	heard      object.Hash
	heardUntil time.Time

	// The last failures, while they last.
	fetchErr, pushErr error
	rosterDenied      string
	// offline is how long the remote has been out of reach while the network worked.
	offline time.Duration
}

const (
	// pushAfterPeers lets the peers have a commit before a push competes with them for the processor.
	pushAfterPeers = 30 * time.Millisecond
	// pushForOthers is how long a commit's maker has to push it.
	pushForOthers = 2 * time.Second
	longestRetry  = 30 * time.Second
	// A refused login is tried slowly: five in ten minutes get an address banned.
	firstLoginRetry, longestLoginRetry = 3 * time.Minute, 30 * time.Minute
	// mostPollsLeft is how many polls in a row may be left to peers, whose credentials are not ours.
	mostPollsLeft = 8
	// quietOffline is how long being out of reach is nobody's business.
	quietOffline = 24 * time.Hour
	// quietUpload is how long a push may wait for another machine's LFS files.
	quietUpload = longestRetry / 2
)

// FetchSoon has the remote asked at once, and a failed push tried again.
func (e *Engine) FetchSoon() {
	r := &e.remote
	r.fetch, r.push, r.again, r.fresh = backoff{}, backoff{}, r.busy, false
}

func (r *remote) begin() { r.busy, r.began = true, r.head }

func isLogin(err error) bool {
	denied, ok := errors.AsType[*replication.DeniedError](err)
	return ok && denied.Login
}

func (r *remote) refused() *replication.RefusedError {
	refused, _ := errors.AsType[*replication.RefusedError](r.pushErr)
	return refused
}

// takesPushes reports whether a push could work. A remote is asked before it is first pushed to: it may hold a brain
// already.
func (r *remote) takesPushes() bool {
	return r.reachable && !isLogin(r.fetchErr) && (r.refused() == nil || r.push.wait == 0)
}

// expect takes the news of a commit that the remote should get.
func (r *remote) expect(commit object.Hash, own, urgent bool, now time.Time, peersFirst bool) {
	wait := pushForOthers
	if own {
		r.own, wait = commit, 0
	}
	if own && peersFirst {
		wait = pushAfterPeers
	}
	if urgent {
		r.urgent = commit
	}
	r.wantedAt = earliest(r.wantedAt, now.Add(wait))
	if own && !r.reachable && r.fetch.wait > 0 && (urgent || now.Sub(r.asked) > r.pushEvery) {
		r.fetch.at = now // it may be back
	}
}

// expectFromOther takes the news of an undo that another machine made.
func (r *remote) expectFromOther(undo object.Hash, now time.Time) {
	r.heard, r.heardUntil = undo, now.Add(pushForOthers)
}

// turn is when this machine may push. The machines together keep to about one push each pushEvery.
func (r *remote) turn() time.Time {
	if !r.urgent.IsZero() {
		return r.wantedAt
	}
	paced := r.lastPush.Add(r.pushEvery)
	if r.own.IsZero() {
		paced = paced.Add(pushForOthers)
	}
	if !r.heard.IsZero() {
		paced = earliest(paced, r.heardUntil)
	}
	return latest(r.wantedAt, paced)
}

// forgetSettled forgets the commits that the remote has by now, or that have left the branch.
func (r *remote) forgetSettled(head, ready object.Hash, contains func(tip, commit object.Hash) bool) {
	for _, commit := range []*object.Hash{&r.own, &r.urgent, &r.heard} {
		if !commit.IsZero() && (contains(r.head, *commit) || !contains(head, *commit)) {
			*commit = object.Hash{}
		}
	}
	if r.head == ready {
		r.wantedAt, r.push, r.pushErr = time.Time{}, backoff{}, nil
	}
}

// peerPushed has the remote fetched, since Cabeção relies on the tracking ref being current.
func (r *remote) peerPushed(head object.Hash, now time.Time) {
	r.hint, r.lastPush = head, now
	if !isLogin(r.fetchErr) {
		r.fetch, r.again, r.fresh = backoff{}, r.busy, false
	}
	if errors.Is(r.pushErr, replication.ErrFilesMissing) {
		r.push = backoff{}
	}
}

// peerPolled puts off this machine's poll, if the peer found what is known here.
func (r *remote) peerPolled(head object.Hash, now time.Time) {
	if head == r.head && r.fresh && r.fetchErr == nil && !r.busy {
		r.fetch.at = latest(r.fetch.at, earliest(now.Add(r.poll+r.poll/4), r.asked.Add(mostPollsLeft*r.poll)))
	}
}

// retry puts off the next try after a failure.
func (r *remote) retry(b *backoff, err error, now time.Time) {
	switch {
	case isLogin(err):
		b.later(now, firstLoginRetry, longestLoginRetry)
	case errors.Is(err, replication.ErrMoved):
		b.later(now, 50*time.Millisecond, longestRetry)
	default:
		b.later(now, min(r.poll, time.Second), min(r.poll, longestRetry))
	}
}

// answered reports whether the outcome of a call shows that the remote is there.
func answered(err error) bool {
	_, denied := errors.AsType[*replication.DeniedError](err)
	return err == nil || denied || storeProblem(err) != nil || replication.Unsent(err) && !errors.Is(err, replication.ErrOffline)
}

// learnRemote takes word that the remote has had that commit. It only ever moves the trusted head forward.
func (e *Engine) learnRemote(head object.Hash) {
	if !head.IsZero() && head != e.remote.head && e.Saved.Rewritten == nil && e.graph.Contains(head, e.remote.head) {
		e.trustRemote(head)
	}
}

func (e *Engine) trustRemote(head object.Hash) {
	e.remote.head = head
	e.peers.recheck()
}

// Pushed takes the outcome of World.Push.
func (e *Engine) Pushed(head object.Hash, err error) {
	r, o, now := &e.remote, &e.outbox, e.World.Now()
	r.busy, r.reachable, r.pushErr = false, answered(err), err
	if replication.Unsent(err) && o.revocable { // nobody has it
		o.published = o.before
	}
	o.revocable = false
	if err != nil {
		r.retry(&r.push, err, now)
		if errors.Is(err, replication.ErrMoved) {
			r.fetch = backoff{}
		} else if !r.reachable {
			r.fetch.at = earliest(r.fetch.at, r.push.at)
		}
		return
	}
	r.pushes, r.lastPush, r.push = r.pushes+1, now, backoff{}
	e.failures.note(Push, abort.Try(func() error { e.learnRemote(head); return e.rememberAddress() }), now)
	e.tell(Event{Kind: EventPushed, Commit: head})
}

// Fetched takes the outcome of World.Fetch: the remote's head, which is zero if it has no such branch.
func (e *Engine) Fetched(head object.Hash, err error) {
	r, now := &e.remote, e.World.Now()
	if answered(err) {
		r.offline = 0
	} else if e.World.OnANetwork() { // a gap is sleep, which does not count
		r.offline += min(now.Sub(r.asked), 2*longestRetry)
	}
	if err == nil && !r.reachable && r.refused() == nil {
		r.push = backoff{}
	}
	r.busy, r.reachable, r.fetchErr, r.asked = false, answered(err), err, now
	r.fresh = !r.again && !errors.Is(err, replication.ErrMoved)
	if err == nil {
		err = abort.Try(func() error { return e.sawRemote(head) })
		e.failures.note(Fetch, err, now)
	}
	switch {
	case r.again:
	case err != nil:
		r.retry(&r.fetch, err, now)
	default:
		r.fetch, e.drops.fetchedSince = backoff{at: now.Add(r.poll)}, true
	}
}

func (e *Engine) sawRemote(head object.Hash) error {
	r := &e.remote
	if head.IsZero() && e.Saved.RemoteAddress != "" && e.Saved.RemoteAddress != e.seen.RemoteAddress {
		r.began = head // another remote, still empty, has lost nothing
		e.trustRemote(head)
	}
	was := e.Saved.Rewritten
	// The trusted head may have moved on during the fetch, so the answer is held to where it began.
	if !e.graph.Contains(head, r.began) {
		e.Saved.Rewritten = &head
		if was != nil && *was == head {
			return nil
		}
		return e.Remember()
	}
	e.Saved.Rewritten = nil
	r.polls++
	e.learnRemote(head)
	if was != nil {
		return e.Remember()
	}
	if head.IsZero() {
		return nil
	}
	return e.rememberAddress()
}

func (e *Engine) rememberAddress() error {
	if e.Saved.RemoteAddress == e.seen.RemoteAddress {
		return nil
	}
	e.Saved.RemoteAddress = e.seen.RemoteAddress
	return e.Remember()
}

// RosterDenied takes git's reason for refusing the roster, or nothing once it no longer does.
func (e *Engine) RosterDenied(reason string) { e.remote.rosterDenied = reason }

func (r *remote) problems() []*problem.Problem {
	problems := []*problem.Problem{storeProblem(r.fetchErr)}
	add := func(when bool, code problem.Code, detail string, paths ...string) {
		if when {
			problems = append(problems, new(problem.New(code, oplog.OneLine(detail), paths...)))
		}
	}
	for _, err := range []error{r.fetchErr, r.pushErr} {
		if denied, ok := errors.AsType[*replication.DeniedError](err); ok {
			add(true, problem.RemoteDenied, denied.Reason)
		}
	}
	add(r.rosterDenied != "", problem.RemoteDenied, r.rosterDenied)
	if refused := r.refused(); refused != nil {
		add(true, problem.RefusedCommit, "It refuses "+problem.Some(quoted(refused.Paths))+", and says: "+refused.Reason, refused.Paths...)
	}
	if errors.Is(r.pushErr, replication.ErrFilesMissing) {
		add(!r.own.IsZero() && r.push.wait >= min(r.poll, quietUpload), problem.FileNotUploaded, r.pushErr.Error())
	}
	if r.fetchErr != nil {
		add(r.offline > quietOffline, problem.RemoteUnreachable, r.fetchErr.Error())
	}
	return problems
}
