package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"cabecao-node/internal/note"
)

// Parse reads .cabecao.json, and fails where Cabeção would not open it. Unknown keys are ignored. With an error,
// each key that is wrong has its default.
func Parse(data []byte) (Brain, error) {
	brain := Default()
	file, err := readJSON(FileName, data)
	if err != nil {
		return brain, err
	}
	// A newer schema may give any other key a new shape.
	version := file.require("schemaVersion", knownSchema, checkVersion)
	if errors.Is(version, ErrSchemaTooNew) {
		return brain, version
	}
	return brain, cmp.Or(
		file.checkUTF8(),
		version,
		file.require("noteDirs", brain.NoteDirs, brain.setNoteDirs),
		file.require("indexMd", brain.IndexMd, brain.setIndexMd),
		file.optional("commit", brain.setCommit),
		file.optional("embedding", brain.setEmbedding),
		file.optional("relations", checkRelations),
	)
}

func isCount(value any) bool {
	n, _ := value.(float64)
	return n >= 1 && n == math.Trunc(n)
}

func checkVersion(value any) error {
	switch n, _ := value.(float64); {
	case !isCount(value):
		return fmt.Errorf("is %s, but needs a number: the first version is 1", show(value))
	case n > knownSchema:
		return fmt.Errorf("is %v: %w", n, ErrSchemaTooNew)
	}
	return nil
}

func (b *Brain) setNoteDirs(value any) error {
	list, _ := value.([]any)
	if len(list) == 0 {
		return errors.New(`needs a list of one or more folders, such as ["wiki"], or ["."] for the whole brain`)
	}
	var dirs []string
	for _, item := range list {
		given, _ := item.(string)
		given = strings.ReplaceAll(strings.TrimSpace(given), `\`, "/")
		dir, err := cleanPath(given)
		switch {
		case given == "." || given == "./":
			dir = "."
		case err != nil:
			return fmt.Errorf("has %s, which %w", show(item), err)
		case isHidden(dir):
			return fmt.Errorf("has %s, but a hidden folder cannot hold notes", show(item))
		}
		if !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	b.NoteDirs = dirs
	return nil
}

func (b *Brain) setIndexMd(value any) error {
	given, _ := value.(string)
	name, err := cleanPath(given)
	switch {
	case err != nil:
		return fmt.Errorf("is %s, which %w", show(value), err)
	case !note.IsMarkdown(name):
		return fmt.Errorf("is %s, but the catalog's name must end in .md", show(value))
	case strings.EqualFold(name, Journal) || note.IsLocalOnly(strings.ToLower(name)):
		name = "" // Cabeção opens such a brain, but no catalog can be committed there.
	}
	b.IndexMd = name
	return nil
}

// cleanPath applies the rules of every system, so that all machines read one file alike.
func cleanPath(given string) (string, error) {
	given = strings.ReplaceAll(norm.NFC.String(given), `\`, "/")
	clean := path.Clean(given)
	if clean == "." {
		return "", errors.New("is not a path")
	}
	if strings.ContainsRune(given, utf8.RuneError) {
		// In another encoding, it would silently name a folder that does not exist.
		return "", errors.New("is not UTF-8; save the file as UTF-8")
	}
	drive := len(given) > 1 && given[1] == ':' && 'a' <= given[0]|' ' && given[0]|' ' <= 'z'
	if drive || note.Unsafe(clean) || slices.ContainsFunc(strings.Split(given, "/"), isOnlyDots) {
		return "", errors.New("is outside the brain or inside .git")
	}
	return clean, nil
}

// isOnlyDots reports whether a name is "..", or one that Windows would take for that or for ".".
func isOnlyDots(name string) bool {
	seen, _, _ := strings.Cut(name, ":")
	return name != "." && seen != "" && strings.Trim(seen, ". ") == ""
}

func (b *Brain) setCommit(value any) error {
	fields, valid := value.(map[string]any)
	for key, into := range map[string]*string{"message": &b.CommitMessage, "dateFormat": &b.DateFormat} {
		given, present := fields[key]
		if text, _ := given.(string); strings.TrimSpace(text) != "" {
			*into = text
		} else if present {
			valid = false
		}
	}
	if !valid {
		return errors.New(`needs an object whose "message" and "dateFormat" are left out, or are text that is not empty`)
	}
	return nil
}

func (b *Brain) setEmbedding(value any) error {
	fields, _ := value.(map[string]any)
	model, _ := fields["model"].(string)
	_, hasVariant := fields["variant"].(string)
	b.Embedding = model != "" && hasVariant && isCount(fields["dims"]) && isCount(fields["recipe"])
	if !b.Embedding {
		return errors.New(`needs "model" and "variant" as text, and "dims" and "recipe" as whole numbers from 1; ` +
			"for no embedding, take the key out")
	}
	return nil
}

// reservedFields are the keys of front matter that already mean something else.
var reservedFields = strings.Fields(`aliases confirmed created expires_at id object origin predicate relations scope
	sources subject tags title trust type updated valid_from valid_until`)

func checkRelations(value any) error {
	const letters = "abcdefghijklmnopqrstuvwxyz"
	list, isList := value.([]any)
	if !isList {
		return errors.New("needs a list of names")
	}
	for _, item := range list {
		name, _ := item.(string)
		if strings.IndexAny(name, letters) != 0 || strings.Trim(name, letters+"0123456789_") != "" {
			return fmt.Errorf("has %s, but a name is a-z, 0-9 and _, and starts with a letter", show(item))
		}
		if slices.Contains(reservedFields, name) {
			return fmt.Errorf("has %q, which is already a field of a note", name)
		}
	}
	return nil
}

// show spells a value as the file does, on one short line.
func show(value any) string {
	text, _ := json.Marshal(value) // It came from JSON.
	return fmt.Sprintf("%.80s", text)
}
