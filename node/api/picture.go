package api

import (
	"context"

	"cabecao-node/internal/patch"
	"cabecao-node/node"
	"cabecao-node/node/engine"
	"cabecao-node/undo"
)

// Picture reads a picture that a diff or a version points to. It reads off the loop, since one can be large.
var Picture = Define("picture", node.Reads, readPicture)

func readPicture(n *node.Node, ctx context.Context, file patch.Stored) (patch.Picture, error) {
	store := n.Tree().Reader(ctx)
	defer store.Close()
	_, err := store.Size(file.Tree)
	if err != nil {
		// A preview's tree is never stored. Its files are written for the head's filters.
		err = n.Read(func(e *engine.Engine) error {
			p := e.Planner(undo.Person)
			file.Tree = p.Graph.Get(p.Head).Tree
			return nil
		})
	}
	if err != nil {
		return patch.Picture{}, err
	}
	return patch.ReadPicture(patch.Source{Store: store, Contents: n.Contents(store)}, file)
}
