//go:build unix

package history

import (
	"reflect"
	"testing"

	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
	"cabecao-node/internal/testbed"
	"cabecao-node/oplog"
	"cabecao-node/oplog/history"
)

// readers gives a reader that walks, and one that is indexed.
func readers(t *testing.T, m *testbed.Machine) (walking, indexed *history.Reader) {
	t.Helper()
	r, err := repo.Open(t.Context(), m.Root, nil)
	if err != nil {
		t.Fatal(err)
	}
	head, err := object.ParseHash(m.Head())
	if err != nil {
		t.Fatal(err)
	}
	contents := func(s object.Store) object.Contents { return object.Unfiltered{Store: s} }
	walking = history.Open(t.Context(), r, contents, head)
	indexed = history.OpenIndexed(t.Context(), r, contents, head, t.TempDir())
	t.Cleanup(walking.Close)
	t.Cleanup(indexed.Close)
	return walking, indexed
}

func TestARunOfTypingIsOneRowWithOrWithoutTheIndex(t *testing.T) {
	t.Parallel()
	m := testbed.New(t).Machine("laptop")
	name, text := testbed.Seeded(1)
	for line := 1; line <= 3; line++ {
		text = testbed.WithLine(text, line, "Typed.")
		m.Save(name, text)
		m.Person("sync").OK()
	}
	op := m.Write(name, testbed.WithLine(text, 9, "Written."))
	m.Person("undo", op).OK()
	m.Person("redo").OK()

	walking, indexed := readers(t, m)
	query := history.Query{Limit: 10, Runs: true, Diffs: true}
	walked, _ := walking.Entries(query, nil)
	var kinds []history.Kind
	for _, entry := range walked {
		kinds = append(kinds, entry.Kind)
	}
	if !reflect.DeepEqual(kinds, []history.Kind{history.Redo, history.Undo, history.Op, history.Edit}) {
		t.Fatalf("the rows are %v", kinds)
	}
	if run := walked[3]; len(run.Run.Ops) != 3 || !walked[1].Undone || walked[2].Undone {
		t.Errorf("the rows are %+v", walked)
	}
	wantIn(t, walked[3].Files[0].Diff, "+1. Typed.\n+2. Typed.\n+3. Typed.\n")

	for i, after := range []oplog.ID{"", walked[0].Op, walked[1].Op, walked[2].Op} {
		query.Limit, query.After = 1, after
		page, more := indexed.Entries(query, indexed.Select(indexed.Versions(name)))
		if page[0].Paths = nil; !reflect.DeepEqual(page[0], walked[i]) || more != (i < 3) {
			t.Errorf("row %d from the index is\n%+v, and from the walk\n%+v", i, page[0], walked[i])
		}
	}
}
