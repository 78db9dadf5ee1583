package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"cabecao-node/internal/object"
)

// ErrMissing is wrapped for a tree or folder that has neither kind of settings file.
var ErrMissing = errors.New(FileName + " is missing, and so is " + PlainFileName)

// Error says that a brain's settings cannot be used, as opposed to a failure of the disk or the store.
type Error struct {
	// File is the one to mend.
	File  string
	Cause error
}

func (e *Error) Error() string { return e.Cause.Error() }
func (e *Error) Unwrap() error { return e.Cause }

// IsFile reports whether a path is one of the two that can hold a brain's settings.
func IsFile(path string) bool { return path == FileName || path == PlainFileName }

// ParseFile reads the settings file of that name. With an *Error, it returns the nearest usable settings.
func ParseFile(name string, data []byte) (Brain, error) {
	parse := Parse
	if name == PlainFileName {
		parse = parsePlain
	}
	brain, err := parse(data)
	if err == nil {
		return brain, nil
	}
	return brain, &Error{name, err}
}

// Read gives the settings that a tree holds, as ParseFile does.
func Read(s object.Store, contents object.Contents, tree object.Hash) (Brain, error) {
	return first(func(name string) ([]byte, error) {
		entry, err := object.Lookup(s, tree, name)
		if err != nil {
			return nil, err
		}
		if !entry.Mode.IsFile() {
			return nil, ErrMissing
		}
		return contents.Read(tree, name, entry.Hash)
	})
}

// FromFolder gives the settings that a folder's files hold, as ParseFile does.
func FromFolder(root string) (Brain, error) {
	return first(func(name string) ([]byte, error) {
		data, err := os.ReadFile(filepath.Join(root, name))
		if errors.Is(err, fs.ErrNotExist) {
			return nil, ErrMissing
		}
		return data, err
	})
}

// first reads the file that counts. A plain brain that gains Cabeção's file becomes Cabeção's.
func first(read func(name string) ([]byte, error)) (Brain, error) {
	for _, name := range []string{FileName, PlainFileName} {
		switch data, err := read(name); {
		case err == nil:
			return ParseFile(name, data)
		case errors.Is(err, object.ErrFilter):
			brain, _ := ParseFile(name, nil)
			return brain, &Error{name, fmt.Errorf("%s cannot be read: %w", name, err)}
		case !errors.Is(err, ErrMissing):
			return Brain{}, fmt.Errorf("reading %s: %w", name, err)
		}
	}
	return Default(), &Error{FileName, ErrMissing}
}
