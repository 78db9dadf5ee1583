package oplog

import (
	"errors"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
)

// settings is the last valid configuration that was read, and the files that it came from.
type settings struct {
	files [2]object.Entry
	brain config.Brain
}

// config reads a tree's configuration. With an error, it gives the nearest that can be used.
func (g *Graph) config(tree object.Hash) (config.Brain, error) {
	files := [2]object.Entry{g.Entry(tree, config.FileName)}
	if !files[0].Mode.IsFile() {
		files[1] = g.Entry(tree, config.PlainFileName)
	}
	if files == g.settings.files && files != [2]object.Entry{} {
		return g.settings.brain, nil
	}
	brain, err := config.Read(g.Store, g.Contents, tree)
	if _, invalid := errors.AsType[*config.Error](err); !invalid {
		abort.If(err)
		g.settings = settings{files, brain}
	}
	return brain, err
}
