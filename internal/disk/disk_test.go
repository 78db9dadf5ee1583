package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"cabecao-node/internal/testbed/expect"
)

// twoFiles are "old" and "new", at paths longer than Windows' usual limit.
func twoFiles(t *testing.T) (old, fresh string) {
	dir := filepath.Join(t.TempDir(), strings.Repeat("a", 150), strings.Repeat("b", 100))
	old, fresh = filepath.Join(dir, "old"), filepath.Join(dir, "new")
	expect.NoError(t, errors.Join(os.MkdirAll(dir, 0o777), os.WriteFile(old, []byte("old"), 0o666), os.WriteFile(fresh, []byte("new"), 0o666)))
	return old, fresh
}

func textOf(file string) string {
	data, _ := ReadFile(file)
	return string(data)
}

func TestNoRenameLosesTheOldFile(t *testing.T) {
	file, slot := twoFiles(t)
	if err := RenameNew(slot, file); !errors.Is(err, fs.ErrExist) || textOf(file) != "old" {
		t.Fatalf("the file holds %q: %v", textOf(file), err)
	}
	expect.NoError(t, errors.Join(Inherit(file, slot), Exchange(slot, file)))
	if displaced := textOf(slot) + textOf(slot+DisplacedSuffix); textOf(file) != "new" || displaced != "old" {
		t.Fatalf("the file holds %q, and the slot %q", textOf(file), displaced)
	}
}

func TestAFileThatAScannerHasOpenIsStillReplaced(t *testing.T) {
	file, slot := twoFiles(t)
	scanner, err := os.Open(slot)
	expect.NoError(t, err)
	time.AfterFunc(20*time.Millisecond, func() { _ = scanner.Close() })
	expect.NoError(t, Exchange(slot, file))
	if textOf(file) != "new" {
		t.Fatalf("the file holds %q", textOf(file))
	}
}

func TestAWriterIsSeenWhereTheSystemTells(t *testing.T) {
	file, _ := twoFiles(t)
	if open, known := InUse(file); open {
		t.Fatal("nobody has it open")
	} else if !known {
		t.Skip("this system does not tell")
	}
	writer, err := os.OpenFile(file, os.O_WRONLY, 0)
	expect.NoError(t, err)
	defer writer.Close()
	if open, _ := InUse(file); !open {
		t.Fatal("the writer was not seen")
	}
}
