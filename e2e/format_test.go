//go:build unix

package e2e

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
)

// TestWhatVersion1StoredStillOpens starts a node on files that must never be regenerated: those of a desktop that
// had removed the laptop, was paused, and was then killed while an undo changed its files.
func TestWhatVersion1StoredStillOpens(t *testing.T) {
	t.Parallel()
	t.Run("in place", func(t *testing.T) { openVersion1(t, false) })
	t.Run("moved since", func(t *testing.T) { openVersion1(t, true) })
}

func openVersion1(t *testing.T, moved bool) {
	w := newWorld(t)
	archive, err := txtar.ParseFile("testdata/version1.txtar")
	check(t, err)
	w.Remote.GitInput(string(archive.Files[0].Data), "fast-import", "--quiet", "--force")
	w.Remote.Git("reflog", "expire", "--expire=all", "--all")
	desktop := w.Machine("desktop")
	// That version named the folder for the brain's path, and only the guard held the name.
	sum := sha256.Sum256([]byte(desktop.Root))
	folder := filepath.Join(desktop.Home, "node", fmt.Sprintf("meu-cerebro-%x", sum[:6]))
	state, err := filepath.Rel(desktop.Root, folder)
	check(t, err)
	stored := map[string]string{}
	for _, file := range archive.Files[1:] {
		stored[file.Name] = string(file.Data)
		desktop.Save(strings.Replace(file.Name, "$STATE", state, 1), string(file.Data))
	}
	check(t, os.Chmod(filepath.Join(desktop.StateDir(), "key"), 0o600))
	desktop.Git("read-tree", "HEAD")
	before := desktop.Head()
	if moved {
		w.WriteScript(desktop.Path(".git/hooks/reference-transaction"),
			"# cabecao-node guard, version 1\nstate='"+folder+"'")
		check(t, os.Rename(desktop.Root, desktop.Root+" 2"))
		desktop.Root += " 2"
	}

	desktop.Start()
	w.Until("the undo is finished", func() bool { return desktop.Head() != before })
	desktop.AwaitState("paused")
	equal(t, "the note", desktop.Read(note), right)
	machines := desktop.Agent("machines").Data().Machines
	equal(t, "the number of machines", len(machines), 1)
	mentions(t, stored["$STATE/roster.json"], machines[0].Key)
	desktop.Person("resume").OK()
	w.Settle()
	equal(t, "the commits", fmt.Sprint(len(desktop.History()), desktop.History()[1].Undone), "3 true")
	mentions(t, w.Remote.Git("grep", "-h", "", "cabecao/node-roster"), machines[0].Key, removedInVersion1)
}

const removedInVersion1 = "3m7zxw7s2iavvl27ygfhqlsxk74l457qjsnxe7ee64gl2bt7rhoq"
