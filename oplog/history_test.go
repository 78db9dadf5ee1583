package oplog

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"cabecao-node/internal/object"
)

// made is a commit as the test knows it, apart from the graph.
type made struct {
	hash object.Hash
	Message
	operation bool
	// under holds the indexes of the commit and of its ancestors.
	under map[int]bool
}

// drawHistory makes branches, merges, writes and undos, with dates that say nothing of their order.
func drawHistory(t *rapid.T) (object.Memory, []made) {
	store := object.Memory{}
	tree, _ := object.Edit(store, object.Hash{}, nil)
	var history []made
	for i := range rapid.IntRange(1, 30).Draw(t, "commits") {
		next := made{Message: Message{Subject: "s", Op: ID(fmt.Sprint("OP", i)), Changes: []string{"add: x"}}, under: map[int]bool{i: true}}
		who := object.Signature{Name: "n", Email: "e", When: time.Unix(1e9+rapid.Int64Range(0, 20).Draw(t, "date"), 0).UTC()}
		commit := object.Commit{Tree: tree, Author: who, Committer: who}
		if i > 0 {
			for _, parent := range rapid.SliceOfNDistinct(rapid.IntRange(max(0, i-4), i-1), 1, min(i, 2), rapid.ID).Draw(t, "parents") {
				commit.Parents = append(commit.Parents, history[parent].hash)
				maps.Copy(next.under, history[parent].under)
			}
			ancestors := slices.Sorted(maps.Keys(next.under))
			for _, target := range rapid.SliceOfN(rapid.SampledFrom(ancestors[:len(ancestors)-1]), 0, 2).Draw(t, "reverts") {
				next.Changes, next.Reverts = []string{"revert: x"}, append(next.Reverts, history[target].Op)
			}
		}
		next.operation, commit.Message = len(commit.Parents) == 1, next.String()
		next.hash, _ = object.WriteCommit(store, commit)
		history = append(history, next)
	}
	return store, history
}

// undoneByContract reads the commits newest first: one is undone if a commit read earlier, itself not
// undone, names it.
func undoneByContract(history []made, tip int) map[ID]bool {
	undone := map[ID]bool{}
	for i, commit := range slices.Backward(history) {
		if history[tip].under[i] && !undone[commit.Op] {
			for _, id := range commit.Reverts {
				undone[id] = true
			}
		}
	}
	return undone
}

func TestRowsFollowTheContractWhateverTheDates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, history := drawHistory(t)
		g := NewGraph(store)
		// One graph answers for several tips, so undos outside a tip's history are known and must not count.
		for _, tip := range rapid.SliceOfN(rapid.IntRange(0, len(history)-1), 1, 4).Draw(t, "tips") {
			undone, listed := undoneByContract(history, tip), map[int]bool{}
			for row := range g.Rows(history[tip].hash) {
				i := slices.IndexFunc(history, func(c made) bool { return c.hash == row.Hash })
				for earlier := range listed {
					if history[i].under[earlier] {
						t.Fatalf("%s is listed after OP%d, which it contains", row.Op, earlier)
					}
				}
				if listed[i] = true; (row.UndoneBy != "") != undone[row.Op] || undone[row.UndoneBy] {
					t.Fatalf("%s is undone by %q; the contract says %v", row.Op, row.UndoneBy, undone)
				}
			}
			state := g.At(history[tip].hash)
			for i, commit := range history {
				if listed[i] != (commit.operation && history[tip].under[i]) || state.Undone(commit.Op) != undone[commit.Op] {
					t.Fatalf("%s: listed %v, undone %v", commit.Op, listed[i], state.Undone(commit.Op))
				}
			}
		}
	})
}

func TestAncestryFollowsParentsWhateverTheDates(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		store, history := drawHistory(t)
		g, pick := NewGraph(store), rapid.SampledFrom(history)
		a, b := pick.Draw(t, "a"), pick.Draw(t, "b")
		only, bases := g.Range(a.hash, b.hash), g.Bases([]object.Hash{a.hash}, []object.Hash{b.hash})
		for i, commit := range history {
			base := a.under[i] && b.under[i]
			for j := i + 1; j < len(history); j++ {
				base = base && (!a.under[j] || !b.under[j] || !history[j].under[i])
			}
			got := [3]bool{g.Contains(a.hash, commit.hash), slices.Contains(only, g.Get(commit.hash)), slices.Contains(bases, commit.hash)}
			if want := [3]bool{a.under[i], a.under[i] && !b.under[i], base}; got != want {
				t.Fatalf("%s: contained, in the range, a base: got %v, want %v", commit.Op, got, want)
			}
		}
	})
}

func TestIdsThatNameEachOtherEnd(t *testing.T) {
	store := object.Memory{}
	tree, _ := object.Edit(store, object.Hash{}, nil)
	var tip object.Hash
	var parents []object.Hash
	for _, m := range []Message{{Op: "ROOT"}, {Op: "W"}, {Op: "A", Reverts: []ID{"B", "W"}}, {Op: "B", Reverts: []ID{"A"}}, {Op: "C", Reverts: []ID{"C"}}} {
		m.Subject, m.Changes = "s", []string{"revert: x"}
		tip, _ = object.WriteCommit(store, object.Commit{Tree: tree, Parents: parents, Message: m.String()})
		parents = []object.Hash{tip}
	}
	g := NewGraph(store)
	fresh := g.Range(tip)
	state := g.At(tip)
	g.Span(fresh, tip).Undone("W")
	if state.Undone("C") || state.Undone("A") == state.Undone("B") {
		t.Errorf("undone: A %v, B %v, C %v", state.Undone("A"), state.Undone("B"), state.Undone("C"))
	}
}
