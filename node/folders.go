package node

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"time"

	"cabecao-node/internal/refusal"
	"cabecao-node/internal/wait"
	"cabecao-node/node/control"
	"cabecao-node/node/engine"
)

// checkEvery is how often a running node checks that its folders are still there.
const checkEvery = 2 * time.Second

// checkFolders ends the run if the brain is moved away. If the state folder is deleted, it writes that
// again from memory and starts anew, as the same machine.
func (n *Node) checkFolders() {
	for wait.Sleep(n.ctx, checkEvery) {
		if _, err := os.Stat(n.tree.GitDir); errors.Is(err, fs.ErrNotExist) {
			n.stop(refusal.New(refusal.NotABrain, "the brain is no longer at %s", n.Root).
				Try("If it was moved, start the node there; `cabecao-node status` there is enough for its service."))
		} else if control.Lost(n.socket()) {
			n.options.Log.Warn("the state folder or the control socket was deleted, and is made again")
			n.stop(cmp.Or(n.Do(n.rewriteState), errRestart))
		}
	}
}

func (n *Node) rewriteState(e *engine.Engine) error {
	if err := n.Folder().Make(); err != nil {
		return err
	}
	return errors.Join(n.net.identity.Save(n.File("key")), n.roster.Save(), e.Remember())
}
