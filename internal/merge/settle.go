package merge

import (
	"slices"
	"strings"
)

// settle gives the edits to make in place of some that collide.
func (p *passage) settle(ours, theirs []edit) []edit {
	if containsAll(ours, theirs) {
		return ours
	}
	if containsAll(theirs, ours) {
		return theirs
	}
	all := slices.SortedFunc(slices.Values(slices.Concat(ours, theirs)), compareEdits)
	s := span{all[0].start, slices.MaxFunc(all, func(a, b edit) int { return a.end - b.end }).end}
	a, b := p.applyIn(s, ours), p.applyIn(s, theirs)
	if s.start == s.end && ours[0].kind == ofLines && theirs[0].kind == ofLines {
		return []edit{{span: s, text: p.bothBlocks(a, b)}}
	}
	t := texts{p.base[s.start:s.end], a, b}
	text, ok := further(t)
	if !ok && (all[0].kind == ofLines || all[len(all)-1].kind == ofLines) {
		text, ok = sameLines(t)
	}
	switch {
	case ok:
	case !slices.ContainsFunc(all, func(e edit) bool { return e.kind != ofLines || e.text != "" }):
		text = "" // Both only removed lines.
	case s.start == s.end && endsSentence(p.base[:s.start]) && areOtherSentences(a, b):
		text = min(a, b) + max(a, b)
	default:
		text, p.clashed = a, true
	}
	return []edit{{span: s, text: text}}
}

// sameLines settles two changes to the same lines that do not contradict each other.
func sameLines(t texts) (string, bool) {
	// One side changed a line's bullet or indentation, and the other what it says.
	marker, okMarker := t.each(lineMarker.FindString).pick()
	rest, okRest := t.each(func(text string) string { return text[len(lineMarker.FindString(text)):] }).pick()
	if okMarker && okRest && t.each(firstLine) == t && t.ours != "" && t.theirs != "" {
		return marker + rest, true
	}
	// Both removed them, and one wrote something else there. As many lines as before would be a rewrite.
	other := t.ours + t.theirs
	if t.ours != "" && t.theirs != "" || strings.Count(other, "\n") == strings.Count(t.base, "\n") {
		return "", false
	}
	bags := bagsOf([]string{t.base, other})
	return other, 4*bags[0].common(bags[1]) < min(len(bags[0].words), len(bags[1].words))
}

// further gives the text of the side that made all of the other's change, and perhaps more.
func further(t texts) (string, bool) {
	inOurs, inTheirs := includes(t.base, t.ours, t.theirs), includes(t.base, t.theirs, t.ours)
	if inOurs && inTheirs {
		return max(t.ours, t.theirs), true
	}
	if inOurs {
		return t.ours, true
	}
	return t.theirs, inTheirs
}

// includes reports whether the way from base to whole passes through part.
func includes(base, whole, part string) bool {
	// One side changed only the punctuation of text that the other removed or rewrote.
	if words := plainWords(base); slices.Equal(words, plainWords(part)) {
		rewritten := len(words) > 0 && hasWord(whole) && !slices.Equal(words, plainWords(whole))
		// Within a line, a quote or a bracket would go without its partner.
		wholeLines := strings.HasSuffix(base, "\n")
		onlyCommas := withoutCommas(base) == withoutCommas(part)
		if isBlank(whole) && (wholeLines || onlyCommas) || rewritten && onlyCommas {
			return true
		}
	}
	if len(base)+len(whole)+len(part) > 4*longLine { // Comparing long rewrites takes time, and finds nothing.
		return whole == part
	}
	from, to, via := cut(base, tokens(base)), cut(whole, tokens(whole)), cut(part, tokens(part))
	if slices.Equal(to, via) {
		return len(to) > 0 || whole == part
	}
	removed, added := distance(from, to)
	removedFirst, addedFirst := distance(from, via)
	removedNext, addedNext := distance(via, to)
	if removed != removedFirst+removedNext || added != addedFirst+addedNext || removedFirst+addedFirst == 0 {
		return false
	}
	// Taking words out is no step towards putting others in their place. Nor is Friday one towards "not Friday":
	// what goes further must change more of the base, or come after a finished sentence.
	return added == 0 || addedFirst > 0 && (removedNext > 0 || endsSentence(part) && strings.HasPrefix(whole, part))
}

var withoutCommas = strings.NewReplacer(",", "", ";", "", ":", "", ".", "", ">", "", " ", "", "\n", "").Replace

func distance(from, to []string) (removed, added int) {
	for _, h := range diff(from, to) {
		removed, added = removed+h.end-h.start, added+h.newEnd-h.newStart
	}
	return removed, added
}

func containsAll(edits, some []edit) bool {
	if len(some) == 0 || len(some) > len(edits) {
		return len(some) == 0
	}
	has := setOf(edits)
	return !slices.ContainsFunc(some, func(e edit) bool { return !has[e] })
}

// areOtherSentences reports whether two texts are whole sentences that say different things.
func areOtherSentences(a, b string) bool {
	bags := bagsOf([]string{a, b})
	return endsSentence(a) && endsSentence(b) && hasWord(a) && hasWord(b) && bags[0].score(bags[1]) == 0
}
