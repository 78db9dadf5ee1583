package repo

import (
	"slices"
	"testing"

	"cabecao-node/internal/object"
	"cabecao-node/internal/testbed/plain"
)

func TestTouchingFindsAWriteThatAMergeHides(t *testing.T) {
	clone, made := plain.New(t), map[string]object.Hash{}
	commit := func(label, name, text string) {
		clone.Save(name, text)
		clone.Run("add", "-A")
		clone.Run("commit", "-q", "-m", label)
		made[label], _ = object.ParseHash(clone.Run("rev-parse", "HEAD"))
	}
	commit("first", "[a].md", "one\n")
	commit("ours", "[a].md", "the same\n")
	clone.Run("checkout", "-q", "--detach", made["first"].String())
	commit("theirs", "[a].md", "the same\n")
	clone.Run("merge", "-q", "--no-edit", made["ours"].String())
	commit("other", "a.md", "other\n")
	r, err := Open(t.Context(), clone.Dir, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	for not, want := range map[string][]string{"": {"first", "ours", "theirs"}, "ours": {"theirs"}, "other": nil} {
		found, err := r.Touching([]object.Hash{made["other"]}, made[not], []string{"[a].md"})
		missing := slices.ContainsFunc(want, func(label string) bool { return !slices.Contains(found, made[label]) })
		if err != nil || len(found) != len(want) || missing {
			t.Errorf("without %q: %v, %v; want %v", not, found, err, want)
		}
	}
}
