package engine

import (
	"errors"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/repo"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
)

// remote is what is known of the git remote. One fetch or push is under way at a time.
type remote struct {
	head   object.Hash // as last seen and trusted: the lease for a push
	source source
	hint   object.Hash // what a peer says that it pushed

	reachable  bool
	fresh      bool // a fetch has begun and ended since one was last asked for
	busy       bool
	began      object.Hash // head when the call under way began
	again      bool        // a fetch was asked for during that call
	justPushed bool
	unstored   bool // the last fetch failed on this machine's disk

	fetch, push             backoff
	fetchDenied, pushDenied string
	rosterDenied            string

	drops             []roster.Drop // not yet adopted
	fetchedSinceDrops bool
}

const (
	// pushAfterPeers lets the peers have a commit before a push competes with them for the processor.
	pushAfterPeers = 30 * time.Millisecond
	// pushForOthers is how long a commit's maker has to push it.
	pushForOthers = 2 * time.Second
	longestRetry  = 30 * time.Second
)

// FetchSoon has the remote asked at once, and a failed push tried again.
func (e *Engine) FetchSoon() {
	r := &e.remote
	if r.fetch, r.again, r.fresh = (backoff{}), r.busy, false; r.push.wait > 0 {
		r.push = backoff{}
	}
}

func (e *Engine) pushSoon(own bool) {
	wait := pushForOthers
	if own {
		if wait = 0; slices.ContainsFunc(e.sortedPeers(), e.exchanging) {
			wait = pushAfterPeers
		}
	}
	if e.remote.push.wait == 0 || own {
		e.remote.push.at = earliest(e.remote.push.at, e.World.Now().Add(wait))
	}
}

// pushAt is Facts.PushAt.
func (e *Engine) pushAt(now time.Time) time.Time {
	r := &e.remote
	if !r.hint.IsZero() {
		if _, err := e.graph.Load(r.hint); err == nil && e.graph.Contains(e.published, r.hint) {
			abort.If(e.learnRemote(r.hint))
			r.hint = object.Hash{}
		}
	}
	if r.head == e.published && r.push != (backoff{}) {
		r.push, r.pushDenied = backoff{}, ""
		e.reportDenial()
	}
	// A remote that has never been seen is asked first: it may hold a brain already.
	if r.head == e.published || e.published.IsZero() || e.Saved.Rewritten != nil || r.head.IsZero() && !r.reachable ||
		!r.head.IsZero() && (r.source.head != r.head || r.source.relation != Contained) {
		return time.Time{}
	}
	return latest(now, r.push.at)
}

// learnRemote takes word that the remote has had that commit. It only ever moves the trusted head forward.
func (e *Engine) learnRemote(head object.Hash) error {
	if head.IsZero() || head == e.remote.head || e.Saved.Rewritten != nil || !e.graph.Contains(head, e.remote.head) {
		return nil
	}
	return e.trustRemote(head)
}

func (e *Engine) trustRemote(head object.Hash) error {
	e.remote.head = head
	for _, p := range e.peers {
		p.checked = false
	}
	return e.Clone.SetMark(repo.Remote, head)
}

func (e *Engine) push() {
	r := &e.remote
	r.busy, r.began, r.push.at = true, r.head, time.Time{}
	e.World.Push(e.published, r.head)
}

// Pushed takes the outcome of World.Push.
func (e *Engine) Pushed(head object.Hash, err error) {
	r := &e.remote
	r.busy = false
	denied, isDenied := errors.AsType[*replication.DeniedError](err)
	switch {
	case err == nil:
		r.reachable, r.justPushed, r.pushDenied, r.push.wait = true, true, "", 0
		if err := abort.Try(func() error { return e.learnRemote(head) }); err != nil {
			e.failed(err)
		}
		e.tell(Event{Kind: EventPushed, Commit: head})
	case isDenied:
		r.reachable, r.pushDenied = true, denied.Reason
	case errors.Is(err, replication.ErrMoved):
		r.fetch = backoff{}
		r.push.later(e.World.Now(), 50*time.Millisecond, longestRetry)
	default:
		r.reachable = false
	}
	if err != nil && !errors.Is(err, replication.ErrMoved) {
		r.push.later(e.World.Now(), time.Second, min(e.RemotePoll, longestRetry))
	}
	e.reportDenial()
}

func (e *Engine) fetch() {
	r := &e.remote
	r.busy, r.began, r.again = true, r.head, false
	e.World.Fetch()
}

// Fetched takes the outcome of World.Fetch: the remote's head, which is zero if it has no such branch.
func (e *Engine) Fetched(head object.Hash, err error) {
	e.graph.Trim()
	r, now := &e.remote, e.World.Now()
	denied, isDenied := errors.AsType[*replication.DeniedError](err)
	if r.busy, r.fetchDenied = false, ""; isDenied {
		r.fetchDenied = denied.Reason
	}
	if err == nil && !r.reachable && r.push.wait > 0 {
		r.push = backoff{}
	}
	r.unstored = e.unstored(err)
	r.reachable, r.fresh = err == nil || isDenied || r.unstored || errors.Is(err, replication.ErrMoved), !r.again && !errors.Is(err, replication.ErrMoved)
	e.reportDenial()
	if err == nil {
		if err = abort.Try(func() error { return e.sawRemote(head) }); err != nil {
			e.failed(err)
		}
	}
	switch {
	case r.again:
	case err != nil:
		r.fetch.later(now, min(e.RemotePoll, time.Second), min(e.RemotePoll, longestRetry))
	default:
		r.fetch, r.fetchedSinceDrops = backoff{at: now.Add(e.RemotePoll)}, true
	}
}

func (e *Engine) sawRemote(head object.Hash) error {
	// The trusted head may have moved on during the fetch, so the answer is held to where it began.
	whole := e.graph.Contains(head, e.remote.began)
	was := e.Saved.Rewritten
	if e.Saved.Rewritten = nil; !whole {
		e.Saved.Rewritten = &head
	}
	if (was == nil) != whole || was != nil && *was != head {
		e.clear(problem.RemoteRewritten)
		if err := e.Remember(); err != nil {
			return err
		}
	}
	return e.learnRemote(head)
}

// RosterDenied takes git's reason for refusing the roster, or nothing once it no longer does.
func (e *Engine) RosterDenied(reason string) {
	e.remote.rosterDenied = reason
	e.reportDenial()
}

func (e *Engine) reportDenial() {
	r := &e.remote
	for _, reason := range []string{r.fetchDenied, r.pushDenied, r.rosterDenied} {
		if reason != "" {
			e.raise(problem.New(problem.RemoteDenied, reason))
			return
		}
	}
	e.clear(problem.RemoteDenied)
}

func (r *remote) awaitingDrops() bool { return len(r.drops) > 0 }

func (e *Engine) dropsDigest() string {
	if len(e.Saved.Adopted) == 0 {
		return ""
	}
	return object.Sum(object.KindBlob, []byte(strings.Join(e.Saved.Adopted, "\n"))).Short()
}

func (e *Engine) setDrops(drops []roster.Drop) {
	drops = slices.DeleteFunc(slices.Clone(drops), func(d roster.Drop) bool { return slices.Contains(e.Saved.Adopted, d.ID) })
	if len(drops) > len(e.remote.drops) {
		e.remote.fetchedSinceDrops = false
		e.FetchSoon()
	}
	e.remote.drops = drops
}

// adopt leaves behind the commits of force pushes that the person accepted, here or on another machine,
// and replays on the remote's head the work that it never had.
func (e *Engine) adopt() error {
	r := &e.remote
	onto, dropped := r.head, map[object.Hash]bool{}
	if e.Saved.Rewritten != nil {
		onto = *e.Saved.Rewritten
	}
	for _, drop := range r.drops {
		for _, commit := range drop.Commits {
			dropped[commit] = true
		}
	}
	// A later force push, which nobody has accepted, stays a question.
	lost := e.graph.Range(r.head, onto)
	explained := len(lost) == 0 || dropped[lost[0].Hash]
	if !explained {
		onto = r.head
	}
	for _, commit := range e.graph.Range(r.head, onto) {
		dropped[commit.Hash] = true
	}
	err := e.change("adopt", func(base object.Hash) (to, publish object.Hash) {
		for _, commit := range e.graph.Range(base, onto) {
			if dropped[commit.Hash] {
				_, err := e.Clone.Rescue(base)
				abort.If(err)
				return e.history.Transplant(base, onto, dropped), onto
			}
		}
		return base, object.Hash{}
	})
	if err != nil {
		return err
	}
	if explained {
		if err := e.trustRemote(onto); err != nil {
			return err
		}
		e.Saved.Rewritten, r.hint, r.began = nil, object.Hash{}, onto
	}
	for _, drop := range r.drops {
		e.Saved.Adopted = append(e.Saved.Adopted, drop.ID)
	}
	slices.Sort(e.Saved.Adopted)
	r.drops = nil
	for _, p := range e.peers {
		p.sent, p.had = object.Hash{}, object.Hash{}
	}
	return e.Remember()
}
