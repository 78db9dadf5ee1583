//go:build unix && !darwin

package lock

import (
	"bytes"
	"os"
	"strconv"
)

func isZombie(pid int) bool {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	// The state follows the program's name, which is in parentheses and may hold anything.
	state := stat[bytes.LastIndexByte(stat, ')')+1:]
	return bytes.HasPrefix(state, []byte(" Z")) || bytes.HasPrefix(state, []byte(" X"))
}
