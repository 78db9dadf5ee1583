// Package note owns what the node knows of a note: its front matter, the fields that forgetting it
// changes, and the names of its conflict copies.
package note

import (
	"slices"
	"strings"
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

// Values lists the scalars of the front matter, at any depth, in the order written.
func Values(data []byte) []Value {
	var values []Value
	walk(decode(data), "", func(key string, node *yaml.Node) {
		if text := scalar(node); text != "" {
			values = append(values, Value{key, text, node.Line + 1})
		}
	})
	return values
}

// isoDay returns the day of an ISO date, which may have a time and a zone.
func isoDay(text string) (day string, ok bool) {
	day, clock, timed := strings.Cut(strings.Replace(text, " ", "T", 1), "T")
	if len(day) != len(time.DateOnly) {
		return "", false
	}
	if _, err := time.Parse(time.DateOnly, day); err != nil || !timed {
		return day, err == nil
	}
	for _, layout := range []string{"15:04:05", "15:04"} {
		for _, zone := range []string{"Z07:00", "", "Z0700", "Z07"} {
			if _, err := time.Parse(layout+zone, clock); err == nil {
				return day, true
			}
		}
	}
	return "", false
}
