package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"cabecao-node/internal/testbed/expect"
)

func TestAReadOnlyFileIsFlushedAndStaysAsItIs(t *testing.T) {
	file := filepath.Join(t.TempDir(), "object")
	expect.NoError(t, Create(file, []byte("first"), 0o444))
	if err := Create(file, []byte("second"), 0o444); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second Create gave %v", err)
	}
	expect.NoError(t, SyncAll(map[string]bool{file: true, filepath.Dir(file): true, file + ".gone": true}))
	if info, err := os.Stat(file); err != nil || info.Mode()&0o222 != 0 || info.Size() != int64(len("first")) {
		t.Errorf("%+v: %v", info, err)
	}
	if err := Sync(file + ".gone"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("flushing a missing file gave %v", err)
	}
}
