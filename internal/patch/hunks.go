package patch

import (
	"fmt"
	"strings"

	"cabecao-node/internal/merge"
)

// Hunk is some changed lines with those around them. It starts at OldLine and NewLine, counted from 1.
type Hunk struct {
	OldLine int    `json:"old_line"`
	NewLine int    `json:"new_line"`
	Lines   []Line `json:"lines"`
}

// Kind says which versions have a line.
type Kind string

// The kinds of line.
const (
	SameLine    Kind = "same"
	RemovedLine Kind = "removed"
	AddedLine   Kind = "added"
)

// Line is one line, without its ending.
type Line struct {
	Kind  Kind   `json:"kind"`
	Spans []Span `json:"spans"`
}

// Span is a part of a line. Changed marks the words that differ in a line that was edited. A line that is new or
// gone as a whole has no marks.
type Span struct {
	Text    string `json:"text"`
	Changed bool   `json:"changed"`
}

// hunksOf reads a unified diff, so that the two forms always show the same lines.
func hunksOf(unified string) []Hunk {
	hunks := []Hunk{}
	for _, text := range strings.Split(unified, "\n@@ ")[1:] {
		header, body, _ := strings.Cut(text, "\n")
		var h Hunk
		oldRange, newRange, _ := strings.Cut(header, " ")
		_, _ = fmt.Sscanf(oldRange, "-%d", &h.OldLine) // The header is the library's own.
		_, _ = fmt.Sscanf(newRange, "+%d", &h.NewLine)
		var removed, added strings.Builder
		flush := func() {
			h.Lines = append(h.Lines, Replaced(removed.String(), added.String())...)
			removed.Reset()
			added.Reset()
		}
		for line := range strings.Lines(body) {
			text := strings.TrimRight(line[1:], "\r\n")
			switch line[0] {
			case '-':
				removed.WriteString(text + "\n")
			case '+':
				added.WriteString(text + "\n")
			case ' ':
				flush()
				h.Lines = append(h.Lines, Line{SameLine, []Span{{Text: text}}})
			}
		}
		flush()
		hunks = append(hunks, h)
	}
	return hunks
}

// Replaced gives the lines of one text as removed and those of another as added, with the words that differ marked.
func Replaced(before, after string) []Line {
	before, after = withLineFeeds(before), withLineFeeds(after)
	gone, come := merge.Words(before, after)
	return append(mark(RemovedLine, before, gone), mark(AddedLine, after, come)...)
}

func withLineFeeds(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(strings.TrimRight(line, "\r\n") + "\n")
	}
	return out.String()
}

// mark cuts lines into spans, at the changed stretches of their bytes.
func mark(kind Kind, text string, changed [][2]int) (lines []Line) {
	at := 0
	for line := range strings.Lines(text) {
		spans, end := []Span{}, at+len(line)-1
		for at < end {
			for len(changed) > 0 && (changed[0][1] <= at || changed[0][0] == changed[0][1]) {
				changed = changed[1:]
			}
			next, isChanged := end, len(changed) > 0 && changed[0][0] <= at
			if isChanged {
				next = min(end, changed[0][1])
			} else if len(changed) > 0 {
				next = min(end, changed[0][0])
			}
			spans, at = append(spans, Span{text[at:next], isChanged}), next
		}
		if len(spans) == 1 {
			spans[0].Changed = false
		}
		lines, at = append(lines, Line{kind, spans}), end+1
	}
	return lines
}
