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
	text, clean := byLines(texts{string(base), string(ours), string(theirs)}, false)
	if !clean {
		return nil, false
	}
	return []byte(text), true
}

// byLines is git's merge. At a clash it gives up, unless our lines are to win.
func byLines(t texts, oursWin bool) (merged string, clean bool) {
	clean = true
	merged = mergeRegions(t, diff, func(r region) (string, bool) {
		clean = false
		return r.ours, oursWin
	})
	return merged, clean
}

// region is a run of the base's lines in which the changes of the two sides overlap or are adjacent.
type region struct {
	texts
	offset int // Where it starts in the base, in bytes.
}

// mergeRegions takes each change that only one side made, and asks join about the rest, until it says to stop.
func mergeRegions(t texts, diff func(from, to []string) []hunk, join func(region) (text string, goOn bool)) string {
	// The common end stays: a change among repeated lines must be free to slide into it.
	head := min(CommonPrefix([]byte(t.base), []byte(t.ours)), CommonPrefix([]byte(t.base), []byte(t.theirs)))
	old, ours, theirs := splitLines(t.base[head:]), splitLines(t.ours[head:]), splitLines(t.theirs[head:])
	a, b := lineSide{hunks: diff(old, ours)}, lineSide{hunks: diff(old, theirs)}
	var out strings.Builder
	out.Grow(max(len(t.ours), len(t.theirs)))
	out.WriteString(t.base[:head])
	done, offset := 0, head
	for len(a.hunks)+len(b.hunks) > 0 {
		start := min(a.nextStart(), b.nextStart())
		fromA, fromB, end := start+a.shift, start+b.shift, start
		for min(a.nextStart(), b.nextStart()) <= end {
			if a.nextStart() <= end {
				end = max(end, a.take())
			} else {
				end = max(end, b.take())
			}
		}
		kept := size(old[done:start])
		out.WriteString(t.base[offset : offset+kept])
		r := region{offset: offset + kept}
		r.texts = texts{concat(old[start:end]), concat(ours[fromA : end+a.shift]), concat(theirs[fromB : end+b.shift])}
		text, goOn := r.pick()
		if !goOn {
			text, goOn = join(r)
		}
		if !goOn {
			return ""
		}
		out.WriteString(text)
		done, offset = end, r.offset+len(r.base)
	}
	out.WriteString(t.base[offset:])
	return out.String()
}

// lineSide is one side's changes to the base that are yet to be merged.
type lineSide struct {
	hunks []hunk
	shift int // How far the hunks taken so far have moved the base's lines.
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

// splitLines keeps each line's ending.
func splitLines(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

func concat(parts []string) string { return strings.Join(parts, "") }

func size(parts []string) (n int) {
	for _, part := range parts {
		n += len(part)
	}
	return n
}
