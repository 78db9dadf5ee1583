package merge

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlInline merges a key whose list or mapping is on the key's own line in some version, as in tags: [a, b].
// It merges them as blocks, and writes the result in the style that the sides have or that one changed to.
func (m *merger) yamlInline(t texts, nodes map[string]*yaml.Node, depth int) (string, bool) {
	isList := nodes[t.ours].Kind == yaml.SequenceNode || nodes[t.theirs].Kind == yaml.SequenceNode
	for _, n := range nodes {
		if isList && n.Kind == yaml.MappingNode {
			return "", false
		}
	}
	blocks := t.each(func(text string) string {
		n := *nodes[text]
		if n.Kind == yaml.ScalarNode && n.Value != "" && isList { // tags: a is a list of one.
			n = yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{nodes[text]}}
		}
		if len(n.Content) == 0 && n.Value == "" {
			return ""
		}
		n.Style, n.LineComment = 0, ""
		return encodeYAML(&n)
	})
	merged, ok := m.yamlBlock(blocks, depth+1)
	value := parseYAML(merged)
	if !ok || value == nil {
		return "", false
	}
	if value.IsZero() {
		value.Kind = cmp.Or(nodes[t.ours].Kind&^yaml.ScalarNode, nodes[t.theirs].Kind)
	}
	styles := t.each(func(text string) string {
		if len(nodes[text].Content) == 0 {
			return ""
		}
		if nodes[text].Style&yaml.FlowStyle != 0 {
			return "inline"
		}
		return "block"
	})
	key := parseYAML(max(t.ours, t.theirs)).Content[0]
	comment := t.each(func(text string) string { return nodes[text].LineComment }).either()
	if style(styles.base, styles.ours, styles.theirs) != "block" {
		value.Style, value.LineComment = yaml.FlowStyle, comment
	} else {
		key.LineComment = cmp.Or(key.LineComment, comment)
	}
	text := encodeYAML(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{key, value}})
	return text, text != ""
}

// encodeYAML gives "" for a node that cannot be written.
func encodeYAML(n *yaml.Node) string {
	var out strings.Builder
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if encoder.Encode(n) != nil || encoder.Close() != nil {
		return ""
	}
	return out.String()
}
