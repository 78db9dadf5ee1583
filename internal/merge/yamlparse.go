package merge

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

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

// yamlItems is a block mapping or list taken apart, without its indentation. Each line of comment or blank
// line between members is an item too.
type yamlItems struct {
	items
	kind   yaml.Kind
	indent string
}

func splitYAML(text string) (c yamlItems, ok bool) {
	root, lines := parseYAML(text), splitLines(text)
	if root == nil || root.Kind == yaml.DocumentNode || root.Style&yaml.FlowStyle != 0 ||
		!root.IsZero() && len(root.Content) == 0 {
		return c, false
	}
	// The library skips these, or takes them for line ends.
	if strings.ContainsAny(lf(text), bom+"\r\u0085\u2028\u2029") {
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
