package engine

import (
	"fmt"
	"slices"

	"cabecao-node/internal/abort"
	"cabecao-node/internal/note"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/secrets"
	"cabecao-node/oplog"
)

// secret is a finding in one object: a version of a file or, with no path, a commit's message.
type secret struct {
	secrets.Finding
	object, commit object.Hash
}

// scan looks at a new version of a file. A line that any of the earlier versions has is not new.
func (e *Engine) scan(path string, version object.Entry, earlier func(path string) []object.Entry) []secret {
	if !version.Exists() || version.Mode == object.Dir || slices.Contains(e.Saved.Accepted, version.Hash) {
		return nil
	}
	read := func(entry object.Entry) []byte {
		if entry.Mode == object.Dir || entry.Mode == object.Submodule {
			return nil
		}
		data, err := object.ReadBlob(e.Clone, entry.Hash)
		abort.If(err)
		return data
	}
	known, data := earlier(path), read(version)
	findings := secrets.Scan(path, data, read(known[0]))
	if original, isCopy := note.CopyOf(path); isCopy && len(findings) > 0 {
		known = append(known, earlier(original)...)
	}
	for _, entry := range known[1:] {
		if len(findings) > 0 {
			again := secrets.Scan(path, data, read(entry))
			findings = slices.DeleteFunc(findings, func(f secrets.Finding) bool { return !slices.Contains(again, f) })
		}
	}
	found := make([]secret, len(findings))
	for i, finding := range findings {
		found[i] = secret{Finding: finding, object: version.Hash}
	}
	return found
}

// scanChanges looks at the files that differ from tree, which is taken to be clean.
func (e *Engine) scanChanges(tree object.Hash, changes []object.Change) []secret {
	return e.scanAll(changes, func(path string) []object.Entry { return []object.Entry{e.graph.Entry(tree, path)} }, nil)
}

func (e *Engine) scanAll(changes []object.Change, earlier func(string) []object.Entry, tainted map[object.Hash]bool) []secret {
	moved := map[object.Hash]bool{}
	for _, change := range changes {
		moved[change.From.Hash] = !tainted[change.From.Hash]
	}
	var found []secret
	for _, change := range changes {
		if !moved[change.To.Hash] {
			found = append(found, e.scan(change.Path, change.To, earlier)...)
		}
	}
	return found
}

// scanCommits looks at every version of every file that the commits bring, and at their messages.
func (e *Engine) scanCommits(commits []*oplog.Commit) []secret {
	var all []secret
	tainted := map[object.Hash]bool{}
	for _, commit := range commits {
		changes := e.graph.Changes(commit)
		if len(commit.Parents) > 1 {
			changes = e.graph.Added(commit)
		}
		before := map[string]object.Entry{}
		for _, change := range changes {
			before[change.Path] = change.From
		}
		found := e.scanAll(changes, func(path string) []object.Entry {
			known := []object.Entry{before[path]}
			if _, changed := before[path]; !changed || len(commit.Parents) > 1 {
				for _, parent := range commit.Parents {
					known = append(known, e.graph.Entry(e.graph.Get(parent).Tree, path))
				}
			}
			for i, entry := range known {
				if tainted[entry.Hash] {
					known[i] = e.publishedEntry(path)
				}
			}
			return known
		}, tainted)
		if !slices.Contains(e.Saved.Accepted, commit.Hash) {
			for _, finding := range secrets.Scan("", []byte(commit.Text()), nil) {
				found = append(found, secret{Finding: finding, object: commit.Hash})
			}
		}
		for _, s := range found {
			s.commit, tainted[s.object] = commit.Hash, true
			all = append(all, s)
		}
	}
	return all
}

func (e *Engine) publishedEntry(path string) object.Entry {
	if e.published.IsZero() {
		return object.Entry{}
	}
	return e.graph.Entry(e.graph.Get(e.published).Tree, path)
}

func (e *Engine) allSecrets() []secret { return slices.Concat(e.outgoing.found, e.edits.held.secrets) }

// secretProblem says where the secrets are and by which rule, never what they are.
func secretProblem(found []secret) problem.Problem {
	var places, paths []string
	for _, s := range found {
		place := fmt.Sprintf("%q line %d (%s)", s.Path, s.Line, s.Rule)
		if s.Path == "" {
			place = fmt.Sprintf("the message of commit %s (%s)", s.commit.Short(), s.Rule)
		} else if paths = append(paths, s.Path); !s.commit.IsZero() {
			place += " in commit " + s.commit.Short()
		}
		places = append(places, place)
	}
	slices.Sort(paths)
	return problem.New(problem.Secret, problem.Some(places), slices.Compact(paths)...)
}

func (e *Engine) reportSecrets() {
	if found := e.allSecrets(); len(found) > 0 {
		e.raise(secretProblem(found))
	} else {
		e.clear(problem.Secret)
	}
}
