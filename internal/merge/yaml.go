package merge

import (
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The library says what YAML means and on which line each member starts. The text itself is never written anew,
// so that comments, quotes and order stay as they are.

// parseYAML gives the root of a document, which is an empty node if it has none, or nil if it is invalid.
// Several documents give a node of the kind DocumentNode that holds their roots.
func parseYAML(text string) *yaml.Node {
	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil
		}
		roots = append(roots, document.Content...)
	}
	switch len(roots) {
	case 0:
		return &yaml.Node{}
	case 1:
		return roots[0]
	}
	return &yaml.Node{Kind: yaml.DocumentNode, Content: roots}
}

func isMapping(text string) bool {
	root := parseYAML(text)
	return root != nil && (root.IsZero() || root.Kind == yaml.MappingNode)
}

func yamlFaults(text string) int {
	root := parseYAML(text)
	if root == nil {
		return invalid
	}
	return yamlRepeats(root, 0)
}

func yamlRepeats(n *yaml.Node, depth int) (count int) {
	seen := map[string]bool{}
	for i, child := range n.Content {
		if depth < maxNesting && (n.Kind == yaml.SequenceNode || i%2 == 0) {
			name := yamlName(child)
			if seen[name] || n.Kind == yaml.MappingNode && child.Kind != yaml.ScalarNode {
				count++
			}
			seen[name] = true
		}
		count += yamlRepeats(child, depth+1)
	}
	return count
}

// yamlMeaning is the same for two values that differ only in style and comments.
func yamlMeaning(n *yaml.Node) string {
	if n.ShortTag() == "!!null" {
		return "null"
	}
	parts := []string{n.ShortTag(), n.Anchor, strconv.Quote(n.Value)}
	for _, child := range n.Content {
		parts = append(parts, yamlMeaning(child))
	}
	return "(" + strings.Join(parts, " ") + ")"
}

func yamlName(item *yaml.Node) string {
	if item.Kind == yaml.ScalarNode {
		return byText + item.Value
	}
	for _, key := range idKeys {
		for i := 0; item.Kind == yaml.MappingNode && i < len(item.Content); i += 2 {
			if item.Content[i].Value == key {
				return byID + yamlMeaning(item.Content[i+1])
			}
		}
	}
	return byValue + yamlMeaning(item)
}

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

// yamlItems is a block mapping or list taken apart, without its indentation. Each line of comment or blank
// line between members is an item too.
type yamlItems struct {
	items
	kind   yaml.Kind
	indent string
}

func splitYAML(text string) (c yamlItems, ok bool) {
	root, lines := parseYAML(text), splitLines(text)
	if root == nil || root.Kind == yaml.DocumentNode || root.Style&yaml.FlowStyle != 0 || !root.IsZero() && len(root.Content) == 0 {
		return c, false
	}
	if strings.ContainsAny(lf(text), bom+"\r\u0085\u2028\u2029") { // The library skips these, or takes them for line ends.
		return c, false
	}
	c.kind = root.Kind
	starts := map[int]string{} // Each member's name, by its first line.
	for i, child := range root.Content {
		if c.kind == yaml.SequenceNode {
			starts[child.Line-1] = yamlName(child)
		} else if i%2 == 0 {
			starts[child.Line-1] = child.Value
		}
	}
	if !root.IsZero() {
		c.indent = strings.Repeat(" ", root.Column-1)
	}
	for i, line := range lines {
		lines[i] = strings.TrimPrefix(line, c.indent)
	}
	seen := map[string]int{}
	for start, end := 0, 0; start < len(lines); start = end {
		name, isMember := starts[start]
		end = start + 1
		for i := end; isMember && i < len(lines); i++ {
			if _, next := starts[i]; next {
				break
			}
			if !isBlank(lines[i]) && lines[i][0] != '#' {
				end = i + 1
			}
		}
		if !isMember {
			seen[lines[start]]++
			name = "\n" + strconv.Itoa(seen[lines[start]]) + lines[start]
		}
		bareDash := c.kind == yaml.SequenceNode && isMember && lines[start][0] != '-'
		isNew := c.add(name, concat(lines[start:end]))
		if bareDash || !isNew && !strings.HasPrefix(name, byText) { // A set loses nothing with a repeated word.
			return c, false
		}
	}
	return c, true
}

// yamlBlock merges two block mappings, or two block lists, member by member.
func (m *merger) yamlBlock(t texts, depth int) (string, bool) {
	base, okBase := splitYAML(t.base)
	ours, okOurs := splitYAML(t.ours)
	theirs, okTheirs := splitYAML(t.theirs)
	kinds := slices.Compact(slices.DeleteFunc([]yaml.Kind{base.kind, ours.kind, theirs.kind}, func(k yaml.Kind) bool { return k == 0 }))
	if !okBase || !okOurs || !okTheirs || len(kinds) > 1 || depth > maxNesting {
		return "", false
	}
	isList := slices.Contains(kinds, yaml.SequenceNode)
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
