// Package sim holds only tests: the real engine, history and merge code on two to five machines, under a
// seeded clock, network and disk, with people who write, undo, restore, consolidate, type and run
// `cabecao sync`. After each run the design's promises are checked. A failure is shrunk to a short story
// and printed with the seed that replays it.
//
//	go test ./node/sim                                  the quick fixed set
//	go test ./node/sim -run Seeds -seeds 10000          a long run; -first N starts elsewhere
//	go test ./node/sim -run SimulationSeeds -seed 42 -v one seed, with its trace
//	go test ./node/sim -run Mutations -mutate           shows that broken code is caught
package sim
