package disk

import "golang.org/x/sys/unix"

const swapFlag, newFlag = unix.RENAME_SWAP, unix.RENAME_EXCL

func renameWith(from, to string, flag uint32) error { return unix.RenamexNp(from, to, flag) }

func InUse(string) (open, known bool) { return false, false }
