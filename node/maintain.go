package node

import (
	"errors"
	"os"
	"runtime/debug"
	"time"

	"cabecao-node/internal/catalog"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

// How long after the last commit the node gives back memory, and tidies up.
const (
	freeAfter = 4 * time.Second
	gcAfter   = 20 * time.Second
)

// maintain fills the catalog's cache, off the loop. From then on it packs objects, expires rescue refs
// and gives back memory whenever commits have come and then stopped, or have kept coming for long.
func (n *Node) maintain() {
	events := n.Listen(n.ctx)
	n.warmCatalog()
	rest := time.AfterFunc(freeAfter, func() { n.tree.Rest(); debug.FreeOSMemory() })
	defer rest.Stop()
	for commits := 1; n.ctx.Err() == nil; {
		var quiet <-chan time.Time
		if commits > 0 {
			quiet = time.After(gcAfter)
		}
		select {
		case event, open := <-events:
			if !open {
				events = n.Listen(n.ctx)
			}
			if !event.Commit.IsZero() {
				commits++
				rest.Reset(freeAfter)
			}
			if commits < 500 {
				continue
			}
		case <-quiet:
		}
		commits = 0
		err := errors.Join(n.tree.Maintain(n.ctx), n.tree.ExpireRescues(time.Now()))
		if err != nil && n.ctx.Err() == nil {
			n.options.Log.Warn("housekeeping failed", "error", err)
		}
		rest.Reset(0)
	}
}

// warmCatalog reads every note once, so that no undo has to. Failing only leaves that for later.
func (n *Node) warmCatalog() {
	defer debug.FreeOSMemory()
	store := n.tree.Reader(n.ctx)
	defer store.Close()
	head, _ := n.tree.Ref(n.tree.BranchRef())
	commit, err := object.ReadCommit(store, head)
	if err != nil {
		return
	}
	brain, err := config.Read(store, n.Contents(store), commit.Tree)
	if err != nil {
		return
	}
	builder := catalog.New(store, n.Contents(store))
	if cache, err := os.ReadFile(n.File("catalog.cache")); err == nil {
		builder.Load(cache)
	}
	if _, err := builder.Rebuild(commit.Tree, brain); err == nil {
		if cache := builder.Save(); cache != nil {
			n.saveCatalog(cache)
			n.post(func() { n.engine.Catalog.Load(cache) })
		}
	}
}
