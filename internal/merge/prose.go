package merge

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"
)

var (
	startsBlock = regexp.MustCompile(`^\s*([-*+]\s|\d+[.)]\s|#+\s|\||` + "```|~~~)")
	listItem    = regexp.MustCompile(`^([-*+]|\d+[.)])\s`)
	lineMarker  = regexp.MustCompile(`^[ \t>]*(([-*+]|\d+[.)]|#+) +)?`)
	heading     = regexp.MustCompile(`^#+\s`)
)

// prose merges the text of a note: word by word, but line by line in blocks of code.
func (m *merger) prose(t texts) string {
	code := codeBlocks(t.base)
	return m.byEdits(t, func(offset int) bool {
		i, _ := slices.BinarySearchFunc(code, offset, func(s span, offset int) int { return s.end - 1 - offset })
		return i < len(code) && code[i].start < offset
	})
}

// records merges a file in which each line stands alone.
func (m *merger) records(t texts) string { return m.byEdits(t, func(int) bool { return true }) }

// codeBlocks finds the fenced blocks of code, with their fences.
func codeBlocks(text string) (blocks []span) {
	fence, start, offset := "", 0, 0
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		rest := strings.TrimLeft(trimmed, "`~")
		marks := trimmed[:len(trimmed)-len(rest)]
		if fence == "" && len(marks) >= 3 && !strings.Contains(rest, marks) {
			fence, start = marks, offset
		} else if fence != "" && rest == "" && strings.HasPrefix(marks, fence) {
			fence, blocks = "", append(blocks, span{start, offset + len(line)})
		}
		offset += len(line)
	}
	return blocks
}

// byEdits merges the regions that both sides changed edit by edit.
func (m *merger) byEdits(t texts, whole func(offset int) bool) string {
	return m.keepingBoth(t, func(t texts) string {
		if isBlank(t.base) {
			if fuller, ok := fullerOf(t.ours, t.theirs); ok {
				return fuller
			}
		}
		p := passage{merger: m}
		text := mergeRegions(t, diffParagraphs, func(r region) (string, bool) {
			inRegion := func(offset int) bool { return whole(r.offset + offset) }
			p.base = r.base
			return p.merge(editsOf(r.base, r.ours, inRegion), editsOf(r.base, r.theirs, inRegion)), true
		})
		return m.checkMoves(t, text)
	})
}

// passage is the merge of one region after another.
type passage struct {
	*merger
	base string // The region's.
}

func (p *passage) merge(ours, theirs []edit) string {
	ours, theirs = p.joinRewrites(ours, theirs), p.joinRewrites(theirs, ours)
	ours, theirs = withoutLostSpacing(ours, theirs), withoutLostSpacing(theirs, ours)
	ours, theirs = p.aroundAdditions(ours, theirs), p.aroundAdditions(theirs, ours)
	var merged []edit
	for len(ours)+len(theirs) > 0 {
		// Gather the next edits that collide, directly or through one another.
		i, j := 0, 0
		for i < len(ours) || j < len(theirs) {
			oursNext := j == len(theirs) || i < len(ours) && compareEdits(ours[i], theirs[j]) <= 0
			if oursNext && (i+j == 0 || j > 0 && p.collide(theirs[j-1], ours[i])) {
				i++
				continue
			}
			if oursNext || i+j > 0 && (i == 0 || !p.collide(ours[i-1], theirs[j])) {
				break
			}
			j++
		}
		merged = append(merged, p.settle(ours[:i], theirs[:j])...)
		ours, theirs = ours[i:], theirs[j:]
	}
	return p.applyIn(span{0, len(p.base)}, merged)
}

// compareEdits orders by place. Lines added before a line come before the changes to it.
func compareEdits(a, b edit) int {
	return cmp.Or(a.start-b.start, a.end-b.end, int(a.kind-b.kind), strings.Compare(a.text, b.text))
}

// applyIn gives a span of the base with edits made.
func (p *passage) applyIn(s span, edits []edit) string {
	var out strings.Builder
	for _, e := range edits {
		out.WriteString(p.base[s.start:e.start])
		out.WriteString(e.text)
		s.start = e.end
	}
	out.WriteString(p.base[s.start:s.end])
	return out.String()
}

// joinRewrites makes one edit of two that have less between them than each of them changes. The few words that
// a rewritten phrase shares with the old one are there by chance, and no place for the other side's change.
func (p *passage) joinRewrites(edits, other []edit) (joined []edit) {
	shared := setOf(other)
	weight := func(e edit) int { return max(e.end-e.start, len(e.text)) }
	for len(edits) > 0 {
		n := 1
		for ; n < len(edits); n++ {
			a, b := edits[n-1], edits[n]
			kept := p.base[a.end:b.start]
			if a.kind != ofWords || b.kind != ofWords || shared[a] || shared[b] || a.adds() && b.adds() ||
				len(kept) > min(weight(a), weight(b)) || strings.ContainsAny(kept, ".!?。！？|\n") {
				break
			}
		}
		s := span{edits[0].start, edits[n-1].end}
		joined = append(joined, edit{s, p.applyIn(s, edits[:n]), edits[0].kind})
		edits = edits[n:]
	}
	return joined
}

// withoutLostSpacing drops the changes of spacing in text that the other side replaced. It also keeps the line
// end before lines that the other side added or removed.
func withoutLostSpacing(edits, other []edit) []edit {
	return slices.DeleteFunc(slices.Clone(edits), func(e edit) bool {
		if e.kind != ofSpacing {
			return false
		}
		for len(other) > 0 && other[0].end < e.start {
			other = other[1:]
		}
		for _, o := range other {
			if o.start > e.end {
				break
			}
			overlaps := o.start < e.end && e.start < o.end
			needsLineEnd := o.kind == ofLines && o.start == e.end && (o.adds() || o.text == "")
			if o.kind != ofSpacing && (overlaps || needsLineEnd) {
				return true
			}
		}
		return false
	})
}

// aroundAdditions cuts each removal of lines in two where the other side added some that can stand without them.
func (p *passage) aroundAdditions(edits, other []edit) (cuts []edit) {
	for _, e := range edits {
		for ; len(other) > 0 && other[0].start < e.end; other = other[1:] {
			o := other[0]
			if e.kind == ofLines && e.text == "" && o.kind == ofLines && o.adds() && o.start > e.start &&
				standsAlone(o.text, p.base[e.start:o.start]) {
				cuts = append(cuts, edit{span{e.start, o.start}, "", ofLines})
				e.start = o.start
			}
		}
		cuts = append(cuts, e)
	}
	return cuts
}

// standsAlone reports whether added lines mean the same without those above: they start a section, or are items
// of a list of which only items go.
func standsAlone(added, above string) bool {
	isOther := func(line string) bool { return !isBlank(line) && !listItem.MatchString(line) }
	return heading.MatchString(strings.TrimSpace(added)) ||
		listItem.MatchString(added) && !slices.ContainsFunc(splitLines(above), isOther)
}

// collide reports whether two sides' edits cannot simply be made one after the other. b does not start before a.
func (p *passage) collide(a, b edit) bool {
	if b.start < a.end || a == b {
		return true
	}
	between := p.base[a.end:b.start]
	switch {
	case a.kind == ofLines && b.kind == ofLines:
		return between == "" && (a.adds() && b.adds() || repeats(a.text, b.text))
	case a.kind == ofLines:
		return false
	case b.kind == ofLines:
		return a.start == b.start // Words put at the start of a line that the other side took away.
	case a.kind == ofSpacing || b.kind == ofSpacing:
		return a.kind == b.kind && between == ""
	case a.adds() && b.adds() && between == "":
		return true
	case strings.ContainsAny(between, "\n"):
		return false
	case !isBlank(between):
		// With no spaces to go by, one character between two changes may well be part of the same word.
		r, n := utf8.DecodeRuneInString(between)
		return n == len(between) && isUnspaced(r)
	case endsSentence(p.base[:a.end]) && (a.text == "" || endsSentence(a.text)):
		return false
	}
	if between != "" {
		return a.kind == ofWords && b.kind == ofWords
	}
	return !p.punctuates(a, b) && !p.punctuates(b, a)
}

// punctuates reports whether an edit only changes the punctuation beside a word that the other replaces. A sign or
// a point beside a digit is part of the number.
func (p *passage) punctuates(e, other edit) bool {
	marks := p.base[e.start:e.end] + e.text
	return other.kind == ofWords && !other.adds() && other.text != "" && strings.Trim(marks, ",.;:!?|\"() ") == "" &&
		(strings.Contains(marks, "|") || !digits.MatchString(other.text))
}
