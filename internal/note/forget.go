package note

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Forget returns a note as it goes to the archive: with updated, forget_reason and, unless it has
// one or is not yet valid, valid_until. A note without an id is returned unchanged.
func Forget(data []byte, reason string, today time.Time) []byte {
	root := decode(data)
	if field(root, "id") == "" {
		return data
	}
	day := today.Format(time.DateOnly)
	data = set(data, "updated", &yaml.Node{Kind: yaml.ScalarNode, Value: day})
	if from, dated := isoDay(field(root, "valid_from")); field(root, "valid_until") == "" && (!dated || from <= day) {
		data = set(data, "valid_until", &yaml.Node{Kind: yaml.ScalarNode, Value: day})
	}
	reason = strings.ToValidUTF8(reason, "\ufffd")
	return set(data, "forget_reason", &yaml.Node{Kind: yaml.ScalarNode, Value: reason, Style: yaml.DoubleQuotedStyle})
}

// set gives a top-level key a value. It writes all the front matter again only where changing the
// key's own lines would break it, as in a {flow: mapping}.
func set(data []byte, key string, value *yaml.Node) []byte {
	start, end := bounds(data)
	eol := "\n"
	if bytes.HasSuffix(data[:start], []byte("\r\n")) {
		eol = "\r\n"
	}
	for _, edit := range []func(*yaml.Node, string, string, *yaml.Node) string{editLines, encodeAgain} {
		root := decode(data)
		id := field(root, "id")
		text := edit(root, string(data[start:end]), key, value)
		edited := slices.Concat(data[:start], []byte(strings.ReplaceAll(text, newLine, eol)), data[end:])
		if root = decode(edited); field(root, "id") == id && find(root, key) >= 0 && field(root, key) == reveal(value.Value) {
			return edited
		}
	}
	return data
}

// newLine ends the lines that an edit writes, until they get the note's own ending. It is in no encoding's text.
const newLine = "\xff\x00\xfe"

func editLines(root *yaml.Node, text, key string, value *yaml.Node) string {
	line := strings.Repeat(" ", root.Content[0].Column-1) + key + ": "
	if value.Style == yaml.DoubleQuotedStyle {
		line += strconv.Quote(value.Value) // Every escape of Go's is one of YAML's.
	} else {
		line += value.Value
	}
	i := find(root, key)
	if i < 0 {
		return text + line + newLine
	}
	lines := slices.Collect(strings.Lines(text))
	first, next := root.Content[i].Line-1, len(lines)
	if i+2 < len(root.Content) {
		next = root.Content[i+2].Line - 1
	}
	if first >= next || next > len(lines) {
		return text
	}
	// Blank lines and comments before the next key are not part of this one.
	for next > first+1 && strings.HasPrefix(strings.TrimSpace(lines[next-1])+"#", "#") {
		next--
	}
	if comment := cmp.Or(root.Content[i+1].LineComment, root.Content[i].LineComment); comment != "" {
		before, _, found := strings.Cut(lines[first], reveal(comment))
		gap := before[len(strings.TrimRight(before, " \t")):]
		if !found || gap == "" {
			gap = " "
		}
		line += gap + reveal(comment)
	}
	return strings.Join(slices.Replace(lines, first, next, line+newLine), "")
}

func encodeAgain(root *yaml.Node, _, key string, value *yaml.Node) string {
	walk(root, "", func(_ string, node *yaml.Node) {
		// An alias would be left dangling if its anchor is on the value being replaced.
		if node.Alias != nil && node.Alias.Kind == yaml.ScalarNode {
			*node = *node.Alias
			node.Anchor = ""
		}
	})
	if i := find(root, key); i >= 0 {
		root.Content[i+1] = value
	} else {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	}
	walk(root, "", func(_ string, node *yaml.Node) { node.Value = reveal(node.Value) })
	text, _ := yaml.Marshal(root) // set refuses the empty text that a failure gives.
	return strings.ReplaceAll(reveal(string(text)), "\n", newLine)
}
