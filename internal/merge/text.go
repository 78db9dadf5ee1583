package merge

import (
	"bytes"
	"math"
	"path"
	"strings"
)

// Text is the one merge that joining, undo and redo use, and a pure function of its arguments. If the sides
// clash, merged has our version of what clashes and every other change of both, or is nil if the file clashes
// as a whole. Apart from that winner, the result is the same whichever side is ours.
func Text(path string, base, ours, theirs []byte) (merged []byte, clean bool) {
	return mergeFile(path, base, ours, theirs, false)
}

// Both is Text with both versions kept wherever they clash: their lines after ours, and their value under a
// second key. It is nil if the file clashes as a whole. The base may be nil if it is not known.
func Both(path string, base, ours, theirs []byte) []byte {
	merged, _ := mergeFile(path, base, ours, theirs, true)
	return merged
}

// Piece is some whole lines of a merged text: agreed Text, or a Clash between Ours and Theirs.
type Piece struct {
	Text   string `json:"text"`
	Clash  bool   `json:"clash"`
	Ours   string `json:"ours"`
	Theirs string `json:"theirs"`
}

// Pieces gives the merged text so that a person can settle it clash by clash. Taking ours in each gives what
// Text gives. With a nil base nothing says who changed what, so every difference is a clash.
func Pieces(path string, base, ours, theirs []byte) []Piece {
	if base == nil {
		return pieces(string(ours), string(theirs))
	}
	oursWin, _ := Text(path, base, ours, theirs)
	theirsWin, _ := Text(path, base, theirs, ours)
	if oursWin == nil || theirsWin == nil {
		return []Piece{{Clash: true, Ours: string(ours), Theirs: string(theirs)}}
	}
	return pieces(string(oursWin), string(theirsWin))
}

func pieces(ours, theirs string) []Piece {
	a, b := splitLines(ours), splitLines(theirs)
	all, done := []Piece{}, 0
	agree := func(end int) {
		if end > done {
			all = append(all, Piece{Text: concat(a[done:end])})
		}
	}
	for _, h := range diff(contents(a), contents(b)) {
		agree(h.start)
		all = append(all, Piece{Clash: true, Ours: concat(a[h.start:h.end]), Theirs: concat(b[h.newStart:h.newEnd])})
		done = h.end
	}
	agree(len(a))
	return all
}

// texts is the three versions of a file, or of a part of one.
type texts struct{ base, ours, theirs string }

func (t texts) each(f func(string) string) texts { return texts{f(t.base), f(t.ours), f(t.theirs)} }

func (t texts) swapped() texts { return texts{t.base, t.theirs, t.ours} }

// pick gives the result if at most one side changed the text, or both did alike. Otherwise it gives ours.
func (t texts) pick() (string, bool) { return pick(t.base, t.ours, t.theirs) }

// either is pick for matters of style, which never clash: it takes the same one whichever side is ours.
func (t texts) either() string {
	if text, ok := t.pick(); ok {
		return text
	}
	return max(t.ours, t.theirs)
}

// pick is the three-way choice between plain values.
func pick[T comparable](base, ours, theirs T) (T, bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}

// merger is one merge of a file. Its methods return the merged text, with our version of what clashes.
type merger struct {
	keepBoth bool
	clashed  bool
}

// format is how one kind of file merges where git's line merge will not do.
type format struct {
	merge func(*merger, texts) string
	// faults counts the keys and list items that a text has twice, or is invalid.
	faults func(string) int
}

const invalid = math.MaxInt

func noFaults(string) int { return 0 }

func formatOf(name string) format {
	switch strings.ToLower(path.Ext(name)) {
	case ".md", ".markdown", ".mdx", ".qmd", ".txt", ".org", ".rst", ".adoc", "":
		return format{(*merger).note, func(text string) int { return yamlFaults(splitNote(text).yaml) }}
	case ".json", ".canvas", ".excalidraw":
		return format{(*merger).jsonFile, jsonFaults}
	case ".base", ".yaml", ".yml":
		return format{(*merger).yamlFile, yamlFaults}
	case ".csv", ".tsv", ".jsonl", ".log", ".gitignore", ".gitattributes":
		return format{(*merger).records, noFaults}
	}
	return format{(*merger).code, noFaults}
}

// spoils reports whether merged has more faults than either side.
func (f format) spoils(t texts, merged string) bool {
	count := func(text string) int { return f.faults(strings.TrimPrefix(text, bom)) }
	faults := count(merged)
	return faults > 0 && faults > max(count(t.ours), count(t.theirs))
}

func mergeFile(name string, base, ours, theirs []byte, keepBoth bool) (merged []byte, clean bool) {
	switch {
	case bytes.Equal(base, ours):
		return append([]byte{}, theirs...), true
	case bytes.Equal(base, theirs), bytes.Equal(ours, theirs):
		return append([]byte{}, ours...), true
	case IsBinary(base), IsBinary(ours), IsBinary(theirs):
		return nil, false
	}
	t, f := texts{string(base), string(ours), string(theirs)}, formatOf(name)
	if encodedClash(t) {
		return nil, false
	}
	text, clean := byLines(t, false)
	if clean && !f.spoils(t, text) {
		return []byte(text), true
	}
	m := merger{keepBoth: keepBoth}
	plain, restore := normalize(t)
	text, clean = plain.pick()
	if !clean {
		text = f.merge(&m, plain)
	}
	if text = restore(text); f.spoils(t, text) {
		return nil, false
	}
	return []byte(text), !m.clashed
}

// code merges a file of an unknown format, in which a change may depend on the line beside it.
func (m *merger) code(t texts) string {
	return m.keepingBoth(t, func(t texts) string {
		text, clean := byLines(t, true)
		m.clashed = m.clashed || !clean
		return text
	})
}

// keepingBoth runs a merge of lines. If both versions are wanted, it adds theirs after each of ours that won.
func (m *merger) keepingBoth(t texts, merge func(texts) string) string {
	text := merge(t)
	if !m.keepBoth || !m.clashed {
		return text
	}
	var out strings.Builder
	for _, p := range pieces(text, merge(t.swapped())) {
		out.WriteString(p.Text + p.Ours + p.Theirs)
	}
	return out.String()
}
