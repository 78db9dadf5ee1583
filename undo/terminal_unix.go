//go:build unix

package undo

import "os"

// Terminal opens the controlling terminal, where questions go.
func Terminal() (in, out *os.File, err error) { return openBoth("/dev/tty", "/dev/tty") }
