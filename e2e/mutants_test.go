//go:build unix

package e2e

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"cabecao-node/internal/testbed"
)

var mutants = flag.Bool("mutants", false, "run TestTheTortureCatchesMutants, which builds the program once for each")

// TestTheTortureCatchesMutants breaks one safeguard at a time, and wants the torture to fail for that reason.
func TestTheTortureCatchesMutants(t *testing.T) {
	if !*mutants {
		t.Skip("give -mutants")
	}
	for _, mutant := range []struct{ name, file, find, replace, caught string }{
		{"the check before a file is replaced", "internal/worktree/inspect.go",
			`err != nil \|\| !isOld && !isNew`, "err != nil", "typed lines are lost"},
		{"the look at a replaced file", "internal/worktree/sweep.go",
			`bytes != s.Old && bytes != s.New`, "bytes.IsZero()", "typed lines are lost"},
		{"the published mark", "node/engine/outbox.go",
			`e.Clone.SetMark\(repo.Published, o.ready\)`, "func(repo.Mark) error { return nil }(repo.Published)", "before they were marked"},
		{"twins", "oplog/reconcile/twins.go",
			`func \(r \*Reconciler\) Replaces\(.*\) bool {`, "$0\nif true {\nreturn false\n}", "for a rewind|\"rewound\""},
	} {
		t.Run(mutant.name, func(t *testing.T) {
			file, err := filepath.Abs(filepath.Join("..", mutant.file))
			check(t, err)
			source, err := os.ReadFile(file)
			check(t, err)
			find := regexp.MustCompile(mutant.find)
			equal(t, "the number of places to break", len(find.FindAll(source, -1)), 1)
			dir := t.TempDir()
			overlay, err := json.Marshal(map[string]any{"Replace": map[string]string{file: filepath.Join(dir, "mutant.go")}})
			check(t, err)
			check(t, os.WriteFile(filepath.Join(dir, "mutant.go"), find.ReplaceAll(source, []byte(mutant.replace)), 0o644))
			check(t, os.WriteFile(filepath.Join(dir, "overlay.json"), overlay, 0o644))
			program, err := testbed.Build(dir, "-overlay", filepath.Join(dir, "overlay.json"))
			check(t, err)

			for _, seed := range []string{"1", "2", "3", "4", "5"} {
				torture := exec.Command(os.Args[0], "-test.run=^TestTorture$", "-kills=50", "-seed="+seed)
				torture.Env = append(os.Environ(), testbed.BinaryVariable+"="+program, "TESTBED_KEEP=")
				if out, err := torture.CombinedOutput(); err != nil {
					caught := regexp.MustCompile(`.*(` + mutant.caught + `).*`).Find(out)
					if caught == nil {
						t.Fatalf("the torture failed for another reason:\n%s", out)
					}
					t.Logf("caught with seed %s: %.300s", seed, caught)
					return
				}
			}
			t.Fatal("the mutant survived")
		})
	}
}
