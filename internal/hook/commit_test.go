//go:build unix

package hook

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"cabecao-node/internal/repo"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/internal/testbed/plain"
)

func childrensTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	expect.NoError(b, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkCommit measures what the guard adds to a commit, with the git on the PATH.
func BenchmarkCommit(b *testing.B) {
	for _, guarded := range []bool{false, true} {
		b.Run(map[bool]string{false: "plain", true: "guarded"}[guarded], func(b *testing.B) {
			c := plain.New(b)
			r, err := repo.Open(b.Context(), c.Dir, nil)
			expect.NoError(b, err)
			if program, _ := os.Executable(); guarded {
				expect.NoError(b, Install(r, Guard{Program: program, State: filepath.Join(c.Dir, "state"), Branch: "main"}))
			}
			before := childrensTime(b)
			for b.Loop() {
				c.Run("commit", "-q", "--allow-empty", "-m", "next")
			}
			b.ReportMetric(1000*(childrensTime(b)-before).Seconds()/float64(b.N), "cpu-ms/op")
		})
	}
}
