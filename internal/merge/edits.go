package merge

import (
	"hash/crc32"
	"slices"
	"strings"
)

// edit is one change that a side made: text in place of a span of the base.
type edit struct {
	span
	text string
	kind editKind
}

type editKind int

const (
	ofLines   editKind = iota // Whole lines added, removed or rewritten.
	ofWords                   // Words within a line.
	ofMarkup                  // Punctuation, indentation or a task's box.
	ofSpacing                 // Spaces and wrapping.
)

func (e edit) adds() bool { return e.start == e.end }

// diffParagraphs is diff, but blank lines alone do not keep two changes apart: any blank line matches any
// other, so they say nothing about which paragraph became which.
func diffParagraphs(from, to []string) (hunks []hunk) {
	hasText := func(line string) bool { return !isBlank(line) }
	for _, h := range diff(from, to) {
		last := len(hunks) - 1
		if last >= 0 && !slices.ContainsFunc(from[hunks[last].end:h.start], hasText) {
			hunks[last].end, hunks[last].newEnd = h.end, h.newEnd
		} else {
			hunks = append(hunks, h)
		}
	}
	return hunks
}

// editsOf lists the changes from one text to another, in order. A line that was edited gives changes to its
// words, unless whole says that the line at that offset changes only as a whole.
func editsOf(from, to string, whole func(offset int) bool) (edits []edit) {
	a, b := splitLines(from), splitLines(to)
	offset, done := 0, 0
	replace := func(old, now []string) {
		for len(old)+len(now) > 0 {
			i, j := len(old), len(now)
			if i == j { // As many lines as before: each stands for the one in its place.
				i, j = 1, 1
			}
			end := offset + size(old[:i])
			if text := concat(now[:j]); text != from[offset:end] {
				edits = append(edits, edit{span{offset, end}, text, ofLines})
			}
			offset, old, now = end, old[i:], now[j:]
		}
	}
	for _, h := range diffParagraphs(a, b) {
		offset += size(a[done:h.start])
		old, now := a[h.start:h.end], b[h.newStart:h.newEnd]
		if !whole(offset) && len(old) > 0 && len(now) > 0 {
			old, now = unwrap(old, now), unwrap(now, old)
		}
		i, j := 0, 0
		for _, p := range pairLines(old, now) {
			replace(old[i:p.old], now[j:p.now])
			i, j = p.old+1, p.now+1
			if whole(offset) || old[p.old] == now[p.now] {
				replace(old[p.old:i], now[p.now:j])
				continue
			}
			edits = append(edits, wordEdits(old[p.old], now[p.now], offset)...)
			offset += len(old[p.old])
		}
		replace(old[i:], now[j:])
		done = h.end
	}
	return edits
}

// unwrap joins each line to the one before if the words around that break are on one line in the other version.
func unwrap(lines, other []string) (joined []string) {
	breaks := make([][2]string, len(lines)) // The words around the break before each line.
	wraps, last := map[[2]string]bool{}, ""
	for i, line := range lines {
		words := plainWords(line)
		if len(words) == 0 {
			continue
		}
		if last != "" && !startsBlock.MatchString(line) {
			breaks[i] = [2]string{last, words[0]}
			wraps[breaks[i]] = false
		}
		last = words[len(words)-1]
	}
	if len(wraps) == 0 {
		return lines
	}
	for _, line := range other {
		last = ""
		for _, word := range plainWords(line) {
			if _, isBreak := wraps[[2]string{last, word}]; isBreak {
				wraps[[2]string{last, word}] = true
			}
			last = word
		}
	}
	for start, end := 0, 0; start < len(lines); start = end {
		end = start + 1
		for i := end; i < len(lines) && hasWord(lines[start]) && (wraps[breaks[i]] || isBlank(lines[i])); i++ {
			if wraps[breaks[i]] {
				end = i + 1
			}
		}
		joined = append(joined, concat(lines[start:end]))
	}
	return joined
}

// pair says that an old line became a new one.
type pair struct{ old, now int }

// window is how many lines of each version are compared with each other at a time.
const window = 96

// pairLines finds which lines are edits of which, in order.
func pairLines(old, now []string) (pairs []pair) {
	if len(old) == 0 || len(now) == 0 {
		return nil
	}
	a, b := bagsOf(old), bagsOf(now)
	for i, j := 0, 0; i < len(a) && j < len(b); {
		endA, endB := min(i+window, len(a)), min(j+window, len(b))
		found := bestPairs(a[i:endA], b[j:endB])
		next := pair{endA, endB}
		if len(found) > 0 && (endA < len(a) || endB < len(b)) {
			// The pairs near the window's edge were chosen without seeing what follows.
			found = found[:(len(found)+1)/2]
			next = pair{i + found[len(found)-1].old + 1, j + found[len(found)-1].now + 1}
		}
		for _, p := range found {
			pairs = append(pairs, pair{i + p.old, j + p.now})
		}
		i, j = next.old, next.now
	}
	return pairs
}

// bestPairs gives the pairs whose scores have the greatest sum.
func bestPairs(a, b []bag) (pairs []pair) {
	width := len(b) + 1
	best := make([]float64, (len(a)+1)*width) // At i*width+j, the sum for a[i:] and b[j:].
	for i, old := range slices.Backward(a) {
		for j, now := range slices.Backward(b) {
			at := i*width + j
			best[at] = max(best[at+1], best[at+width], best[at+width+1]+old.score(now))
		}
	}
	for i, j := 0, 0; i < len(a) && j < len(b); {
		at, score := i*width+j, a[i].score(b[j])
		switch {
		case score > 0 && best[at] == best[at+width+1]+score:
			pairs = append(pairs, pair{i, j})
			i, j = i+1, j+1
		case best[at] == best[at+width]:
			i++
		default:
			j++
		}
	}
	return pairs
}

// bag is the words of a line, as sorted checksums.
type bag struct {
	line  string
	words []uint32
}

func bagsOf(lines []string) []bag {
	bags := make([]bag, len(lines))
	for i, line := range lines {
		bags[i].line = strings.TrimSpace(line)
		for _, word := range plainWords(strings.ToLower(unticked(line))) {
			bags[i].words = append(bags[i].words, crc32.ChecksumIEEE([]byte(word)))
		}
		slices.Sort(bags[i].words)
	}
	return bags
}

// score says how alike two lines are, up to 1. It is 0 unless a reader would take one for an edit of the other.
func (a bag) score(b bag) float64 {
	if len(a.words) == 0 || len(b.words) == 0 {
		if a.line == b.line {
			return 1.0 / 64 // Blank lines and rules pair up only where no words say otherwise.
		}
		return 0
	}
	common := a.common(b)
	// Half of the shorter line must stay. Of a paragraph, which has several sentences, a third will do.
	shorter := min(len(a.words), len(b.words))
	if 2*common < shorter && (3*common < shorter || shorter < 12) {
		return 0
	}
	return float64(2*common) / float64(len(a.words)+len(b.words))
}

func (a bag) common(b bag) (n int) {
	for i, j := 0, 0; i < len(a.words) && j < len(b.words); {
		switch {
		case a.words[i] == b.words[j]:
			n, i, j = n+1, i+1, j+1
		case a.words[i] < b.words[j]:
			i++
		default:
			j++
		}
	}
	return n
}
