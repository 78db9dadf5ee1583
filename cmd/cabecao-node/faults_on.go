//go:build faults

package main

import (
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"

	"cabecao-node/internal/fault"
)

// faults acts on the file that $FAULT_FILE names, which holds "kill POINT N", to die at the Nth passing of
// that point, or "full POINT" or "io POINT", to fail there for as long as the file says so.
func faults() fault.Hook {
	var passed atomic.Int64
	return func(point fault.Point) error {
		text, _ := os.ReadFile(os.Getenv("FAULT_FILE"))
		for line := range strings.Lines(string(text)) {
			switch words := append(strings.Fields(line), "", "", ""); {
			case words[1] != string(point):
			case words[0] == "full":
				return syscall.ENOSPC
			case words[0] == "io":
				return syscall.EIO
			case words[0] == "kill" && strconv.FormatInt(passed.Add(1), 10) == words[2]:
				// The negative id is the group that this process may lead, so the git that it started dies with it.
				for _, id := range []int{-os.Getpid(), os.Getpid()} {
					if process, err := os.FindProcess(id); err == nil {
						_ = process.Kill()
					}
				}
				select {}
			}
		}
		return nil
	}
}
