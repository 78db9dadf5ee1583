//go:build linux

package bench

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"cabecao-node/internal/testbed"
)

// BenchmarkScale times each command on two running machines, and what ten times the notes or ten times the
// commits does to that time.
func BenchmarkScale(b *testing.B) {
	base := steps(b, testbed.Options{Notes: 10_000, Operations: 5_000})
	notes := steps(b, testbed.Options{Notes: 100_000, Operations: 5_000})
	commits := steps(b, testbed.Options{Notes: 10_000, Operations: 50_000})
	for _, name := range slices.Sorted(maps.Keys(base)) {
		ms := base[name].median()
		b.Run(name, func(b *testing.B) {
			report(b, map[string]float64{"ms": ms, "notes×10": notes[name].median() / ms, "commits×10": commits[name].median() / ms})
		})
	}
}

func steps(b *testing.B, o testbed.Options) map[string]samples {
	w, laptop, desktop := pair(b, o)
	all := map[string]samples{}
	step := func(name string, do func()) {
		rest(laptop, desktop)
		times := all[name]
		times.time(do)
		all[name] = times
	}
	command := func(name string, args ...string) (data testbed.Data) {
		step(name, func() { data = laptop.Person(args...).Data() })
		return data
	}
	for round := range max(*rounds/2, 1) + 1 {
		name, text := testbed.Seeded(round)
		command("status", "status")
		command("list", "undo", "--list")
		laptop.Save(name, testbed.WithLine(text, 3, "Typed."))
		command("sync-an-edit", "sync")
		laptop.Save(name, testbed.WithLine(text, 3, "Recorded."))
		command("record", "record", name)
		command("history", "history", name)
		command("preview", "undo", "--dry-run")
		command("undo", "undo")
		command("forget", "forget", name, "--yes")
		started := command("consolidate-start", "consolidate", "start")
		added := fmt.Sprintf("wiki/Nova %d.md", round)
		laptop.Save(added, testbed.Note(added))
		laptop.Person("record", added, "--session", started.ID).OK()
		step("consolidate-finish", func() { laptop.Person("consolidate", "finish", started.ID).OK() })
		command("guard-check", "guard", "check", started.Tag)
		step("refused-reset", func() {
			if laptop.TryGit("reset", "-q", "--hard", started.Tag).Code == 0 {
				b.Fatal("the reset was not refused")
			}
		})
		command("restore-list", "restore", "--list")
		command("restore", "restore", started.Tag, "--yes")
		command("conflicts", "conflicts")
		command("machines", "machines")
		step("doctor", func() { laptop.Person("doctor") })
		step("restart", func() { laptop.Stop(); start(w, laptop); laptop.AwaitState("synced") })
	}
	laptop.Stop()
	desktop.Stop()
	return all
}
