package watch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"cabecao-node/internal/testbed/expect"
)

// notes is a folder to change.
type notes string

func (n notes) at(name string) string { return filepath.Join(string(n), name) }

func (n notes) save(name, text string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(n.at(name)), 0o777), os.WriteFile(n.at(name), []byte(text), 0o666))
}

func (n notes) move(from, to string) error { return os.Rename(n.at(from), n.at(to)) }

func newNotes(t testing.TB, names ...string) notes {
	n := notes(t.TempDir())
	for _, name := range names {
		expect.NoError(t, n.save(name, "text"))
	}
	return n
}

var (
	before = []string{"top.md", "wiki/a.md", "wiki/deep/ação.md", ".git/HEAD"}
	// changes are made one after the other.
	changes = []struct {
		name string
		make func(notes) error
		want []string
	}{
		{"a save in place", func(n notes) error { return n.save("wiki/deep/ação.md", "longer") }, []string{"wiki/deep/ação.md"}},
		{"a new note", func(n notes) error { return n.save("wiki/b.md", "") }, []string{"wiki/b.md"}},
		{"a rename", func(n notes) error { return n.move("top.md", "wiki/c.md") }, []string{"top.md", "wiki/c.md"}},
		{"a removal", func(n notes) error { return os.Remove(n.at("wiki/a.md")) }, []string{"wiki/a.md"}},
		{"a new folder", func(n notes) error { return n.save("new/er/d.md", "") }, []string{"new/er/d.md"}},
		{"a folder's rename", func(n notes) error { return n.move("new", "old") }, []string{"new", "new/er", "new/er/d.md", "old/er/d.md"}},
		{"a save after that", func(n notes) error { return n.save("old/er/d.md", "text") }, []string{"old/er/d.md"}},
	}
)

func TestAPollReportsExactlyWhatChanged(t *testing.T) {
	n, reported := newNotes(t, before...), map[string]bool{}
	p := newPoller(string(n), func(path string) { reported[path] = true })
	for _, change := range changes {
		expect.NoError(t, errors.Join(change.make(n), n.save(".git/HEAD", change.name), n.save(".cabecao/db", change.name)))
		p.poll(100)
		if got := slices.Sorted(maps.Keys(reported)); !slices.Equal(got, change.want) {
			t.Errorf("%s: got %q, want %q", change.name, got, change.want)
		}
		clear(reported)
	}
}

func TestPollsShareTheFoldersOfABigBrainAndMissNone(t *testing.T) {
	var names []string
	for i := range 40 {
		names = append(names, fmt.Sprintf("%d/%d.md", i%8, i))
	}
	n, reported := newNotes(t, names...), 0
	p := newPoller(string(n), func(string) { reported++ })
	for _, name := range names {
		expect.NoError(t, n.save(name, "longer"))
	}
	for range 5 {
		earlier := reported
		p.poll(10)
		if reported-earlier > 15 {
			t.Errorf("a poll of 10 files looked at %d", reported-earlier)
		}
	}
	if reported != len(names) {
		t.Errorf("%d of %d saves were found", reported, len(names))
	}
}

func TestEveryChangeIsReported(t *testing.T) {
	n := newNotes(t, before...)
	var reported sync.Map
	var watching sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer watching.Wait()
	defer stop()
	watching.Go(func() {
		Files(ctx, string(n), 50*time.Millisecond, func(paths []string) {
			if len(paths) == 0 {
				reported.Store(anything, true)
			}
			for _, path := range paths {
				reported.Store(path, true)
			}
		}, func(error) {})
	})
	has := func(path string) bool {
		_, ok := reported.Load(path)
		return ok
	}
	expect.Until(t, "it has started", func() bool { return has(anything) })
	for _, change := range changes {
		newPoller(string(n), nil) // lists all folders, as the node does; Wine watches only those that were opened
		reported.Clear()
		expect.NoError(t, change.make(n))
		expect.Until(t, change.name, func() bool { return has(anything) || has(change.want[len(change.want)-1]) })
	}
}

// BenchmarkPoll gives the share of a core that polling 10,000 notes takes, at the default interval of 10 s.
func BenchmarkPoll(b *testing.B) {
	var names []string
	for i := range 10_000 {
		names = append(names, fmt.Sprintf("wiki/topic %d/A note about something %d.md", i%100, i))
	}
	p := newPoller(string(newNotes(b, names...)), func(string) {})
	for b.Loop() {
		p.poll(10 * filesPerSecond)
	}
	b.ReportMetric(100*b.Elapsed().Seconds()/float64(b.N)/10, "%core")
}
