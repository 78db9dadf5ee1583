package secrets

import (
	"bytes"
	"strings"
)

const allowMarker = "cabecao:allow-secret"

var uncomment = strings.NewReplacer(
	allowMarker, "", "\ufeff", "", "<!--", "", "-->", "", "%%", "", "/*", "", "*/", "", "//", "", "#", "")

// cursor goes through a text's lines. It starts before the first.
type cursor struct {
	text           []byte
	line, previous []byte
	number, end    int
}

func (c *cursor) next() {
	c.previous, c.line = c.line, firstLine(c.text[c.end:])
	c.number++
	c.end += len(c.line)
}

// allowed reports whether the line has the marker, or follows one that has only that, perhaps as a comment.
func (c *cursor) allowed() bool {
	return bytes.Contains(c.line, []byte(allowMarker)) ||
		bytes.Contains(c.previous, []byte(allowMarker)) && strings.TrimSpace(uncomment.Replace(string(c.previous))) == ""
}

func firstLine(text []byte) []byte {
	if i := bytes.IndexByte(text, '\n'); i >= 0 {
		return text[:i+1]
	}
	return text
}
