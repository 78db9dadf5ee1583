package disk

import (
	"errors"
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

const swapFlag, newFlag = unix.RENAME_EXCHANGE, unix.RENAME_NOREPLACE

func renameWith(from, to string, flag uint) error {
	return unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, flag)
}

// InUse reports whether any process has the file open for writing: the kernel then refuses a read lease.
func InUse(file string) (open, known bool) {
	fd, err := unix.Open(file, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false, errors.Is(err, unix.ELOOP)
	}
	defer unix.Close(fd)
	_, err = unix.FcntlInt(uintptr(fd), unix.F_SETLEASE, unix.F_RDLCK)
	open = errors.Is(err, unix.EAGAIN)
	return open, open || err == nil
}

// IsPlaceholder reports whether the file's content is in a cloud. Linux has no mark for that.
func IsPlaceholder(fs.FileInfo) bool { return false }

// copyCreationTime does nothing: Linux has no call that sets it.
func copyCreationTime(*syscall.Stat_t, string) {}
