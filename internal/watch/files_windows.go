package watch

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"unicode/utf16"

	"golang.org/x/sys/windows"
)

// watchFiles reports each path that changes, through one watch on the whole tree. A watch on each folder would
// keep those above it from being renamed.
func watchFiles(ctx context.Context, root string, report func(path string)) error {
	name, err := windows.UTF16PtrFromString(root)
	if err != nil {
		return err
	}
	dir, err := windows.CreateFile(name, windows.FILE_LIST_DIRECTORY,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING,
		windows.FILE_FLAG_BACKUP_SEMANTICS|windows.FILE_FLAG_OVERLAPPED, 0)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(dir) }()
	port, err := windows.CreateIoCompletionPort(dir, 0, 0, 1)
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(port) }()
	defer context.AfterFunc(ctx, func() { _ = windows.CancelIoEx(dir, nil) })()

	// Windows writes to this after the call has returned, so it must not be on a stack, which can move.
	read := new(struct {
		state  windows.Overlapped
		buffer [64 << 10]byte // the most that a network share takes
	})
	var pinned runtime.Pinner
	pinned.Pin(read)
	defer pinned.Unpin()
	const changes = windows.FILE_NOTIFY_CHANGE_FILE_NAME | windows.FILE_NOTIFY_CHANGE_DIR_NAME |
		windows.FILE_NOTIFY_CHANGE_SIZE | windows.FILE_NOTIFY_CHANGE_LAST_WRITE
	for first := true; ; first = false {
		err := windows.ReadDirectoryChanges(dir, &read.buffer[0], uint32(len(read.buffer)), true, changes, nil,
			&read.state, 0)
		if err != nil {
			return err
		}
		if first {
			report(anything)
		}
		if ctx.Err() != nil { // it ended between two reads
			_ = windows.CancelIoEx(dir, nil)
		}
		var size uint32
		err = windows.GetQueuedCompletionStatus(port, &size, new(uintptr), new(*windows.Overlapped), windows.INFINITE)
		switch {
		case err != nil && !errors.Is(err, windows.ERROR_NOTIFY_ENUM_DIR):
			return err
		case size == 0: // there were more changes than the buffer holds
			report(anything)
		default:
			if err := reportChanges(root, read.buffer[:size], report); err != nil {
				return err
			}
		}
	}
}

// reportChanges reads a list of FILE_NOTIFY_INFORMATION.
func reportChanges(root string, records []byte, report func(path string)) error {
	for next := uint32(1); next != 0; records = records[next:] {
		var header struct{ Next, Action, NameBytes uint32 }
		at, _ := binary.Decode(records, binary.LittleEndian, &header)
		name := make([]uint16, header.NameBytes/2)
		_, _ = binary.Decode(records[at:], binary.LittleEndian, name)
		path := filepath.ToSlash(string(utf16.Decode(name)))
		next = header.Next
		switch {
		case skipped(path):
		case !isFolder(filepath.Join(root, path)):
			report(path)
		case header.Action != windows.FILE_ACTION_MODIFIED: // a folder that is moved here brings files with it
			return errRestart
		}
	}
	return nil
}

func systemStamp(dir *os.File, name string) stamp {
	if dir != nil {
		name = filepath.Join(dir.Name(), name)
	}
	info, err := os.Lstat(name)
	if err != nil {
		return stamp{}
	}
	return stamp{modified: info.ModTime().UnixNano(), size: info.Size(), isDir: info.IsDir()}
}
