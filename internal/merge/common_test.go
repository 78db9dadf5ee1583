package merge

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestCommonEndsAreTheSharedWholeLines(t *testing.T) {
	pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "\n", strings.Repeat("long\n", block/2)}), 0, 5)
	rapid.Check(t, func(t *rapid.T) {
		draw := func() string { return strings.Join(pieces.Draw(t, "pieces"), "") }
		start, end := draw(), draw()
		a, b := start+draw()+end, start+draw()+end
		x, y := slices.Collect(strings.Lines(a)), slices.Collect(strings.Lines(b))
		prefix, suffix := 0, 0
		for i := 0; i < min(len(x), len(y)) && x[i] == y[i] && strings.HasSuffix(x[i], "\n"); i++ {
			prefix += len(x[i])
		}
		for i := 1; i <= min(len(x), len(y)) && x[len(x)-i] == y[len(y)-i]; i++ {
			suffix += len(x[len(x)-i])
		}
		if p, s := CommonPrefix([]byte(a), []byte(b)), CommonSuffix([]byte(a), []byte(b)); p != prefix || s != suffix {
			t.Fatalf("got %d and %d, want %d and %d", p, s, prefix, suffix)
		}
	})
}
