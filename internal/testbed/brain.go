//go:build unix

package testbed

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

// Files of a new brain. History is there only if Options.Operations is set.
const (
	Catalog = "index.md"
	Journal = "log.md"
	History = "raw/history.txt"
)

// Note is a note of 20 numbered lines.
func Note(title string) string {
	text := []byte("---\ntype: concept\n---\n# " + title + "\n\n")
	for n := 1; n <= 20; n++ {
		text = fmt.Appendf(text, "%d. Sobre %s.\n", n, title)
	}
	return string(text)
}

// WithLine returns a Note in which numbered line n says something else.
func WithLine(note string, n int, text string) string {
	return regexp.MustCompile(fmt.Sprintf(`(?m)^%d\. [^\r\n]*`, n)).ReplaceAllLiteralString(note, fmt.Sprintf("%d. %s", n, text))
}

// Seeded is the path and text of note n of a new brain, counting from 0.
func Seeded(n int) (path, text string) {
	title := fmt.Sprint("Nota ", n)
	return fmt.Sprintf("wiki/d%03d/%s.md", n/500, title), Note(title)
}

func (w *World) seed(notes, operations int, extra map[string]string) {
	w.T.Helper()
	files := map[string]string{
		".cabecao.json":  `{"schemaVersion": 1, "noteDirs": ["wiki", "memory", "raw"], "indexMd": "index.md"}` + "\n",
		".gitignore":     ".cabecao/\n*.local\n",
		".gitattributes": "log.md merge=union\n",
		Journal:          "# Diário\n\n",
	}
	for n := range notes {
		name, text := Seeded(n)
		files[name] = text
	}
	maps.Copy(files, extra)
	files[Catalog] = catalogOf(files)

	var stream strings.Builder
	when := time.Now().Unix() - int64(operations) - 60
	commit := func(message string, files map[string]string) {
		when++
		fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter seed <seed@example.invalid> %d +0000\ndata %d\n%s\n", Branch, when, len(message), message)
		for name, text := range files {
			fmt.Fprintf(&stream, "M 100644 inline %s\ndata %d\n%s\n", name, len(text), text)
		}
	}
	commit(Message{Op: NewID(), Machine: "seed", Client: "cli", Body: []string{"init: cérebro"}}.String(), files)
	for n := range operations {
		commit(Message{Op: NewID(), Machine: "seed", Client: AgentClient, Body: []string{"update source: history"}}.String(),
			map[string]string{History: fmt.Sprintln(n)})
	}
	w.must(os.Mkdir(w.Remote.Root, 0o755))
	w.Remote.Git("init", "-q", "--bare", "--template=", "-b", Branch)
	w.Remote.Git("config", "core.logAllRefUpdates", "always")
	w.Remote.GitInput(stream.String(), "fast-import", "--quiet")
}

// WantCatalog is the catalog of the notes that are in the folder now.
func (r Repo) WantCatalog() string {
	notes := map[string]string{}
	root := os.DirFS(r.Root)
	for _, dir := range noteDirs {
		_ = fs.WalkDir(root, dir, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && entry.Type().IsRegular() && strings.EqualFold(path.Ext(name), ".md") {
				notes[name] = r.Read(name)
			}
			return nil
		})
	}
	return catalogOf(notes)
}

// Read returns a file's text, which is empty if the file is not there.
func (r Repo) Read(name string) string {
	data, _ := os.ReadFile(r.Path(name))
	return string(data)
}

// Exists reports whether anything has that name.
func (r Repo) Exists(name string) bool {
	_, err := os.Lstat(r.Path(name))
	return err == nil
}

// Path is where a file of the repository is.
func (r Repo) Path(name string) string { return filepath.Join(r.Root, name) }

var (
	noteDirs  = []string{"wiki", "memory", "raw"}
	noteTypes = strings.Fields("source concept entity decision synthesis rule preference gotcha procedure fact episode handoff")
)

// fieldOf is the value of a key that stands on one line of the front matter.
func fieldOf(note, key string) string {
	note = strings.ReplaceAll(strings.TrimPrefix(note[:min(len(note), 1000)], "\ufeff"), "\r", "")
	front, _, closed := strings.Cut(note, "\n---")
	if !closed || !strings.HasPrefix(front, "---\n") {
		return ""
	}
	_, rest, _ := strings.Cut(front, "\n"+key+": ")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.Trim(value, `"' `)
}

// expiry is what follows the type in the row of a note that has a date in valid_until.
func expiry(note string) string {
	until := fieldOf(note, "valid_until")
	if _, err := time.Parse(time.DateOnly, until[:min(len(until), len(time.DateOnly))]); err != nil {
		return ""
	}
	if slices.Contains(strings.Fields("concept procedure fact episode handoff"), fieldOf(note, "type")) {
		return " (vencido)"
	}
	return " (vencida)"
}

// catalogOf shares no code with the program's catalog, so that it can judge it. It knows only the plain front
// matter that tests write.
func catalogOf(files map[string]string) string {
	type row struct {
		group, kind             int
		key, name, path, expiry string
	}
	var rows []row
	uses, listed := map[string]int{}, map[string]bool{}
	for file, text := range files {
		file = norm.NFC.String(file)
		top, _, _ := strings.Cut(file, "/")
		name := strings.TrimSuffix(path.Base(file), path.Ext(file))
		r := row{slices.Index(noteDirs, top), slices.Index(noteTypes, fieldOf(text, "type")), strings.ToLower(name), name, file, expiry(text)}
		if strings.EqualFold(path.Ext(file), ".md") && !listed[file] && r.group >= 0 && r.kind >= 0 && !strings.Contains(file, "/.") && !strings.Contains(name, ".conflict-") &&
			!strings.HasPrefix(file, "memory/_archive/") {
			rows = append(rows, r)
			uses[r.key]++
			listed[file] = true
		}
	}
	slices.SortFunc(rows, func(a, b row) int {
		return cmp.Or(a.group-b.group, a.kind-b.kind, strings.Compare(a.key, b.key), strings.Compare(a.path, b.path))
	})
	var out strings.Builder
	out.WriteString("# Índice\n\nCatálogo gerado. Não edite à mão.\n")
	for i, r := range rows {
		if i == 0 || rows[i-1].group != r.group {
			out.WriteString("\n## " + noteDirs[r.group] + "\n")
		}
		if uses[r.key] > 1 {
			r.name = strings.TrimSuffix(r.path, path.Ext(r.path))
		}
		out.WriteString("- [[" + r.name + "]] · " + noteTypes[r.kind] + r.expiry + "\n")
	}
	return out.String()
}
