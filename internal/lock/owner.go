package lock

import (
	"encoding/json"
	"math"
	"os"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"cabecao-node/internal/disk"
)

// owner is the content of a lock file.
type owner struct {
	PID   int    `json:"pid"`
	Host  string `json:"host"`
	At    int64  `json:"at"`
	Token string `json:"token"`
}

type state int

const (
	absent state = iota
	live
	abandoned
)

var processStart = time.Now()

// Held reports whether the lock at path has a live owner. It writes nothing.
func Held(path string) bool { return inspect(path) == live }

func inspect(path string) state {
	before, err := os.Lstat(path)
	if err != nil {
		return absent
	}
	if !isAbandoned(path, before.ModTime()) {
		return live
	}
	// An owner that released the lock and exited meanwhile must not condemn the next owner's file.
	after, err := os.Lstat(path)
	switch {
	case err != nil:
		return absent
	case !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()):
		return live
	}
	return abandoned
}

func isAbandoned(path string, touched time.Time) bool {
	o, ok := readOwner(path)
	if !ok {
		return time.Since(touched) > unreadableFor
	}
	if time.Since(touched) > staleAfter {
		return true
	}
	if host, _ := os.Hostname(); o.Host != host {
		return false
	}
	if o.PID == os.Getpid() {
		// A restarted container gets the id of the process that died in it. The margin is for file
		// systems with coarse times.
		return touched.Before(processStart.Add(-2 * time.Second))
	}
	return !running(o.PID)
}

func readOwner(path string) (owner, bool) {
	data, err := disk.ReadFile(path)
	if err != nil {
		return owner{}, false
	}
	return parseOwner(data)
}

func parseOwner(data []byte) (o owner, ok bool) {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	err := json.Unmarshal(text, &o)
	return o, err == nil && o.PID > 0 && o.PID <= math.MaxInt32 && o.Token != ""
}
