// Package config owns Cabeção's settings: the brain's .cabecao.json, the machine file, and the
// commit subject that they describe.
package config

import (
	"errors"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/note"
)

// The files at the root of every brain of Cabeção's.
const (
	FileName = ".cabecao.json"
	Journal  = "log.md"
)

// knownSchema is the newest version, of either settings file, that this program understands.
const knownSchema = 1

// ErrSchemaTooNew is wrapped by Parse for a brain that a newer Cabeção has upgraded.
var ErrSchemaTooNew = errors.New("the brain's schema is newer than this program knows")

// Brain is what the node needs of .cabecao.json. Paths are clean, relative, in NFC, with slashes.
type Brain struct {
	SchemaVersion                      int
	NoteDirs                           []string
	IndexMd, CommitMessage, DateFormat string
	Embedding                          bool
	// Plain means a folder of notes without Cabeção. It has no catalog, so IndexMd is empty, and no journal.
	Plain bool
}

// JournalPath is where the journal is, or empty if the brain has none.
func (b Brain) JournalPath() string { return b.Say(Journal, "") }

// Generated reports whether a path is the catalog or the journal.
func (b Brain) Generated(path string) bool {
	return !b.Plain && (path == Journal || norm.NFC.String(path) == b.IndexMd)
}

// IsNote reports whether a path is a Markdown file, neither hidden nor generated, in a folder of notes.
func (b Brain) IsNote(path string) bool {
	path = norm.NFC.String(path)
	inside := func(dir string) bool { return dir == "." || strings.HasPrefix(path, dir+"/") }
	generated := strings.EqualFold(path, b.JournalPath()) || strings.EqualFold(path, b.IndexMd)
	return note.IsMarkdown(path) && !isHidden(path) && !generated && slices.ContainsFunc(b.NoteDirs, inside)
}

func isHidden(path string) bool { return strings.Contains("/"+path, "/.") }

// Say picks the words for a commit: Cabeção writes Portuguese, and a plain brain English.
func (b Brain) Say(portuguese, english string) string {
	if b.Plain {
		return english
	}
	return portuguese
}

// Default is the settings of a new brain.
func Default() Brain {
	return Brain{
		SchemaVersion: knownSchema,
		NoteDirs:      []string{"wiki", "memory", "raw"},
		IndexMd:       "index.md",
		CommitMessage: "vault backup: {{date}}",
		DateFormat:    "YYYY-MM-DD HH:mm:ss.SSS",
	}
}
