package repo

import (
	"os"
	"path/filepath"
	"testing"

	"cabecao-node/internal/object"
	"cabecao-node/internal/testbed/expect"
	"cabecao-node/internal/testbed/plain"
)

const branch = "refs/heads/main"

// clone is an open repository with one commit, of note.md.
type clone struct {
	*Repo
	plain.Clone
}

func newClone(t *testing.T, initOptions ...string) clone {
	t.Helper()
	made := plain.New(t, initOptions...)
	r, err := Open(t.Context(), made.Dir, nil)
	expect.NoError(t, err)
	t.Cleanup(r.Close)
	return clone{r, made}
}

func (c clone) hash(revision string) object.Hash {
	h, _ := object.ParseHash(c.Run("rev-parse", revision))
	return h
}

func (c clone) has(name string) bool {
	_, err := os.Lstat(filepath.Join(c.Dir, name))
	return err == nil
}
