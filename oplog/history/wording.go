package history

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"cabecao-node/internal/note"
	"cabecao-node/oplog"
)

// Effect is what became of a file.
type Effect string

// The effects.
const (
	WasAdded    Effect = "added"
	WasChanged  Effect = "changed"
	WasDeleted  Effect = "deleted"
	WasRenamed  Effect = "renamed"
	WasArchived Effect = "archived"
)

// Touched is a file that was changed. From is its earlier path, if it was moved.
type Touched struct {
	Path   string `json:"path"`
	From   string `json:"from,omitempty"`
	Effect Effect `json:"effect"`
}

func (t Touched) String() string {
	if t.From != "" {
		return string(t.Effect) + " " + t.From + " → " + t.Path
	}
	return string(t.Effect) + " " + t.Path
}

// touched is what the commits from first to last did to the notes or, if there are any paths, to those.
func (r *Reader) touched(first, last *oplog.Commit, paths []string) []Touched {
	before, touched := r.Graph.Before(first), []Touched{}
	changes := r.changes(before, last.Tree, paths)
	moves := r.movesAmong(before, last.Tree, changes)
	from := moves.Reversed()
	for _, c := range changes {
		t := Touched{c.Path, from[c.Path], WasChanged}
		switch {
		case moves[c.Path] != "":
			continue
		case t.From != "" && strings.HasPrefix(c.Path, note.Archive+"/"):
			t.Effect = WasArchived
		case t.From != "":
			t.Effect = WasRenamed
		case !c.From.Exists():
			t.Effect = WasAdded
		case !c.To.Exists():
			t.Effect = WasDeleted
		}
		touched = append(touched, t)
	}
	return touched
}

func effectOf(touched []Touched) Effect {
	if len(touched) == 0 || slices.ContainsFunc(touched, func(t Touched) bool { return t.Effect != touched[0].Effect }) {
		return WasChanged
	}
	return touched[0].Effect
}

// wording says in English what a commit did to those files.
func wording(c *oplog.Commit, touched []Touched) (lines []string) {
	if c.IsEdit() && len(touched) > 0 {
		if c.Op == "" {
			lines = append(lines, c.Subject)
		}
		for _, t := range touched {
			lines = append(lines, t.String())
		}
		return lines
	}
	// Cabeção's format has no action for a deletion, so one is recorded as "archive".
	has := func(effect Effect) bool {
		return slices.ContainsFunc(touched, func(t Touched) bool { return t.Effect == effect })
	}
	deletes := has(WasDeleted) && !has(WasArchived) && (c.Action() != "archive" || !has(WasAdded))
	lines = Wording(c)
	for i, line := range lines {
		if rest, archives := strings.CutPrefix(line, "archive"); archives && deletes {
			lines[i] = "delete" + rest
		}
	}
	return lines
}

// Wording is the lines that say what a commit did, in English, from its message alone.
func Wording(c *oplog.Commit) []string {
	lines := Changes(c)
	if c.Op != "" {
		for i, line := range lines {
			lines[i] = English(line)
		}
	}
	return lines
}

type translation struct {
	portuguese *regexp.Regexp
	english    string
}

// translations match whole lines, so that a note's title is never taken for the program's words.
var translations = sync.OnceValue(func() (list []translation) {
	for _, pair := range [][2]string{
		{`edit: 1 notas? alteradas?( fora do Cabeção)?`, "edit: 1 note changed"},
		{`edit: 1 arquivos? alterados?( fora do Cabeção)?`, "edit: 1 file changed"},
		{`edit: (\d+) notas alteradas( fora do Cabeção)?`, "edit: $1 notes changed"},
		{`edit: (\d+) arquivos alterados( fora do Cabeção)?`, "edit: $1 files changed"},
		{`revert: restaurar (.+)`, "revert: restore $1"},
		{`consolidate: consolidação`, "consolidate: consolidation"},
		{`confirmado: .*`, "confirmed: the agent states, with a token, that the person asked for this"},
		{`- conflito resolvido: (.+)`, "- conflict resolved: $1"},
		{`sync: restauração aceita(.*)`, "sync: restore accepted$1"},
		{`sync: arquivos e lista conforme o que foi desfeito(.*)`, "sync: files and list follow what is undone$1"},
		{`sync: (?:mudanças de )?outra máquina(.*)`, "sync: changes from another machine$1"},
		{`sync: commits reescritos(.*)`, "sync: commits rewritten$1"},
		{`sync: (.+) regenerado`, "sync: $1 rebuilt"},
		{`conflict: arquivos com conflito preservado: (.+)`, "conflict: files kept as copies: $1"},
		{`conflict: (\d+) arquivos? com conflito preservado`, "conflict: files kept as copies: $1"},
		{`conflict: (.+) inválido, o último válido foi mantido`,
			"conflict: $1 is not valid, and the last valid one stays"},
	} {
		list = append(list, translation{regexp.MustCompile("^" + pair[0] + "$"), pair[1]})
	}
	return list
})

// English translates a line that the node or Cabeção wrote in a commit's body. Any other stays as it is.
func English(line string) string {
	for _, t := range translations() {
		if t.portuguese.MatchString(line) {
			return t.portuguese.ReplaceAllString(line, t.english)
		}
	}
	if undone, found := strings.CutPrefix(line, "revert: "); found {
		return "revert: " + English(undone)
	}
	return line
}
