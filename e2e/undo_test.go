//go:build unix

package e2e

import (
	"testing"

	"cabecao-node/internal/testbed"
)

func TestAnOperationItsUndoAndItsRedoCross(t *testing.T) {
	t.Parallel()
	w := testbed.New(t)
	laptop, desktop := w.Pair()
	name, text := "wiki/Fila.md", testbed.Note("Fila")
	op := laptop.Write(name, text)
	desktop.AwaitText(name, text)
	undo := laptop.Undo(op)
	desktop.AwaitGone(name)
	desktop.Person("undo", "--op", undo).OK()
	laptop.AwaitText(name, text)
	w.Settle()
}
