package merge

import (
	"slices"
	"strings"
)

// parts is a note cut at the delimiters of its front matter. One that has none is all body.
type parts struct{ open, yaml, end, body string }

func splitNote(text string) parts {
	open, offset := "", 0
	for line := range strings.Lines(text) {
		mark := strings.TrimRight(line, " \t\r\n")
		switch {
		case offset == 0 && mark != "---":
			return parts{body: text}
		case offset == 0:
			open = line
		case mark == "---" || mark == "...":
			return parts{open, text[len(open):offset], line, text[offset+len(line):]}
		}
		offset += len(line)
	}
	return parts{body: text}
}

// note merges the front matter by key and the rest as prose.
func (m *merger) note(t texts) string {
	base, ours, theirs := splitNote(t.base), splitNote(t.ours), splitNote(t.theirs)
	front := texts{base.yaml, ours.yaml, theirs.yaml}
	if !isMapping(front.ours) || !isMapping(front.theirs) {
		return m.prose(t)
	}
	yaml, body := m.yamlFile(front), m.prose(texts{base.body, ours.body, theirs.body})
	if yaml == "" && (texts{base.open, ours.open, theirs.open}).either() == "" {
		return body
	}
	return style(base.open, ours.open, theirs.open) + yaml + style(base.end, ours.end, theirs.end) + body
}

// OnlyStamps reports whether two versions of a note differ in nothing but the value of stamps such as updated.
func OnlyStamps(before, after []byte) bool {
	a, b := splitNote(strings.TrimPrefix(string(before), bom)), splitNote(strings.TrimPrefix(string(after), bom))
	return a.body == b.body && a.yaml != b.yaml &&
		slices.EqualFunc(splitLines(a.yaml), splitLines(b.yaml), sameButStamp)
}

func sameButStamp(a, b string) bool {
	key, valueA, _ := strings.Cut(a, ":")
	valueB, sameKey := strings.CutPrefix(b, key+":")
	_, isTimeA := timeOf(strings.Trim(valueA, "\"' \r\n"))
	_, isTimeB := timeOf(strings.Trim(valueB, "\"' \r\n"))
	return a == b || sameKey && isTimeA && isTimeB && changeStamp.MatchString(key)
}
