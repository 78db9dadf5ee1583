// Package note owns what the node knows of a note: its front matter, the fields that forgetting it
// changes, and the names of its conflict copies.
package note

import (
	"regexp"
	"slices"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"
)

// Types lists the known types of note, in the catalog's order. Callers never change it.
var Types = []string{
	"source", "concept", "entity", "decision", "synthesis", "rule",
	"preference", "gotcha", "procedure", "fact", "episode", "handoff",
}

// Meta is what a note's front matter says of it.
type Meta struct {
	Type, ID, Title string // Type is one of Types, or empty.
	Expired         bool   // valid_until is a real ISO date, past or not.
}

// Parse reads a note's front matter. A note with none, or with invalid YAML, gives the zero Meta.
func Parse(data []byte) Meta {
	root := decode(data)
	meta := Meta{ID: field(root, "id"), Title: field(root, "title")}
	if i := slices.Index(Types, field(root, "type")); i >= 0 {
		meta.Type = Types[i]
	}
	_, meta.Expired = isoDay(field(root, "valid_until"))
	return meta
}

// Value is one decoded scalar of the front matter.
type Value struct {
	Key, Text string // Key is the nearest key above the scalar.
	Line      int    // Counted in the whole note, from 1.
}

// Values lists the scalars of the front matter, keys too, at any depth. It reads YAML that Parse finds invalid,
// as far as it can: another program may be less strict.
func Values(data []byte) []Value {
	var values []Value
	add := func(key string, node *yaml.Node) {
		if text := scalar(node); text != "" {
			values = append(values, Value{key, text, node.Line + 1})
		}
	}
	walk(parseYAML(data), "", func(key string, node *yaml.Node) {
		add(key, node)
		for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
			add("", node.Content[i])
		}
	})
	slices.SortStableFunc(values, func(a, b Value) int { return a.Line - b.Line })
	return values
}

// isoDate is stricter than time.Parse, which takes 9:30 for a time, and allows a leap second, which that does not.
var isoDate = sync.OnceValue(func() *regexp.Regexp {
	const clock = `(?:[01]\d|2[0-3]):[0-5]\d(?::(?:[0-5]\d|60)(?:\.\d{1,9})?)?`
	return regexp.MustCompile(`^\d{4}-\d\d-\d\d(?:[T ]` + clock + `(?:Z|[+-]\d\d:?\d\d)?)?$`)
})

// isoDay returns the day of an ISO date, which may have a time and a zone.
func isoDay(text string) (day string, ok bool) {
	if text == "" || !isoDate().MatchString(text) {
		return "", false
	}
	day = text[:len(time.DateOnly)]
	_, err := time.Parse(time.DateOnly, day)
	return day, err == nil
}
