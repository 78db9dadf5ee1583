package history

import (
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// Searchable is text in lower case, without accents, and with one space for each stretch of white space.
func Searchable(text string) string { return string(appendSearchable(nil, []byte(text))) }

// appendSearchable goes letter by letter, since a search reads every version of every note and x/text's
// transformers would take most of its time.
func appendSearchable(out, text []byte) []byte {
	common := commonLetters()
	for i := 0; i < len(text); {
		b := text[i]
		if b > ' ' && b < utf8.RuneSelf {
			if 'A' <= b && b <= 'Z' {
				b += 'a' - 'A'
			}
			out, i = append(out, b), i+1
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		i += size
		var folded string
		if int(r) < len(common) {
			folded = common[r]
		} else {
			folded = rareLetter(r)
		}
		if folded != " " || len(out) == 0 || out[len(out)-1] != ' ' {
			out = append(out, folded...)
		}
	}
	return out
}

// commonLetters has the Latin, Greek and Cyrillic letters folded.
var commonLetters = sync.OnceValue(func() []string {
	table := make([]string, 0x530)
	for r := range table {
		table[r] = foldLetter(rune(r))
	}
	return table
})

var rareLetters sync.Map

func rareLetter(r rune) string {
	folded, known := rareLetters.Load(r)
	if !known {
		folded, _ = rareLetters.LoadOrStore(r, foldLetter(r))
	}
	text, _ := folded.(string)
	return text
}

func foldLetter(r rune) string {
	if unicode.IsSpace(r) {
		return " "
	}
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) || r == '\ufeff' {
			return -1
		}
		return r
	}, norm.NFD.String(cases.Fold().String(string(r))))
}
