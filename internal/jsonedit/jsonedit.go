// Package jsonedit changes a person's JSON settings file, and keeps every byte that it does not have to change:
// order, indentation, comments, line ends and a byte order mark.
package jsonedit

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

const bom = "\ufeff"

// File is a JSON object being edited. A path is the keys that lead to a value in it.
type File struct {
	root hujson.Value
	bom  string
	// newline and indent are the file's own. Both are empty if it is all on one line.
	newline, indent string
}

var firstIndent = regexp.MustCompile(`(\r?\n)([ \t]*)"`)

// Parse reads a file. An empty one is an empty object.
func Parse(data []byte) (*File, error) {
	f := &File{}
	data, marked := bytes.CutPrefix(data, []byte(bom))
	if marked {
		f.bom = bom
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	root, err := hujson.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("it is not JSON in UTF-8: %s", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	top, isObject := root.Value.(*hujson.Object)
	if !isObject {
		return nil, errors.New("it is not a JSON object")
	}
	f.root = root
	switch found := firstIndent.FindSubmatch(data); {
	case found != nil:
		f.newline, f.indent = string(found[1]), string(found[2])
	case len(top.Members) == 0 && bytes.Contains(data, []byte("\r\n")):
		f.newline, f.indent = "\r\n", "  "
	case len(top.Members) == 0:
		f.newline, f.indent = "\n", "  "
	}
	return f, nil
}

// Bytes is the file as it is now.
func (f *File) Bytes() []byte { return append([]byte(f.bom), f.root.Pack()...) }

// member finds a key. Of two that are the same, programs read the last.
func member(object *hujson.Object, key string) int {
	for i, m := range slices.Backward(object.Members) {
		if m.Name.Value.(hujson.Literal).String() == key {
			return i
		}
	}
	return -1
}

func (f *File) find(path []string) *hujson.Value {
	value := &f.root
	for _, key := range path {
		object, isObject := value.Value.(*hujson.Object)
		if !isObject || member(object, key) < 0 {
			return nil
		}
		value = &object.Members[member(object, key)].Value
	}
	return value
}

// Get decodes the value at the path, if there is one.
func (f *File) Get(into any, path ...string) error {
	found := f.find(path)
	if found == nil {
		return nil
	}
	standard := found.Clone()
	standard.Standardize()
	if err := json.Unmarshal(standard.Pack(), into); err != nil {
		return fmt.Errorf("%q does not have the expected form", strings.Join(path, "."))
	}
	return nil
}

func (f *File) line(depth int) hujson.Extra {
	return hujson.Extra(f.newline + strings.Repeat(f.indent, depth))
}

func (f *File) encode(value any, depth int) (hujson.Value, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(strings.Repeat(f.indent, depth), f.indent)
	if err := encoder.Encode(value); err != nil {
		return hujson.Value{}, err
	}
	return hujson.Parse(bytes.ReplaceAll(bytes.TrimSpace(text.Bytes()), []byte("\n"), []byte(f.newline)))
}

// container returns the value at the path. Where there is none, or null, it first puts the empty one there.
func (f *File) container(empty any, path []string) (*hujson.Value, error) {
	if found := f.find(path); found != nil && found.Value.Kind() != 'n' {
		return found, nil
	}
	err := f.Set(empty, path...)
	return f.find(path), err
}

// open makes room in an empty object or array, whose closing bracket follows end.
func (f *File) open(end *hujson.Extra, depth int) {
	if len(bytes.TrimSpace(*end)) == 0 {
		*end = f.line(depth)
	}
}

// Set puts a value at the path, making the objects that lead there.
func (f *File) Set(value any, path ...string) error {
	encoded, err := f.encode(value, len(path))
	if err != nil {
		return err
	}
	if found := f.find(path); found != nil {
		found.Value = encoded.Value
		return nil
	}
	above, key := path[:len(path)-1], path[len(path)-1]
	parent, err := f.container(struct{}{}, above)
	if err != nil {
		return err
	}
	object, isObject := parent.Value.(*hujson.Object)
	if !isObject {
		return fmt.Errorf("%q is not an object", strings.Join(above, "."))
	}
	if len(object.Members) == 0 {
		f.open(&object.AfterExtra, len(above))
	}
	if f.newline != "" {
		encoded.BeforeExtra = hujson.Extra(" ")
	}
	name := hujson.Value{BeforeExtra: f.line(len(path)), Value: hujson.String(key)}
	object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: encoded})
	return nil
}

// Append adds a value to the end of the array at the path, making that if need be.
func (f *File) Append(value any, path ...string) error {
	encoded, err := f.encode(value, len(path)+1)
	found, noRoom := f.container([]any{}, path)
	if err = cmp.Or(err, noRoom); err != nil {
		return err
	}
	array, isArray := found.Value.(*hujson.Array)
	if !isArray {
		return fmt.Errorf("%q is not an array", strings.Join(path, "."))
	}
	if len(array.Elements) == 0 {
		f.open(&array.AfterExtra, len(path))
	}
	encoded.BeforeExtra = f.line(len(path) + 1)
	array.Elements = append(array.Elements, encoded)
	return nil
}

// Remove takes out the value at the path, and the objects that this leaves empty.
func (f *File) Remove(path ...string) {
	if f.find(path) == nil {
		return
	}
	above := path[:len(path)-1]
	object := f.find(above).Value.(*hujson.Object)
	i := member(object, path[len(above)])
	object.Members = slices.Delete(object.Members, i, i+1)
	if len(object.Members) > 0 || len(bytes.TrimSpace(object.AfterExtra)) > 0 {
		return
	}
	object.AfterExtra = nil
	if len(above) > 0 {
		f.Remove(above...)
	}
}

// RemoveFrom takes the unwanted elements out of the array at the path, and the array if none is left.
// An element that holds an array under the key nested is judged by that array's elements.
func (f *File) RemoveFrom(path []string, nested string, unwanted func(element *File) bool) {
	found := f.find(path)
	if found == nil {
		return
	}
	array, isArray := found.Value.(*hujson.Array)
	if !isArray || len(array.Elements) == 0 {
		return
	}
	array.Elements = slices.DeleteFunc(array.Elements, func(value hujson.Value) bool {
		element, inner := &File{root: value}, []string{nested}
		if element.find(inner) == nil {
			return unwanted(element)
		}
		element.RemoveFrom(inner, nested, unwanted)
		return element.find(inner) == nil
	})
	if len(array.Elements) == 0 {
		f.Remove(path...)
	}
}
