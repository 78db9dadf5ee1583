//go:build !windows

package service

import "syscall"

// withdraw has nothing to do where programs have no console window.
func withdraw() (*syscall.SysProcAttr, error) { return nil, nil }
