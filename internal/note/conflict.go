package note

import (
	"fmt"
	"hash/crc32"
	"path"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"cabecao-node/internal/object"
)

const (
	copyMarker  = ".conflict-"
	maxFileName = 255 // Bytes, on the common file systems.
)

// copyName splits the path of a conflict copy into stem, mark and extension.
var copyName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(
		`(?s)^(.*[^/])(\.conflict-[a-z0-9](?:[a-z0-9-]*[a-z0-9])?-\d{8}-\d{6}(?:-\d+)?)(\.[^./]+)?$`)
})

// CopyPath names the nth conflict copy of a file, made of what machine wrote, dated in when's own
// zone. A name that would be too long has a checksum in place of the end of its stem.
func CopyPath(file, machine string, when time.Time, n int) string {
	mark := copyMarker + machine + when.Format("-20060102-150405")
	if n > 1 {
		mark += "-" + strconv.Itoa(n)
	}
	dir, name := path.Split(file)
	return dir + marked(name, mark, checksum(name))
}

// checksum tells apart two names that start alike.
func checksum(name string) string { return fmt.Sprintf("~%08x", crc32.ChecksumIEEE([]byte(name))) }

// marked puts mark before a name's extension. If the stem must be cut for that, it ends in tail.
func marked(name, mark, tail string) string {
	stem, ext := name, path.Ext(name)
	if ext == name || ext == "." || len(ext)+len(tail)+len(mark)+utf8.UTFMax > maxFileName {
		ext = ""
	}
	stem = strings.TrimSuffix(stem, ext)
	if len(name)+len(mark) > maxFileName {
		mark = tail + mark
	}
	for stem != "" && len(stem)+len(mark)+len(ext) > maxFileName {
		_, size := utf8.DecodeLastRuneInString(stem)
		stem = stem[:len(stem)-size]
	}
	return stem + mark + ext
}

// CopyOf returns the path that a conflict copy was made of, as far as its name tells. Original knows more.
func CopyOf(copy string) (original string, ok bool) {
	if !strings.Contains(copy, copyMarker) {
		return "", false
	}
	parts := copyName().FindStringSubmatch(copy)
	if parts == nil {
		return "", false
	}
	return parts[1] + parts[3], true
}

// Original returns the path that a conflict copy in the tree was made of, or nothing if it is not a copy.
// A name that was cut leads to the one file of its folder that fits it. With none or several it leads to the
// cut name, so that resolving the conflict cannot replace another note.
func Original(s object.Store, tree object.Hash, copy string) (string, error) {
	original, isCopy := CopyOf(copy)
	dir, name := path.Split(copy)
	if !isCopy || len(name) <= maxFileName-utf8.UTFMax {
		return original, nil
	}
	if dir != "" {
		folder, err := object.Lookup(s, tree, path.Dir(copy))
		if err != nil || folder.Mode != object.Dir {
			return original, err
		}
		tree = folder.Hash
	}
	entries, err := object.ReadTree(s, tree)
	mark := copyName().FindStringSubmatch(name)[2]
	var fitting []string
	for _, e := range entries {
		// Brains hold cut names both with and without the checksum.
		fits := marked(e.Name, mark, checksum(e.Name)) == name || marked(e.Name, mark, "") == name
		if _, alsoCopy := CopyOf(e.Name); fits && !alsoCopy {
			fitting = append(fitting, dir+e.Name)
		}
	}
	if len(fitting) == 1 {
		return fitting[0], nil
	}
	return original, err
}
