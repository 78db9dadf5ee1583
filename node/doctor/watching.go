package doctor

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
)

// watchLimit is how many folders Linux lets one user watch, and zero elsewhere.
func watchLimit() int {
	text, _ := os.ReadFile("/proc/sys/fs/inotify/max_user_watches")
	limit, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return limit
}

func watching(root, polling string, limit int) Finding {
	if runtime.GOOS == "darwin" {
		return found("watch", OK, "Edits are polled for, as always on macOS.")
	}
	folders := 0
	_ = filepath.WalkDir(root, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			if entry.Name() == ".git" || entry.Name() == ".cabecao" {
				return fs.SkipDir
			}
			folders++
		}
		return nil
	})
	fix := "Keep the brain on a local disk, and restart the node."
	if limit > 0 {
		fix = "Run `sudo sysctl fs.inotify.max_user_watches=" + strconv.Itoa(max(524288, 2*limit, 4*folders)) +
			" fs.inotify.max_user_instances=1024`, keep those in /etc/sysctl.d, and restart the node."
	}
	switch {
	case polling != "":
		return found("watch", Warning, "Edits are polled for, since they cannot be watched: %s.", polling).
			fix("%s", fix)
	case limit > 0 && folders > limit/2:
		return found("watch", Warning, "The brain has %d folders, and all your programs together may watch %d.",
			folders, limit).fix("%s", fix)
	case limit > 0:
		return found("watch", OK, "The brain needs %d of the %d watches allowed.", folders, limit)
	}
	return found("watch", OK, "This system has no limit on watches to check.")
}
