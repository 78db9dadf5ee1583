package merge

import (
	"maps"
	"slices"
	"strings"
)

// checkMoves finds text that one side removed and the other moved. That looks like one removal made twice, and
// the text would quietly stay in its new place, so it is a clash. If we removed it, it goes.
func (m *merger) checkMoves(t texts, merged string) string {
	base, ours, theirs := countOf(splitLines(t.base)), countOf(splitLines(t.ours)), countOf(splitLines(t.theirs))
	wordsOf := func(text string, wanted func(line string) bool) []string {
		return plainWords(concat(slices.DeleteFunc(splitLines(text), func(line string) bool { return !wanted(line) })))
	}
	isNew := func(line string) bool { return base[line] == 0 }
	isGone := func(line string) bool { return ours[line]+theirs[line] == 0 }
	goneWords := wordsOf(t.base, isGone)
	gone, inOurs, inTheirs := countOf(goneWords), countOf(wordsOf(t.ours, isNew)), countOf(wordsOf(t.theirs, isNew))

	// A word has moved if one side has it no more, and the other has it in a new line and no more often.
	moved := telling(goneWords, wordsOf(merged, isNew), func(word string) bool {
		return gone[word] > 0 && min(inOurs[word], inTheirs[word]) == 0 && inOurs[word]+inTheirs[word] <= gone[word]
	})
	if len(moved) > 0 {
		elsewhere := setOf(wordsOf(t.base, func(line string) bool { return !isGone(line) }))
		maps.DeleteFunc(moved, func(word string, _ bool) bool { return elsewhere[word] })
	}
	m.clashed = m.clashed || len(moved) > 0

	lacksAny := func(side map[string]int, line string) bool {
		return slices.ContainsFunc(plainWords(line), func(word string) bool { return side[word] == 0 })
	}
	return concat(slices.DeleteFunc(splitLines(merged), func(line string) bool {
		if base[line] == 1 && ours[line]+theirs[line] == 1 {
			// A side that lacks the line but has all of its words only wrapped it otherwise.
			weRemoved := ours[line] == 0 && lacksAny(inOurs, line)
			m.clashed = m.clashed || weRemoved || theirs[line] == 0 && lacksAny(inTheirs, line)
			return weRemoved
		}
		weRemoved := func(word string) bool { return moved[word] && inOurs[word] == 0 }
		return len(moved) > 0 && isNew(line) && theirs[line] > 0 &&
			slices.ContainsFunc(plainWords(line), weRemoved) && !lacksAny(gone, line)
	}))
}

// telling picks the suspect words of a new text that say it came from an old one. A short word turns up by
// chance, so it counts only beside the same word as before.
func telling(old, now []string, isSuspect func(string) bool) map[string]bool {
	before, after := map[[2]string]bool{}, map[[2]string]bool{}
	for i, word := range old {
		if isSuspect(word) {
			before[[2]string{word, old[max(i-1, 0)]}], after[[2]string{word, old[min(i+1, len(old)-1)]}] = true, true
		}
	}
	found := map[string]bool{}
	for i, word := range now {
		if isSuspect(word) && (len(word) > 4 || word != strings.ToLower(word) || digits.MatchString(word) ||
			before[[2]string{word, now[max(i-1, 0)]}] || after[[2]string{word, now[min(i+1, len(now)-1)]}]) {
			found[word] = true
		}
	}
	return found
}

func countOf(items []string) map[string]int {
	counts := make(map[string]int, len(items))
	for _, item := range items {
		counts[item]++
	}
	return counts
}
