package merge

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/clipperhouse/uax29/v2/sentences"
	"github.com/clipperhouse/uax29/v2/words"
	"golang.org/x/text/unicode/norm"
)

// span is the bytes [start, end) of a text.
type span struct{ start, end int }

const month = `(?i:jan|fe[bv]|mar|a[pb]r|ma[iy]|ju[nl]|a[ug][go]|se[pt]|o[ck]t|out|nov|d[ei][cz]|ene)[\pL\pM]{0,7}\.?`

// atoms matches what changes only as a whole, though it may hold spaces. No pattern reads past a second
// opening mark, so a line full of unclosed ones is still read once.
var atoms = regexp.MustCompile(strings.Join([]string{
	"``[^`\n]+``|`[^`\n]+`",              // A code span.
	`!?\[\[[^\[\]\n]+\]\]`,               // A wiki link.
	`!?\[[^\[\]]*\]\([^()\n]*\)`,         // A link.
	`\[[^\[\]\n]+\]\[[^\[\]\n]*\]`,       // A link by reference.
	`\[[ xX/-]\]`,                        // A task's box.
	`</?[a-zA-Z][^<>\n]*>`,               // An HTML tag.
	`\$[^$\s\d][^$\n]*\$`,                // A formula.
	`https?://[^\s<>()\[\]，。]*[\pL\pN/]`, // An address.
	`\d+年\d+月(?:\d+日)?|\d+月\d+日`,
	`\b\d\d?(?:st|nd|rd|th|º|\.)? (?:de |of )?` + month + `,? (?:de )?\d{4}\b`,
	`\b` + month + ` \d\d?(?:st|nd|rd|th)?,? \d{4}\b`,
	`\d+(?:[-.,:/ \x{a0}\x{202f}]\d+)+`, // A number in groups, or a date with its time.
}, "|"))

// tokens cuts a text into words and marks, and leaves out the spaces. Whatever stands between two words with
// no space, as in well-known, a@b.org or a/path, makes them one.
func tokens(text string) []span {
	var found []span
	open := -1 // The last word, if no space has come since.
	add := func(s span, joins bool) {
		if joins && open >= 0 {
			s.start, found = found[open].start, found[:open]
		}
		if joins {
			open = len(found)
		}
		found = append(found, s)
	}
	plain := func(start, end int) {
		for segments := words.FromString(text[start:end]); segments.Next(); {
			s := span{start + segments.Start(), start + segments.End()}
			r, _ := utf8.DecodeRuneInString(segments.Value())
			switch {
			case isBlank(segments.Value()):
				open = -1
			case isUnspaced(r) || r == '|' || r >= utf8.RuneSelf && unicode.IsPunct(r):
				open = -1
				add(s, false)
			default:
				add(s, isWordRune(r))
			}
		}
	}
	done := 0
	for _, atom := range atoms.FindAllStringIndex(text, -1) {
		plain(done, atom[0])
		add(span{atom[0], atom[1]}, true)
		done = atom[1]
	}
	plain(done, len(text))
	return found
}

// isWordRune counts emoji too: in a note they say as much as a word.
func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.Is(unicode.So, r)
}

func hasWord(text string) bool { return strings.ContainsFunc(text, isWordRune) }

// isUnspaced reports whether r is of a script that puts no spaces between words.
func isUnspaced(r rune) bool {
	return r >= 0xe00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

// plainWords lists a text's words, quickly and roughly, for measuring how alike two texts are.
func plainWords(text string) (found []string) {
	for segments := words.FromString(typed(text)); segments.Next(); {
		if hasWord(segments.Value()) {
			found = append(found, segments.Value())
		}
	}
	return found
}

func endsSentence(text string) bool {
	r, _ := utf8.DecodeLastRuneInString(strings.TrimRight(text, " \t\r\n\"')*_”’」"))
	return unicode.Is(unicode.Sentence_Terminal, r)
}

// longLine is the length from which a line is compared sentence by sentence first, to keep the time linear.
const longLine = 4096

// wordEdits lists the changes from one paragraph to another. The first starts at offset in the base.
func wordEdits(from, to string, offset int) (edits []edit) {
	if len(from) < longLine {
		return tokenEdits(from, to, offset)
	}
	a, b := splitSentences(from), splitSentences(to)
	done := 0
	for _, h := range diff(a, b) {
		offset += size(a[done:h.start])
		edits = append(edits, tokenEdits(concat(a[h.start:h.end]), concat(b[h.newStart:h.newEnd]), offset)...)
		done = h.start
	}
	return edits
}

func splitSentences(text string) (found []string) {
	for segments := sentences.FromString(text); segments.Next(); {
		found = append(found, segments.Value())
	}
	return found
}

func tokenEdits(from, to string, offset int) (edits []edit) {
	a, b := tokens(from), tokens(to)
	// between is the text from the token before i to token j, without either.
	between := func(text string, all []span, i, j int) span {
		s := span{0, len(text)}
		if i > 0 {
			s.start = all[i-1].end
		}
		if j < len(all) {
			s.end = all[j].start
		}
		return s
	}
	add := func(h hunk) {
		old, now := between(from, a, h.start, h.end), between(to, b, h.newStart, h.newEnd)
		for old.start < old.end && now.start < now.end && from[old.end-1] == to[now.end-1] && isSpace(from[old.end-1]) {
			old.end, now.end = old.end-1, now.end-1
		}
		for old.start < old.end && now.start < now.end && from[old.start] == to[now.start] && isSpace(from[old.start]) {
			old.start, now.start = old.start+1, now.start+1
		}
		was, text := from[old.start:old.end], to[now.start:now.end]
		if was == text {
			return
		}
		kind := kindOf(was, text)
		if kind == ofSpacing && h.start == 0 && isBlank(was) { // Indentation means something.
			kind = ofMarkup
		}
		edits = append(edits, edit{span{offset + old.start, offset + old.end}, text, kind})
	}
	i, j := 0, 0
	for _, h := range diff(cut(from, a), cut(to, b)) {
		for ; i < h.start; i, j = i+1, j+1 {
			add(hunk{i, i, j, j})
		}
		add(h)
		i, j = h.end+1, h.newEnd+1
	}
	for ; i <= len(a); i, j = i+1, j+1 {
		add(hunk{i, i, j, j})
	}
	return edits
}

func kindOf(was, text string) editKind {
	unspaced := func(text string) string { return concat(strings.Fields(typed(text))) }
	switch {
	case unspaced(was) == unspaced(text) && slices.Equal(plainWords(was), plainWords(text)):
		return ofSpacing
	case isMarkup(was) && isMarkup(text) || strings.EqualFold(was, text):
		return ofMarkup
	}
	return ofWords
}

// typed takes out the differences that come from the keyboard: curly quotes, and how accents are encoded.
func typed(text string) string { return straightQuotes.Replace(norm.NFC.String(text)) }

var straightQuotes = strings.NewReplacer("’", "'", "‘", "'", "“", `"`, "”", `"`)

func isSpace(c byte) bool { return c == ' ' || c == '\t' || c == '\n' || c == '\r' }

func isMarkup(text string) bool { return !hasWord(unticked(text)) }

var unticked = strings.NewReplacer("[x]", "[ ]", "[X]", "[ ]").Replace

func cut(text string, spans []span) []string {
	parts := make([]string, len(spans))
	for i, s := range spans {
		parts[i] = text[s.start:s.end]
	}
	return parts
}

// Words gives the stretches of each of two texts, as byte offsets, that are not in the other.
func Words(from, to string) (removed, added [][2]int) {
	shift := 0
	for _, e := range editsOf(from, to, func(int) bool { return false }) {
		removed = append(removed, [2]int{e.start, e.end})
		added = append(added, [2]int{e.start + shift, e.start + shift + len(e.text)})
		shift += len(e.text) - (e.end - e.start)
	}
	return removed, added
}
