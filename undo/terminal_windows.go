package undo

import (
	"errors"
	"os"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sys/windows"
)

// Terminal opens the console, where questions go. Windows gives one to nearly every process, so it fails for those
// at which nobody sits.
func Terminal() (in, out *os.File, err error) {
	if !thisConsole().isAttended() {
		return nil, nil, errors.New("the console is hidden, or belongs to a scheduled task")
	}
	return openBoth("CONIN$", "CONOUT$")
}

type console struct {
	class    string // of its window; empty if it has none
	visible  bool
	starters []string // the programs that started the processes in it, in lower case
}

func (c console) isAttended() bool {
	// Windows Terminal, editors and SSH show the console themselves, and its own window is never visible.
	shown := c.visible || c.class == "PseudoConsoleWindow"
	scheduled := slices.Contains(c.starters, "svchost.exe") || slices.Contains(c.starters, "taskeng.exe")
	return shown && !scheduled
}

func thisConsole() console {
	kernel := windows.NewLazySystemDLL("kernel32.dll")
	window, _, _ := kernel.NewProc("GetConsoleWindow").Call()
	if window == 0 {
		return console{}
	}
	var class [64]uint16
	_, _ = windows.GetClassName(windows.HWND(window), &class[0], int32(len(class)))
	c := console{class: windows.UTF16ToString(class[:]), visible: windows.IsWindowVisible(windows.HWND(window))}

	var members [256]uint32
	count, _, _ := kernel.NewProc("GetConsoleProcessList").Call(uintptr(unsafe.Pointer(&members[0])), uintptr(len(members)))
	running := processes()
	for _, id := range members[:min(int(count), len(members))] {
		starter := running[running[id].parent]
		if starter.name == "conhost.exe" { // a task can run its program through `conhost --headless`
			starter = running[starter.parent]
		}
		c.starters = append(c.starters, starter.name)
	}
	return c
}

type process struct {
	name   string
	parent uint32
}

// processes reads a snapshot, which unlike the processes themselves is open to every user.
func processes() map[uint32]process {
	snapshot, err := windows.CreateToolhelp32Snapshot(windows.TH32CS_SNAPPROCESS, 0)
	if err != nil {
		return nil
	}
	defer func() { _ = windows.CloseHandle(snapshot) }()
	all := map[uint32]process{}
	entry := windows.ProcessEntry32{Size: uint32(unsafe.Sizeof(windows.ProcessEntry32{}))}
	for err := windows.Process32First(snapshot, &entry); err == nil; err = windows.Process32Next(snapshot, &entry) {
		all[entry.ProcessID] = process{strings.ToLower(windows.UTF16ToString(entry.ExeFile[:])), entry.ParentProcessID}
	}
	return all
}
