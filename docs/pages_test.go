//go:build unix

package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// shown is a command on a page. Kind is its block's language, or empty for a code span.
type shown struct{ where, kind, text string }

var codeSpan = regexp.MustCompile("`([^`]+)`")

// pages returns each page's commands, in order.
func pages(t *testing.T) map[string][]shown {
	t.Helper()
	files, _ := filepath.Glob("*.md")
	above, _ := filepath.Glob("../*.md")
	all := map[string][]shown{}
	for _, file := range append(files, above...) {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Base(file)] = commands(file, string(data))
	}
	return all
}

func commands(file, page string) (list []shown) {
	var fenced bool
	var kind, pending string
	for n, line := range strings.Split(page, "\n") {
		where := fmt.Sprintf("%s:%d", file, n+1)
		line, pending = pending+strings.TrimSpace(line), ""
		language, fence := strings.CutPrefix(line, "```")
		typed, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case fence:
			fenced, kind = !fenced, strings.NewReplacer("bash", "sh", "shell", "sh").Replace(language)
		case !fenced:
			for _, span := range codeSpan.FindAllStringSubmatch(line, -1) {
				list = append(list, shown{where, "", span[1]})
			}
		case strings.HasSuffix(line, `\`):
			pending = strings.TrimSuffix(line, `\`)
		case kind == "sh" && line != "" && line[0] != '#', kind == "console" && prompted:
			typed, _, _ = strings.Cut(typed, " # ")
			list = append(list, shown{where, kind, strings.TrimSpace(typed)})
		}
	}
	return list
}
