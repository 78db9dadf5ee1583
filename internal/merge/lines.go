package merge

import (
	"bytes"
	"math"
	"slices"
	"strings"

)

// IsBinary reports whether git would take data for a binary file.
func IsBinary(data []byte) bool {
	return bytes.IndexByte(data[:min(len(data), 8000)], 0) >= 0
}

// Lines joins the changes that two sides made to base, as git merge-file does. It is not clean, and
// returns nil, if any version is binary or the sides changed the same or adjacent lines differently.
func Lines(base, ours, theirs []byte) (merged []byte, clean bool) {
	if IsBinary(base) || IsBinary(ours) || IsBinary(theirs) {
		return nil, false
	}
	return threeWay(base, ours, theirs, false)
}

// Prefer is Merge with the winner's lines wherever the sides clash, and the whole winner if any is binary.
func Prefer(base, winner, loser []byte) []byte {
	if IsBinary(base) || IsBinary(winner) || IsBinary(loser) {
		return winner
	}
	merged, _ := threeWay(base, winner, loser, true)
	return merged
}

func threeWay(base, ours, theirs []byte, oursWins bool) (merged []byte, clean bool) {
	// The common end stays: a change among repeated lines must be free to slide into it.
	head := min(CommonPrefix(base, ours), CommonPrefix(base, theirs))
	old := split(base[head:])
	a, b := newSide(old, split(ours[head:])), newSide(old, split(theirs[head:]))
	merged = append(make([]byte, 0, max(len(ours), len(theirs))), base[:head]...)
	done := 0
	for len(a.hunks)+len(b.hunks) > 0 {
		start := min(a.nextStart(), b.nextStart())
		fromA, fromB := start+a.shift, start+b.shift
		end, inA, inB := start, false, false
		for min(a.nextStart(), b.nextStart()) <= end {
			if a.nextStart() <= end {
				end, inA = max(end, a.take()), true
			} else {
				end, inB = max(end, b.take()), true
			}
		}
		text, other := a.lines[fromA:end+a.shift], b.lines[fromB:end+b.shift]
		if inA && inB && !oursWins && !slices.Equal(text, other) {
			return nil, false
		}
		if !inA {
			text = other
		}
		merged = appendLines(appendLines(merged, old[done:start]), text)
		done = end
	}
	return appendLines(merged, old[done:]), true
}

// side is one version, with its changes to the base that are yet to be merged.
type lineSide struct {
	lines []string
	hunks []hunk
	shift int // How far the hunks taken so far have moved the base's lines.
}

func newSide(base, lines []string) *lineSide {
	return &lineSide{lines: lines, hunks: diff(base, lines)}
}

// nextStart is where in the base the next hunk starts, or a place after any other.
func (s *lineSide) nextStart() int {
	if len(s.hunks) == 0 {
		return math.MaxInt
	}
	return s.hunks[0].start
}

// take consumes the next hunk, and returns where it ends in the base.
func (s *lineSide) take() int {
	h := s.hunks[0]
	s.hunks, s.shift = s.hunks[1:], h.newEnd-h.end
	return h.end
}

// split keeps each line's ending.
func split(data []byte) []string {
	return slices.AppendSeq(make([]string, 0, bytes.Count(data, []byte("\n"))+1), strings.Lines(string(data)))
}

func appendLines(out []byte, lines []string) []byte {
	for _, line := range lines {
		out = append(out, line...)
	}
	return out
}
