//go:build unix

package e2e

import (
	"path/filepath"
	"testing"
)

func TestTypingIsSentBeforeAStop(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w, "--edit-quiet", "1h", "--push-every", "1h")
	for _, text := range []string{"Últimas palavras.", "Mesmo as últimas."} {
		laptop.Save(note, text)
		laptop.Stop()
		equal(t, "the note on the remote", w.Remote.Git("show", w.Remote.Head()+":"+note), text)
		laptop.Start("--edit-quiet", "1h", "--push-every", "1h")
	}
}

func TestAStopDoesNotWaitForEverForThePush(t *testing.T) {
	w := newWorld(t)
	laptop := solo(w, neverQuiet...)
	w.Settle()
	// The hook lasts as long as the test's folder.
	w.WriteScript(filepath.Join(w.Remote.Root, "hooks", "pre-receive"), `while [ -e "$0" ]; do sleep 1; done`)
	laptop.Save(note, wrong)
	laptop.Stop()
	equal(t, "what is uncommitted", laptop.Dirty(), "")
}
