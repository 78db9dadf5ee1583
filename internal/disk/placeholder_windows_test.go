package disk

import (
	"io/fs"
	"syscall"
	"testing"
	"testing/fstest"
)

func TestPlaceholdersAreKnownByTheirAttributes(t *testing.T) {
	const archive, offline, pinned, recallOnAccess = 0x20, 0x1000, 0x80000, 0x400000
	for attributes, want := range map[uint32]bool{archive: false, pinned: false, offline: true, archive | recallOnAccess: true} {
		info, _ := fs.Stat(fstest.MapFS{"note": {Sys: &syscall.Win32FileAttributeData{FileAttributes: attributes}}}, "note")
		if IsPlaceholder(info) != want {
			t.Errorf("%#x: want %v", attributes, want)
		}
	}
}
