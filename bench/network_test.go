//go:build linux

package bench

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"cabecao-node/internal/testbed"
)

// distant runs nodes, with default timers, that reach each other only through the test's relays.
func distant(b *testing.B, machines int) *testbed.World {
	w := world(b, testbed.Options{Notes: 1_000})
	for n := range machines {
		w.Machine(fmt.Sprint("machine", n)).Start("--remote-poll", "30s", "--edit-quiet", "10s")
	}
	w.AwaitConnected()
	return w
}

// BenchmarkBusyAgents times an undo to all other machines, 100 ms away each way, while an agent on every
// machine writes five times a second.
func BenchmarkBusyAgents(b *testing.B) {
	const delay, pause = 100 * time.Millisecond, 180 * time.Millisecond // a write takes the other 20
	for _, machines := range []int{3, 5} {
		b.Run(fmt.Sprint(machines, "machines"), func(b *testing.B) {
			w := distant(b, machines)
			var spoiled []string
			for n := range *rounds + 1 {
				m := w.Machines[n%machines]
				name, text := testbed.Seeded(machines + n)
				op := operation(m, "update concept: Nota")
				m.Locked(func() {
					m.Save(name, testbed.WithLine(text, 7, "Errado."))
					commit(m, op, name)
				})
				spoiled = append(spoiled, op.Op)
			}
			w.Converge()
			base := w.Machines[0].Head()

			writing, stop := context.WithCancel(b.Context())
			var agents sync.WaitGroup
			defer agents.Wait()
			defer stop()
			turns := make([]sync.Mutex, machines) // a Machine is for one goroutine at a time
			write := func(i int, message testbed.Message, name, text string) {
				turns[i].Lock()
				defer turns[i].Unlock()
				w.Machines[i].Locked(func() {
					w.Machines[i].Save(name, text)
					commit(w.Machines[i], message, name)
				})
			}
			for i, m := range w.Machines {
				m.ReachedOver(testbed.Line{Delay: delay})
				name, text := testbed.Seeded(i)
				agents.Go(func() {
					for n := 0; writing.Err() == nil; n++ {
						write(i, operation(m, "update concept: "+m.Name), name, testbed.WithLine(text, 1, fmt.Sprint("Volta ", n)))
						time.Sleep(pause)
					}
				})
			}
			var undo samples
			began := time.Now()
			for n, op := range spoiled {
				time.Sleep(time.Second + rand.N(time.Second/5))
				name, text := testbed.Seeded(machines + n)
				write(n%machines, operation(w.Machines[n%machines], "revert concept: Nota", op), name, text)
				undo.time(func() {
					for _, m := range w.Machines {
						await(b, m, name, text)
					}
				})
			}
			stop()
			seconds := time.Since(began).Seconds()
			agents.Wait()
			w.Converge()
			count := func(which string) float64 {
				n, _ := strconv.Atoi(w.Machines[0].Git("rev-list", "--count", which, base+"..HEAD"))
				return float64(n)
			}
			trip := float64(2 * delay / time.Millisecond)
			report(b, map[string]float64{"undo-ms": undo.median(), "p95/round-trip": undo.ms(0.95) / trip,
				"merges/operation": count("--merges") / count("--no-merges"), "writes/s/machine": count("--no-merges") / seconds / float64(machines)})
		})
	}
}

// BenchmarkSlowLine times a photo of 400 kB at 256 kbit/s against the line's own time, whole and with the line
// cut for a second half way. The remote is out of reach.
func BenchmarkSlowLine(b *testing.B) {
	const size, rate = 400_000, 32_000
	const alone = size * time.Second / rate
	w := distant(b, 2)
	laptop, desktop := w.Machines[0], w.Machines[1]
	w.Network(true, false)
	metrics := map[string]float64{}
	for n, name := range []string{"whole", "cut"} {
		for _, m := range w.Machines {
			m.ReachedOver(testbed.Line{Delay: 50 * time.Millisecond, Rate: rate})
		}
		photo := noise(size, n)
		laptop.Locked(func() {
			laptop.Save("raw/"+name+".jpg", photo)
			commit(laptop, operation(laptop, "ingest: "+name), "raw/"+name+".jpg")
		})
		began := time.Now()
		if name == "cut" {
			time.Sleep(alone / 2)
			w.Network(false, false)
			time.Sleep(time.Second)
			w.Network(true, false)
		}
		await(b, desktop, "raw/"+name+".jpg", photo)
		metrics[name+"/line"] = float64(time.Since(began)) / float64(alone)
		w.ConvergePeers()
	}
	report(b, metrics)
}
