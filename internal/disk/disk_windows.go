package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/windows"
)

// extended writes a path in the form that has no limit of 260 characters, as package os does for its own calls.
func extended(path string) string {
	path, _ = filepath.Abs(path)
	if strings.HasPrefix(path, `\\?\`) {
		return path
	}
	if share, ok := strings.CutPrefix(path, `\\`); ok {
		return `\\?\UNC\` + share
	}
	return `\\?\` + path
}

// wide is a path for a system call. One that holds a NUL gives nil, which the call refuses.
func wide(path string) *uint16 {
	name, _ := windows.UTF16PtrFromString(extended(path))
	return name
}

const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE

func open(path string, access, share uint32) (windows.Handle, error) {
	return windows.CreateFile(wide(path), access, share, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
}

// ReadFile reads a file without keeping others from deleting it meanwhile, as os.ReadFile would. It outlasts the
// moment in which the file is being replaced and cannot be opened.
func ReadFile(path string) ([]byte, error) {
	var handle windows.Handle
	if err := Retry(func() (err error) {
		handle, err = open(path, windows.GENERIC_READ, shareAll)
		return err
	}); err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	file := os.NewFile(uintptr(handle), path)
	defer file.Close()
	return io.ReadAll(file)
}

// ExchangeAtOnce fails: Windows cannot swap two files in one step.
func ExchangeAtOnce(_, _ string) error { return errors.ErrUnsupported }

// Exchange puts slot in the place of file, which it leaves under the slot's name and DisplacedSuffix.
func Exchange(slot, file string) error { return exchangeInSteps(slot, file) }

// RenameNew is a rename that fails with fs.ErrExist instead of overwriting.
func RenameNew(from, to string) error {
	return Retry(func() error { return windows.MoveFileEx(wide(from), wide(to), windows.MOVEFILE_WRITE_THROUGH) })
}

// RemoveEmpty removes a folder that holds nothing, and never a file.
func RemoveEmpty(dir string) error { return windows.RemoveDirectory(wide(dir)) }

// IsOpenElsewhere reports whether err is what Windows answers for a file that is open or being deleted.
func IsOpenElsewhere(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_ACCESS_DENIED)
}

// InUse reports whether any process has the file open for writing: it then cannot be opened without sharing that.
func InUse(file string) (isOpen, known bool) {
	handle, err := open(file, windows.GENERIC_READ, shareAll&^windows.FILE_SHARE_WRITE)
	if err != nil {
		isOpen = errors.Is(err, windows.ERROR_SHARING_VIOLATION)
		return isOpen, isOpen
	}
	_ = windows.CloseHandle(handle)
	return false, true
}

// IsPlaceholder reports whether the file's content is in a cloud, so that reading it would start a download.
func IsPlaceholder(info fs.FileInfo) bool {
	const elsewhere = windows.FILE_ATTRIBUTE_OFFLINE | windows.FILE_ATTRIBUTE_RECALL_ON_OPEN |
		windows.FILE_ATTRIBUTE_RECALL_ON_DATA_ACCESS
	data, ok := info.Sys().(*syscall.Win32FileAttributeData)
	return ok && data.FileAttributes&elsewhere != 0
}

// Inherit gives the new file to what the file from, which it is about to replace, has besides content: access list,
// attributes and creation time. It does nothing unless from is a regular file.
func Inherit(from, to string) error {
	old, err := os.Lstat(from)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !old.Mode().IsRegular() {
		return nil
	} else if err != nil {
		return err
	}
	was := old.Sys().(*syscall.Win32FileAttributeData)
	handle, err := open(to, windows.FILE_WRITE_ATTRIBUTES, shareAll)
	if err != nil {
		return err
	}
	_ = windows.SetFileTime(handle, (*windows.Filetime)(&was.CreationTime), nil, nil) // not every file system keeps one
	_ = windows.CloseHandle(handle)
	const kept = windows.FILE_ATTRIBUTE_READONLY | windows.FILE_ATTRIBUTE_HIDDEN | windows.FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
	if err := windows.SetFileAttributes(wide(to), was.FileAttributes&kept|windows.FILE_ATTRIBUTE_ARCHIVE); err != nil {
		return err
	}
	copyAccessList(extended(from), extended(to))
	return nil
}

// copyAccessList does what it can: FAT and many network shares have no such lists, or let nobody set them.
func copyAccessList(from, to string) {
	security, err := windows.GetNamedSecurityInfo(from, windows.SE_FILE_OBJECT, windows.DACL_SECURITY_INFORMATION)
	if err != nil || security == nil {
		return
	}
	// Unlike SetNamedSecurityInfo, this takes the list as it is, with nothing from the folder that the file waits in.
	if handle, err := open(to, windows.WRITE_DAC, shareAll); err == nil {
		_ = windows.SetKernelObjectSecurity(handle, windows.DACL_SECURITY_INFORMATION, security)
		_ = windows.CloseHandle(handle)
	}
}
