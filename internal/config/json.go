package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// jsonFile is a settings file whose errors name it, the line and the cause.
type jsonFile struct {
	name      string
	raw, text []byte
	keys      map[string]any
}

func readJSON(name string, data []byte) (jsonFile, error) {
	// These decoders replace what they cannot read, and never fail.
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	f := jsonFile{name: name, raw: data, text: text}
	content := bytes.TrimSpace(text)
	if len(content) == 0 {
		return f, f.errorAt(0, errors.New("the file is empty"))
	}
	err := json.Unmarshal(text, &f.keys)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return f, f.errorAt(int(syntax.Offset)-1, fmt.Errorf("not valid JSON: %w", err))
	}
	if content[0] != '{' {
		return f, f.errorAt(bytes.Index(text, content), errors.New("the file must hold a JSON object"))
	}
	return f, nil // Any other error is a number too large to hold, which its key's check finds missing.
}

// checkUTF8 refuses UTF-16, in which valid JSON has zero bytes.
func (f jsonFile) checkUTF8() error {
	if bytes.IndexByte(f.raw, 0) >= 0 {
		return f.errorAt(0, errors.New("the file is UTF-16, which Cabeção cannot open; save it as UTF-8"))
	}
	return nil
}

// optional gives a key's value, if it has one, to use. A complaint is placed at the key's line.
func (f jsonFile) optional(key string, use func(value any) error) error {
	value, present := f.keys[key]
	if !present {
		return nil
	}
	if err := use(value); err != nil {
		return f.errorAt(bytes.Index(f.text, []byte(`"`+key+`"`)), fmt.Errorf("%s %w", key, err))
	}
	return nil
}

// require is optional for a key that must be there. The error shows the usual value.
func (f jsonFile) require(key string, usual any, use func(value any) error) error {
	if _, present := f.keys[key]; present {
		return f.optional(key, use)
	}
	for other := range f.keys {
		if strings.EqualFold(strings.TrimSpace(other), key) {
			return f.optional(other, func(any) error { return fmt.Errorf("must be spelled %q", key) })
		}
	}
	return f.errorAt(0, fmt.Errorf("%s is missing; add %[1]q: %s", key, show(usual)))
}

func (f jsonFile) errorAt(offset int, cause error) error {
	line := 1 + bytes.Count(f.text[:min(max(offset, 0), len(f.text))], []byte("\n"))
	return fmt.Errorf("%s, line %d: %w", f.name, line, cause)
}
