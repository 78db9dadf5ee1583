package oplog

import (
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want Message
	}{
		"empty":                         {"\n\n", Message{}},
		"plain git":                     {"fix\n\nsome words\n", Message{Subject: "fix"}},
		"a trailer as the subject":      {"Cabecao-Op: A\n", Message{Subject: "Cabecao-Op: A"}},
		"trailers right under it":       {"s\nCabecao-Op: A\n", Message{Subject: "s"}},
		"trailers that are not last":    {"s\n\nCabecao-Op: A\n\nmore\n", Message{Subject: "s"}},
		"the id in another letter case": {"s\n\nadd: x\n\ncabecao-op: A\nCabecao-Reverts: B\n", Message{Subject: "s"}},
		"an empty id":                   {"s\n\nadd: x\n\nCabecao-Op: \n", Message{Subject: "s"}},
		"no body":                       {"s\n\nCabecao-Op: A", Message{Subject: "s", Op: "A"}},
		"several paragraphs and others' trailers": {"s\n\nadd: x\n \t\nadd: y\n\nSigned-off-by: z\nCabecao-Op:A\nCabecao-Reverts: B\nCabecao-Reverts: C\n\n",
			Message{Subject: "s", Changes: []string{"add: x", "add: y"}, Op: "A", Reverts: []ID{"B", "C"}}},
	} {
		if got := Parse(c.text); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %#v, want %#v", name, got, c.want)
		}
	}
}

// awkward is text that tries to pass for a part of the format.
func awkward() *rapid.Generator[string] {
	piece := rapid.OneOf(rapid.StringN(0, 5, -1), rapid.SampledFrom([]string{
		"\n", "\r\n", "\n\n", "\u2028", "\x1b[2J", " ", "Cabecao-Op: X", "Cabecao-Reverts: Y", "cabecao-client: cli", "add concept: ", "Índice"}))
	return rapid.Map(rapid.SliceOfN(piece, 0, 5), func(pieces []string) string { return strings.Join(pieces, "") })
}

func drawMessage(t *rapid.T) Message {
	m := Message{Subject: "s" + awkward().Draw(t, "subject"), Op: ID("0" + awkward().Draw(t, "op")), Changes: rapid.SliceOfN(awkward(), 0, 3).Draw(t, "changes")}
	for _, field := range []*string{&m.Session, &m.Machine, &m.Client, &m.Approved, &m.Restores} {
		*field = awkward().Draw(t, "field")
	}
	for _, id := range rapid.SliceOfN(awkward(), 0, 3).Draw(t, "reverts") {
		m.Reverts = append(m.Reverts, ID(id))
	}
	return m
}

func oneLineEach[T ~string](texts []T) (lines []T) {
	for _, text := range texts {
		if line := OneLine(string(text)); line != "" {
			lines = append(lines, T(line))
		}
	}
	return lines
}

// flattened is the message with each field on one line.
func flattened(m Message) Message {
	return Message{Subject: OneLine(m.Subject), Changes: oneLineEach(m.Changes), Op: ID(OneLine(string(m.Op))), Session: OneLine(m.Session),
		Machine: OneLine(m.Machine), Client: OneLine(m.Client), Reverts: oneLineEach(m.Reverts), Approved: OneLine(m.Approved), Restores: OneLine(m.Restores)}
}

func TestAMessageReadsBackHoweverItIsSaved(t *testing.T) {
	optionalKey := regexp.MustCompile(`(?m)^Cabecao-(Session|Machine|Client|Reverts|Approved|Restores):`)
	rapid.Check(t, func(t *rapid.T) {
		m := drawMessage(t)
		text := m.String()
		trailers := strings.LastIndex(text, "\n\n")
		for name, saved := range map[string]string{
			"as written":       text,
			"CRLF":             strings.ReplaceAll(text, "\n", "\r\n"),
			"no final newline": strings.TrimSuffix(text, "\n"),
			"trailing blanks":  strings.ReplaceAll(text, "\n", " \t\n") + "\n\n",
			"upper case":       text[:trailers] + optionalKey.ReplaceAllStringFunc(text[trailers:], strings.ToUpper),
			"lower case":       text[:trailers] + optionalKey.ReplaceAllStringFunc(text[trailers:], strings.ToLower),
		} {
			if got, want := Parse(saved), flattened(m); !reflect.DeepEqual(got, want) {
				t.Fatalf("%s: %q\ngot  %#v\nwant %#v", name, saved, got, want)
			}
		}
	})
}

func TestRevertLines(t *testing.T) {
	got := Message{Changes: []string{"add entity: Bruno: o chefe", "consolidate: limpeza", "- update: a.md"}}.RevertLines()
	if want := []string{"revert entity: Bruno: o chefe", "revert: consolidate: limpeza", "revert: - update: a.md"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("vault backup\n\nrevert entity: Bruno\n\nCabecao-Op: A\nCabecao-Client: cli\nCabecao-Reverts: B\n")
	f.Add("s\r\n\r\nCabecao-Op: A\r\n\r\nCabecao-Op: B\r\nCABECAO-SESSION:\xff\r\n")
	f.Add("\x00\n\n\n\nCabecao-Op:\x1b")
	f.Fuzz(func(t *testing.T, text string) {
		m := Parse(text)
		if len(m.RevertLines()) != len(m.Changes) || len(m.Changes) > 0 && !strings.HasPrefix(m.Changes[0], m.Action()) {
			t.Fatalf("%#v has the action %q and the revert lines %q", m, m.Action(), m.RevertLines())
		}
		if m.Op == "" && !reflect.DeepEqual(m, Message{Subject: m.Subject}) || m.Op != "" && !strings.Contains(text, "Cabecao-Op:") {
			t.Fatalf("%#v was read from a message with no id", m)
		}
		if want := flattened(m); want.Op != "" && want.Subject != "" {
			if got := Parse(m.String()); !reflect.DeepEqual(got, want) {
				t.Fatalf("got %#v, want %#v", got, want)
			}
		}
	})
}
