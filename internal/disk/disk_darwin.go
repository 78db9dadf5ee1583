package disk

import (
	"encoding/binary"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

const swapFlag, newFlag = unix.RENAME_SWAP, unix.RENAME_EXCL

func renameWith(from, to string, flag uint32) error { return unix.RenamexNp(from, to, flag) }

// InUse reports whether any process has the file open for writing, which macOS does not tell.
func InUse(string) (open, known bool) { return false, false }

// IsPlaceholder reports whether the file's content is in a cloud, so that reading it would start a download.
func IsPlaceholder(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && stat.Flags&unix.SF_DATALESS != 0
}

func copyCreationTime(from *syscall.Stat_t, to string) {
	list := unix.Attrlist{Bitmapcount: unix.ATTR_BIT_MAP_COUNT, Commonattr: unix.ATTR_CMN_CRTIME}
	created, _ := binary.Append(nil, binary.NativeEndian, from.Birthtimespec)
	_ = unix.Setattrlist(to, &list, created, unix.FSOPT_NOFOLLOW) // not every file system keeps one
}
