package secrets

import (
	"bytes"

	"cabecao-node/internal/merge"
)

// span is the part of a text from start up to end.
type span struct{ start, end int }

const (
	// lookAhead is how many deleted bytes unfamiliar can step over and still find its place.
	lookAhead = 4 << 10
	// minAnchor is the shortest line that says where that place is: blank lines are everywhere.
	minAnchor = 8
	// maxMisses is how many new lines in a row show that the rest is not worth following.
	maxMisses = 1000
)

// unfamiliar returns runs of whole lines that include every line of text that known lacks. It
// follows the two texts side by side, so a long file with a few edits costs one comparison.
func unfamiliar(text, known []byte) []span {
	at := merge.CommonPrefix(text, known)
	known = known[at:]
	tail := merge.CommonSuffix(text[at:], known)
	text, known = text[:len(text)-tail], known[:len(known)-tail]

	var spans []span
	for misses := 0; at < len(text); {
		line := firstLine(text[at:])
		if len(known) == 0 || misses > maxMisses {
			line = text[at:]
		} else if len(line) >= minAnchor {
			i := bytes.Index(known[:min(len(known), lookAhead+len(line))], line)
			if i == 0 || i > 0 && known[i-1] == '\n' {
				if n := merge.CommonPrefix(text[at:], known[i:]); n > 0 {
					at, known, misses = at+n, known[i+n:], 0
					continue
				}
			}
		}
		if last := len(spans) - 1; last >= 0 && spans[last].end == at {
			spans[last].end += len(line)
		} else {
			spans = append(spans, span{at, at + len(line)})
		}
		at += len(line)
		misses++
	}
	return spans
}

// set holds lines without their endings, so that a change to CRLF makes nothing new.
type set map[string]struct{}

func lineSet(text []byte) set {
	s := set{}
	for line := range bytes.Lines(text) {
		s[string(bare(line))] = struct{}{}
	}
	return s
}

func (s set) hasAll(text []byte) bool {
	for line := range bytes.Lines(text) {
		if _, ok := s[string(bare(line))]; !ok {
			return false
		}
	}
	return true
}

func bare(line []byte) []byte {
	return bytes.TrimPrefix(bytes.TrimRight(line, "\r\n"), []byte("\ufeff"))
}

// wholeLines widens text[from:to] to the lines that it touches.
func wholeLines(text []byte, from, to int) []byte {
	return text[bytes.LastIndexByte(text[:from], '\n')+1 : to+len(firstLine(text[to:]))]
}
