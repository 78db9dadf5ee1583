package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"cabecao-node/internal/config"
	"cabecao-node/internal/object"
	"cabecao-node/internal/problem"
	"cabecao-node/internal/worktree"
	"cabecao-node/oplog"
)

const (
	largeFile  = 50_000_000
	massDelete = 20
)

// captured is an edit with what its file holds.
type captured struct {
	worktree.Edit
	entry object.Entry
}

// screening is edits sorted into those that may be committed and those that a problem holds.
type screening struct {
	cleared           []captured
	secrets           []secret
	removed           []string
	large, unreadable []string
	growing           []string // no problem: they are looked at again
	badConfig         error
}

var editProblems = []problem.Code{problem.Secret, problem.LargeFile, problem.MassDelete, problem.BadConfig, problem.UnreadableFile}

func (s screening) problems() []problem.Problem {
	var problems []problem.Problem
	add := func(code problem.Code, detail string, paths []string) {
		if len(paths) > 0 {
			problems = append(problems, problem.New(code, detail, paths...))
		}
	}
	if len(s.secrets) > 0 {
		problems = append(problems, secretProblem(s.secrets))
	}
	add(problem.LargeFile, "", s.large)
	add(problem.MassDelete, fmt.Sprint(len(s.removed)), s.removed)
	add(problem.UnreadableFile, "", s.unreadable)
	if s.badConfig != nil {
		add(problem.BadConfig, oplog.OneLine(s.badConfig.Error()), []string{config.FileName})
	}
	return problems
}

// screen reads the edits and sorts them. The allowed problems hold nothing.
func (e *Engine) screen(tree object.Hash, list []worktree.Edit, allowed []problem.Code) (screening, error) {
	var s screening
	list = slices.DeleteFunc(slices.Clone(list), func(edit worktree.Edit) bool {
		held := edit.Size > largeFile && !slices.Contains(allowed, problem.LargeFile)
		if held {
			s.large = append(s.large, edit.Path)
		}
		return held
	})
	entries, err := e.Clone.Capture(list)
	if err != nil {
		return s, err
	}
	var changes []object.Change
	for i, edit := range list {
		if edit.Path == config.FileName && edit.Err == nil {
			if s.badConfig = e.history.ConfigError(e.writer.Edit(tree, map[string]object.Entry{edit.Path: entries[i]})); s.badConfig != nil {
				continue
			}
		}
		if edit.Err != nil {
			if errors.Is(edit.Err, worktree.ErrBeingWritten) {
				s.growing = append(s.growing, edit.Path)
			} else if !errors.Is(edit.Err, fs.ErrNotExist) { // one that went while being read is seen by the next scan
				s.unreadable = append(s.unreadable, edit.Path)
			}
			continue
		}
		s.cleared = append(s.cleared, captured{edit, entries[i]})
		changes = append(changes, object.Change{Path: edit.Path, From: edit.Head, To: entries[i]})
		if edit.Staged.Exists() && edit.Staged.Hash != entries[i].Hash {
			changes = append(changes, object.Change{Path: edit.Path, From: edit.Head, To: edit.Staged})
		}
	}
	s.secrets = e.scanChanges(tree, changes)
	if removed := removals(s.cleared); len(removed) >= massDelete && !slices.Contains(allowed, problem.MassDelete) {
		s.removed = removed
	}
	held := map[string]bool{}
	for _, found := range s.secrets {
		held[found.Path] = true
	}
	for _, name := range s.removed {
		held[name] = true
	}
	s.cleared = slices.DeleteFunc(s.cleared, func(c captured) bool { return held[c.Path] })
	return s, nil
}

// screenAll is screen for all the edits that there are: it raises and clears their problems.
func (e *Engine) screenAll(tree object.Hash, list []worktree.Edit, allowed []problem.Code) ([]captured, error) {
	s, err := e.screen(tree, list, allowed)
	if err != nil {
		return nil, err
	}
	cleared, problems := s.cleared, s.problems()
	s.cleared = nil
	e.edits.held = s
	for _, code := range editProblems {
		if i := slices.IndexFunc(problems, func(p problem.Problem) bool { return p.Code == code }); code == problem.Secret {
			e.reportSecrets()
		} else if i >= 0 {
			e.raise(problems[i])
		} else {
			e.clear(code)
		}
	}
	return cleared, nil
}

// removals lists the files that are gone and were not just moved: no new file has their content or name.
func removals(edits []captured) []string {
	contents, names := map[object.Hash]int{}, map[string]int{}
	for _, c := range edits {
		if !c.Head.Exists() && c.entry.Exists() {
			contents[c.entry.Hash]++
			names[path.Base(c.Path)]++
		}
	}
	var removed []string
	for _, c := range edits {
		switch name := path.Base(c.Path); {
		case !c.Gone || !c.Head.Exists():
		case contents[c.Head.Hash] > 0 || names[name] > 0:
			contents[c.Head.Hash]--
			names[name]--
		default:
			removed = append(removed, c.Path)
		}
	}
	return removed
}
