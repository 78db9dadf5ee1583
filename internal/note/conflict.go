package note

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	copyMarker  = ".conflict-"
	maxFileName = 255 // Bytes, on the common file systems.
)

var copyName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)^(.*?)\.conflict-[a-z0-9-]+-\d{8}-\d{6}(?:-\d+)?(\.[^./]*)?$`)
})

// CopyPath names the nth conflict copy of path, made of what machine wrote, dated in when's own
// zone. A name that would be too long loses the end of its stem.
func CopyPath(path, machine string, when time.Time, n int) string {
	mark := copyMarker + machine + when.Format("-20060102-150405")
	if n > 1 {
		mark += "-" + strconv.Itoa(n)
	}
	name := strings.LastIndexByte(path, '/') + 1
	stem, ext := path[name:], ""
	if dot := strings.LastIndexByte(stem, '.'); dot > 0 && len(stem)-dot+len(mark)+utf8.UTFMax <= maxFileName {
		stem, ext = stem[:dot], stem[dot:]
	}
	for stem != "" && len(stem)+len(mark)+len(ext) > maxFileName {
		_, size := utf8.DecodeLastRuneInString(stem)
		stem = stem[:len(stem)-size]
	}
	return path[:name] + stem + mark + ext
}

// CopyOf returns the path that a conflict copy was made of, as far as its name tells.
func CopyOf(copy string) (original string, ok bool) {
	if !strings.Contains(copy, copyMarker) {
		return "", false
	}
	parts := copyName().FindStringSubmatch(copy)
	if parts == nil {
		return "", false
	}
	return parts[1] + parts[2], true
}
