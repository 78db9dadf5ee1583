package merge

import "testing"

func TestPreferTakesTheWinnerOnlyWhereTheSidesClash(t *testing.T) {
	for _, c := range []struct{ base, winner, loser, want string }{
		{"a\nb\nc\nd\ne\n", "A\nb\nc\nd\ne\n", "x\nb\nc\nd\nE\n", "A\nb\nc\nd\nE\n"},
		{"a\nb\nc\n", "b\nc\n", "a\nB\nc\n", "b\nc\n"},
		{"a\x00", "b\x00", "c\x00", "b\x00"},
	} {
		if got := string(Prefer([]byte(c.base), []byte(c.winner), []byte(c.loser))); got != c.want {
			t.Errorf("Prefer(%q, %q, %q) = %q, want %q", c.base, c.winner, c.loser, got, c.want)
		}
	}
}
