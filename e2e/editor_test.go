//go:build unix

package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"time"

	"cabecao-node/internal/testbed"
)

// typing is a person on each machine who keeps adding lines, each unique, to the same notes.
type typing struct {
	world   *testbed.World
	stop    context.CancelFunc
	editors sync.WaitGroup

	mu    sync.Mutex
	lines []string
}

func startTyping(w *testbed.World, seed uint64, pause func() time.Duration, notes ...string) *typing {
	ctx, stop := context.WithCancel(w.T.Context())
	t := &typing{world: w, stop: stop}
	w.T.Cleanup(t.editors.Wait)
	for i, m := range w.Machines {
		random := rand.New(rand.NewPCG(seed, uint64(i)))
		t.editors.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				line := fmt.Sprintf("typed on %s, line %d.", m.Name, n)
				if err := addLine(m.Path(notes[random.IntN(len(notes))]), line, random.IntN(3), time.Duration(random.Int64N(int64(2*pause())))); err != nil {
					w.T.Errorf("the editor on %s: %v", m.Name, err)
					return
				}
				t.mu.Lock()
				t.lines = append(t.lines, line)
				t.mu.Unlock()
			}
		})
	}
	return t
}

// addLine saves in one of the ways that editors do, and takes that long over it.
func addLine(file, line string, way int, long time.Duration) error {
	if way == 0 { // a new file, renamed over the old one
		time.Sleep(long)
		text, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		return errors.Join(os.WriteFile(file+".tmp", append(text, line+"\n"...), 0o644), os.Rename(file+".tmp", file))
	}
	open, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if way == 1 { // the file may be replaced between the opening and the write
		time.Sleep(long)
	} else {
		defer time.Sleep(long)
	}
	_, err = open.WriteString(line + "\n")
	return errors.Join(err, open.Close())
}

func (t *typing) end() {
	t.stop()
	t.editors.Wait()
}

// lost lists the typed lines that no version of any file on the remote's branch has.
func (t *typing) lost() (lost []string) {
	remote := t.world.Remote
	blobs := remote.Git("rev-list", "--objects", "--no-object-names", "--filter=object:type=blob", "HEAD")
	kept := map[string]bool{}
	for line := range strings.SplitSeq(remote.GitInput(blobs+"\n", "cat-file", "--batch"), "\n") {
		kept[line] = true
	}
	for _, line := range t.lines {
		if !kept[line] {
			lost = append(lost, line)
		}
	}
	return lost
}

// awaitKept waits until every typed line is on the remote. A late save takes a moment to become a conflict copy.
func (t *typing) awaitKept() {
	t.world.T.Helper()
	var lost []string
	defer func() {
		if len(lost) > 0 {
			t.world.T.Errorf("%d of %d typed lines are lost, such as %q", len(lost), len(t.lines), lost[0])
		}
	}()
	t.world.Until("every typed line is in the history", func() bool { lost = t.lost(); return len(lost) == 0 })
}
