package merge

import (
	"bytes"
	"strings"
)

// Union merges a journal, and never clashes. It keeps the lines that either side added, ours first,
// and once if both added them at the same place. A line of base that either side deleted stays
// deleted. Lines that differ only in their ending are the same line.
func Union(base, ours, theirs []byte) []byte {
	if bytes.Equal(base, theirs) || bytes.Equal(ours, theirs) {
		return ours
	}
	if bytes.Equal(base, ours) {
		return theirs
	}
	head := min(CommonPrefix(base, ours), CommonPrefix(base, theirs))
	tail := min(CommonSuffix(base[head:], ours[head:]), CommonSuffix(base[head:], theirs[head:]))
	middle := func(data []byte) []string { return splitLines(string(data[head : len(data)-tail])) }
	old := middle(base)
	a, b := trace(old, middle(ours)), trace(old, middle(theirs))

	eol := "\n"
	if first, _, _ := bytes.Cut(ours, []byte("\n")); bytes.HasSuffix(first, []byte("\r")) {
		eol = "\r\n"
	}
	out := append(make([]byte, 0, len(ours)+len(theirs)-head-tail), base[:head]...)
	endLine := func() {
		if len(out) > 0 && out[len(out)-1] != '\n' {
			out = append(out, eol...)
		}
	}
	write := func(lines ...string) {
		for _, line := range lines {
			endLine()
			out = append(out, line...)
		}
	}
	// A place is the gap between two lines that both sides kept.
	var addedA, addedB []string
	for i := range len(old) + 1 {
		addedA, addedB = append(addedA, a.added[i]...), append(addedB, b.added[i]...)
		if i < len(old) && (a.kept[i] == "" || b.kept[i] == "") {
			continue
		}
		write(addedA...)
		write(without(addedB, addedA)...)
		addedA, addedB = nil, nil
		switch {
		case i == len(old):
		case a.kept[i] != old[i]:
			write(a.kept[i])
		default:
			write(b.kept[i])
		}
	}
	if tail > 0 {
		endLine()
	}
	return append(out, base[len(base)-tail:]...)
}

// fate is what one side did to the base.
type fate struct {
	kept  []string         // Each line of the base as this side ends it, or "" if deleted.
	added map[int][]string // By the line of the base that they come before.
}

func trace(base, lines []string) fate {
	f := fate{make([]string, len(base)), map[int][]string{}}
	i, j := 0, 0
	for _, h := range diff(contents(base), contents(lines)) {
		copy(f.kept[i:h.start], lines[j:])
		f.added[h.end] = lines[h.newStart:h.newEnd]
		i, j = h.end, h.newEnd
	}
	copy(f.kept[i:], lines[j:])
	return f
}

// without drops one of lines for each of taken that is the same.
func without(lines, taken []string) []string {
	if len(lines) == 0 || len(taken) == 0 {
		return lines
	}
	count := map[string]int{}
	for _, line := range taken {
		count[content(line)]++
	}
	var rest []string
	for _, line := range lines {
		if count[content(line)]--; count[content(line)] < 0 {
			rest = append(rest, line)
		}
	}
	return rest
}

// content is a line without its ending.
func content(line string) string {
	return strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
}

func contents(lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		out[i] = content(line)
	}
	return out
}
