//go:build unix

package e2e

import (
	"crypto/rand"
	"fmt"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// Each pull ends after the peer's head has moved on, since the round trip is longer than the pause between writes.
func TestAnUndoArrivesFromADistantMachineThatKeepsWriting(t *testing.T) {
	for name, size := range map[string]int{"small writes": 0, "writes too big for an event": 200_000} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			laptop, desktop := w.Pair()
			op := laptop.Write(note, wrong)
			w.Converge()
			w.Network(true, false)
			for _, m := range w.Machines {
				m.ReachedOver(testbed.Line{Delay: 500 * time.Millisecond})
			}
			attach := func(size int) {
				data := make([]byte, size)
				_, _ = rand.Read(data)
				laptop.Save("raw/scan.pdf", fmt.Sprintf("%%PDF-1.7\n\x00%s%s", testbed.NewID(), data))
				laptop.Commit("scan", "raw/scan.pdf")
			}
			laptop.Locked(func() {
				attach(200_000)
				laptop.Undo(op)
			})
			w.Until("the undo arrives", func() bool {
				attach(size)
				time.Sleep(100 * time.Millisecond)
				return desktop.Read(note) != wrong
			})
		})
	}
}
