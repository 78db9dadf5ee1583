//go:build linux || darwin

package disk

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Inherit gives the new file to what the file from, which it is about to replace, has besides content: permissions,
// owner, group, extended attributes and, on macOS, creation time. Whether it is executable stays as it is.
// It does nothing unless both are regular files.
func Inherit(from, to string) error {
	old, err := os.Lstat(from)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		return nil
	} else if err != nil {
		return err
	}
	fresh, err := os.Lstat(to)
	if err != nil || !old.Mode().IsRegular() || !fresh.Mode().IsRegular() {
		return err
	}
	mode := old.Mode().Perm()
	if fresh.Mode()&0o100 == 0 {
		mode &^= 0o111
	} else if mode&0o100 == 0 {
		mode |= mode&0o444>>2 | 0o100
	}
	was, is := old.Sys().(*syscall.Stat_t), fresh.Sys().(*syscall.Stat_t)
	if was.Uid != is.Uid {
		_ = os.Lchown(to, int(was.Uid), -1) // only root may give a file away
	}
	if was.Gid != is.Gid && os.Lchown(to, -1, int(was.Gid)) != nil {
		mode &= 0o707 | mode&0o007<<3 // another group gets no more than everyone had
	}
	copied := copyAttributes(from, to)
	copyCreationTime(was, to)
	if mode == fresh.Mode().Perm() && !copied { // on Linux an access list is an attribute, and changes the mode
		return nil
	}
	return os.Chmod(to, mode)
}

// aboutContent are the attributes that vouch for the old bytes, or hold them.
var aboutContent = []string{"security.capability", "security.ima", "security.evm", "com.apple.decmpfs"}

// copyAttributes copies the extended attributes that this user may set, and reports whether there were any.
func copyAttributes(from, to string) (copied bool) {
	names := sized(func(buffer []byte) (int, error) { return unix.Llistxattr(from, buffer) })
	for name := range strings.SplitSeq(string(names), "\x00") {
		if name != "" && !slices.Contains(aboutContent, name) {
			value := sized(func(buffer []byte) (int, error) { return unix.Lgetxattr(from, name, buffer) })
			copied = unix.Lsetxattr(to, name, value, 0) == nil || copied
		}
	}
	return copied
}

// sized makes a system call that tells how big a buffer it needs when it is given none.
func sized(call func([]byte) (int, error)) []byte {
	size, err := call(nil)
	if err != nil || size == 0 {
		return nil
	}
	buffer := make([]byte, size)
	if size, err = call(buffer); err != nil {
		return nil
	}
	return buffer[:size]
}
