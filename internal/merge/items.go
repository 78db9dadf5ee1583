package merge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxNesting is how deep JSON and YAML are taken apart. What lies deeper changes only as a whole.
const maxNesting = 32

// items is the members of a mapping or a list, in JSON or YAML. A list's item is named by its id or its value.
type items struct {
	names []string
	text  map[string]string
}

// add reports false if the name is there already.
func (c *items) add(name, text string) bool {
	if _, twice := c.text[name]; twice {
		return false
	}
	if c.text == nil {
		c.text = map[string]string{}
	}
	c.names, c.text[name] = append(c.names, name), text
	return true
}

// The name of a list's item starts with how it is known.
const (
	byID    = "id "
	byText  = "text "
	byValue = "value " // A number, or a list or a mapping with no id.
)

// idKeys are the keys that tell which item of a list a mapping is.
var idKeys = []string{"id", "name"}

// mergeItems gives the merged members in order. join gives the text of one, or "" to leave it out; a side that
// lacks it has "".
func mergeItems(base, ours, theirs items, join func(name string, t texts) string) (merged []string) {
	for _, name := range mergeOrder(base, ours, theirs) {
		if text := join(name, texts{base.text[name], ours.text[name], theirs.text[name]}); text != "" {
			merged = append(merged, text)
		}
	}
	return merged
}

// mergeOrder lists the names that either side has. It follows the side that changed the order, and puts the
// other's additions before the member that they came before.
func mergeOrder(base, a, b items) (order []string) {
	reordered := func(side items) bool { return !slices.Equal(side.namesIn(base), base.namesIn(side)) }
	if reordered(a) == reordered(b) && slices.Compare(a.names, b.names) > 0 || !reordered(a) && reordered(b) {
		a, b = b, a
	}
	before := map[string][]string{}
	var waiting []string
	for _, name := range b.names {
		if a.text[name] == "" {
			waiting = append(waiting, name)
		} else {
			before[name], waiting = waiting, nil
		}
	}
	for _, name := range a.names {
		order = append(append(order, before[name]...), name)
	}
	return append(order, waiting...)
}

func (c items) namesIn(other items) []string {
	return slices.DeleteFunc(slices.Clone(c.names), func(name string) bool { return other.text[name] == "" })
}

// replacedByBoth reports whether both sides put something different in place of a list's item that has no id.
// As a set the list would get both, though they are two changes to one item.
func replacedByBoth(base, ours, theirs items) bool {
	hasOwn := func(c, x, y items) bool {
		return slices.ContainsFunc(c.names, func(name string) bool {
			return strings.HasPrefix(name, byValue) && x.text[name] == "" && y.text[name] == ""
		})
	}
	return hasOwn(base, ours, theirs) && hasOwn(ours, base, theirs) && hasOwn(theirs, base, ours)
}

// secondKey names the key that keeps their value beside ours.
func secondKey(key string, sides ...items) string {
	for n := 2; ; n++ {
		name := key + "-" + strconv.Itoa(n)
		if !slices.ContainsFunc(sides, func(c items) bool { return c.text[name] != "" }) {
			return name
		}
	}
}

var (
	changeStamp = regexp.MustCompile(`(?i)^(date[ _-]?)?(last[ _-]?)?(updated?|modified|mod|edited|changed|mtime)` +
		`([ _-]?(at|on|date|time))?$`)
	creationStamp = regexp.MustCompile(`(?i)^(date[ _-]?)?(created|creation|ctime)([ _-]?(at|on|date|time))?$`)
	ordinal       = regexp.MustCompile(`(\d)(st|nd|rd|th)\b`)
	stampLayouts  = []string{
		time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 -0700",
		"2006-01-02T15:04:05", "2006-01-02T15:04", time.DateTime, "2006-01-02 15:04", time.DateOnly,
		"2006/01/02 15:04:05", "2006/01/02 15:04", "2006/01/02",
		"2/1/2006 15:04:05", "2/1/2006 15:04", "2/1/2006", "1/2/2006 15:04:05", "1/2/2006 15:04", "1/2/2006",
		"2.1.2006 15:04", "2.1.2006", "2-1-2006 15:04", "2-1-2006",
		"Monday, January 2 2006, 3:04:05 pm", "Monday 2 January 2006 15:04:05", "January 2, 2006", "2 January 2006",
		"Jan 2, 2006", "2 Jan 2006",
	}
)

// timeOf reads a stamp: a date in a usual form, or a count of seconds or the like.
func timeOf(value string) (float64, bool) {
	value = ordinal.ReplaceAllString(strings.Trim(value, "[] "), "$1")
	for _, layout := range stampLayouts {
		if at, err := time.Parse(layout, value); err == nil {
			return float64(at.UnixMilli()) / 1000, true
		}
	}
	n, err := strconv.ParseFloat(value, 64)
	return n, err == nil && n >= 0
}

// pickStamp chooses between two sides' texts for a key whose values are stamps: the later change, or the earlier
// creation.
func pickStamp(key string, t, values texts) (string, bool) {
	wantsLater := changeStamp.MatchString(key)
	if !wantsLater && (t.base != "" || !creationStamp.MatchString(key)) {
		return "", false
	}
	ours, okOurs := timeOf(values.ours)
	theirs, okTheirs := timeOf(values.theirs)
	switch {
	case wantsLater && (okOurs && t.theirs == "" || okTheirs && t.ours == ""):
		return t.ours + t.theirs, true // Undoing the write that first stamped a note leaves the later stamp.
	case !okOurs || !okTheirs:
		return "", false
	case ours == theirs:
		return t.either(), true
	case (ours > theirs) == wantsLater:
		return t.ours, true
	}
	return t.theirs, true
}
