//go:build unix

package e2e

import (
	"slices"
	"strings"
	"testing"

	"cabecao-node/internal/testbed"
)

// newWorld begins a story, which runs beside the others.
func newWorld(t *testing.T, options ...testbed.Options) *testbed.World {
	t.Helper()
	t.Parallel()
	return testbed.New(t, options...)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %#v, want %#v", what, got, want)
	}
}

func mentions(t *testing.T, text string, words ...string) {
	t.Helper()
	if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(text, word) }); i >= 0 {
		t.Fatalf("%q is not in:\n%s", words[i], text)
	}
}
