package merge

import (
	"slices"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/sergi/go-diff/diffmatchpatch"
)

// hunk replaces the old lines [start, end) with the new lines [newStart, newEnd).
type hunk struct{ start, end, newStart, newEnd int }

// version is one of two texts being compared.
type version struct {
	lines   []string
	changed []bool // One more than there are lines, and that last one false.
}

// diff lists the changes from one text to another, placed where git places them.
func diff(from, to []string) []hunk {
	a, b := version{from, make([]bool, len(from)+1)}, version{to, make([]bool, len(to)+1)}
	markChanges(a, b)
	a.slide(b)
	b.slide(a)
	var hunks []hunk
	for i, j := 0, 0; i <= len(from); i, j = i+1, j+1 {
		h := hunk{i, a.runEnd(i), j, b.runEnd(j)}
		if h.end > i || h.newEnd > j {
			hunks = append(hunks, h)
		}
		i, j = h.end, h.newEnd
	}
	return hunks
}

// markChanges flags the lines outside a longest common subsequence. A line that only one text has
// cannot be in it, and leaving those out makes most large edits trivial to compare.
func markChanges(a, b version) {
	head, tail := commonEnds(a.lines, b.lines)
	ids := make(map[string]rune, len(a.lines)-head-tail)
	for _, line := range a.lines[head : len(a.lines)-tail] {
		ids[line] = 0
	}
	next := rune(1)
	for _, line := range b.lines[head : len(b.lines)-tail] {
		if id, shared := ids[line]; shared && id == 0 {
			ids[line] = next
			next++
		}
	}
	shared := func(v version) (symbols []rune, places []int) {
		for i := head; i < len(v.lines)-tail; i++ {
			if id := ids[v.lines[i]]; id == 0 {
				v.changed[i] = true
			} else {
				symbols, places = append(symbols, id), append(places, i)
			}
		}
		return symbols, places
	}
	x, inA := shared(a)
	y, inB := shared(b)
	for _, d := range compare(x, y) {
		for _, i := range inA[d.Start:d.End] {
			a.changed[i] = true
		}
		for _, j := range inB[d.ReplStart:d.ReplEnd] {
			b.changed[j] = true
		}
	}
}

func commonEnds(a, b []string) (head, tail int) {
	limit := min(len(a), len(b))
	for head < limit && a[head] == b[head] {
		head++
	}
	for head+tail < limit && a[len(a)-1-tail] == b[len(b)-1-tail] {
		tail++
	}
	return head, tail
}

// maxExact is how many symbols get a search that is quadratic at worst. It also keeps them below the
// surrogates, which would not survive diffmatchpatch's strings.
const maxExact = 20_000

// compare finds the fewest edits. For long texts it gives up after a hundred and reports the rest as
// one change, which can only turn a clean merge into a clash.
func compare(x, y []rune) []lcs.Diff {
	if slices.Equal(x, y) {
		return nil
	}
	if len(x)+len(y) > maxExact {
		return lcs.DiffRunes(x, y)
	}
	var diffs []lcs.Diff
	var exact diffmatchpatch.DiffMatchPatch // The zero value has no timeout.
	i, j := 0, 0
	for _, d := range exact.DiffMainRunes(x, y, false) {
		step := lcs.Diff{Start: i, ReplStart: j}
		n := utf8.RuneCountInString(d.Text)
		if d.Type != diffmatchpatch.DiffInsert {
			i += n
		}
		if d.Type != diffmatchpatch.DiffDelete {
			j += n
		}
		if step.End, step.ReplEnd = i, j; d.Type != diffmatchpatch.DiffEqual {
			diffs = append(diffs, step)
		}
	}
	return diffs
}

// runEnd is the first unchanged line at or after i.
func (v version) runEnd(i int) int {
	for v.changed[i] {
		i++
	}
	return i
}

// runStart is the first of the changed lines that end at i.
func (v version) runStart(i int) int {
	for i > 0 && v.changed[i-1] {
		i--
	}
	return i
}

// slide settles each run of changed lines that could stand in several places, among repeated lines:
// it joins the runs that it can reach, and then goes to the lowest place that faces a change in the
// other text, or else to the lowest of all. Which changes are adjacent depends on this.
func (v version) slide(other version) {
	// faces[k] says whether the other text has a change after its first k unchanged lines.
	var faces []bool
	for j := 0; j < len(other.changed); j = other.runEnd(j) + 1 {
		faces = append(faces, other.changed[j])
	}
	for start, k := 0, 0; start < len(v.lines); start, k = start+1, k+1 {
		end := v.runEnd(start)
		if end == start {
			continue
		}
		up := func() {
			v.changed[start-1], v.changed[end-1] = true, false
			start, end, k = v.runStart(start-1), end-1, k-1
		}
		facing := -1
		for size := 0; size != end-start; {
			size, facing = end-start, -1
			for start > 0 && v.lines[start-1] == v.lines[end-1] {
				up()
			}
			for {
				if faces[k] {
					facing = k
				}
				if end == len(v.lines) || v.lines[start] != v.lines[end] {
					break
				}
				v.changed[start], v.changed[end] = false, true
				start, end, k = start+1, v.runEnd(end), k+1
			}
		}
		for facing >= 0 && k > facing {
			up()
		}
		start = end
	}
}
