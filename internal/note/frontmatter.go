package note

import (
	"bytes"

	"go.yaml.in/yaml/v3"
)

// maxFrontMatter bounds the parser's time and memory. Anything longer is not front matter.
const maxFrontMatter = 256 << 10

// FrontMatter returns the undecoded YAML between a note's delimiters, which starts on its line 2.
func FrontMatter(data []byte) []byte {
	start, end := bounds(data)
	return data[start:end]
}

func bounds(data []byte) (start, end int) {
	for line := range bytes.Lines(data[:min(len(data), maxFrontMatter)]) {
		mark := bytes.TrimRight(line, " \t\r\n")
		switch {
		case start == 0 && string(bytes.TrimPrefix(mark, []byte("\ufeff"))) != "---":
			return 0, 0
		case start == 0:
			start = len(line)
		case string(mark) == "---" || string(mark) == "...":
			return start, end
		}
		end += len(line)
	}
	return 0, 0
}

// parseYAML returns the front matter's root, or nil. Aliases stay references, so they cannot multiply.
func parseYAML(data []byte) *yaml.Node {
	text := FrontMatter(data)
	var document yaml.Node
	if len(text) == 0 || yaml.Unmarshal(disguise(text), &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// decode returns the front matter's mapping, or nil if that is not valid.
func decode(data []byte) *yaml.Node {
	root := parseYAML(data)
	valid := root != nil && root.Kind == yaml.MappingNode && !continuesAtMargin(root, FrontMatter(data))
	walk(root, "", func(_ string, node *yaml.Node) { valid = valid && !repeatsKey(node) })
	if !valid {
		return nil
	}
	return root
}

// walk visits every node but the keys, with the nearest key above it.
func walk(node *yaml.Node, key string, visit func(key string, node *yaml.Node)) {
	if node == nil {
		return
	}
	visit(key, node)
	for i, child := range node.Content {
		switch {
		case node.Kind != yaml.MappingNode:
			walk(child, key, visit)
		case i%2 == 1:
			walk(child, node.Content[i-1].Value, visit)
		}
	}
}

func repeatsKey(node *yaml.Node) bool {
	if node.Kind != yaml.MappingNode {
		return false
	}
	seen := map[string]bool{}
	for i := 0; i < len(node.Content); i += 2 {
		if key := node.Content[i]; key.Kind == yaml.ScalarNode {
			if seen[key.Value] {
				return true
			}
			seen[key.Value] = true
		}
	}
	return false
}

// find returns the index in root.Content of a top-level key, or -1.
func find(root *yaml.Node, key string) int {
	for i := 0; root != nil && i < len(root.Content); i += 2 {
		if root.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// field is the text of a top-level scalar.
func field(root *yaml.Node, key string) string {
	i := find(root, key)
	if i < 0 {
		return ""
	}
	value := root.Content[i+1]
	if value.Alias != nil {
		value = value.Alias
	}
	return scalar(value)
}

// scalar is empty for a null, a collection or an alias.
func scalar(node *yaml.Node) string {
	if node.Kind != yaml.ScalarNode || node.Tag == "!!null" {
		return ""
	}
	return reveal(node.Value)
}
