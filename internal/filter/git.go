package filter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"cabecao-node/internal/git"
	"cabecao-node/internal/gitrules"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// output is what a conversion by git gave: a blob, or content in memory or, if it is big, in a file.
type output struct {
	blob object.Hash
	data []byte
	file string
}

func discard(outputs ...[]output) {
	for _, out := range slices.Concat(outputs...) {
		if out.file != "" {
			_ = os.Remove(out.file)
		}
	}
}

// converting words the attributes that bear on conversion as a line of .gitattributes.
func converting(attributes map[string]string) (line string) {
	for _, name := range []string{"filter", "text", "crlf", "eol", "ident", "working-tree-encoding"} {
		switch value := attributes[name]; value {
		case "":
			line += " !" + name
		case gitrules.Set:
			line += " " + name
		case gitrules.Unset:
			line += " -" + name
		default:
			line += " " + name + "=" + value
		}
	}
	return line
}

// The deadlines of one filter. Git LFS gives up by itself on a download that makes no progress.
const (
	longestFilter   = 10 * time.Minute
	longestDownload = 12 * time.Hour
)

// run has git convert the file, in the background. What names the input.
func (c Conversion) run(what string, work func(context.Context, gitAt) (output, error)) (output, error) {
	f := c.filters
	pool, deadline := f.local, longestFilter
	if c.Filter == LFS && strings.HasPrefix(what, "smudge") {
		pool, deadline = f.downloads, longestDownload
	}
	settings := f.settings
	g := gitAt{repo: f.repo, path: c.path, options: []string{"-c", "core.safecrlf=false", "-c", "core.bigFileThreshold=8m"}}
	if c.SetUp { // otherwise git takes a filter that fails for one that has nothing to change
		g.options = append(g.options, "-c", "filter."+c.Filter+".required=true")
	}
	if c.portable {
		g.options = append(g.options, "-c", "core.autocrlf=false", "-c", "core.eol=lf")
	}
	commands := []string{settings["filter."+c.Filter+".clean"], settings["filter."+c.Filter+".smudge"]}
	if commands[1] == "" && settings["filter."+c.Filter+".process"] == "" && c.SetUp { // a filter that only cleans
		g.options = append(g.options, "-c", "filter."+c.Filter+".smudge=cat")
	}
	own := f.own
	key := fmt.Sprint(what, c.path, c.attributes, c.portable, commands, settings["core.autocrlf"], settings["core.eol"])
	return pool.Get(f.patience, key, func(ctx context.Context) (output, error) {
		ctx, cancel := context.WithTimeout(ctx, deadline)
		defer cancel()
		out, err := g.with(c.attributes, own, func(g gitAt) (output, error) { return work(ctx, g) })
		if c.byGit && (git.ExitCode(err) > 0 || errors.Is(err, context.DeadlineExceeded)) {
			err = fmt.Errorf("%w: %w", object.ErrFilter, err)
		}
		return out, err
	})
}

// gitAt runs git for one path.
type gitAt struct {
	repo    *repo.Repo
	path    string
	runner  git.Runner
	options []string
}

// with runs work where the path has those attributes. Git reads them from the work tree, which may not have them
// yet: a folder that holds only them then stands in for it.
func (g gitAt) with(attributes string, own gitrules.Local, work func(gitAt) (output, error)) (output, error) {
	agrees := func() bool {
		there, _ := onDisk(g.repo, own).Attributes(g.path)
		return converting(there) == attributes
	}
	g.runner = g.repo.Git
	g.runner.Detached = true
	if agrees() {
		out, err := work(g)
		if agrees() {
			return out, err
		}
		discard([]output{out})
	}
	dir, err := os.MkdirTemp("", "cabecao-node-")
	if err != nil {
		return output{}, err
	}
	defer os.RemoveAll(dir)
	if err := os.WriteFile(filepath.Join(dir, gitrules.AttributesFile), []byte("*"+attributes+"\n"), 0o600); err != nil {
		return output{}, err
	}
	// An index of its own too, or git would fall back on the attributes in the real one.
	g.runner = g.runner.With("GIT_DIR="+g.repo.GitDir, "GIT_WORK_TREE="+dir, "GIT_INDEX_FILE="+filepath.Join(dir, ".index"))
	g.runner.Dir = dir
	return work(g)
}

func (g gitAt) hash(ctx context.Context, stdin []byte, source ...string) (output, error) {
	args := append(slices.Clone(g.options), "hash-object", "-w")
	if source[0] != "--no-filters" {
		args = append(args, "--path", g.path)
	}
	id, err := g.runner.Pipe(ctx, stdin, append(args, source...)...)
	if err != nil {
		return output{}, err
	}
	blob, err := object.ParseHash(strings.TrimSpace(string(id)))
	return output{blob: blob}, err
}

// smudge keeps the content of a note in memory, so that no plain text lies about in .git.
func (g gitAt) smudge(ctx context.Context, blob object.Hash) (output, error) {
	cmd := g.runner.Command(ctx, append(slices.Clone(g.options), "cat-file", "--filters", "--path", g.path, blob.String())...)
	content := &spool{dir: g.repo.Scratch()}
	cmd.Stdout = content
	err := cmd.Run()
	if cmd.ProcessState != nil && err != nil {
		err = &git.Error{Command: "cat-file", Code: max(cmd.ProcessState.ExitCode(), 1), Stderr: "the smudge filter failed"}
	}
	if content.file == nil {
		return output{data: content.data}, err
	}
	out := output{file: content.file.Name()}
	if err = errors.Join(err, content.file.Close()); err != nil {
		discard([]output{out})
		return output{}, err
	}
	return out, nil
}

// spool holds what is written to it in memory until that is too much, and then in a file.
type spool struct {
	dir  string
	data []byte
	file *os.File
}

func (s *spool) Write(more []byte) (int, error) {
	const mostInMemory = 1 << 20
	if s.file != nil {
		return s.file.Write(more)
	}
	s.data = append(s.data, more...)
	if len(s.data) <= mostInMemory {
		return len(more), nil
	}
	err := os.MkdirAll(s.dir, 0o777)
	if err == nil {
		s.file, err = os.CreateTemp(s.dir, "smudged-")
	}
	if err == nil {
		_, err = s.file.Write(s.data)
	}
	return len(more), err
}
