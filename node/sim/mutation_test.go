package sim

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutate = flag.Bool("mutate", false, "build the code with one fault at a time, and see each caught")

func TestALostSaveIsCaught(t *testing.T) {
	for seed := range uint64(500) {
		s := invent(seed, false)
		if s.skipSaveCheck = true; s.faults && s.clashes {
			if _, failure := s.run(nil); failure != nil && failure.promise == "nothing is lost" {
				return
			}
		}
	}
	t.Error("no run noticed that saves were written over")
}

func TestMutationsAreCaught(t *testing.T) {
	if !*mutate {
		t.Skip("compiles the engine once for each fault; give -mutate")
	}
	type edit struct{ file, from, to string }
	for _, c := range []struct {
		name, test, promise string
		edits               []edit
	}{
		{"a twin over its undo is listed as standing", "Stories", "lists agree",
			[]edit{{"oplog/reconcile/corrections.go", "!readAsUndone[commit.Op]", "false"}}},
		{"any redo beats an undo", "MergeSeeds", "an undo stays undone",
			[]edit{{"oplog/standing.go", "return s.saw(redo.Op, undo.Op)", "return true"}}},
		{"an undone write is replayed", "MergeSeeds", "files agree with the list",
			[]edit{{"oplog/replay/replay.go", "made.Tree, !p.undone(first)", "made.Tree, true"}}},
		{"what an undo displaces gets no copy", "MergeSeeds", "files agree with the list",
			[]edit{{"oplog/replay/losses.go", "if !n.plainly(tree, clashed) {", "if false {"}}},
		{"the list is not corrected", "MergeSeeds", "lists agree|files agree with the list",
			[]edit{{"oplog/reconcile/corrections.go", "return slices.Sorted(maps.Keys(c.named))", "return nil"}}},
		{"a replay is not known for a twin", "SimulationSeeds", "no false alarm",
			[]edit{{"oplog/reconcile/twins.go", "if len(fresh) == 0 || base.IsZero() {", "if true {"}}},
		{"the published mark is not written", "SimulationSeeds", "marked before sent",
			[]edit{{"node/engine/outbox.go", "e.Clone.SetMark(repo.Published, o.ready)", "func(repo.Mark) error { return nil }(repo.Published)"}}},
		{"a used spare is not taken back", "SimulationSeeds", "files agree with the list",
			[]edit{{"internal/worktree/spares.go", "&& held != s.Old { //", "&& false { //"}}},
		{"commits are not scanned for secrets", "SimulationSeeds", "no secret leaves",
			[]edit{{"node/engine/outbox.go", "e.checkCommits(commits)", "e.checkCommits(nil)"}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			write := func(name, text string) string {
				file := filepath.Join(t.TempDir(), name)
				if err := os.WriteFile(file, []byte(text), 0o666); err != nil {
					t.Fatal(err)
				}
				return file
			}
			mutants := map[string]string{}
			for _, e := range c.edits {
				original, _ := filepath.Abs(filepath.Join("..", "..", e.file))
				source, err := os.ReadFile(original)
				if err != nil || strings.Count(string(source), e.from) != 1 {
					t.Fatalf("%s must hold %q once: %v", e.file, e.from, err)
				}
				mutants[original] = write("mutant.go", strings.Replace(string(source), e.from, e.to, 1))
			}
			replace, _ := json.Marshal(map[string]any{"Replace": mutants})
			overlay := write("overlay.json", string(replace))
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-run", c.test, ".", "-seeds", "2000").CombinedOutput()
			caught := regexp.MustCompile(`(-seed \d+)?: (` + c.promise + `).*`).Find(out)
			if err == nil || caught == nil {
				t.Fatalf("not caught as %q:\n%.2000s", c.promise, out)
			}
			t.Logf("caught by %s", caught)
		})
	}
}
