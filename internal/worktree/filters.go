package worktree

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"cabecao-node/internal/merge"
	"cabecao-node/internal/object"
	"cabecao-node/internal/repo"
)

// filters knows when git would leave a file's bytes alone, which spares a process. Whenever a setting or
// an attribute might apply, git itself converts the file.
type filters struct {
	tree     *Tree
	settings repo.Settings
	lines    map[string][]string // by folder: the lines of every attributes file that bears on it
}

func (t *Tree) filters() (*filters, error) {
	settings, err := t.Settings()
	return &filters{tree: t, settings: settings, lines: map[string][]string{}}, err
}

func (f *filters) linesFor(dir string) []string {
	lines, known := f.lines[dir]
	if known {
		return lines
	}
	files := []string{f.tree.abs(path.Join(dir, ".gitattributes"))}
	if dir == "." {
		files = append(files, filepath.Join(f.tree.CommonDir, "info", "attributes"), "/etc/gitattributes",
			f.tree.Path(cmp.Or(f.settings["core.attributesfile"], repo.UserFile("attributes"))))
	} else {
		lines = slices.Clone(f.linesFor(path.Dir(dir)))
	}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		lines = slices.AppendSeq(lines, strings.Lines(string(text)))
	}
	f.lines[dir] = lines
	return lines
}

// mentions reports whether an attributes line that may match the path has one of the words.
func (f *filters) mentions(name string, words ...string) bool {
	return slices.ContainsFunc(f.linesFor(path.Dir(name)), func(line string) bool {
		fields := strings.Fields(line)
		if len(fields) < 2 || fields[0][0] == '#' {
			return false
		}
		ending := strings.ToLower(strings.TrimPrefix(fields[0], "*"))
		if !strings.ContainsAny(ending, "*?[\\\"/\ufeff") && !strings.HasSuffix(strings.ToLower(name), ending) {
			return false
		}
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(line, word) })
	})
}

func (f *filters) filtered(name string) bool { return f.mentions(name, "filter", "ident", "encoding") }

// smudges reports whether git might write the file with other bytes than its blob's.
func (f *filters) smudges(name string, entry object.Entry) bool {
	if entry.Mode == object.Symlink {
		return !f.settings.Bool("core.symlinks", true) || runtime.GOOS == "windows"
	}
	crlf := f.settings["core.eol"] == "crlf" || runtime.GOOS == "windows"
	return f.settings.Bool("core.autocrlf", false) || f.filtered(name) || f.mentions(name, "crlf") || crlf && f.mentions(name, "text")
}

// clean stores a file's bytes as git would, and returns the blob.
func (f *filters) clean(name string, data []byte, link bool) (object.Hash, error) {
	autocrlf := f.settings["core.autocrlf"] == "input" || f.settings.Bool("core.autocrlf", false)
	endings := bytes.IndexByte(data, '\r') >= 0 && (autocrlf || f.mentions(name, "text", "eol", "crlf"))
	if link || !endings && !f.filtered(name) {
		return f.tree.Write(object.KindBlob, data)
	}
	out, err := f.tree.Git.Pipe(context.Background(), append([]byte{}, data...),
		"-c", "core.safecrlf=false", "hash-object", "-w", "--stdin", "--path", name)
	if err != nil {
		return object.Hash{}, err
	}
	return object.ParseHash(strings.TrimSpace(string(out)))
}

// smudge has git write the changes' files under dir, by the attributes that the changes bring.
func (f *filters) smudge(dir string, changes []object.Change) error {
	t := f.tree
	empty, _ := t.Write(object.KindBlob, nil)
	entries := map[string]object.Entry{}
	var blobs []object.Hash
	for _, change := range changes {
		if change.To.Exists() {
			entries[change.Path] = change.To
		} else if isAttributes(change) {
			entries[change.Path] = object.Entry{Mode: object.Regular, Hash: empty}
		}
		blobs = append(blobs, entries[change.Path].Hash)
	}
	if err := t.Keep(blobs...); err != nil {
		return err
	}
	git := t.Git.With("GIT_INDEX_FILE=" + dir + ".index")
	defer os.Remove(dir + ".index")
	if _, err := git.Pipe(context.Background(), indexInfo(entries), "-c", "core.splitIndex=false", "update-index", "-z", "--index-info"); err != nil {
		return err
	}
	_, err := git.Run(context.Background(), "checkout-index", "--all", "--prefix="+filepath.ToSlash(dir)+"/")
	return err
}

func isAttributes(c object.Change) bool { return path.Base(c.Path) == ".gitattributes" }

// Driver returns the way of merging that the path's attributes choose, or nil for git's default.
func (t *Tree) Driver(name string) (merge.Content, error) {
	f, err := t.filters()
	if err != nil || !f.mentions(name, "merge", "binary") {
		return nil, err
	}
	out, err := t.Git.Run(context.Background(), "check-attr", "-z", "merge", "--", name)
	fields := strings.Split(out, "\x00")
	if err != nil || len(fields) < 3 {
		return nil, err
	}
	switch driver := fields[2]; {
	case f.settings["merge."+driver+".driver"] != "":
		return t.external(f.settings["merge."+driver+".driver"]), nil
	case driver == "unset" || driver == "binary":
		return func(string, []byte, []byte, []byte) ([]byte, bool, error) { return nil, false, nil }, nil
	case driver == "union":
		return func(_ string, base, ours, theirs []byte) ([]byte, bool, error) {
			return merge.Union(base, ours, theirs), !merge.IsBinary(ours) && !merge.IsBinary(theirs), nil
		}, nil
	}
	return nil, nil
}

// external runs a merge driver from the user's git configuration. One that fails is a clash.
func (t *Tree) external(command string) merge.Content {
	return func(name string, base, ours, theirs []byte) ([]byte, bool, error) {
		dir, err := os.MkdirTemp(t.GitDir, "cabecao-node-merge-")
		if err != nil {
			return nil, false, err
		}
		defer os.RemoveAll(dir)
		script := strings.NewReplacer("%O", `"$1"`, "%A", `"$2"`, "%B", `"$3"`, "%P", `"$4"`, "%L", "7", "%%", "%").Replace(command)
		args := []string{"-c", script, "sh"}
		for i, version := range [][]byte{base, ours, theirs} {
			args = append(args, filepath.Join(dir, fmt.Sprint(i)))
			err = errors.Join(err, os.WriteFile(args[len(args)-1], version, 0o600))
		}
		cmd := exec.Command("sh", append(args, name)...)
		if cmd.Dir = t.Root; err != nil || cmd.Run() != nil {
			return nil, false, err
		}
		merged, err := os.ReadFile(filepath.Join(dir, "1"))
		return merged, true, err
	}
}
