package secrets

import (
	"bytes"
	"iter"
)

// An alphabet says which bytes a secret is made of. The rules are written with these and with plain
// searches, since a regular expression would be tens of times slower and need compiling first.
type alphabet func(byte) bool

func digit(c byte) bool        { return '0' <= c && c <= '9' }
func upper(c byte) bool        { return 'A' <= c && c <= 'Z' }
func lower(c byte) bool        { return 'a' <= c && c <= 'z' }
func alnum(c byte) bool        { return lower(c) || upper(c) || digit(c) }
func upperOrDigit(c byte) bool { return upper(c) || digit(c) }
func lowerOrDigit(c byte) bool { return lower(c) || digit(c) }
func word(c byte) bool         { return alnum(c) || c == '_' }
func base64URL(c byte) bool    { return word(c) || c == '-' }
func base64(c byte) bool       { return alnum(c) || c == '+' || c == '/' || c == '=' }
func blank(c byte) bool        { return c == ' ' || c == '\t' }
func quote(c byte) bool        { return c == '"' || c == '\'' || c == '`' }

// run is how many bytes at the start of text are in the alphabet.
func run(text []byte, in alphabet) int {
	for i, c := range text {
		if !in(c) {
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

// hasMixedRun reports whether value has an unbroken stretch of at least n letters and digits with both.
func hasMixedRun(value []byte, n int) bool {
	length, digits := 0, 0
	for _, c := range value {
		if !alnum(c) {
			length, digits = 0, 0
			continue
		}
		if length++; digit(c) {
			digits++
		}
		if length >= n && digits > 0 && digits < length {
			return true
		}
	}
	return false
}
