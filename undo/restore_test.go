package undo

import (
	"testing"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/oplog"
)

func TestEveryIdThatHistoryPrintsIsAPoint(t *testing.T) {
	b := onePage(t)
	const session = "3f0c1c52-6f0e-4c0b-9d55-0a4c1f6d2e11"
	op, edit := b.write(page, lines(at{1: "a"})), b.edit(map[string]string{page: lines(at{1: "b"})})
	b.commit(oplog.Message{Changes: []string{"add: x"}, Session: session}, map[string]string{"x.md": "x"})
	for given, want := range map[string]*oplog.Commit{string(op.Op): op, string(edit.Op): edit, op.Hash.Short(): op, session: edit} {
		if point, err := b.Point(given, nil); err != nil || point.Commit != want.Hash {
			t.Errorf("%s gives %v, %v", given, point, err)
		}
	}
	if _, err := b.Point("nowhere", nil); !refusal.Is(err, refusal.NotFound) {
		t.Error(err)
	}
}

func TestARestoreToATimeCanBeUndone(t *testing.T) {
	b := onePage(t)
	morning := b.write(page, lines(at{1: "Morning."})).Committer.When
	other := b.fork()
	other.write(page, lines(at{1: "Morning.", 5: "Noon."}))
	b.edit(map[string]string{"wiki/Typed.md": "Typed.\n"})
	b.take(other)
	point, err := b.PointAt(morning.Add(time.Millisecond))
	restore := b.do(b.Restore(point), err)
	b.has(map[string]string{page: lines(at{1: "Morning."}), "wiki/Typed.md": ""})
	b.undo(restore)
	b.has(map[string]string{page: lines(at{1: "Morning.", 5: "Noon."}), "wiki/Typed.md": "Typed.\n"})
	if _, err := b.PointAt(morning.Add(-time.Hour)); !refusal.Is(err, refusal.NotFound) {
		t.Error(err)
	}
}

func TestATimeHasWhatEveryMachineHadMadeByThen(t *testing.T) {
	b := onePage(t)
	other := b.fork()
	b.write(page, lines(at{1: "Ours."}))
	moment := other.write(page, lines(at{5: "Theirs."})).Committer.When
	b.write(page, lines(at{1: "Ours.", 9: "Too late."}))
	b.take(other)
	point, err := b.PointAt(moment)
	restore := b.do(b.Restore(point), err)
	b.hasPage(at{1: "Ours.", 5: "Theirs."})
	b.undo(restore)
	b.hasPage(at{1: "Ours.", 5: "Theirs.", 9: "Too late."})
}

func TestOneNoteIsRestored(t *testing.T) {
	for name, c := range map[string]struct {
		since map[string]string
		path  string
	}{
		"changed":                         {map[string]string{page: "Wrecked.\n"}, page},
		"deleted":                         {map[string]string{page: ""}, page},
		"moved to a folder with a filter": {map[string]string{page: "", "private/Page.md": lines(at{1: "Good.", 2: "Bad."})}, "private/Page.md"},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBrain(t, "private/", map[string]string{page: lines(nil)})
			good := b.write(page, lines(at{1: "Good."}))
			b.edit(c.since)
			b.write("wiki/Other.md", "Other.\n")
			restore := b.do(b.RestoreNote(Point{Commit: good.Hash}, c.path))
			b.has(map[string]string{c.path: lines(at{1: "Good."}), "wiki/Other.md": "Other.\n"})
			b.undo(restore)
			b.has(c.since)
		})
	}
}
