//go:build linux

package bench

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"cabecao-node/internal/testbed"
)

// catchUp times a paused node from `resume` until it is on the other's commit, against `git pull` from the
// other's folder. The remote is out of reach, so everything comes from the peer.
func catchUp(b *testing.B, change func(laptop *testbed.Machine, round int)) {
	w, laptop, desktop := pair(b, testbed.Options{Notes: 10_000})
	plain := w.Machine("plain")
	w.Network(true, false)
	var node, git samples
	for round := range max(*rounds/5, 1) + 1 {
		desktop.Person("pause").OK()
		laptop.Locked(func() { change(laptop, round) })
		laptop.Person("sync").OK()
		head := laptop.Head()
		rest(laptop, desktop)
		node.time(func() {
			desktop.Person("resume").OK()
			await(b, desktop, ".git/refs/heads/"+testbed.Branch, head+"\n")
		})
		rest(laptop, desktop)
		git.time(func() { plain.Git("pull", "-q", "--ff-only", laptop.Root, testbed.Branch) })
	}
	report(b, map[string]float64{"node-ms": node.median(), "node/git": node.median() / git.median()})
}

// BenchmarkCatchUp is 1,000 operations, each on another note.
func BenchmarkCatchUp(b *testing.B) {
	catchUp(b, func(laptop *testbed.Machine, round int) {
		bury(laptop, 1000, func(n int) (string, string) {
			name, text := testbed.Seeded(10 * n)
			return name, testbed.WithLine(text, 5, fmt.Sprint("Volta ", round))
		})
	})
}

// noise is bytes that do not compress.
func noise(size, seed int) string {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(seed)}).Read(data)
	return string(data)
}

// BenchmarkAttachment is one file of 40 MB that does not compress.
func BenchmarkAttachment(b *testing.B) {
	catchUp(b, func(laptop *testbed.Machine, round int) {
		name := fmt.Sprintf("raw/scan-%d.pdf", round)
		laptop.Save(name, "%PDF-1.7\n"+noise(40_000_000, round))
		commit(laptop, operation(laptop, "ingest: "+name), name)
	})
}
