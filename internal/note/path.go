package note

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Unsafe reports whether a path would leave the work tree or enter .git, on any file system.
func Unsafe(name string) bool {
	for part := range strings.SplitSeq(strings.ReplaceAll(name, `\`, "/"), "/") {
		// macOS skips invisible characters; Windows skips final dots and spaces, and what follows a colon.
		seen, _, _ := strings.Cut(strings.Map(func(r rune) rune {
			if unicode.Is(unicode.Cf, r) {
				return -1
			}
			return unicode.ToLower(r)
		}, part), ":")
		if seen = strings.TrimRight(seen, ". "); part == ".." || seen == ".git" || seen == "git~1" {
			return true
		}
	}
	return name != path.Clean(name) || name == "." || name[0] == '/' || strings.ContainsRune(name, 0)
}

// IsLocalOnly reports whether the path is Cabeção's database or a write of its in flight.
func IsLocalOnly(name string) bool {
	temporary, _ := path.Match(".cabecao-*.tmp", path.Base(name))
	return temporary || slices.Contains(strings.Split(name, "/"), ".cabecao")
}

// litter is what editors and systems leave around, by file name.
var litter = []string{".*.sw[a-p]", "*.swp", "*.swx", "*~", ".#*", "#*#", "4913", "*.tmp", "*.tmp.[0-9]*", "*.crswap",
	"*.kate-swp", "*___jb_tmp___", "*___jb_old___", ".goutputstream-*", ".~lock.*#", "~$*", "*.crdownload", "*.part",
	".fuse_hidden*", ".nfs[0-9a-f]*", ".syncthing.*", ".ds_store", "._*", "thumbs.db", "ehthumbs.db", "desktop.ini", ".directory"}

// IsWorkspace reports whether the path is Obsidian's record of open panes, which no person wrote.
func IsWorkspace(name string) bool {
	matched, _ := path.Match("workspace*.json", path.Base(name))
	return matched && path.Base(path.Dir(name)) == ".obsidian"
}

// IsLitter reports whether the node leaves an untracked file of that name alone.
func IsLitter(name string) bool {
	base := strings.ToLower(path.Base(name))
	_, isPlaceholder := PlaceholderOf(name)
	return isPlaceholder || IsWorkspace(name) || slices.ContainsFunc(litter, func(pattern string) bool {
		matched, _ := path.Match(pattern, base)
		return matched
	})
}

// PlaceholderOf returns the path that a cloud client's placeholder stands for: the file is still in the cloud,
// and was taken off this disk to save room. The names are those of iCloud, Nextcloud, ownCloud and Resilio.
func PlaceholderOf(name string) (file string, ok bool) {
	dir, base := path.Split(name)
	ext := path.Ext(base)
	file = strings.TrimSuffix(base, ext)
	switch ext {
	case ".icloud":
		file, ok = strings.CutPrefix(file, ".")
	case ".nextcloud", ".owncloud", ".rsls":
		ok = path.Ext(file) != ""
	}
	if !ok || strings.Trim(file, ".") == "" {
		return "", false
	}
	return dir + file, true
}

// IsMarkdown reports whether a name ends in .md, in any letter case.
func IsMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// Archive is the folder of forgotten notes.
const Archive = "memory/_archive"

// Fold is a name as a file system that ignores case and accents' encoding sees it.
func Fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }
