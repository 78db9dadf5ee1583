package merge

import (
	"encoding/base64"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"
)

func mergeText(name, base, ours, theirs string) (string, bool) {
	merged, clean := Text(name, []byte(base), []byte(ours), []byte(theirs))
	return string(merged), clean
}

// example is two sides' changes to a file.
type example struct{ why, base, a, b, want string }

func front(yaml string) string { return "---\n" + yaml + "---\n# Note\n" }

const sentence = "The committee agreed to move the spring fair to the old market hall near the river on "

var cleanNotes = []example{
	{"neighbouring lines", "one\ntwo\n", "uno\ntwo\n", "one\ndos\n", "uno\ndos\n"},
	{"neighbouring boxes", "- [ ] call\n- [ ] pay\n", "- [x] call\n- [ ] pay\n", "- [ ] call\n- [x] pay\n", "- [x] call\n- [x] pay\n"},
	{"a box and its first word", "- [ ] call the bank\n", "- [x] call the bank\n", "- [ ] visit the bank\n", "- [x] visit the bank\n"},
	{"a box stays with its task", "- [ ] buy milk\n", "- [x] buy milk\n", "- [ ] buy eggs\n- [ ] buy oat milk\n",
		"- [ ] buy eggs\n- [x] buy oat milk\n"},
	{"sentences", "Sow in May. Pick weekly.\n", "Sow in April. Pick weekly.\n", "Sow in May. Cut weekly.\n", "Sow in April. Cut weekly.\n"},
	{"words", "Café às três na praça\n", "Chá às três na praça\n", "Café às três na estação\n", "Chá às três na estação\n"},
	{"Chinese", "我今天去北京，他明天去上海。\n", "我今天去南京，他明天去上海。\n", "我今天去北京，他后天去上海。\n", "我今天去南京，他后天去上海。\n"},
	{"Japanese", "私は朝にパンを食べます。夜は本を読みます。\n", "私は朝にご飯を食べます。夜は本を読みます。\n", "私は朝にパンを食べます。夜は新聞を読みます。\n",
		"私は朝にご飯を食べます。夜は新聞を読みます。\n"},
	{"Russian", "Я иду в школу утром\n", "Он иду в школу утром\n", "Я иду в школу вечером\n", "Он иду в школу вечером\n"},
	{"cells", "| a | 1 | 2 |\n", "| a | 5 | 2 |\n", "| a | 1 | 7 |\n", "| a | 5 | 7 |\n"},
	{"a comma after a changed word", "red blue and green\n", "red, blue and green\n", "pink blue and green\n", "pink, blue and green\n"},
	{"a bullet and a rewrite", "- milk\n", "* milk\n", "- two eggs\n", "* two eggs\n"},
	{"one change, and more", "It is dependant on us\n", "It is dependent on us\n", "It is dependent upon us\n", "It is dependent upon us\n"},
	{"a sentence each", "It rained.\n", "It rained. We left.\n", "It rained. Ana called.\n", "It rained. Ana called. We left.\n"},
	{"appended", "# Log\n", "# Log\n- soup\n- tea\n", "# Log\n- bus\n- train\n", "# Log\n- bus\n- train\n- soup\n- tea\n"},
	{"appended, some by both", "# Log\n", "# Log\n- both\n- soup\n", "# Log\n- bus\n- both\n", "# Log\n- bus\n- both\n- soup\n"},
	{"appended in two orders", "x\n", "x\n- a\n- b\n", "x\n- b\n- a\n", "x\n- a\n- b\n"},
	{"sections stay whole", "x\n", "x\n\n## A\n- open\n", "x\n\n## B\n- open\n", "x\n\n## A\n- open\n\n## B\n- open\n"},
	{"items stay whole", "x\n", "x\n- A\n  - open\n", "x\n- B\n  - open\n", "x\n- A\n  - open\n- B\n  - open\n"},
	{"code stays whole", "x\n", "x\n```\nls\n```\n", "x\n```\npwd\n```\n", "x\n```\nls\n```\n```\npwd\n```\n"},
	{"an item before a new section", "- a\n", "- a\n## B\n- b\n", "- a\n- z\n", "- a\n- z\n## B\n- b\n"},
	{"removed above an addition", "x\n- wrong\n", "x\n", "x\n- wrong\n- soup\n", "x\n- soup\n"},
	{"removed around an addition", "x\n- a\n- b\n", "x\n", "x\n- a\n- soup\n- b\n", "x\n- soup\n"},
	{"removed by both", "a\nb\nc\nd\n", "a\nd\n", "a\nb\n", "a\n"},
	{"an untouched template", "", "# Day\n- [ ] run\nMood:\n", "# Day\n- [x] run\nMood: fine\nNotes.\n", "# Day\n- [x] run\nMood: fine\nNotes.\n"},
	{"a template filled twice", "", "## A\n- one\n\n## B\n", "## A\n\n## B\n- two\n", "## A\n- one\n\n## B\n- two\n"},
	{"wrapped", "aa bb cc dd ee ff\n", "aa bb cc\ndd ee ff\n", "aa bb cc dd xx ff\n", "aa bb cc\ndd xx ff\n"},
	{"unwrapped", "aa bb cc\ndd ee ff\n", "aa bb cc dd ee ff\n", "aa bb xx\ndd ee ff\n", "aa bb xx dd ee ff\n"},
	{"wrapped anew", "aa bb\ncc dd\nee ff\n", "aa bb cc\ndd ee ff\n", "aa bb\ncc xx\nee ff\n", "aa bb cc\nxx ee ff\n"},
	{"keys", front("a: 1\nb: 2 # why\n"), front("a: 5\nb: 2 # why\n"), front("a: 1\nb: '7' # why\nc: 3\n"), front("a: 5\nb: '7' # why\nc: 3\n")},
	{"a key added by both", front("a: 1\nb: 1\nc: 1\n"), front("k: 4\na: 1\nb: 1\nc: 1\n"), front("a: 1\nb: 1\nc: 1\nk: 4\n"),
		front("a: 1\nb: 1\nc: 1\nk: 4\n")},
	{"comments", front("a: 1\n"), front("# top\na: 2\n"), front("a: 1\n\n# more\nb: 1\n"), front("# top\na: 2\n\n# more\nb: 1\n")},
	{"a list", front("tags:\n  - a\n  - b\n"), front("tags:\n  - b\n  - c\n"), front("tags:\n  - a\n  - b\n  - d\n"),
		front("tags:\n  - b\n  - d\n  - c\n")},
	{"a list on one line", front("tags: [a, 'b'] # why\n"), front("tags: ['b', c] # why\n"), front("tags: [a, 'b', d] # why\n"),
		front("tags: ['b', d, c] # why\n")},
	{"a list restyled", front("tags: [a]\n"), front("tags:\n  - a\n"), front("tags: [a, b]\n"), front("tags:\n  - a\n  - b\n")},
	{"an empty list", front("tags:\n"), front("tags:\n- a\n"), front("tags:\n- b\n"), front("tags:\n- a\n- b\n")},
	{"nested keys", front("m:\n  a: 1\n  b: 1\n"), front("m:\n  a: 2\n  b: 1\n"), front("m:\n  a: 1\n  b: 2\n"), front("m:\n  a: 2\n  b: 2\n")},
	{"stamps", front("updated: 2027-01-01\n"), front("updated: 2027-01-09\n"), front("updated: 2027-01-10T08:00\n"), front("updated: 2027-01-10T08:00\n")},
	{"stamps in two zones", front("date_modified: 0\n"), front("date_modified: 2027-01-02T01:00:00+09:00\n"),
		front("date_modified: 2027-01-01T20:00:00Z\n"), front("date_modified: 2027-01-01T20:00:00Z\n")},
	{"a stamp removed and moved on", front("a: 1\nupdated: 2027-01-01\n"), front("a: 1\n"), front("a: 1\nupdated: 2027-01-02\n"),
		front("a: 1\nupdated: 2027-01-02\n")},
	{"made twice", "", front("created: 2027-01-01 09:00\nmood:\n"), front("created: 2027-01-01 10:00\nmood: ok\n"),
		front("created: 2027-01-01 09:00\nmood: ok\n")},
	{"front matter from both", "# Note\n", front("a: 1\n"), front("b: 1\n"), front("a: 1\nb: 1\n")},
}

// In these, want is the result with a as ours.
var clashingNotes = []example{
	{"a word", "a red car\n", "a blue car\n", "a pink car\n", ""},
	{"words that touch", "see the big dog run\n", "see the small dog run\n", "see the big cat run\n", ""},
	{"a number", "take 2.5 mg\n", "take 7.5 mg\n", "take 2.25 mg\n", ""},
	{"a number's sign", "it is 5 degrees\n", "it is -5 degrees\n", "it is 6 degrees\n", ""},
	{"a date", "due on 2027-01-04 here\n", "due on 2028-01-04 here\n", "due on 2027-01-05 here\n", ""},
	{"a date in words", "é em 4 de março de 2027 aqui\n", "é em 5 de março de 2027 aqui\n", "é em 4 de março de 2028 aqui\n", ""},
	{"a link", "see [[Plan of work]] now\n", "see [[Cost of work]] now\n", "see [[Plan of travel]] now\n", ""},
	{"a link's text and target", "see [the plan](a.md) now\n", "see [the cost](a.md) now\n", "see [the plan](b.md) now\n", ""},
	{"an address", "at https://a.org/x/y/z now\n", "at https://b.org/x/y/z now\n", "at https://a.org/x/y/w now\n", ""},
	{"an e-mail address", "to ana@a.org now\n", "to bia@a.org now\n", "to ana@b.org now\n", ""},
	{"a code span", "run `rm -i a b` now\n", "run `ls -i a b` now\n", "run `rm -i a c` now\n", ""},
	{"a line of code", "```\nrm -i a b\n```\n", "```\nls -i a b\n```\n", "```\nrm -i a c\n```\n", ""},
	{"a Chinese word", "我们明天去图书馆看书。\n", "我们明天去藏书馆看书。\n", "我们明天去图书室看书。\n", ""},
	{"removed and replaced", "do not go there\n", "do go there\n", "do never go there\n", ""},
	{"a word and its denial", "we go on Monday then\n", "we go on Friday then\n", "we go on not Friday then\n", ""},
	{"removed and marked", "x\n- sow\n", "x\n", "x\n- sow ✅\n", ""},
	{"half of a quotation", "say it loud and clear\n", "loud and clear\n", "say \"it loud and\" clear\n", "loud and\" clear\n"},
	{"removed and edited", "x\nsow the beans\n", "x\n", "x\nsow the peas\n", ""},
	{"removed and rewritten", "x\nsow the beans\n", "x\n", "x\nplant peas\n", ""},
	{"removed and ticked", "x\n- [ ] sow\n", "x\n", "x\n- [x] sow\n", ""},
	{"removed and moved", "- a\n- b\n- c\n- d\n- e\n", "- c\n- d\n- e\n", "- b\n- c\n- d\n- e\n- a\n", ""},
	{"added in a removed section", "x\n## A\n- a\n- b\n", "x\n", "x\n## A\n- a\n- new\n- b\n", ""},
	{"two versions of a passage", "x\n", "x\n" + sentence + "Friday.\n", "x\n" + sentence + "Monday.\n", ""},
	{"one footnote twice", "x\n", "x\n[^1]: Ana\n", "x\n[^1]: Bia\n", ""},
	{"a key twice", front("a: 1\nb: 1\nc: 1\n"), front("k: 4\na: 1\nb: 1\nc: 1\n"), front("a: 1\nb: 1\nc: 1\nk: 6\n"), front("a: 1\nb: 1\nc: 1\nk: 4\n")},
	{"a date that is no stamp", front("due: 2027-01-01\n"), front("due: 2027-01-02\n"), front("due: 2027-01-03\n"), ""},
	{"only what clashes", "Meet on Monday at the café.\nend\n", "Meet on Friday at the café.\nend\n", "Meet on Sunday at the park.\nEnd\n",
		"Meet on Friday at the park.\nEnd\n"},
}

// forms are ways in which editors save the same text.
var forms = map[string]func(string) string{
	"plain":            func(s string) string { return s },
	"CRLF":             func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
	"BOM":              func(s string) string { return bom + s },
	"NFD":              norm.NFD.String,
	"no last line end": func(s string) string { return strings.TrimSuffix(s, "\n") },
}

func TestNotesMerge(t *testing.T) {
	for name, form := range forms {
		for _, c := range cleanNotes {
			for _, sides := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
				got, clean := mergeText("n.md", form(c.base), form(sides[0]), form(sides[1]))
				if !clean || got != form(c.want) {
					t.Errorf("%s, %s: got %q, clean %v", c.why, name, got, clean)
				}
			}
		}
	}
}

func TestAChangeTakesTheFormThatTheOtherSideSavedIn(t *testing.T) {
	for _, name := range []string{"CRLF", "BOM", "no last line end"} {
		for _, c := range cleanNotes {
			if got, clean := mergeText("n.md", c.base, forms[name](c.a), c.b); !clean || got != forms[name](c.want) {
				t.Errorf("%s, %s: got %q, clean %v", c.why, name, got, clean)
			}
		}
	}
	got, clean := mergeText("n.md", "o café está frio\n", norm.NFD.String("o café está frio\n"), "o chá está frio\n")
	if !clean || norm.NFC.String(got) != "o chá está frio\n" {
		t.Errorf("got %q, clean %v", got, clean)
	}
}

func TestNotesClash(t *testing.T) {
	for name, form := range forms {
		for _, c := range clashingNotes {
			if c.want == "" {
				c.want = c.a
			}
			got, clean := mergeText("n.md", form(c.base), form(c.a), form(c.b))
			_, cleanReversed := mergeText("n.md", form(c.base), form(c.b), form(c.a))
			if clean || cleanReversed || got != form(c.want) {
				t.Errorf("%s, %s: got %q, clean %v and %v", c.why, name, got, clean, cleanReversed)
			}
		}
	}
}

func TestOtherFormatsMerge(t *testing.T) {
	nodes := func(cards ...string) string {
		return "{\n\t\"nodes\":[\n\t\t" + strings.Join(cards, ",\n\t\t") + "\n\t],\n\t\"edges\":[]\n}"
	}
	views := func(limit, order string) string {
		return "views:\n  - type: table\n    name: All\n    limit: " + limit + "\n    order:\n      - a\n" + order
	}
	for _, c := range []example{
		{"keys.json", `{"a": 1, "b": 1}`, `{"a": 2.0, "b": 1}`, `{"a": 1, "c": "<é>"}`, `{"a": 2.0, "c": "<é>"}`},
		{"set.json", "[\n  \"a\"\n]\n", "[\n  \"a\",\n  \"b\"\n]\n", "[\n  \"a\",\n  \"c\"\n]\n", "[\n  \"a\",\n  \"b\",\n  \"c\"\n]\n"},
		{"empty.json", "{}", "{\n  \"a\": 1\n}", "{\n  \"b\": 1\n}", "{\n  \"a\": 1,\n  \"b\": 1\n}"},
		{"emptied.json", `["a","b"]`, `["a"]`, `["b"]`, `[]`},
		{"reformatted.json", `{"a":1,"b":1}`, "{\n \"a\": 1,\n \"b\": 1\n}", `{"a":1,"b":2}`, "{\n \"a\": 1,\n \"b\": 2\n}"},
		{"new.json", "", `{"a":1}`, `{"b":1}`, `{"a":1,"b":1}`},
		{"cards.canvas", nodes(`{"id":"a","x":0,"y":0}`), nodes(`{"id":"a","x":5,"y":0}`, `{"id":"b"}`), nodes(`{"id":"a","x":0,"y":7}`, `{"id":"c"}`),
			nodes(`{"id":"a","x":5,"y":7}`, `{"id":"b"}`, `{"id":"c"}`)},
		{"text.canvas", nodes(`{"id":"a","text":"x"}`), nodes(`{"id":"a","text":"x\n- b"}`), nodes(`{"id":"a","text":"x\n- c"}`),
			nodes(`{"id":"a","text":"x\n- b\n- c"}`)},
		{"views.base", views("1", ""), views("2", "      - b\n"), views("1", "      - c\n"), views("2", "      - b\n      - c\n")},
		{"rows.csv", "a,1\n", "a,1\nb,2\n", "a,1\nc,3\n", "a,1\nb,2\nc,3\n"},
	} {
		for _, sides := range [][2]string{{c.a, c.b}, {c.b, c.a}} {
			if got, clean := mergeText(c.why, c.base, sides[0], sides[1]); !clean || got != c.want {
				t.Errorf("%s: got %q, clean %v", c.why, got, clean)
			}
		}
	}
}

func TestOtherFormatsClash(t *testing.T) {
	for _, c := range []example{
		{"value.json", `{"a":1,"b":1}`, `{"a":2,"b":1}`, `{"a":3,"b":2}`, `{"a":2,"b":2}`},
		{"removed.canvas", `[{"id":"a","x":1}]`, `[]`, `[{"id":"a","x":2}]`, `[]`},
		{"point.json", `{"p":[1,2]}`, `{"p":[3,2]}`, `{"p":[4,2]}`, `{"p":[3,2]}`},
		{"value.base", "a: 1\nb: 1\n", "a: 2\nb: 1\n", "a: 3\nb: 2\n", "a: 2\nb: 2\n"},
		{"main.js", "a()\nb()\n", "x()\nb()\n", "a()\ny()\n", "x()\nb()\n"},
	} {
		if got, clean := mergeText(c.why, c.base, c.a, c.b); clean || got != c.want {
			t.Errorf("%s: got %q, clean %v", c.why, got, clean)
		}
	}
}

func TestEncodedDataClashesAsAWhole(t *testing.T) {
	drawing := func(title string, first, last string) []byte {
		text := "# " + title + "\n\n```compressed-json\n"
		for _, part := range []string{first, "middle", "centre", last} {
			text += base64.StdEncoding.EncodeToString([]byte(strings.Repeat(part, 12))) + "\n\n"
		}
		return []byte(text + "```\n")
	}
	base := drawing("Plan", "square", "circle")
	if got, clean := Text("d.md", base, drawing("Plan", "arrows", "circle"), drawing("Plan", "square", "arrows")); clean || got != nil {
		t.Errorf("got %q, clean %v", got, clean)
	}
	got, clean := Text("d.md", base, drawing("Map", "square", "circle"), drawing("Plan", "square", "arrows"))
	if !clean || string(got) != string(drawing("Map", "square", "arrows")) {
		t.Errorf("with one side's change to the data: got %q, clean %v", got, clean)
	}
}

func TestBothKeepsBothVersions(t *testing.T) {
	for _, c := range []example{
		{"line.md", "x\nmeet on Monday\ny", "X\nmeet on Friday\ny", "x\nmeet on Sunday\ny", "X\nmeet on Friday\nmeet on Sunday\ny"},
		{"removed.md", "x\nsow the beans\n", "x\n", "x\nsow the peas\n", "x\nsow the peas\n"},
		{"key.md", front("k: 1\n"), front("k: 4\n"), front("k: 6\n"), front("k: 4\nk-2: 6\n")},
		{"no base.md", "", "x\n" + sentence + "Friday.\ny\n", "x\n" + sentence + "Monday.\ny\n", "x\n" + sentence + "Friday.\n" + sentence + "Monday.\ny\n"},
		{"key.json", `{"a": 1, "b": 1}`, `{"a": 2}`, `{"a": 3, "b": 2}`, `{"a": 2, "a-2": 3, "b": 2}`},
		{"card.canvas", "", `[{"id":"a","text":"Friday"}]`, `[{"id":"a","text":"Sunday"}]`, `[{"id":"a","text":"Friday\nSunday"}]`},
	} {
		if got := string(Both(c.why, []byte(c.base), []byte(c.a), []byte(c.b))); got != c.want {
			t.Errorf("%s: got %q", c.why, got)
		}
	}
}

func TestPieces(t *testing.T) {
	ours, theirs := []byte("A\non Friday\nz\n"), []byte("a\non Sunday\nz\n")
	want := []Piece{{Text: "A\n"}, {Clash: true, Ours: "on Friday\n", Theirs: "on Sunday\n"}, {Text: "z\n"}}
	if got := Pieces("n.md", []byte("a\non Monday\nz\n"), ours, theirs); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	want = []Piece{{Clash: true, Ours: "A\non Friday\n", Theirs: "a\non Sunday\n"}, {Text: "z\n"}}
	if got := Pieces("n.md", nil, ours, theirs); !reflect.DeepEqual(got, want) {
		t.Errorf("with no base: got %+v", got)
	}
}

func TestOnlyStamps(t *testing.T) {
	before := front("updated: 2027-01-01\ndue: 2027-01-01\n")
	for after, want := range map[string]bool{
		front("updated: 1799000000.5\ndue: 2027-01-01\n"):          true,
		front("updated: 2027-01-01\ndue: 2027-01-02\n"):            false,
		front("updated: by Ana\ndue: 2027-01-01\n"):                false,
		front("updated: 2027-01-02\ndue: 2027-01-01\n") + "more\n": false,
		before: false,
	} {
		if OnlyStamps([]byte(before), []byte(after)) != want {
			t.Errorf("%q: want %v", after, want)
		}
	}
}
