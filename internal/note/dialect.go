package note

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Cabeção reads YAML 1.2, and our parser something nearer to 1.1. A note that only one of them can read would
// have a row in one's catalog and none in the other's, so this file covers the differences that notes meet.

// privatePlane is added to a character that 1.2 takes as text and our parser does not, to get it through.
const privatePlane = 0x100000

// isOnlyText is true of control characters, which come with clipped web pages, and of 1.1's extra line breaks.
func isOnlyText(r rune) bool {
	return r == 0x2028 || r == 0x2029 || r == 0xFFFE || r == 0xFFFF || r >= 0 && unicode.IsControl(r) && r != '\t' && r != '\n'
}

// noEscape makes an error of a backslash before it, as 1.2 does of \'.
const noEscape = '\U0010FFFD'

// escapes pairs those on which the parsers differ with a spelling that ours takes as Cabeção's takes the original.
// Outside double quotes they are plain text, so reveal spells them back.
var escapes = [][2]string{
	{`\\`, `\\`},
	{`\/`, `\U0000002F`},
	{`\'`, `\` + string(noEscape) + `'`},
	{`\ud8`, `\U0010d8`}, {`\uD8`, `\U0010D8`}, // The halves of an emoji, as JSON writes it.
	{`\udc`, `\U0010dc`}, {`\uDC`, `\U0010DC`}, {`\udd`, `\U0010dd`}, {`\uDD`, `\U0010DD`},
	{`\ude`, `\U0010de`}, {`\uDE`, `\U0010DE`}, {`\udf`, `\U0010df`}, {`\uDF`, `\U0010DF`},
}

func respell(text string, from, to int) string {
	if !strings.Contains(text, `\`) {
		return text
	}
	var pairs []string
	for _, escape := range escapes {
		pairs = append(pairs, escape[from], escape[to])
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// harmlessTabs are on a line that has no content, or after the hyphen of an item.
var harmlessTabs = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^[ \t]*(?:\r?$|#|-\t)`) })

// disguise makes YAML 1.2 fit for the parser. Invalid UTF-8 becomes U+FFFD, as Cabeção reads it.
func disguise(raw []byte) []byte {
	text := respell(string(raw), 0, 1)
	if strings.Contains(text, "\t") {
		text = harmlessTabs().ReplaceAllStringFunc(text, func(found string) string {
			if strings.HasSuffix(found, "-\t") {
				return strings.TrimSuffix(found, "\t") + " "
			}
			return strings.ReplaceAll(found, "\t", " ")
		})
	}
	out := make([]byte, 0, len(text))
	keyMayStart := true
	for i, r := range text {
		// Where no key can start, a question mark is text, as in [https://host/?q].
		if r == '?' && !keyMayStart || isOnlyText(r) && !strings.HasPrefix(text[i:], "\r\n") {
			r += privatePlane
		}
		out = utf8.AppendRune(out, r)
		if r != ' ' {
			keyMayStart = strings.ContainsRune("\n{[,", r) || (r == '-' || r == ':') && strings.HasPrefix(text[i+1:], " ")
		}
	}
	return out
}

// reveal is the inverse of disguise.
func reveal(text string) string {
	units := make([]uint16, 0, len(text))
	for _, r := range respell(text, 1, 0) {
		if hidden := r - privatePlane; hidden == '?' || isOnlyText(hidden) || utf16.IsSurrogate(hidden) {
			units = append(units, uint16(hidden))
		} else if r != noEscape {
			units = utf16.AppendRune(units, r)
		}
	}
	return string(utf16.Decode(units))
}

// continuesAtMargin reports whether a quoted text or a list in brackets goes on in the first column of another
// line, which 1.2 forbids.
func continuesAtMargin(root *yaml.Node, text []byte) bool {
	if root.Style == yaml.FlowStyle {
		return false
	}
	number, key := 0, 0
	for line := range bytes.Lines(text) {
		number++
		switch {
		case key < len(root.Content) && root.Content[key].Line == number:
			key += 2
		case strings.IndexByte(" \t\r\n#-?:]}", line[0]) < 0:
			return true
		}
	}
	return false
}
