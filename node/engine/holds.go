package engine

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/merge"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/secrets"
	"cabecao-node/oplog"
)

const largeFile = 50_000_000

// hold is one reason to keep one version of a file, or a commit's message, on this machine.
type hold struct {
	code problem.Code
	// path is empty for a message. Commit is zero for an edit.
	path         string
	blob, commit object.Hash
	// detail is what else the problem's message says of it, and finding is set for a secret.
	detail  string
	finding secrets.Finding
}

// place says where the hold is. It never says what a secret is.
func (h hold) place() string {
	place := strconv.Quote(h.path)
	switch {
	case h.path == "":
		return fmt.Sprintf("the message of commit %s (%s)", h.commit.Short(), h.finding.Rule)
	case h.code == problem.Secret:
		place += fmt.Sprintf(" line %d (%s)", h.finding.Line, h.finding.Rule)
	case h.code == problem.BadConfig:
		return h.detail
	case h.detail != "":
		place += " (" + h.detail + ")"
	}
	if !h.commit.IsZero() {
		place += " in commit " + h.commit.Short()
	}
	return place
}

// acceptance is what Saved.Accepted records when the person lets it through.
func (h hold) acceptance() object.Hash {
	if h.code == problem.Secret {
		return object.Sum(object.KindBlob, []byte(h.finding.Value))
	}
	return h.blob
}

// problemsOf words the holds, as one problem for each code.
func problemsOf(holds ...[]hold) (problems []*problem.Problem) {
	all := slices.Concat(holds...)
	for len(all) > 0 {
		code := all[0].code
		var places, paths []string
		all = slices.DeleteFunc(all, func(h hold) bool {
			if h.code == code && h.path != "" {
				paths = append(paths, h.path)
			}
			if h.code == code && code != problem.MassDelete {
				places = append(places, h.place())
			}
			return h.code == code
		})
		slices.Sort(paths)
		paths = slices.Compact(paths)
		detail := problem.Some(slices.Compact(places))
		if code == problem.MassDelete {
			detail = strconv.Itoa(len(paths))
		}
		problems = append(problems, new(problem.New(code, detail, paths...)))
	}
	return problems
}

func quoted(paths []string) []string {
	lines := make([]string, len(paths))
	for i, name := range paths {
		lines[i] = oplog.OneLine(name)
	}
	return lines
}

// vouching is the commits whose content needs no asking about.
func (e *Engine) vouching() []object.Hash { return []object.Hash{e.outbox.ready, e.remote.head} }

// isKnown reports whether the person has let the hold's value or file through, or the brain has published it.
func (e *Engine) isKnown(h hold) (bool, error) {
	accepted := e.Saved.Accepted
	switch {
	case slices.Contains(accepted, h.acceptance()):
		return true, nil
	case h.code == problem.Secret:
		return e.Clone.HasSecret(e.vouching(), h.finding.Value)
	}
	return e.Clone.HasBlob(e.vouching(), h.blob)
}

// unknown keeps the holds that are not known. While a search for any is running, it returns that error.
func (e *Engine) unknown(holds []hold) (_ []hold, pending error) {
	return slices.DeleteFunc(holds, func(h hold) bool {
		known, err := e.isKnown(h)
		if err != nil {
			pending = err
		}
		return known
	}), pending
}

// scanFile looks for secrets in what would leave with a version of a file. The lines of earlier are not new. In an
// agent's text, the marker that allows a secret counts for nothing.
func (e *Engine) scanFile(path string, version, earlier object.Entry, byAgent bool) (holds []hold) {
	if version.Mode != object.Symlink && !version.Mode.IsFile() || version.Hash == earlier.Hash {
		return nil
	}
	scan := secrets.Scan
	if byAgent {
		scan = secrets.ScanUnmarked
	}
	var known []byte
	if earlier.Mode.IsFile() && abort.Must(e.Clone.Size(earlier.Hash)) <= largeFile {
		known = abort.Must(object.ReadBlob(e.Clone, earlier.Hash))
	}
	file := abort.Must(e.Clone.Outgoing(version.Hash))
	defer file.Close()
	// A file past the limit is read a part at a time, and only if it is text.
	for lines := 0; ; {
		part := abort.Must(io.ReadAll(io.LimitReader(file, largeFile/4)))
		more := len(part) == largeFile/4
		if more && merge.IsBinary(part) {
			return holds
		}
		for _, finding := range scan(path, part, known) {
			finding.Line += lines
			holds = append(holds, hold{code: problem.Secret, path: path, blob: version.Hash, finding: finding})
		}
		if !more {
			return holds
		}
		// The line that was cut is read again, whole.
		const longestLine = 1 << 20
		cut := max(bytes.LastIndexByte(part, '\n')+1, len(part)-longestLine)
		lines += bytes.Count(part[:cut], []byte("\n"))
		file = io.NopCloser(io.MultiReader(bytes.NewReader(part[cut:]), file))
	}
}

// earlierVersion is what a tree has at the path or, for a new conflict copy, at that of its note.
func (e *Engine) earlierVersion(tree object.Hash, path string) object.Entry {
	entry := e.graph.Entry(tree, path)
	if original, isCopy := note.CopyOf(path); isCopy && !entry.Exists() {
		return e.graph.Entry(tree, original)
	}
	return entry
}

// checkCommits looks at every version of every file that the commits bring, and at their messages.
func (e *Engine) checkCommits(commits []*oplog.Commit) []hold {
	var all []hold
	suspect := map[object.Hash]bool{}
	for _, commit := range commits {
		changes := e.graph.Changes(commit)
		moved := map[object.Hash]bool{}
		for _, change := range changes {
			moved[change.From.Hash] = true
		}
		if len(commit.Parents) > 1 {
			changes = e.graph.Added(commit)
		}
		var found []hold
		for _, change := range changes {
			if !change.To.Exists() || change.To.Mode == object.Dir || change.To.Mode == object.Submodule {
				continue
			}
			if _, isCopy := note.CopyOf(change.Path); isCopy && !change.From.Exists() {
				change.From = e.earlierVersion(e.graph.Before(commit), change.Path)
			}
			if suspect[change.From.Hash] {
				change.From = e.earlierVersion(e.treeOf(e.outbox.ready), change.Path)
			}
			if !moved[change.To.Hash] || suspect[change.To.Hash] {
				found = append(found, e.checkVersion(commit.Tree, change)...)
			}
		}
		for _, finding := range secrets.Scan("", []byte(commit.Text()), nil) {
			found = append(found, hold{code: problem.Secret, blob: commit.Hash, finding: finding})
		}
		for _, h := range found {
			h.commit, suspect[h.blob] = commit.Hash, true
			// Version 1 of the saved state recorded a secret by its file.
			if h.code != problem.Secret || !slices.Contains(e.Saved.Accepted, h.blob) || h.blob == h.acceptance() {
				all = append(all, h)
			}
		}
	}
	return abort.Must(e.unknown(all))
}

// checkVersion gives what would hold a version of a file that another program has committed.
func (e *Engine) checkVersion(tree object.Hash, c object.Change) []hold {
	h := hold{path: c.Path, blob: c.To.Hash}
	switch {
	case abort.Must(e.Clone.Size(h.blob)) > largeFile && !slices.Contains(e.Saved.Accepted, h.blob):
		h.code = problem.LargeFile
	case c.To.Mode.IsFile() && abort.Must(e.Clone.Exposed(tree, c.Path, h.blob)):
		h.code = problem.NoFilter
	case e.drops.refusedBlob(h.blob):
		h.code = problem.RefusedFile
	default:
		return e.scanFile(c.Path, c.To, c.From, false)
	}
	return []hold{h}
}

// reword gives a commit's message without the lines that the holds name.
func reword(c *oplog.Commit, holds []hold) string {
	lines := strings.Split(c.Text(), "\n")
	for _, h := range holds {
		if h.blob == c.Hash && h.finding.Line <= len(lines) {
			// The action stays, so that the commit is still an operation.
			lines[h.finding.Line-1] = strings.TrimPrefix(c.Action()+": [removed]", ": ")
		}
	}
	return strings.Join(lines, "\n")
}
