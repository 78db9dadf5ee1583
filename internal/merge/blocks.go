package merge

import (
	"cmp"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// addition is some lines that one side added. A fenced block of code counts as one line.
type addition struct {
	lines []string
	under []string // For each line, the heading and the item of this addition that it belongs to, if any.
}

func additionOf(text string) (a addition) {
	done := 0
	for _, code := range codeBlocks(text) {
		a.lines = append(append(a.lines, splitLines(text[done:code.start])...), text[code.start:code.end])
		done = code.end
	}
	a.lines = append(a.lines, splitLines(text[done:])...)

	hasParagraphs := slices.ContainsFunc(a.lines, isBlank)
	section, parent := "", ""
	for _, line := range a.lines {
		under := ""
		switch {
		case isBlank(line):
			parent = ""
		case heading.MatchString(line):
			section, parent = checksum(line), ""
		case isSpace(line[0]) || hasParagraphs && parent != "" && !startsBlock.MatchString(line):
			under = section + parent
		default:
			under, parent = section, checksum(line)
		}
		a.under = append(a.under, under)
	}
	return a
}

func essence(line string) string { return strings.TrimSpace(unticked(line)) }

// keys gives what two additions' lines are compared by. The same text is the same line, unless each side put
// it under a heading or an item of its own.
func keys(a, b addition) (keysA, keysB []string) {
	free := map[string]bool{}
	for _, side := range []addition{a, b} {
		for i, line := range side.lines {
			free[essence(line)] = free[essence(line)] || side.under[i] == ""
		}
	}
	of := func(side addition) (all []string) {
		for i, line := range side.lines {
			key := essence(line)
			if !free[key] {
				key = side.under[i] + key
			}
			all = append(all, key)
		}
		return all
	}
	return of(a), of(b)
}

// bothBlocks joins the lines that two sides added at one place: each block whole, and what both added once.
// Two versions of the same passage are a clash.
func (m *merger) bothBlocks(ours, theirs string) string {
	first, second := min(ours, theirs), max(ours, theirs)
	a, b := additionOf(first), additionOf(second)
	keysA, keysB := keys(a, b)
	keysOfA, linesOfA := setOf(keysA), setOf(a.lines)
	var out, onlyA, onlyB, runA, runB []string
	flush := func() {
		onlyA, onlyB = append(onlyA, runA...), append(onlyB, runB...)
		out = append(out, inOrder(concat(runA), concat(runB)))
		runA, runB = nil, nil
	}
	i, j := 0, 0
	for _, h := range append(diff(keysA, keysB), hunk{len(keysA), len(keysA), len(keysB), len(keysB)}) {
		for ; i < h.start; i, j = i+1, j+1 {
			// A blank line or a rule that two different blocks both have is part of each.
			if !hasWord(a.lines[i]) {
				runA, runB = append(runA, a.lines[i]), append(runB, b.lines[j])
				continue
			}
			flush()
			out = append(out, max(a.lines[i], b.lines[j])) // A ticked box sorts after an empty one.
		}
		runA = append(runA, a.lines[i:h.end]...)
		for ; j < h.newEnd; j++ {
			if !keysOfA[keysB[j]] || !linesOfA[b.lines[j]] || !hasWord(b.lines[j]) {
				runB = append(runB, b.lines[j])
			}
		}
		i = h.end
	}
	flush()
	if !sameSubject(concat(onlyA), concat(onlyB)) {
		return concat(out)
	}
	m.clashed = true
	out = nil
	for _, p := range pieces(first, second) {
		if first != ours {
			p.Ours, p.Theirs = p.Theirs, p.Ours
		}
		out = append(out, p.Text, cmp.Or(p.Ours, p.Theirs))
	}
	return concat(out)
}

// inOrder puts two blocks one after the other, in an order that does not depend on whose they are. What goes on
// from the text above comes before what starts a paragraph or a section, or it would fall under the wrong one.
func inOrder(a, b string) string {
	if !hasWord(a) && strings.Contains(b, a) {
		return b
	}
	if !hasWord(b) && strings.Contains(a, b) {
		return a
	}
	if cmp.Or(breakRank(a)-breakRank(b), strings.Compare(a, b)) > 0 {
		a, b = b, a
	}
	if strings.HasSuffix(a, "\n\n") {
		b = strings.TrimPrefix(b, "\n")
	}
	return a + b
}

// checksum stands for a line in the keys of the lines under it, however long it is.
func checksum(line string) string {
	return strconv.Itoa(int(crc32.ChecksumIEEE([]byte(essence(line)))>>1)) + " "
}

// breakRank says how far a block departs from the text above it.
func breakRank(text string) int {
	lines := splitLines(text)
	switch {
	case heading.MatchString(strings.TrimSpace(text)):
		return 4
	case slices.ContainsFunc(lines, heading.MatchString):
		return 3
	case isBlank(lines[0]):
		return 2
	case !isSpace(text[0]):
		return 1
	}
	return 0
}

var definition = regexp.MustCompile(`(?m)^\[[^\]\n]+\]:`)

// sameSubject reports whether two added texts are versions of one passage, or define the same link or footnote.
func sameSubject(a, b string) bool {
	defined := setOf(definition.FindAllString(a, -1))
	if slices.ContainsFunc(definition.FindAllString(b, -1), func(label string) bool { return defined[label] }) {
		return true
	}
	inA, inB := phrases(a), phrases(b)
	common := 0
	for p := range inA {
		if inB[p] {
			common++
		}
	}
	// Entries of a list or a log often share a few words. A dozen or more in a row are no accident.
	return common >= 10 && 2*common >= min(len(inA), len(inB))
}

// phrase is three words that follow one another.
type phrase [3]string

func phrases(text string) map[phrase]bool {
	all, found := plainWords(strings.ToLower(text)), map[phrase]bool{}
	for i := 3; i <= len(all); i++ {
		found[phrase(all[i-3:i])] = true
	}
	return found
}

// repeats reports whether two added texts, put one after the other, would say something twice.
func repeats(a, b string) bool {
	inA := setOf(splitLines(a))
	inBoth := func(line string) bool { return inA[line] && hasWord(line) }
	return slices.ContainsFunc(splitLines(b), inBoth) || sameSubject(a, b)
}

// fullerOf gives the version of a new note that holds the other: it has each of its lines, perhaps ticked or
// filled in.
func fullerOf(a, b string) (string, bool) {
	if len(a) < len(b) || len(a) == len(b) && a < b {
		a, b = b, a
	}
	rest := splitLines(a)
	for line := range strings.Lines(b) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		isField := strings.HasSuffix(strings.TrimRight(line, "*_"), ":") || !hasWord(line)
		at := slices.IndexFunc(rest, func(fuller string) bool {
			fuller = strings.TrimSpace(fuller)
			return fuller == line || unticked(fuller) == line || isField && strings.HasPrefix(unticked(fuller), line)
		})
		if at < 0 {
			return "", false
		}
		rest = rest[at+1:]
	}
	return a, true
}
