package merge

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const jsonSpace = " \t\r\n"

// jsonFile merges by key, and keeps the text of every value that only one side changed.
func (m *merger) jsonFile(t texts) string {
	if !json.Valid([]byte(t.ours)) || !json.Valid([]byte(t.theirs)) {
		return m.code(t)
	}
	if !json.Valid([]byte(t.base)) {
		t.base = ""
	}
	after := t.each(func(text string) string { return text[len(strings.TrimRight(text, jsonSpace)):] }).either()
	values := t.each(func(text string) string { return strings.Trim(text, jsonSpace) })
	text, ok := m.jsonValue("", values, 0)
	m.clashed = m.clashed || !ok
	return text + after
}

// jsonValue merges one value, which is "" on a side that lacks it. If it clashes as a whole, it gives ours and false.
func (m *merger) jsonValue(key string, t texts, depth int) (string, bool) {
	if text, ok := t.pick(); ok {
		return text, true
	}
	if text, ok := m.jsonCollection(t, depth); ok {
		return text, true
	}
	if text, ok := pickByMeaning(t, t.each(jsonMeaning)); ok {
		return text, true
	}
	values := t.each(func(text string) string { return gjson.Parse(text).String() })
	if text, ok := pickStamp(key, t, values); ok {
		return text, true
	}
	isString := func(text string) bool { return strings.HasPrefix(text, `"`) }
	if key == "text" && isString(t.ours) && isString(t.theirs) && (isString(t.base) || m.keepBoth) {
		// A canvas card is a note.
		plain, restore := normalize(values)
		return quoteJSON(restore(m.prose(plain))), true
	}
	return t.ours, false
}

// pickByMeaning is pick for texts of which some differ only in how they are written.
func pickByMeaning(t, meanings texts) (string, bool) {
	switch meanings.ours {
	case meanings.theirs:
		return t.either(), true
	case meanings.base:
		return t.theirs, true
	}
	return t.ours, meanings.theirs == meanings.base
}

// jsonMeaning is the same for two values that differ only in spacing, escapes and the order of keys.
func jsonMeaning(text string) string {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil {
		return text
	}
	return quoteJSON(value)
}

func quoteJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // A string or a decoded value always encodes.
	return content(out.String())
}

// jsonItems is an object or an array taken apart. The items' text is that of their values.
type jsonItems struct {
	items
	labels           map[string]string // Each key as written, with its colon.
	open, comma, end string            // With the spaces around them.
	repeats          int
}

func splitJSON(text string) (c jsonItems) {
	c.labels = map[string]string{}
	parsed, done := gjson.Parse(text), 0
	parsed.ForEach(func(key, value gjson.Result) bool {
		name, start := key.Str, key.Index
		if parsed.IsArray() {
			name, start = jsonName(value), value.Index
		}
		if done == 0 {
			c.open = text[:start]
		} else {
			c.comma = text[done:start]
		}
		if !c.add(name, value.Raw) {
			c.repeats++
		}
		c.labels[name], done = text[start:value.Index], value.Index+len(value.Raw)
		return true
	})
	if done > 0 {
		c.end = text[done:]
	}
	return c
}

func jsonName(item gjson.Result) string {
	if item.Type == gjson.String {
		return byText + item.Str
	}
	for _, key := range idKeys {
		if id := item.Get(key); item.IsObject() && id.Exists() {
			return byID + id.String()
		}
	}
	return byValue + jsonMeaning(item.Raw)
}

// jsonCollection merges two objects, or two arrays, member by member.
func (m *merger) jsonCollection(t texts, depth int) (string, bool) {
	brackets := t.each(func(text string) string { return text[:min(len(text), 1)] })
	isArray := brackets.ours == "["
	if depth > maxNesting || brackets.ours != brackets.theirs || !isArray && brackets.ours != "{" {
		return "", false
	}
	var base jsonItems
	if brackets.base == brackets.ours {
		base = splitJSON(t.base)
	} else if t.base != "" && t.base != "null" {
		return "", false
	}
	ours, theirs := splitJSON(t.ours), splitJSON(t.theirs)
	if base.repeats+ours.repeats+theirs.repeats > 0 {
		return "", false
	}
	if isArray && !m.keepBoth && replacedByBoth(base.items, ours.items, theirs.items) {
		return "", false
	}
	open, end := style(base.open, ours.open, theirs.open), style(base.end, ours.end, theirs.end)
	comma := cmp.Or(style(base.comma, ours.comma, theirs.comma), ","+open[min(len(open), 1):])
	members := mergeItems(base.items, ours.items, theirs.items, func(name string, t texts) string {
		label := style(base.labels[name], ours.labels[name], theirs.labels[name])
		text, ok := m.jsonValue(name, t, depth+1)
		m.clashed = m.clashed || !ok
		switch {
		case ok || !m.keepBoth || t.theirs == "":
		case text == "":
			text = t.theirs
		case !isArray:
			colon := label[strings.LastIndexByte(label, '"')+1:]
			text += comma + quoteJSON(secondKey(name, ours.items, theirs.items)) + colon + t.theirs
		}
		if text == "" {
			return ""
		}
		return label + text
	})
	if len(members) == 0 {
		return brackets.ours + t.ours[len(t.ours)-1:], true
	}
	return open + strings.Join(members, comma) + end, true
}

// style picks among the ways that the sides write something. A side that had no occasion to has "".
func style(base, ours, theirs string) string {
	return texts{base, cmp.Or(ours, base), cmp.Or(theirs, base)}.either()
}

func jsonFaults(text string) int {
	if !json.Valid([]byte(text)) {
		return invalid
	}
	return jsonRepeats(strings.Trim(text, jsonSpace), 0)
}

func jsonRepeats(text string, depth int) int {
	if depth > maxNesting || !slices.Contains([]byte("[{"), text[0]) {
		return 0
	}
	c := splitJSON(text)
	for _, value := range c.text {
		c.repeats += jsonRepeats(value, depth+1)
	}
	return c.repeats
}
