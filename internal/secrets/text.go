package secrets

import (
	"bytes"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// An alphabet says which bytes a secret is made of. The rules are written with these and with plain
// searches, since a regular expression would be tens of times slower and need compiling first.
type alphabet func(byte) bool

func digit(c byte) bool         { return '0' <= c && c <= '9' }
func upper(c byte) bool         { return 'A' <= c && c <= 'Z' }
func lower(c byte) bool         { return 'a' <= c && c <= 'z' }
func letter(c byte) bool        { return lower(c) || upper(c) }
func alnum(c byte) bool         { return letter(c) || digit(c) }
func alnumOrHyphen(c byte) bool { return alnum(c) || c == '-' }
func upperOrDigit(c byte) bool  { return upper(c) || digit(c) }
func lowerOrDigit(c byte) bool  { return lower(c) || digit(c) }
func word(c byte) bool          { return alnum(c) || c == '_' }
func base64URL(c byte) bool     { return word(c) || c == '-' }
func base64(c byte) bool        { return alnum(c) || c == '+' || c == '/' || c == '=' }
func quote(c byte) bool         { return c == '"' || c == '\'' || c == '`' }

// run is how many bytes at the start of text are in the alphabet.
func run[T string | []byte](text T, in alphabet) int {
	for i := range len(text) {
		if !in(text[i]) {
			return i
		}
	}
	return len(text)
}

func all(text []byte, in alphabet) bool { return run(text, in) == len(text) }

// occurrences yields each offset, from start on, at which text has keyword.
func occurrences(text []byte, start int, keyword string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for {
			i := bytes.Index(text[start:], []byte(keyword))
			if i < 0 || !yield(start+i) {
				return
			}
			start += i + len(keyword)
		}
	}
}

// maxValue is how much of a value is read, which keeps one huge line linear.
const maxValue = 512

// unbroken returns the start of text, up to white space, a quote, an angle bracket or one of the stops.
func unbroken(text []byte, stops string) []byte {
	text = text[:min(len(text), maxValue)]
	end := bytes.IndexFunc(text, func(r rune) bool {
		if r >= utf8.RuneSelf {
			return unicode.IsSpace(r) || r == '\ufeff'
		}
		c := byte(r)
		return !alnum(c) && (unicode.IsSpace(r) || quote(c) || c == '<' || c == '>' || strings.IndexByte(stops, c) >= 0)
	})
	if end < 0 {
		return text
	}
	return text[:end]
}
