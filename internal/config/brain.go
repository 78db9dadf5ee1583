// Package config owns Cabeção's settings: the brain's .cabecao.json, the machine file, and the
// commit subject that they describe.
package config

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// The files at the root of every brain of Cabeção's.
const (
	FileName = ".cabecao.json"
	Journal  = "log.md"
)

// knownSchema is the newest schemaVersion that this program understands.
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

// Parse reads .cabecao.json. Missing keys get their defaults and unknown ones are ignored.
func Parse(data []byte) (Brain, error) {
	file := newJSONFile(FileName, data)
	if err := checkSchema(file); err != nil {
		return Brain{}, err
	}
	var raw struct {
		NoteDirs []string `json:"noteDirs"`
		IndexMd  *string  `json:"indexMd"`
		Commit   struct {
			Message    string `json:"message"`
			DateFormat string `json:"dateFormat"`
		} `json:"commit"`
		Embedding json.RawMessage `json:"embedding"`
	}
	err := file.decode(&raw)
	if err != nil {
		return Brain{}, err
	}
	brain := Default()
	brain.CommitMessage = cmp.Or(raw.Commit.Message, brain.CommitMessage)
	brain.DateFormat = cmp.Or(raw.Commit.DateFormat, brain.DateFormat)
	switch string(bytes.TrimSpace(raw.Embedding)) {
	case "", "null", "false", `""`:
	default:
		brain.Embedding = true
	}
	if raw.NoteDirs != nil {
		brain.NoteDirs = raw.NoteDirs
	}
	for i, dir := range brain.NoteDirs {
		if brain.NoteDirs[i], err = cleanPath(dir); err != nil {
			return Brain{}, file.errorAt("noteDirs", err)
		}
	}
	if raw.IndexMd != nil {
		if brain.IndexMd, err = cleanCatalogPath(*raw.IndexMd); err != nil {
			return Brain{}, file.errorAt("indexMd", err)
		}
	}
	return brain, nil
}

// checkSchema reads the version alone, since a newer schema may give any other key a new shape.
func checkSchema(file jsonFile) error {
	head := struct {
		Version float64 `json:"schemaVersion"`
	}{knownSchema}
	switch err := file.decode(&head); {
	case err != nil:
		return err
	case head.Version > knownSchema:
		return file.errorAt("schemaVersion", fmt.Errorf("is %v: %w", head.Version, ErrSchemaTooNew))
	case head.Version < knownSchema:
		return file.errorAt("schemaVersion", fmt.Errorf("is %v, but the first version is 1", head.Version))
	}
	return nil
}

// cleanPath applies the rules of every system, so that all machines read one file alike.
func cleanPath(given string) (string, error) {
	clean := path.Clean(strings.ReplaceAll(norm.NFC.String(given), `\`, "/"))
	switch {
	case given == "":
		return "", errors.New("has an empty path")
	case strings.ContainsFunc(given, unicode.IsControl):
		return "", fmt.Errorf("has %.80q, which holds a control character", given)
	case clean[0] == '/', strings.HasPrefix(clean[1:], ":"), strings.HasPrefix(clean+"/", "../"):
		return "", fmt.Errorf("has %.80q, which is outside the brain", given)
	}
	for name := range strings.SplitSeq(strings.ToLower(clean), "/") {
		// Windows ignores trailing dots and spaces, and knows .git by a short name too.
		if name = strings.TrimRight(name, ". "); name == ".git" || name == "git~1" {
			return "", fmt.Errorf("has %.80q, which is inside .git", given)
		}
	}
	return clean, nil
}

func cleanCatalogPath(given string) (string, error) {
	clean, err := cleanPath(given)
	lower := strings.ToLower(clean)
	if lower == "." || lower == FileName || lower == Journal || strings.Contains("/"+lower+"/", "/.cabecao/") {
		return "", fmt.Errorf("has %.80q, where the catalog cannot be written", given)
	}
	return clean, err
}
