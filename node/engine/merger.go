package engine

import (
	"time"
)

// This file decides who merges, and when. Any machine may, and two that join the same heads make the same commit.
// But if every machine merged whatever it heard, n machines would make n² merges, and then merge those.
//
//   - An undo is merged at once, by everyone: it must not wait for a machine that is a round trip away.
//   - A machine that keeps writing merges for itself, since another's merge would be stale when it arrived.
//   - Otherwise the connected machine with the lowest key merges, and the others fast-forward. If it does not, they
//     step in one at a time, by key.
//   - Apart from undos, no machine merges more often than its pace allows, so one merge takes in many writes.

// Merger is the facts about who should merge.
type Merger struct {
	// Rank is how many machines come before this one, and Progress when one of them last moved its head.
	Rank     int
	Progress time.Time
	// SteppedIn is how many times this machine has merged in their place since all last agreed.
	SteppedIn int
	// Settled is when the last machine to connect will have said what it had; what comes after that is news.
	Settled time.Time
	// Wrote is when this machine last made a change of its own, and NextMerge when its pace allows a merge.
	Wrote, NextMerge time.Time
}

const (
	// mergerGrace is how long a machine leaves a merge to each one before it, and mergerPatience how long it does
	// so while they are busy merging someone else.
	mergerGrace    = time.Second
	mergerPatience = 20 * time.Second
	// mostGrowth is how many times the grace is multiplied by four.
	mostGrowth = 3
	// gathering is how long after a peer has come online the others are expected to follow, as when a network
	// comes back.
	gathering = 3 * time.Second
	// mergePace is the time from one merge to the next while writes keep coming.
	mergePace = 750 * time.Millisecond
	// restAfterMerge slows that pace to so many times as long as a merge took, which leaves the loop free for undos.
	restAfterMerge = 10
	// mostIdleMerges is how many merges and repairs in a row may bring nothing new before that is a problem.
	mostIdleMerges = 50
)

// turn says when this machine should merge the source, and why.
func (m Merger) turn(s Source) (time.Time, string) {
	isNews := s.Since.After(m.Settled)
	switch {
	case s.Undoes && isNews:
		return s.Since, "it brings an undo"
	case m.Rank == 0:
		return m.NextMerge, "this machine has the lowest key"
	case s.Writes && m.Wrote.After(s.Since):
		return m.NextMerge, "this machine keeps writing"
	}
	// On machines too slow for the grace, all would merge each other's merges for ever. So it grows.
	grace := mergerGrace<<(2*min(m.SteppedIn, mostGrowth)) + time.Duration(m.Rank-1)*mergerGrace
	due := earliest(latest(s.Since, m.Progress).Add(grace), s.Since.Add(mergerPatience+grace))
	return latest(due, m.NextMerge), "the machines before this one have not merged"
}

// merges is what the engine remembers in order to fill in a Merger.
type merges struct {
	steppedIn int
	wrote     time.Time
	// paced moves on by mergePace with each merge. It may lag by one merge for each peer, so that joining machines
	// that were apart is not slowed.
	paced time.Time
	// idle counts the merges and repairs since the last write or undo.
	idle int
}

func (m *merges) made(now time.Time, took time.Duration, peers int, steppedIn bool) {
	pace := min(max(mergePace, restAfterMerge*took), mergerPatience/4)
	m.paced = earliest(latest(m.paced, now.Add(-time.Duration(peers+1)*mergePace)).Add(pace), now.Add(mergerPatience/4))
	if steppedIn {
		m.steppedIn++
	}
}

func (e *Engine) merger(now time.Time) Merger {
	m := Merger{SteppedIn: e.merges.steppedIn, Wrote: e.merges.wrote, NextMerge: e.merges.paced,
		Settled: e.peers.lastOnline.Add(mergerGrace)}
	awaited := false
	for _, p := range e.peers.all {
		switch {
		case p.key > e.Self:
		case p.heard && e.exchanging(p):
			m.Rank, m.Progress = m.Rank+1, latest(m.Progress, p.moved)
		case !p.online || !p.heard:
			awaited = true
		}
	}
	// While machines are still finding each other, many would take themselves for the lowest.
	if until := e.peers.lastOnline.Add(gathering); awaited && len(e.peers.all) > 1 && until.After(now) {
		m.Rank, m.Progress = m.Rank+1, latest(m.Progress, until)
	}
	return m
}
