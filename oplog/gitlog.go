package oplog

import (
	"slices"
	"time"

	"cabecao-node/internal/object"
)

// Cabeção reads its list in one pass over `git log`, which goes by dates. Where those are equal or wrong, git may show
// a commit before one of its descendants:
//
//	W ── U ── B ──╮      With one date for all, git shows M, B, A, U, W: but if B had a child, W would come before U,
//	 ╰── A ───────┴── M  and Cabeção would list W as standing.

// gitLog shows commits in git's default order: of those with a child that was shown, the newest, and of equally new
// ones the first that was found.
type gitLog struct {
	graph *Graph
	queue []*Commit
	found map[object.Hash]bool
}

func (g *Graph) gitLog(tips []object.Hash, not object.Hash) *gitLog {
	l := &gitLog{graph: g, found: map[object.Hash]bool{not: true}}
	l.add(tips)
	return l
}

func (l *gitLog) add(hashes []object.Hash) {
	for _, h := range hashes {
		if l.found[h] {
			continue
		}
		commit, at := l.graph.Get(h), len(l.queue)
		for at > 0 && l.queue[at-1].Committer.When.Before(commit.Committer.When) {
			at--
		}
		l.found[h], l.queue = true, slices.Insert(l.queue, at, commit)
	}
}

func (l *gitLog) next() *Commit {
	commit := l.queue[0]
	l.queue = l.queue[1:]
	l.add(commit.Parents)
	return commit
}

// AsGitShows gives the span's commits in the order of `git log`, from a commit whose parents are the tips.
func (s *Span) AsGitShows() (commits []*Commit) {
	for l := s.graph.gitLog(s.Tips, s.Floor); len(l.queue) > 0; {
		commits = append(commits, l.next())
	}
	return commits
}

// ShownLate lists the commits that `git log`, from a commit whose parents are the tips, shows after one that they
// name. It reads as far as joining the fresh commits can have changed the order.
func (g *Graph) ShownLate(fresh []*Commit, tips ...object.Hash) (late []*Commit) {
	// Where branches never stop crossing, the order within one second bears a little on that of the one before.
	const margin = time.Minute
	if len(fresh) == 0 {
		return nil
	}
	due, shown := map[object.Hash]bool{}, map[ID]bool{}
	for _, commit := range fresh {
		for _, h := range append(slices.Clip(commit.Parents), commit.Hash) {
			due[h] = true
		}
	}
	var until time.Time
	for l := g.gitLog(tips, object.Hash{}); len(l.queue) > 0; {
		if len(due) == 0 && (len(l.queue) == 1 && len(l.queue[0].Reverts) == 0 || l.queue[0].Committer.When.Before(until)) {
			break
		}
		commit := l.next()
		if slices.ContainsFunc(commit.Reverts, func(id ID) bool { return shown[id] }) {
			late = append(late, commit)
		}
		if when := commit.Committer.When.Add(-margin); due[commit.Hash] && (until.IsZero() || when.Before(until)) {
			until = when
		}
		shown[commit.Op] = true
		delete(due, commit.Hash)
	}
	return late
}
