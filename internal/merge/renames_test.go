package merge

import (
	"fmt"
	"maps"
	"testing"

	"cabecao-node/internal/object"
)

func renamesOf(t testing.TB, s object.Memory, from, to object.Hash) Moves {
	t.Helper()
	changes, err := object.Diff(s, from, to)
	if err != nil {
		t.Fatal(err)
	}
	moves, err := Renames(s, object.Unfiltered{Store: s}, from, to, changes)
	if err != nil {
		t.Fatal(err)
	}
	return moves
}

func TestRenames(t *testing.T) {
	const day = "---\ntags: [daily]\n---\n## Habits\n- [ ] stretch\n- [ ] read\n\n## Ideas\n"
	const prompts = "What went well, and what could have gone better?\nWho should hear about it?\n"
	const paragraph = "The queue holds each message until it is read. A reader then has a minute to delete it.\n"
	for why, c := range map[string]struct {
		before, after files
		want          Moves
	}{
		"the same bytes":        {files{"a.png": "\x00"}, files{"b.png": "\x00"}, Moves{"a.png": "b.png"}},
		"other line ends":       {files{"a.md": "# A\n"}, files{"b.md": bom + "# A\r\n"}, Moves{"a.md": "b.md"}},
		"a list of tasks":       {files{"a.md": day}, files{"b.md": day}, Moves{"a.md": "b.md"}},
		"an edited list":        {files{"a.md": day}, files{"d/a.md": day + "- [ ] run\n"}, Moves{"a.md": "d/a.md"}},
		"most of the text":      {files{"a.md": old}, files{"b.md": top, "c.md": other}, Moves{"a.md": "b.md"}},
		"an edited paragraph":   {files{"a.md": paragraph}, files{"b.md": "So. " + paragraph}, Moves{"a.md": "b.md"}},
		"the same id":           {files{"a.md": front("id: X\n") + old}, files{"b.md": front("id: X\n") + other}, Moves{"a.md": "b.md"}},
		"a day put right":       {files{"2027-01-04.md": day + old}, files{"2027-01-05.md": day + old}, Moves{"2027-01-04.md": "2027-01-05.md"}},
		"a date in a new form":  {files{"2027-01-04.md": old}, files{"20270104.md": top}, Moves{"2027-01-04.md": "20270104.md"}},
		"another id":            {files{"a.md": front("id: X\n") + old}, files{"b.md": front("id: Y\n") + old}, nil},
		"empty":                 {files{"d/a.md": ""}, files{"e/a.md": ""}, nil},
		"blank":                 {files{"a.md": " \n\n"}, files{"b.md": " \n\n"}, nil},
		"the trash":             {files{"a.md": old}, files{".trash/a.md": old}, nil},
		"the next day":          {files{"2027-01-04.md": day}, files{"2027-01-05.md": day}, nil},
		"the next day, begun":   {files{"2027-01-04.md": day + prompts}, files{"2027-01-05.md": day + prompts + "Calm.\n"}, nil},
		"a template's outline":  {files{"a.md": day + "Ana\n"}, files{"b.md": day + "Bia\n"}, nil},
		"a template's sentence": {files{"a.md": prompts + "Ana\n", "c.md": prompts}, files{"b.md": prompts + "Bia\n", "c.md": prompts}, nil},
	} {
		s := object.Memory{}
		if got := renamesOf(t, s, c.before.write(t, s), c.after.write(t, s)); !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", why, got)
		}
	}
}

func TestMovesChain(t *testing.T) {
	for _, c := range [][3]Moves{
		{{"a": "b"}, {"b": "c", "x": "y"}, {"a": "c", "x": "y"}},
		{{"a": "b"}, {"b": "a"}, {}},
		{{"a": "b"}, {"a": "c"}, {"a": "b"}},
		{{"a": "b"}, {"c": "b"}, {"c": "b"}},
		{{"a": "b"}, {"b": "c", "x": "b"}, {"a": "c", "x": "b"}},
		{nil, {"a": "b"}, {"a": "b"}},
	} {
		if got := c[0].Then(c[1]); !maps.Equal(got, c[2]) {
			t.Errorf("%v then %v: got %v", c[0], c[1], got)
		}
	}
}

func TestTheCallersMovesDecide(t *testing.T) {
	for want, moves := range map[string]Moves{"x": {}, "z": {"x": "z"}} {
		s := object.Memory{}
		base, ours, theirs := files{"x": old}.write(t, s), files{"x": top}.write(t, s), files{"y": old, "z": end}.write(t, s)
		result, err := TreesWithMoves(s, object.Unfiltered{Store: s}, base, ours, theirs, gitContent,
			func(Side) (Moves, error) { return moves, nil })
		if err != nil {
			t.Fatal(err)
		}
		tree, _, _ := result.Tree()
		if got := read(t, s, tree); got["y"] != old || got[want][:3] != "TOP" {
			t.Errorf("with %v: got %q", moves, got)
		}
	}
}

// BenchmarkRenames renames and edits every note, which is the slowest case.
func BenchmarkRenames(b *testing.B) {
	for _, notes := range []int{5_000, 20_000} {
		s, before, after := object.Memory{}, files{}, files{}
		for n := range notes {
			text := fmt.Sprintf("A line that every note has.\nThe first line of note %d.\nThe second line of note %d.\n", n, n)
			before[fmt.Sprintf("old/%d.md", n)], after[fmt.Sprintf("new/n%d.md", n)] = text, text+"More.\n"
		}
		from, to := before.write(b, s), after.write(b, s)
		b.Run(fmt.Sprint(notes), func(b *testing.B) {
			for b.Loop() {
				if found := len(renamesOf(b, s, from, to)); found != notes {
					b.Fatal(found)
				}
			}
		})
	}
}
