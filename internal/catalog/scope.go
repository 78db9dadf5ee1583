package catalog

import (
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/config"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

// scope says which files the catalog may list. Its paths are in NFC, and a folder's path is either
// empty, for the root, or ends in a slash.
type scope struct {
	NoteDirs []string
	Catalog  string
}

func newScope(cfg config.Brain) scope {
	s := scope{Catalog: normalize(cfg.IndexMd)}
	for _, dir := range cfg.NoteDirs {
		s.NoteDirs = append(s.NoteDirs, strings.TrimPrefix(normalize(dir)+"/", "./"))
	}
	return s
}

func (s scope) equal(other scope) bool {
	return s.Catalog == other.Catalog && slices.Equal(s.NoteDirs, other.NoteDirs)
}

// enters reports whether a folder may have listed notes, at any depth.
func (s scope) enters(dir string) bool {
	return dir != note.Archive+"/" && slices.ContainsFunc(s.NoteDirs, func(d string) bool {
		return strings.HasPrefix(dir, d) || strings.HasPrefix(d, dir)
	})
}

// candidates returns those of a folder's entries that are listed if they have a known type.
func (s scope) candidates(dir string, entries []object.Named) []object.Named {
	if !slices.ContainsFunc(s.NoteDirs, func(d string) bool { return strings.HasPrefix(dir, d) }) {
		return nil
	}
	slash := strings.LastIndexByte(s.Catalog, '/') + 1
	holdsCatalog := strings.EqualFold(dir, s.Catalog[:slash])
	notes := make([]object.Named, 0, len(entries))
	for _, e := range entries {
		_, isCopy := note.CopyOf(e.Name)
		switch {
		case isCopy, !e.Mode.IsFile(), e.Name[0] == '.':
		case !note.IsMarkdown(e.Name):
		case dir == "" && strings.EqualFold(e.Name, config.Journal):
		case holdsCatalog && strings.EqualFold(normalize(e.Name), s.Catalog[slash:]):
		default:
			notes = append(notes, e)
		}
	}
	return notes
}

// group returns the heading of a folder's notes, and its place among the others.
func (s scope) group(dir string) (heading string, rank int) {
	heading, _, nested := strings.Cut(dir, "/")
	if !nested {
		heading = "(raiz)"
	}
	rank = slices.IndexFunc(s.NoteDirs, func(d string) bool { return strings.HasPrefix(d, heading+"/") })
	if rank < 0 {
		rank = len(s.NoteDirs)
	}
	return heading, rank
}

// normalize gives a name as Cabeção sees it.
func normalize(name string) string {
	return norm.NFC.String(strings.ToValidUTF8(name, "\ufffd"))
}
