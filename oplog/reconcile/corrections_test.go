package reconcile

import (
	"slices"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/object"
	"cabecao-node/oplog"
)

// drawn makes a history from lines of "NAME PARENT… -NAMED…". A name is also the id, but for a ' that marks a
// replay. W… are writes, M… merges, Z… restores, and the others undos.
func drawn(lines string) (*oplog.Graph, object.Hash) {
	store, hashes, tip := object.Memory{}, map[string]object.Hash{}, object.Hash{}
	tree, _ := object.Edit(store, object.Hash{}, nil)
	for i, line := range strings.Split("root; "+lines, "; ") {
		fields := strings.Fields(line)
		m := oplog.Message{Subject: "s", Op: oplog.ID(strings.TrimRight(fields[0], "'")), Client: oplog.ClientCLI, Changes: []string{"revert: x"}}
		who := object.Signature{Name: "n", Email: "e", When: time.Unix(1e9+int64(i), 0).UTC()}
		commit := object.Commit{Tree: tree, Author: who, Committer: who}
		for _, field := range fields[1:] {
			if id, named := strings.CutPrefix(field, "-"); named {
				m.Reverts = append(m.Reverts, oplog.ID(id))
			} else {
				commit.Parents = append(commit.Parents, hashes[field])
			}
		}
		switch line[0] {
		case 'W':
			m.Changes = []string{"add: x"}
		case 'M':
			m.Changes = []string{"sync: x"}
		case 'Z':
			m.Restores = "a point that is gone"
		}
		if strings.HasSuffix(fields[0], "'") {
			commit.Committer.When = who.When.Add(time.Hour)
		}
		commit.Message = m.String()
		tip, _ = object.WriteCommit(store, commit)
		hashes[fields[0]] = tip
	}
	return oplog.NewGraph(store), tip
}

func TestWhatStands(t *testing.T) {
	const twice = "W root; U1 W -W; U2 W -W; "
	for _, c := range []struct {
		name, history string
		undone        bool
		corrections   []oplog.ID
	}{
		{"an undo", "W root; U W -W", true, nil},
		{"a redo", "W root; U W -W; R U -U", false, nil},
		{"the undo of a redo", "W root; U W -W; R U -U; V R -R", true, nil},
		{"the same undo twice counts as one", twice + "M U1 U2", true, []oplog.ID{"U1"}},
		{"one redo of it is enough", twice + "M U1 U2 -U1; R M -U2", false, nil},
		{"even a redo of the one that was cancelled", twice + "M U1 U2 -U1; R M -U1", false, []oplog.ID{"U2"}},
		{"an undo beats a redo that did not see it", twice + "R U1 -U1; M R U2", true, nil},
		{"also if the redo is replayed on it", "W root; U2 W -W; U1' U2 -W; R' U1' -U1", true, nil},
		{"a replayed redo saw what a merge had cancelled", twice + "M U1 U2 -U1; R' M -U2", false, nil},
		{"the undo of a redo beats that redo's double", "W root; U W -W; R1 U -U; V R1 -R1; R2 U -U; M V R2", true, []oplog.ID{"R2"}},
		{"merges that cancelled each other's undo", twice + "M1 U1 U2 -U1; M2 U2 U1 -U2; M M1 M2", true, []oplog.ID{"M1"}},
		{"a twin on top of its undo", "W root; U W -W; W' U", true, []oplog.ID{"W"}},
		{"a redo of a wider undo", "W root; W2 W; U1 W2 -W; U2' U1 -W2 -W; R U2' -U2", false, []oplog.ID{"U1"}},
		{"a restore beats a redo that did not see it", "W root; U W -W; Z U -U -W; R U -U; M Z R", true, nil},
		{"until it is undone", "W root; U W -W; Z U -U -W; R U -U; M Z R; X M -Z", false, nil},
		{"a restore to before an undo", "W root; U W -W; Z U -U", false, nil},
	} {
		t.Run(c.name, func(t *testing.T) {
			g, tip := drawn(c.history)
			span := g.Span(g.Range(tip), tip)
			if undone := span.Undone("W"); undone != c.undone {
				t.Errorf("undone is %v", undone)
			}
			if got := corrections(g, span, []oplog.ID{"W"}); !slices.Equal(got, c.corrections) {
				t.Errorf("the list needs %v, want %v", got, c.corrections)
			}
		})
	}
}

func TestASpanEndsUnderWhatItsCommitsName(t *testing.T) {
	g, tip := drawn("W1 root; W2 W1; W3 W2; U2 W3 -W2; U3 U2 -W3")
	span := g.Span([]*oplog.Commit{g.Get(tip)}, tip)
	if floor := g.Get(span.Floor).Op; floor != "W1" || len(span.Commits) != 4 {
		t.Errorf("the floor is %s, under %d commits", floor, len(span.Commits))
	}
}
