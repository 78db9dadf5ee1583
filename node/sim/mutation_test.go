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

// The clone here stands in for the real work tree, so its save check is the one to break.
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
	for _, c := range []struct{ name, file, from, to, test, promise string }{
		{"a twin is not undone again", "oplog/agreement.go", "slices.Concat(undos, twins[write])", "undos", "MergeSeeds", "files agree with the list"},
		{"a twin is not undone again by the running node", "oplog/agreement.go", "slices.Concat(undos, twins[write])", "undos", "Stories/twin_over", "files agree with the list"},
		{"a replay is not known for a twin", "oplog/reconcile/twins.go", "if len(fresh) == 0 || len(bases) == 0 {", "if true {", "SimulationSeeds", "no false alarm"},
		{"the published mark is not written", "node/engine/send.go", "e.Clone.SetMark(repo.Published, e.outgoing.clear)", "e.Clone.SetMark(repo.Published, e.published)", "SimulationSeeds", "marked before sent"},
		{"commits are not scanned for secrets", "node/engine/send.go", "e.scanCommits(commits)", "e.scanCommits(nil)", "SimulationSeeds", "no secret leaves"},
	} {
		t.Run(c.name, func(t *testing.T) {
			original, _ := filepath.Abs(filepath.Join("..", "..", c.file))
			source, err := os.ReadFile(original)
			if err != nil || strings.Count(string(source), c.from) != 1 {
				t.Fatalf("%s must hold %q once: %v", c.file, c.from, err)
			}
			mutant, overlay := filepath.Join(t.TempDir(), "mutant.go"), filepath.Join(t.TempDir(), "overlay.json")
			replace, _ := json.Marshal(map[string]any{"Replace": map[string]string{original: mutant}})
			for file, data := range map[string][]byte{mutant: []byte(strings.Replace(string(source), c.from, c.to, 1)), overlay: replace} {
				if err := os.WriteFile(file, data, 0o666); err != nil {
					t.Fatal(err)
				}
			}
			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-failfast", "-run", c.test, ".", "-seeds", "2000").CombinedOutput()
			caught := regexp.MustCompile(`(-seed \d+)?: (` + c.promise + `).*`).Find(out)
			if err == nil || caught == nil {
				t.Fatalf("not caught as %q:\n%.2000s", c.promise, out)
			}
			t.Logf("caught by %s", caught)
		})
	}
}
