package catalog

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
)

const header = "# Índice\n\nCatálogo gerado. Não edite à mão.\n"

// place is what the rows of one folder share.
type place struct {
	dir, heading string
	rank         int
}

// row is one listed note.
type row struct {
	*place
	file  string
	key   string // The lower-cased name, which sorts bytewise as it does in UTF-16.
	label label
}

func newRows(s scope, dir string, notes []object.Named, labels []byte) []row {
	at := &place{dir: dir}
	at.heading, at.rank = s.group(dir)
	rows := make([]row, 0, len(notes))
	for i, n := range notes {
		if l := label(labels[i]); l != unlisted {
			// The copy lets go of the rest of the tree's text.
			r := row{place: at, file: strings.Clone(normalize(n.Name)), label: l}
			r.key = utf16Order(lowerCase(r.name()))
			rows = append(rows, r)
		}
	}
	return rows
}

func (r *row) name() string { return r.file[:len(r.file)-len(".md")] }

// lowerCase is JavaScript's, which differs from Go's in two letters.
func lowerCase(text string) string {
	if strings.Contains(text, "İ") || strings.Contains(text, "Σ") {
		return cases.Lower(language.Und).String(text)
	}
	return strings.ToLower(text)
}

// utf16Order recodes UTF-8 so that its bytes sort as UTF-16 code units do. The two differ only in
// that U+E000 to U+FFFF, which start with 0xEE or 0xEF, come after the surrogates of all above them.
func utf16Order(text string) string {
	if strings.IndexByte(text, 0xEE) < 0 && strings.IndexByte(text, 0xEF) < 0 {
		return text
	}
	recoded := []byte(text)
	for i, c := range recoded {
		if c == 0xEE || c == 0xEF {
			recoded[i] += 0x10
		}
	}
	return string(recoded)
}

func compareRows(a, b *row) int {
	if a.rank != b.rank || a.heading != b.heading {
		return cmp.Or(a.rank-b.rank, strings.Compare(utf16Order(a.heading), utf16Order(b.heading)))
	}
	if order := a.label.rank() - b.label.rank(); order != 0 {
		return order
	}
	if order := strings.Compare(a.key, b.key); order != 0 {
		return order
	}
	// Two paths can be equal once normalized.
	return cmp.Or(strings.Compare(utf16Order(a.dir+a.file), utf16Order(b.dir+b.file)), int(a.label)-int(b.label))
}

func render(rows []*row) []byte {
	slices.SortFunc(rows, compareRows)
	uses, size := make(map[string]int, len(rows)), len(header)
	for _, r := range rows {
		uses[r.key]++
		size += len(r.file) + len("- [[]] · preference")
	}
	// Names that differ only in how their accents are encoded are one note.
	listed := map[string]bool{}
	rows = slices.DeleteFunc(rows, func(r *row) bool {
		if uses[r.key] == 1 {
			return false
		}
		again := listed[r.dir+r.file]
		listed[r.dir+r.file] = true
		if again {
			uses[r.key]--
		}
		return again
	})
	out, heading := append(make([]byte, 0, size), header...), ""
	write := func(parts ...string) {
		for _, part := range parts {
			out = append(out, part...)
		}
	}
	for _, r := range rows {
		if r.heading != heading {
			heading = r.heading
			write("\n## ", heading, "\n")
		}
		dir := ""
		if uses[r.key] > 1 {
			dir = r.dir
		}
		write("- [[", dir, r.name(), "]] · ", note.Types[r.label.rank()], expiry(r.label), "\n")
	}
	return out
}

// expiry agrees with the gender of the type's name in Portuguese.
func expiry(l label) string {
	if l&expired == 0 {
		return ""
	}
	switch note.Types[l.rank()] {
	case "concept", "procedure", "fact", "episode", "handoff":
		return " (vencido)"
	}
	return " (vencida)"
}
