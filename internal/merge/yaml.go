package merge

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The library says what YAML means and on which line each member starts. The text itself is never written anew,
// so that comments, quotes and order stay as they are.

func (m *merger) yamlFile(t texts) string {
	if text, ok := t.pick(); ok {
		return text
	}
	f := format{faults: yamlFaults}
	if text, ok := m.yamlBlock(t, 0); ok && !f.spoils(t, text) {
		return text
	}
	// Some version is not valid, or is written in a way that cannot be taken apart.
	if text := m.prose(t); !f.spoils(t, text) {
		return text
	}
	m.clashed = true
	return t.ours
}

// yamlBlock merges two block mappings, or two block lists, member by member.
func (m *merger) yamlBlock(t texts, depth int) (string, bool) {
	base, okBase := splitYAML(t.base)
	ours, okOurs := splitYAML(t.ours)
	theirs, okTheirs := splitYAML(t.theirs)
	kinds := setOf([]yaml.Kind{base.kind, ours.kind, theirs.kind})
	delete(kinds, 0) // A version with no members fits either kind.
	if !okBase || !okOurs || !okTheirs || len(kinds) > 1 || depth > maxNesting {
		return "", false
	}
	isList := kinds[yaml.SequenceNode]
	if isList && !m.keepBoth && replacedByBoth(base.items, ours.items, theirs.items) {
		return "", false
	}
	members := mergeItems(base.items, ours.items, theirs.items, func(name string, t texts) string {
		text, ok := m.yamlMember(name, t, isList, depth)
		m.clashed = m.clashed || !ok
		if ok || !m.keepBoth {
			return text
		}
		if t.ours == "" || t.theirs == "" || isList {
			return cmp.Or(t.ours, t.theirs)
		}
		return t.ours + strings.Replace(t.theirs, name, secondKey(name, ours.items, theirs.items), 1)
	})
	indent := texts{base.indent, ours.indent, theirs.indent}.either()
	lines := splitLines(concat(members))
	for i, line := range lines {
		if !isBlank(line) {
			lines[i] = indent + line
		}
	}
	return concat(lines), true
}

// yamlMember merges one key with its value, or one item of a list. If it clashes as a whole, it gives ours and false.
func (m *merger) yamlMember(name string, t texts, isItem bool, depth int) (string, bool) {
	if text, ok := t.pick(); ok {
		return text, true
	}
	nodes := map[string]*yaml.Node{"": {}}
	for _, text := range []string{t.base, t.ours, t.theirs} {
		if root := parseYAML(text); root != nil && len(root.Content) > 0 {
			nodes[text] = root.Content[len(root.Content)-1]
		} else if text != "" {
			return t.ours, false
		}
	}
	if t.ours != "" && t.theirs != "" {
		if text, ok := m.yamlNested(t, nodes, isItem, depth); ok {
			return text, true
		}
	}
	meanings := t.each(func(text string) string {
		// An empty field of a template says no more than its absence from the base did.
		if text == "" || t.base == "" && (yamlMeaning(nodes[text]) == "null" || isEmptyString(nodes[text])) {
			return ""
		}
		return yamlMeaning(nodes[text])
	})
	if text, ok := pickByMeaning(t, meanings); ok {
		return text, true
	}
	if text, ok := pickStamp(name, t, t.each(func(text string) string { return nodes[text].Value })); ok {
		return text, true
	}
	if len(plainWords(nodes[t.base].Value)) >= sentenceWords && t.ours != "" && t.theirs != "" {
		var trial merger
		if text := trial.prose(t); !trial.clashed && yamlFaults(text) == 0 {
			return text, true
		}
	}
	return t.ours, false
}

// sentenceWords is the length from which a value, such as a description, is merged as prose.
const sentenceWords = 8

func firstLine(text string) string { return text[:strings.IndexByte(text, '\n')+1] }

func isEmptyString(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Value == "" }

// yamlNested merges a member whose value is a mapping or a list. nodes has the value of each version.
func (m *merger) yamlNested(t texts, nodes map[string]*yaml.Node, isItem bool, depth int) (string, bool) {
	if isItem {
		// Without its dash, an item is an indented mapping.
		text, ok := m.yamlBlock(t.each(func(text string) string { return strings.Replace(text, "-", " ", 1) }), depth+1)
		if !ok || !strings.HasPrefix(text, "  ") {
			return "", false
		}
		return "-" + text[1:], true
	}
	if nodes[t.ours].Kind == yaml.ScalarNode && nodes[t.theirs].Kind == yaml.ScalarNode {
		return "", false
	}
	isBlock := func(text string) bool { return nodes[text].Line != 1 || isEmptyString(nodes[text]) }
	if isBlock(t.base) && isBlock(t.ours) && isBlock(t.theirs) {
		text, ok := m.yamlBlock(t.each(func(text string) string { return text[len(firstLine(text)):] }), depth+1)
		return t.each(firstLine).either() + text, ok
	}
	return m.yamlInline(t, nodes, depth)
}
