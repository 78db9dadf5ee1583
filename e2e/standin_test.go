//go:build unix

package e2e

import (
	"testing"

	"cabecao-node/internal/testbed"
)

func TestAClashThatCabecaoSyncSettledIsAConflictForTheNode(t *testing.T) {
	w := newWorld(t)
	laptop, desktop := w.Machine("laptop"), w.Machine("desktop")
	name, text := testbed.Seeded(1)
	first, second := testbed.WithLine(text, 3, "do laptop"), testbed.WithLine(text, 3, "do desktop")
	laptop.Write(name, first)
	laptop.CabecaoSync()
	desktop.Save(name, second)
	desktop.CabecaoSync()

	laptop.Agent("sync").OK()
	equal(t, "the number of copies", len(laptop.Copies()), 1)
	equal(t, "the note and its copy", laptop.Read(name)+laptop.Read(laptop.Copies()[0]), first+second)
	mentions(t, laptop.Agent("conflicts").OK().Stdout, name)
	equal(t, "the node's head", laptop.Head(), desktop.Head())
}
