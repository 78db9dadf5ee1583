package sim

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/repo"
	"cabecao-node/node/engine"
	"cabecao-node/replication"
	"cabecao-node/replication/roster"
	"cabecao-node/undo"
)

// machine is one computer, and the engine.World of its node.
type machine struct {
	// anyway is whether the last undo that the node planned was one, which a crash may leave for the next start.
	anyway bool

	w     *world
	index int
	name  string
	key   roster.Key
	skew  time.Duration
	clone *clone

	engine *engine.Engine // nil while the node is stopped
	memory []byte
	timer  int // only the newest one counts
	// touched is what the watcher has seen and not told yet.
	touched []string
	noticed bool

	// slow is how long each move of the files takes. Until busy has passed, work waits in the inbox.
	slow, busy time.Duration
	inbox      []func(*engine.Engine)

	asleep   bool
	deferred []func()
	links    []link
	noRemote bool
	// fuse counts down the fault points to a crash.
	fuse       int
	diskFailed bool

	session *undo.Point
	syncing bool
}

// link is one direction of a connection. Messages of an earlier epoch are lost.
type link struct {
	up    bool
	epoch int
	last  time.Duration
	news  string // what the last event said, polls apart
}

type crash struct{}

var errOffline = replication.ErrOffline

func (m *machine) now() time.Time { return epoch.Add(m.w.clock + m.skew) }
func (m *machine) Now() time.Time { return m.now() }

func (m *machine) OnANetwork() bool { return true }

func (m *machine) open() *engine.Engine {
	var memory engine.SavedState
	if m.memory != nil {
		abort.If(json.Unmarshal(m.memory, &memory))
	}
	m.clone.newMover()
	return engine.New(engine.Config{Clone: m.clone, World: m, Saved: memory, Self: m.key, Machine: m.name, Branch: branch, Entropy: m.w.entropy,
		Secret: func() ([]byte, error) { return []byte("key"), nil }, RemotePoll: 30 * time.Second,
		PushEvery: time.Duration(m.w.seed%2) * 10 * time.Second, EditQuiet: 10 * time.Second, HoldQuiet: time.Minute})
}

func (m *machine) start() {
	if m.engine != nil || m.w.bare {
		return
	}
	m.engine = m.open()
	var all roster.Roster
	for _, other := range m.w.machines {
		all.Members = append(all.Members, roster.Member{Key: other.key, Machine: other.name, Branch: branch})
	}
	m.call(func(e *engine.Engine) { e.SetRoster(all) })
	m.w.reconnect()
}

func (m *machine) stop() {
	m.engine, m.fuse, m.touched, m.noticed, m.inbox = nil, 0, nil, false, nil
	m.clone.Discard()
	m.w.reconnect()
}

// call does what the node's loop does: some work, and then a step.
func (m *machine) call(work func(*engine.Engine)) {
	defer func() {
		if cause := recover(); cause == (crash{}) {
			m.stop()
			if !m.syncing && !m.clone.locked && m.w.unlucky(3) {
				m.w.logf("%s: and the power is cut", m.name)
				m.clone.losePower()
			}
			m.later(m.w.between(100*time.Millisecond, 8*time.Second), m.start)
		} else if cause != nil {
			panic(cause)
		}
	}()
	work(m.engine)
	wake := m.engine.Step()
	if m.timer++; !wake.IsZero() {
		timer, e := m.timer, m.engine
		m.later(max(wake.Sub(m.now()), time.Millisecond), func() {
			if m.timer == timer && m.engine == e {
				m.queue(func(*engine.Engine) {})
			}
		})
	}
}

// queue is call, once the loop is free. All the work that waited is done before the next step.
func (m *machine) queue(work func(*engine.Engine)) {
	if m.busy <= m.w.clock && m.inbox == nil {
		m.call(work)
		return
	}
	if m.inbox = append(m.inbox, work); len(m.inbox) > 1 {
		return
	}
	e := m.engine
	m.later(m.busy-m.w.clock, func() {
		if inbox := m.inbox; m.engine == e {
			m.inbox = nil
			m.call(func(e *engine.Engine) {
				for _, work := range inbox {
					work(e)
				}
			})
		}
	})
}

// later has the machine do something after a while, or when it wakes.
func (m *machine) later(wait time.Duration, do func()) {
	m.w.after(wait, func() {
		if m.asleep {
			m.deferred = append(m.deferred, do)
		} else {
			do()
		}
	})
}

// post is later for work that dies with the node that is running now.
func (m *machine) post(wait time.Duration, work func(*engine.Engine)) {
	if e := m.engine; e != nil {
		m.later(wait, func() {
			if m.engine == e {
				m.queue(work)
			}
		})
	}
}

func (m *machine) wake() {
	if !m.asleep {
		return
	}
	m.asleep = false
	for _, do := range m.deferred {
		m.later(0, do)
	}
	m.deferred = nil
	m.post(0, func(e *engine.Engine) { e.FetchSoon(); e.TouchedAll() })
	m.w.reconnect()
}

// notice is the watcher: it tells the node of changes to files and refs, a moment after them.
func (m *machine) notice(paths ...string) {
	if m.engine == nil {
		return
	}
	if m.touched = append(m.touched, paths...); !m.noticed {
		m.noticed = true
		m.post(m.w.between(time.Millisecond, 20*time.Millisecond), func(e *engine.Engine) {
			touched := m.touched
			if m.touched, m.noticed = nil, false; len(touched) > 0 {
				e.Touched(touched...)
			}
		})
	}
}

func (m *machine) mayCrash(where string) {
	if m.fuse--; m.fuse == 0 {
		m.w.logf("%s: crashes at %s", m.name, where)
		panic(crash{})
	}
}

// point is a write to the disk: the node may die before it, or it may fail.
func (m *machine) point(where string) error {
	if m.mayCrash(where); m.w.unlucky(300) {
		m.w.logf("%s: the disk is full at %s", m.name, where)
		m.diskFailed = true
		return syscall.ENOSPC
	}
	return nil
}

// maySave lets an editor save a file that the node is about to read or replace.
func (m *machine) maySave(name string) {
	if isNote(name) && m.clone.files[name].Exists() && m.w.clashes && m.w.unlucky(25) {
		m.w.logf("%s: a save lands on %s", m.name, name)
		m.typeIn(name, m.w.rng.IntN(100))
	}
}

// mayMeddle lets Cabeção get in between the node's look and its taking of the lock.
func (m *machine) mayMeddle() {
	if !m.clone.locked && m.w.unlucky(60) {
		m.write(m.w.rng.IntN(100), "")
	}
}

// reconnect brings the links up or down to match the machines and the partitions.
func (w *world) reconnect() {
	for _, m := range w.machines {
		for _, other := range w.machines {
			up := m != other && m.engine != nil && other.engine != nil && !m.asleep && !other.asleep && !w.cut[pair(m, other)]
			if l := &m.links[other.index]; l.up != up {
				l.up, l.epoch = up, l.epoch+1
				wait := w.between(time.Millisecond, 100*time.Millisecond)
				if !up { // silence takes a while to notice
					wait *= 50
				}
				m.tellOnline(other, wait)
			}
		}
	}
}

func pair(a, b *machine) [2]int { return [2]int{min(a.index, b.index), max(a.index, b.index)} }

func (m *machine) tellOnline(other *machine, wait time.Duration) {
	m.post(wait, func(e *engine.Engine) { e.Online(other.key, m.links[other.index].up) })
}

func (w *world) byKey(key roster.Key) *machine {
	return w.machines[slices.IndexFunc(w.machines, func(m *machine) bool { return m.key == key })]
}

func (m *machine) Send(key roster.Key, _ string, event replication.Event) {
	w, to := m.w, m.w.byKey(key)
	m.mayCrash("send")
	data := event.Encode()
	m.gives(event.Head, data)
	if news := fmt.Sprint(event.Head, event.Remote, event.Pushes, event.Halted, event.Problems); news == m.links[to.index].news {
		w.activity-- // that it has asked the remote is all that it says, and saves the others from asking
	} else {
		m.links[to.index].news = news
	}
	l := &m.links[to.index]
	sent := l.epoch
	deliver := func(wait time.Duration) {
		w.after(wait, func() {
			if l.up && l.epoch == sent {
				heard, err := replication.DecodeEvent(data)
				abort.If(err)
				to.queue(func(e *engine.Engine) { e.Heard(m.key, heard) })
			}
		})
	}
	l.last = max(l.last, max(w.clock, m.busy)+w.between(time.Millisecond, 10*time.Millisecond))
	if w.unlucky(30) { // late, and in order
		l.last += w.between(0, 3*time.Second)
	}
	if !w.unlucky(12) {
		deliver(l.last - w.clock)
	} else {
		// Lost, overtaken, or doubled. The mesh reports each as a possible loss.
		late := max(m.busy-w.clock, 0) + w.between(0, 3*time.Second)
		for _, wait := range []time.Duration{late, l.last - w.clock}[:w.rng.IntN(3)] {
			deliver(wait)
		}
		m.tellOnline(to, late+w.between(time.Millisecond, time.Second))
	}
	m.mayCrash("sent")
}

// gives checks and records what a node sends to a peer.
func (m *machine) gives(head object.Hash, data []byte) {
	m.w.mustBeClean(m, data)
	m.mustBeMarked(head)
	if head.IsZero() {
		return
	}
	m.sentAll(head)
	m.w.require(!m.w.ledger.halfMade[head], "no half-made undo leaves", "%s sends %s", m.name, head.Short())
	// An undo that is on no disk yet is lost if this message is and the power is cut. It counts once it is on one.
	if m.clone.flushed == m.clone.head || m.w.git.Graph.Contains(m.clone.flushed, head) {
		m.w.published(m, head)
	}
}

func (m *machine) sentAll(head object.Hash) {
	if !m.clone.sent[head] {
		m.clone.sent[head] = true
		for _, parent := range m.w.git.Graph.Get(head).Parents {
			m.sentAll(parent)
		}
	}
}

// mustBeMarked checks a head that is about to leave. Only an undo may do so before it, and its mark, are on the disk.
func (m *machine) mustBeMarked(head object.Hash) {
	w, c := m.w, m.clone
	w.activity++
	c.mustHave(head)
	// What the remote has is published whether or not the mark says so yet.
	for _, commit := range w.git.Graph.Range(head, c.marks[repo.Published], w.remote) {
		w.require(commit.IsUndo() && w.git.Graph.Contains(c.sending, commit.Hash), "marked before sent",
			"%s sends %s, which is not marked published", m.name, commit.Hash.Short())
	}
	for h := range c.unflushed {
		w.require(!w.git.Graph.Contains(head, h) || w.ledger.left[h] || w.git.Graph.Get(h).IsUndo(), "marked before sent",
			"%s sends a commit that is not on its disk yet", m.name)
	}
}

func (m *machine) Pull(key roster.Key, want object.Hash, _ []object.Hash) {
	w, from := m.w, m.w.byKey(key)
	m.post(w.between(5*time.Millisecond, 200*time.Millisecond), func(e *engine.Engine) {
		if !m.links[from.index].up || !from.engine.MaySend(want) || w.unlucky(10) {
			e.Pulled(key, want, errOffline)
			return
		}
		from.gives(want, nil)
		m.clone.receive(want)
		e.Pulled(key, want, nil)
	})
}

func (w *world) roundTrip() time.Duration {
	if w.unlucky(15) {
		return w.between(time.Second, 8*time.Second)
	}
	return w.between(10*time.Millisecond, 150*time.Millisecond)
}

func (m *machine) Fetch() {
	m.post(m.w.roundTrip(), func(*engine.Engine) {
		head, err := m.w.remote, error(nil)
		switch {
		case m.noRemote:
			head, err = object.Hash{}, errOffline
		case m.w.unlucky(20): // a killed fetch leaves a commit without its files
			m.clone.has[head] = true
			head, err = object.Hash{}, errOffline
		default:
			m.clone.receive(head)
			m.track(head)
		}
		m.post(m.w.roundTrip(), func(e *engine.Engine) { e.Fetched(head, err) })
	})
}

// track moves the remote-tracking ref.
func (m *machine) track(head object.Hash) {
	if m.clone.upstream != head {
		m.clone.upstream = head
		m.notice()
	}
}

func (m *machine) Push(head, lease object.Hash) {
	w, pusher := m.w, m.engine
	m.mayCrash("push")
	m.mustBeMarked(head)
	// Git goes on if the node dies.
	m.later(w.roundTrip(), func() {
		var err error
		switch {
		case m.noRemote:
			err = errOffline
		case w.remote != lease && w.remote != head:
			err = replication.ErrMoved
		default:
			m.sentAll(head)
			if w.pushed(m, head); w.unlucky(15) { // the answer is lost
				err = errors.Join(errOffline, replication.ErrUnconfirmed)
			} else {
				m.track(head)
			}
		}
		if m.engine == pusher {
			m.post(w.roundTrip(), func(e *engine.Engine) { e.Pushed(head, err) })
		}
	})
}

func (m *machine) Drop(roster.Drop) error { return errors.New("nobody forces a push here") }

func (m *machine) Remember(memory engine.SavedState) (err error) {
	m.mayCrash("remember")
	m.memory, err = json.Marshal(memory)
	return err
}

// Tell checks that being offline is quiet: nothing that happens here needs the person, but for these two.
func (m *machine) Tell(event engine.Event) {
	if event.Kind == engine.EventProblem && event.Machine == m.name {
		code := event.Problem.Code
		m.w.require(code == problem.DiskFull && m.diskFailed || code == problem.Secret && m.w.ledger.secrets,
			"no false alarm", "%s raises %s: %s", m.name, code, event.Problem.Message)
	}
	m.w.mustBeClean(m, []byte(event.Text()))
}
