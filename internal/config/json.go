package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// jsonFile is a settings file whose errors name it, the line and the cause.
type jsonFile struct {
	name string
	text []byte
}

func newJSONFile(name string, data []byte) jsonFile {
	// These decoders replace what they cannot read, and never fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return jsonFile{name, text}
}

func (f jsonFile) decode(into any) error {
	content := bytes.TrimSpace(f.text)
	if len(content) == 0 {
		return fmt.Errorf("%s, line 1: the file is empty", f.name)
	}
	// A path in another encoding would silently name a folder that does not exist.
	if i := bytes.IndexRune(f.text, utf8.RuneError); i >= 0 {
		return fmt.Errorf("%s, line %d: the file is not UTF-8; save it as UTF-8", f.name, f.line(i))
	}
	err := json.Unmarshal(f.text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("%s, line %d: not valid JSON: %w", f.name, f.line(int(syntax.Offset)-1), err)
	}
	if content[0] != '{' {
		return fmt.Errorf("%s, line %d: the file must hold a JSON object", f.name, f.line(bytes.Index(f.text, content)))
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s, line %d: %s needs %s, not this %s",
			f.name, f.line(int(wrong.Offset)-1), wrong.Field, jsonName(wrong.Type.Kind()), wrong.Value)
	}
	return err
}

// errorAt places a complaint about a key's value at the key's line.
func (f jsonFile) errorAt(key string, cause error) error {
	return fmt.Errorf("%s, line %d: %s %w", f.name, f.line(bytes.Index(f.text, []byte(`"`+key+`"`))), key, cause)
}

func (f jsonFile) line(offset int) int {
	return 1 + bytes.Count(f.text[:min(max(offset, 0), len(f.text))], []byte("\n"))
}

func jsonName(kind reflect.Kind) string {
	switch kind {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	case reflect.Struct:
		return "an object"
	}
	return "a number"
}
