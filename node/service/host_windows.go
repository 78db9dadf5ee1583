package service

import (
	"fmt"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"
)

// withdraw closes this process's console window, and ties its children's lives to its own: ending a task
// ends only the process that it started. It returns the attributes of a child without a window.
func withdraw() (*syscall.SysProcAttr, error) {
	_, _, _ = windows.NewLazySystemDLL("kernel32.dll").NewProc("FreeConsole").Call()
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	job, err := windows.CreateJobObject(nil, nil) // closed by the end of this process
	if err == nil {
		_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	}
	if err == nil {
		err = windows.AssignProcessToJobObject(job, windows.CurrentProcess())
	}
	if err != nil {
		return nil, fmt.Errorf("making a job for the node: %w", err)
	}
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NO_WINDOW}, nil
}
