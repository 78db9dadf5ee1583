package secrets

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var (
	placeholderMarks = strings.Fields(`xxxx *** ... … < > ${ {{ example exemplo changeme change_me change-me
		placeholder redacted dummy insert replace`)
	// These are short enough to be in a real secret by chance, so they count only as whole words.
	placeholderWords = strings.Fields("your seu sua meu minha fake todo")
)

// isPlaceholder reports whether a value only stands for a secret.
func isPlaceholder(value []byte) bool {
	text := strings.ToLower(string(value))
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return r > 'z' || !alnum(byte(r)) }) {
		if slices.Contains(placeholderWords, word) {
			return true
		}
	}
	return slices.ContainsFunc(placeholderMarks, func(mark string) bool { return strings.Contains(text, mark) })
}

// identifier is reached only by a value that looks like a secret in every other way.
var identifier = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:` +
		`[0-7][0-9A-HJKMNP-TV-Z]{25}` + // A ULID.
		`|[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}` + // A UUID.
		`|[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+` + // A dotted name.
		`)$`)
})

// isReference reports whether a value is prose, an expression, or the name or place of something.
func isReference(value []byte) bool {
	return !all(value, func(c byte) bool { return '!' <= c && c <= '~' }) ||
		strings.IndexByte(`=$%/~|\`, value[0]) >= 0 ||
		bytes.HasPrefix(value, []byte("./")) || bytes.HasPrefix(value, []byte("../")) ||
		bytes.Contains(value, []byte("://")) || bytes.ContainsAny(value, "(){}[]") ||
		identifier().Match(value)
}

// strength is the least that a value needs to be taken for a secret.
type strength struct {
	length, mixedRun int
	bits             float64
}

// People choose passwords, so those are weaker than what a program makes.
var (
	chosen    = strength{length: 8, mixedRun: 6, bits: 2.5}
	generated = strength{length: 16, mixedRun: 8, bits: 3}
)

func (s strength) fits(value []byte) bool {
	return len(value) >= s.length && hasMixedRun(value, s.mixedRun) && entropy(value) >= s.bits &&
		!isPlaceholder(value) && !isReference(value)
}

// hasMixedRun reports whether value has an unbroken stretch of at least n letters and digits with both.
func hasMixedRun(value []byte, n int) bool {
	length, digits := 0, 0
	for _, c := range value {
		if !alnum(c) {
			length, digits = 0, 0
			continue
		}
		length++
		if digit(c) {
			digits++
		}
		if length >= n && digits > 0 && digits < length {
			return true
		}
	}
	return false
}

// entropy is Shannon's, in bits a character.
func entropy(value []byte) float64 {
	var counts [256]int
	for _, c := range value {
		counts[c]++
	}
	bits := 0.0
	for _, n := range counts {
		if n > 0 {
			share := float64(n) / float64(len(value))
			bits -= share * math.Log2(share)
		}
	}
	return bits
}
