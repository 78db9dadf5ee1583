package merge

import (
	"slices"
	"strings"
)

const bom = "\ufeff"

func lf(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// normalize takes out what editors change unasked: the byte order mark, CRLF, and the want of a last line end.
// restore gives a merged text the form that the sides agree on, or that one of them changed to.
func normalize(t texts) (plain texts, restore func(string) string) {
	mark := t.each(func(text string) string { return text[:len(text)-len(strings.TrimPrefix(text, bom))] }).either()
	t = t.each(func(text string) string { return strings.TrimPrefix(text, bom) })

	mixed := false
	endings := t.each(func(text string) string {
		all, crlf := strings.Count(text, "\n"), strings.Count(text, "\r\n")
		mixed = mixed || crlf > 0 && crlf < all
		if 2*crlf > all {
			return "\r\n"
		}
		return "\n"
	})
	ending := endings.either()
	if mixed && endings.base == endings.ours && endings.base == endings.theirs {
		ending = "\n" // Nobody converted the file, so each line keeps its own ending.
	} else {
		t = t.each(lf)
	}

	missing := func(text string) string {
		if text == "" || strings.HasSuffix(text, "\n") {
			return ""
		}
		return "\n"
	}
	unended := t.each(missing).either() != ""
	return t.each(func(text string) string { return text + missing(text) }), func(text string) string {
		if unended {
			text = content(text)
		}
		return mark + strings.ReplaceAll(text, "\n", ending)
	}
}

// encodedClash reports whether both sides changed one stretch of encoded data, or made a file that has some.
// Such data means something only as a whole, and the text around it may describe it.
func encodedClash(t texts) bool {
	ours := encodedData(t.ours)
	if len(ours) == 0 {
		return false
	}
	theirs := encodedData(t.theirs)
	if len(theirs) == 0 || slices.Equal(ours, theirs) {
		return false
	}
	inOurs, inTheirs := setOf(ours), setOf(theirs)
	changedByBoth := func(data string) bool { return !inOurs[data] && !inTheirs[data] }
	return isBlank(t.base) || slices.ContainsFunc(encodedData(t.base), changedByBoth)
}

// Base64 is told from words and addresses by its length: as a line of its own, and within a line.
const (
	encodedLine = 60
	encodedRun  = 200
)

// encodedData lists the stretches of base64 in a text, each without the spaces that wrap it.
func encodedData(text string) (found []string) {
	var stretch []string
	flush := func() {
		if len(stretch) > 0 {
			found, stretch = append(found, concat(stretch)), nil
		}
	}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		for start, end := 0, 0; start < len(line); start = end + 1 {
			end = start
			for end < len(line) && isBase64[line[end]] {
				end++
			}
			run, whole := line[start:end], end-start == len(line)
			long := len(run) >= encodedRun || whole && len(run) >= encodedLine
			if whole && len(stretch) > 0 || long && run != strings.ToLower(run) && run != strings.ToUpper(run) {
				stretch = append(stretch, run)
			} else {
				flush()
			}
		}
	}
	flush()
	return found
}

var isBase64 = func() (table [256]bool) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=" {
		table[c] = true
	}
	return table
}()

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}
