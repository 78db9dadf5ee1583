package history

import "testing"

func TestEnglishTranslatesOnlyTheProgramsOwnWords(t *testing.T) {
	for line, want := range map[string]string{
		"edit: 1 nota alterada fora do Cabeção":              "edit: 1 note changed",
		"revert: edit: 3 arquivos alterados fora do Cabeção": "revert: edit: 3 files changed",
		"revert: revert: restaurar wiki/$1.md (0a1b2c3)":     "revert: revert: restore wiki/$1.md (0a1b2c3)",
		"- conflito resolvido: wiki/A.md":                    "- conflict resolved: wiki/A.md",
		"add concept: 2 notas alteradas":                     "add concept: 2 notas alteradas",
		"revert concept: restaurar móveis":                   "revert concept: restaurar móveis",
	} {
		if got := English(line); got != want {
			t.Errorf("%q gives %q, want %q", line, got, want)
		}
	}
}

func TestSearchable(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeffA REUNIÃO \r\n\té": "a reuniao e",
		"reunia\u0303o\u00a0já":   "reuniao ja",
		"Straße ΟΔΌΣ Tiếng 日本":    "strasse οδοσ tieng 日本",
	} {
		if got := Searchable(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
