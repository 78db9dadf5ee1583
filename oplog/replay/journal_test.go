package replay

import (
	"strings"
	"testing"
)

// Each letter is a line.
func TestJoinJournals(t *testing.T) {
	text := func(letters string) []byte { return []byte(strings.Join(strings.Split(letters, ""), "\n") + "\n") }
	for name, c := range map[string]struct{ base, ours, theirs, want string }{
		"both add":                         {"a", "ab", "ac", "abc"},
		"a line like an earlier one":       {"ab", "aba", "abc", "abac"},
		"two like lines from one side":     {"a", "abb", "ac", "abbc"},
		"moved on one side, undone on one": {"abcd", "acdb", "acd", "acd"},
		"one of two like lines is undone":  {"abcb", "abcbd", "acb", "acbd"},
		"the same line in two places":      {"abc", "axbc", "abcx", "axbc"},
	} {
		if got := joinJournals(text(c.base), text(c.ours), text(c.theirs)); string(got) != string(text(c.want)) {
			t.Errorf("%s: got %q, want %q", name, got, text(c.want))
		}
	}
}
