package undo

import (
	"strings"
	"testing"

	"cabecao-node/internal/refusal"
)

// clashing makes a clash in the page, in a note with a filter that its copy's name does not get, and in more files.
func clashing(t *testing.T, more ...string) *brain {
	b := newBrain(t, "wiki/Secret.md", map[string]string{page: lines(nil), "wiki/Secret.md": lines(nil)})
	other := b.fork()
	for side, text := range map[*brain]string{b: "On Monday.", other: "On Friday."} {
		files := map[string]string{page: lines(at{2: text}), "wiki/Secret.md": lines(at{2: text})}
		for _, name := range more {
			files[name] = "\x00" + text
		}
		side.edit(files)
	}
	b.take(other)
	return b
}

func TestAllConflictsAreResolvedByOneOperation(t *testing.T) {
	for keep, line := range map[Keep]string{KeepNote: "On Friday.", KeepCopy: "On Monday.", KeepBoth: "On Friday.\nOn Monday."} {
		t.Run(string(keep), func(t *testing.T) {
			b := clashing(t)
			before := b.tree()
			for _, c := range b.conflicts() {
				if base, _, other := b.Sides(c.Path, c.Copy); string(base) != lines(nil) || !strings.Contains(string(other), "Monday") {
					t.Errorf("%s grew from %q, and its copy is %q", c.Path, base, other)
				}
			}
			resolved := b.do(b.ResolveAll(b.conflicts(), keep))
			b.has(map[string]string{page: lines(at{2: line}), "wiki/Secret.md": lines(at{2: line})})
			if b.undo(resolved); len(b.Reconciler.NoteDiff(before, b.tree())) > 0 {
				t.Errorf("the undo leaves %v", b.Reconciler.NoteDiff(before, b.tree()))
			}
		})
	}
}

func TestABinaryCannotHoldBoth(t *testing.T) {
	b := clashing(t, "raw/photo.png")
	if _, err := b.ResolveAll(b.conflicts(), KeepBoth); !refusal.Is(err, refusal.Conflict) {
		t.Error(err)
	}
}
