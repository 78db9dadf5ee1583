package problem

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestEveryCodeIsWorded(t *testing.T) {
	codes := regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(read(t, "problem.go"), -1)
	if len(codes) != len(Declared) {
		t.Errorf("there are %d codes and %d declarations", len(codes), len(Declared))
	}
	for _, code := range codes {
		if p := New(Code(code[1]), "100% of the detail"); !strings.Contains(p.Message, "100% of the detail") || strings.Contains(p.Message, "%!") || p.Fix == "" {
			t.Errorf("badly worded: %+v", p)
		}
	}
}

func TestEveryCodeIsInTheManual(t *testing.T) {
	sections := map[Code]string{}
	for _, section := range strings.Split(read(t, "../../docs/problems.md"), "\n### `")[1:] {
		code, text, _ := strings.Cut(section, "`")
		if sections[Code(code)] = text; Declared[Code(code)] == (Declaration{}) {
			t.Errorf("docs/problems.md explains %s, which is not a problem", code)
		}
	}
	for code, declared := range Declared {
		text, explained := sections[code]
		if !explained {
			t.Errorf("docs/problems.md has no section for %s", code)
		}
		for verb, does := range map[string]string{"accept": declared.Accept, "reject": declared.Reject} {
			command := "cabecao-node " + verb + " " + string(code)
			if offered := does != ""; offered != strings.Contains(text, command) || offered != strings.Contains(declared.Fix, command) {
				t.Errorf("the declaration, the fix and docs/problems.md disagree about `%s`", command)
			}
		}
	}
}
