package gitrules

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"cabecao-node/internal/git"
	"cabecao-node/internal/testbed/plain"
)

var (
	patterns = []string{"*", "*.md", "a", "a/", "/a", "a/*", "a/**", "**/b", "a/**/c.md", "/c.md", "a/b/c.md", "**/a/**", "?.md",
		"[a-c].md", "[!a].md", "my[[:space:]]note.md", `"my note.md"`, "{a,b}", "Saúde.md", "b/", "*.m[d]", `\#x`, "[", "**"}
	paths = []string{"a", "c.md", "b/a", "b/c.md", "a/c.md", "a/b/c.md", "a/b/a/d.txt", "a/my note.md", "{a,b}", "a/Saúde.md", "#x", "x/b"}
	words = []string{"filter=x", "filter=y", "-filter", "!filter", "text", "-text", "text=auto", "binary", "secret", "-secret"}
)

// rulesIn writes random files of rules, saved in the ways that people save them.
func rulesIn(t *rapid.T, clone plain.Clone, file string, line *rapid.Generator[string]) *Rules {
	for _, dir := range []string{"", "a/", "a/b/"} {
		text := strings.Join(rapid.SliceOfN(line, 0, 4).Draw(t, dir+file), rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "ending"))
		clone.Save(dir+file, rapid.SampledFrom([]string{"", "\ufeff", "# a comment\n"}).Draw(t, "start")+text+"\n")
	}
	return New(Local{}, func(name string) ([]byte, error) {
		data, _ := os.ReadFile(filepath.Join(clone.Dir, name))
		return data, nil
	})
}

func TestAttributesAreThoseThatGitFinds(t *testing.T) {
	clone := plain.New(t)
	clone.Run("config", "core.ignorecase", "false")
	line := rapid.Custom(func(t *rapid.T) string {
		pattern := rapid.SampledFrom(append([]string{"[attr]secret"}, patterns...)).Draw(t, "pattern")
		return pattern + " " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 1, 2).Draw(t, "words"), "\t")
	})
	rapid.Check(t, func(t *rapid.T) {
		rules := rulesIn(t, clone, AttributesFile, line)
		said, _ := clone.Try(append([]string{"-c", "core.quotePath=false", "check-attr", "filter", "text", "--"}, paths...)...)
		for _, name := range paths {
			attributes, _ := rules.Attributes(name)
			for _, key := range []string{"filter", "text"} {
				value := attributes[key]
				if value == "" {
					value = "unspecified"
				}
				if want := "\n" + name + ": " + key + ": " + value + "\n"; !strings.Contains("\n"+said+"\n", want) {
					t.Fatalf("git does not say %q, but:\n%s", want, said)
				}
			}
		}
	})
}

func TestIgnoredFilesAreThoseThatGitIgnores(t *testing.T) {
	clone := plain.New(t)
	clone.Run("config", "core.ignorecase", "false")
	line := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!"}).Draw(t, "sign") + rapid.SampledFrom(patterns).Draw(t, "pattern")
	})
	files := paths[1:] // the first is a folder here
	rapid.Check(t, func(t *rapid.T) {
		rules := rulesIn(t, clone, ".gitignore", line)
		runner := git.Runner{Dir: clone.Dir}.With("GIT_LITERAL_PATHSPECS=0")
		said, _ := runner.Run(context.Background(), append([]string{"-c", "core.quotePath=false", "check-ignore", "--no-index", "--"}, files...)...)
		for _, name := range files {
			if ignored, _ := rules.Ignored(name); ignored != strings.Contains("\n"+said+"\n", "\n"+name+"\n") {
				t.Fatalf("%s: ignored is %v, and git ignores:\n%s", name, ignored, said)
			}
		}
	})
}
